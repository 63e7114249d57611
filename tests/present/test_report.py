import pandas as pd
import pytest

import bayesrank as br
from tests.helpers import FILES, compare

AWKWARD = ["<b>", "$x$", "a/b", "größe", r"$\nope{$"]


@pytest.fixture(scope="module")
def awkward():
    data = br.FactorAnalysis.simulated(200, 5, [0.9], seed=0).sample.data
    rows = pd.MultiIndex.from_product(
        [["x", "y"], pd.period_range("2020-01", periods=100, freq="M")]
    )
    return compare(
        br.FactorAnalysis(
            pd.DataFrame(data, rows, AWKWARD).assign(**{"<i>": data[:, 0] + data[::-1, 1] / 100})
        ),
        None,
    )


def test_the_printout(vignette):
    printed = repr(
        compare(br.RRR(*vignette, noise=1.0, intercept=False), ["bic", "sbic"], ranks=range(2, 6))
    )
    assert printed + "\n" == (FILES / "printout.txt").read_text("utf-8")


def test_labels_stay_as_typed_in_files_plots_and_pages(awkward, tmp_path):
    awkward.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert list(loaded.fit(1).loadings.index) == [*AWKWARD, "<i>"]
    figure = loaded.plot("loadings")
    figure.canvas.draw()
    labels = figure.axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == [*AWKWARD, "<i>"]
    assert not any(label.get_parse_math() for label in labels)
    loaded.notes.append("Column '<b>' & größe")
    loaded.report(tmp_path / "run.html")
    for page in (loaded._repr_html_(), (tmp_path / "run.html").read_text("utf-8")):
        assert "<b>" not in page
        assert "&lt;b&gt;" in page
        assert "größe" in page


def test_the_report_is_self_contained_and_cites_its_methods(result, tmp_path):
    result.report(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text("utf-8")
    assert page.count("<img") == page.count('src="data:image/png') == len(result.plot_kinds)
    assert "http" not in page.replace("http-equiv", "").split("base64")[0]
    assert "<script" not in page
    assert all(
        words in page
        for words in ("support 2 dimensions", "Watanabe, S. (2013)", "seed was 0", "r hat")
    )
