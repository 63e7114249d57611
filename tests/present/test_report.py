import base64
import io
import re

import pandas as pd
import pytest
from matplotlib.image import imread

import bayesrank as br
from tests.helpers import FILES, compare

IMAGE = r'src="data:image/png;base64,([^"]*)"'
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


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "run.html"
    result.report(path)
    return path.read_text("utf-8")


def test_the_report_is_self_contained(result, page):
    images = re.findall(IMAGE, page)
    assert page.count("<img") == len(set(images)) == len(set(result.plot_kinds) - {"temperature"})
    assert all(imread(io.BytesIO(base64.b64decode(image))).std() > 0 for image in images)
    rest = re.sub(IMAGE, "", page).replace("http-equiv", "")
    assert rest.rstrip().endswith("</html>")
    assert re.findall(r"http|src=|href=|url\(|@import|<script|<link", rest) == []


def test_the_report_has_the_numbers_and_cites_its_methods(result, page):
    text = re.sub(IMAGE, "", page)
    for value in result.table[["loglik", "bic", "sbic", "wbic"]].to_numpy().ravel():
        assert f"{abs(value):.2f}" in text
    for words in ("2 major components", "Watanabe, S. (2013)", "seed was 0", "r hat"):
        assert words in text
