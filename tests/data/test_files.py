import json
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayesrank as br
from bayesrank.command import main
from tests.data.surveys import AGREE, CODES, PLATFORM, QUESTIONS, in_words, qualtrics
from tests.helpers import compare

pyreadstat = pytest.importorskip("pyreadstat")
pytestmark = pytest.mark.filterwarnings("ignore:Left out, as the survey platform's own")

HOLED = CODES.mask(np.random.default_rng(1).random(CODES.shape) < 0.02)
LABELS = dict(enumerate(AGREE, 1))
METALS = ["tin", "bronze", "silver", "gold", "platinum"]


def spss(path):
    pyreadstat.write_sav(
        HOLED.fillna(9),
        path,
        column_labels=QUESTIONS,
        variable_value_labels=dict.fromkeys(CODES, LABELS),
        missing_ranges={name: [9] for name in CODES},
    )


def stata(path):
    pyreadstat.write_dta(
        HOLED.astype(object).fillna("a"),
        path,
        column_labels=QUESTIONS,
        variable_value_labels=dict.fromkeys(CODES, LABELS | {"a": "Refused"}),
        missing_user_values={name: ["a"] for name in CODES},
    )


WRITERS = {
    "numbers.csv": lambda path: HOLED.to_csv(path, index=False),
    "numbers.xlsx": lambda path: HOLED.to_excel(path, index=False),
    "numbers.parquet": HOLED.to_parquet,
    "words.csv": lambda path: in_words(HOLED).to_csv(path, index=False),
    "words.xlsx": lambda path: in_words(HOLED).to_excel(path, index=False),
    "words.parquet": in_words(HOLED).astype(pd.CategoricalDtype(AGREE, True)).to_parquet,
    "words and platform.csv": lambda path: PLATFORM.join(in_words(HOLED)).to_csv(path, index=False),
    "asked.sav": spss,
    "asked.dta": stata,
    "asked in words.csv": lambda path: qualtrics(in_words(HOLED)).to_csv(path, index=False),
    "asked in numbers.csv": lambda path: qualtrics(HOLED).to_csv(path, index=False),
    "asked.xlsx": lambda path: qualtrics(in_words(HOLED), False).to_excel(path, index=False),
}


@pytest.fixture
def command(capsys):
    """The log-likelihood of two dimensions, or the line of a refusal."""

    def run(path, *options):
        try:
            main(["ppca", str(path), "--criteria", "bic", "--ranks", "2", "--json", *options])
        except SystemExit:
            return capsys.readouterr().err
        return json.loads(capsys.readouterr().out)["table"][0]["loglik"]

    return run


@pytest.fixture(scope="module")
def loglik():
    return pytest.approx(compare(br.PPCA(HOLED), ["bic"], ranks=[2]).table["loglik"].iloc[0])


@pytest.mark.parametrize("name", WRITERS)
def test_one_table_in_any_format_gives_one_result(tmp_path, command, loglik, name):
    WRITERS[name](path := tmp_path / name)
    table = br.read_table(path)
    assert list(table) == list(CODES)
    np.testing.assert_array_equal(table, HOLED)
    assert command(path) == loglik
    if name.startswith("asked"):
        assert QUESTIONS.items() <= table.attrs["questions"].items()
    if "numbers" not in name:
        assert table.attrs["answers"]["q1"] == LABELS


def test_the_platforms_columns_are_named_and_can_be_kept(tmp_path):
    qualtrics(in_words(CODES)).to_csv(path := tmp_path / "export.csv", index=False)
    with pytest.warns(UserWarning, match="'Progress', 'Duration"):
        assert list(br.read_table(path).index) == list(PLATFORM["ResponseId"])
    assert list(br.read_table(path, metadata=True)["Progress"]) == list(PLATFORM["Progress"])


def test_an_export_in_unknown_words_is_refused_until_their_order_is_given(
    tmp_path, command, loglik
):
    PLATFORM.join(in_words(HOLED, METALS)).to_csv(path := tmp_path / "export.csv", index=False)
    assert all(word in command(path) for word in (*METALS, "--order"))
    assert command(path, "--order", ", ".join(METALS)) == loglik
    np.testing.assert_array_equal(br.read_table(path, order=METALS), HOLED)
    with pytest.raises(br.InputError, match="two or more different words"):
        br.read_table(path, order="tin")


def test_an_item_with_a_stray_word_is_not_set_aside_as_text(tmp_path, command, loglik):
    words = in_words(HOLED).fillna({"q2": "Don't know"})
    words.to_csv(path := tmp_path / "words.csv", index=False)
    assert "'q2' has \"Don't know\"" in command(path)
    assert "--missing" in command(path)
    assert command(path, "--missing", "don't know") == loglik


def test_answers_are_not_taken_for_remarks_or_summaries(tmp_path):
    codes = CODES.astype(float)
    codes.iloc[-1], codes.iloc[-2] = [3, *[np.nan] * 5], 3
    for rows in (codes, codes[:-1].assign(age=np.arange(len(codes) - 1) % 50)):
        words = in_words(rows[list(CODES)], ["Terrible", "Poor", "Average", "Good", "Excellent"])
        rows.assign(**words).to_csv(path := tmp_path / "words.csv", index=False)
        np.testing.assert_array_equal(br.read_table(path), rows)


def test_value_labels_tell_groups_and_undeclared_refusals_from_answers(tmp_path):
    regions = {1: "North", 2: "East", 3: "South", 4: "West", 5: "Isles"}
    labels = dict.fromkeys(CODES, LABELS | {8: "Don't know"}) | {"region": regions}
    table = HOLED.fillna(8).assign(region=CODES["q1"])
    pyreadstat.write_sav(table, path := tmp_path / "a.sav", variable_value_labels=labels)
    with pytest.warns(UserWarning, match="Don't know. counted as no answer"):
        found = br.read_table(path)
    np.testing.assert_array_equal(found[list(CODES)], HOLED)
    assert list(found["region"]) == list(CODES["q1"].map(regions))


@pytest.mark.parametrize("rows", [[4], [0], range(len(CODES))], ids=["one", "first", "all"])
@pytest.mark.parametrize("cell", ["#REF!", "#DIV/0!", "=A2+B2"])
def test_a_workbooks_errors_and_bare_formulas_are_refused_by_cell(tmp_path, command, cell, rows):
    CODES.to_excel(path := tmp_path / "book.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    for row in rows:
        book.active.cell(row + 2, 3, cell)
    book.save(path)
    assert all(part in command(path) for part in ("'q3'", cell, f"row {rows[0] + 2}"))
    with pytest.raises(br.InputError, match=f"'q3' holds .* in row {rows[0] + 2}"):
        br.PPCA(br.read_table(path))


@pytest.mark.parametrize("name", ["asked.sav", "asked.dta", "numbers.parquet", "numbers.xlsx"])
def test_a_damaged_file_is_called_so(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(br.InputError, match="damaged"):
        br.read_table(path)


def test_a_reader_that_is_not_installed_names_the_extra(tmp_path, monkeypatch):
    spss(path := tmp_path / "a.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(br.InputError, match=r"bayesrank\[files\]"):
        br.read_table(path)
