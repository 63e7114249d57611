"""From a survey to a report and to tables for a paper."""

import base64
import json
import re
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayesrank as br
from bayesrank.command import main
from bayesrank.core import fonts
from tests.helpers import compare

NAMES = ["=1+1", "@a", "50%_$x$", "[b]", "#N/A", "f", "g", "h"]
QUESTIONS = {"=1+1": "-2+3 <b> & more", "f": "I feel calm", "g": "g"}


@pytest.fixture(scope="module")
def table():
    rows = br.FactorAnalysis.simulated(300, 8, [0.8, 0.7], seed=0).sample.data
    table = pd.DataFrame(rows, columns=NAMES)
    table.attrs["questions"] = QUESTIONS
    return table


@pytest.fixture(scope="module")
def result(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "run.nc"
    compare(br.FactorAnalysis(table), ["major"]).save(path)
    return br.load(path)


def test_loadings_are_sorted_oblique_and_labelled_by_their_questions(result):
    tables = result.fit().tables()
    loadings = tables["loadings (oblimin)"]
    main_factor, sizes = loadings[[1, 2]].abs().idxmax(axis=1), loadings[[1, 2]].abs().max(axis=1)
    assert list(main_factor) == [1] * 4 + [2] * 4
    assert sizes[:4].is_monotonic_decreasing
    assert sizes[4:].is_monotonic_decreasing
    assert list(loadings["question"][["f", "g", "h"]]) == ["I feel calm", "", ""]
    assert tables["factor correlations (oblimin)"].iloc[0, 1] == pytest.approx(0.3, abs=0.15)
    ticks = result.plot("heatmap").axes[0].get_yticklabels()
    assert "f: I feel calm" in [tick.get_text() for tick in ticks]


def test_a_report_of_another_rank_keeps_the_comparison(result, tmp_path):
    result.report(tmp_path / "run.html", rank=1)
    page = (tmp_path / "run.html").read_text("utf-8")
    for words in ("2 major factors", "The fit of rank 1", "recommendation was rank 2", "&lt;b&gt;"):
        assert words in page
    assert page.count('class="salient"') == (result.fit(1).loadings.abs() >= 0.3).sum().sum()
    assert all(f"{value:.3f}" in page for value in result.indices["srmr"])
    assert "Plot: hierarchy" in page


def test_a_fit_must_be_of_this_result_and_rank(result, table, tmp_path):
    for options, words in (
        ({"rank": 40}, "not compared"),
        ({"fit": br.FactorAnalysis(table[:100]).fit(2)}, "this result"),
        ({"rank": 1, "fit": result.fit(2)}, "only one"),
    ):
        with pytest.raises(br.InputError, match=words):
            result.report(tmp_path / "run.html", **options)


def test_text_stays_text_in_a_workbook(result, tmp_path):
    result.export(tmp_path / "t.xlsx", fit=result.fit().rotated("geomin"))
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.sheetnames[-3:] == ["Intervals", "Fit indices", "Criteria"]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {
        *"sn",
        "inlineStr",
    }
    rows = {row[0].value: row for row in book["Loadings (geomin)"]}
    for name, expected in result.fit().rotated("geomin").loadings.iterrows():
        assert [cell.value for cell in rows[name][1:3]] == pytest.approx(list(expected))
        assert [cell.font.b for cell in rows[name][1:3]] == list(expected.abs() >= 0.3)


def test_text_stays_text_in_csv_and_latex(result, tmp_path):
    result.export(tmp_path / "t.csv")
    read = pd.read_csv(tmp_path / "t.csv", index_col=0)
    assert read["question"]["'=1+1"] == "'-2+3 <b> & more"
    np.testing.assert_allclose(read["1"], result.fit().tables()["loadings (oblimin)"][1])
    result.export(tmp_path / "t.csv", table="Fit indices")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "t.csv")["cfi"], result.indices["cfi"])
    result.export(tmp_path / "t.tex", table="loadings")
    text = (tmp_path / "t.tex").read_text("utf-8")
    assert all(words in text for words in (r"50\%\_\$x\$", r"\#N/A", "{[}b]", r"\& more"))
    rows = [line for line in text.splitlines() if " & " in line]
    assert [line.count(" & ") for line in rows] == [5] * 10
    assert text.count(r"\textbf") == 8
    for name, options, words in (("t.pdf", {}, "xlsx"), ("t.csv", {"table": "x"}, "'criteria'")):
        with pytest.raises(br.InputError, match=words):
            result.export(tmp_path / name, **options)


def test_the_command_takes_weights_and_writes_scores_and_tables(table, tmp_path, capsys):
    weights = np.arange(300) % 3 + 1
    table = table.set_axis(list("abcdefgh"), axis=1).rename(index="p{}".format)
    table.assign(w=weights).to_csv(tmp_path / "in.csv", index_label="who")
    line = f"fa {tmp_path}/in.csv --criteria major --weights w --rank 3 --rotation promax"
    main(f"{line} --scores {tmp_path}/s.csv --export {tmp_path}/t.csv --fit --json".split())
    fit = br.FactorAnalysis(table, weights=weights).fit(3).rotated("promax")
    assert "loadings (promax)" in json.loads(capsys.readouterr().out)["fit"]
    scores = pd.read_csv(tmp_path / "s.csv", index_col=0)
    assert list(scores.index) == list(table.index)
    np.testing.assert_allclose(scores, fit.scores(), atol=1e-5)
    loadings = pd.read_csv(tmp_path / "t.csv", index_col=0).sort_index()
    np.testing.assert_allclose(loadings.iloc[:, :3], fit.loadings, atol=1e-5)


def test_an_spss_files_questions_reach_the_commands_tables(table, tmp_path, capsys):
    pyreadstat = pytest.importorskip("pyreadstat")
    table = table.set_axis(list("abcdefgh"), axis=1).assign(wt=np.arange(300) % 3 + 1)
    pyreadstat.write_sav(table, tmp_path / "in.sav", column_labels={"c": "I feel calm"})
    main(f"fa {tmp_path}/in.sav --criteria major --weights wt --drop h --missing=-99 --fit".split())
    assert re.search(r"(?m)^c .*\*.* I feel calm$", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--scores in.csv", "overwrite"),
        ("--export t.docx", ".xlsx"),
        ("--n 90 --scores s.csv", "needs the rows"),
        ("--n 90 --weights a", "needs the rows"),
        ("--table criteria", "needs --export"),
    ],
)
def test_the_command_refuses_before_it_works(options, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        main(f"fa in.csv {options}".split())
    assert words in capsys.readouterr().err


def test_chinese_labels_are_drawn_with_an_installed_font(table):
    if not fonts._covering(frozenset("平静"))[1]:
        pytest.skip("no Chinese font is installed")
    figure = br.FactorAnalysis(table.rename(columns={"h": "平静"})).fit(2).plot("heatmap")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure.canvas.draw()


def test_without_a_font_the_report_leaves_the_labels_to_the_browser(table, tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_covering", lambda letters: ([], False))
    result = compare(br.PPCA(table.rename(columns={"h": "平静"})), ["major"])
    result.report(tmp_path / "run.html")
    (image,) = re.findall(r'svg\+xml;base64,([^"]*)', (tmp_path / "run.html").read_text("utf-8"))
    assert ">平静</text>" in base64.b64decode(image).decode()
