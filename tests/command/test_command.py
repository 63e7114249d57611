import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from bayesrank.command import main
from tests.helpers import compare, has_note, python

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    (RNG.standard_normal((40, 1)) @ RNG.normal(0, 900, (1, 5)) + RNG.normal(0, 400, (40, 5))).round(
        2
    ),
    columns=["x_1", "x_2", "größe", "y_a", "y_b"],
)
NAMES = ["Bonn", "NA", "Den Haag", "-", "Oslo", "Rom", "Wien", "Zug"]
MATRIX = pd.DataFrame(
    squareform((10 * pdist(RNG.standard_normal((8, 2))) + RNG.uniform(0, 2, 28)).round(1)),
    NAMES,
    NAMES,
)
PAIRS = (
    MATRIX.where(np.tri(8, k=-1, dtype=bool))
    .rename_axis(index="a", columns="b")
    .stack()
    .dropna()
    .rename("distance")
    .reset_index()
)


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, content=None, name="in.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        try:
            main(line.split())
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return call


def logliks(run, line, content=None):
    status, out, err = run(f"{line} --criteria bic --json", content)
    assert status == 0, err
    return [row["loglik"] for row in json.loads(out)["table"]]


def expected(family):
    return pytest.approx(list(compare(family, ["bic"]).table["loglik"]), abs=1e-4)


CLEAN = TABLE.to_csv(index=False)
FORMS = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "spaces": TABLE.to_string(index=False),
    "european": TABLE.to_csv(index=False, sep=";", decimal=","),
    "thousands": TABLE.map("{:,.2f}".format).to_csv(index=False),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Survey, second wave\n,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n", 9),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "write.csv": TABLE.set_axis(range(1, 41)).to_csv(quoting=2),
    "write.table": TABLE.to_csv(sep="\t", index_label=False),
    "ids": TABLE.assign(ID=RNG.permutation(40) + 500, name=[f"p{i}" for i in range(40)]).to_csv(
        index=False
    ),
    "groups": TABLE.assign(sex=["f", "m"] * 20).to_csv(),
    "footer": CLEAN + "\nSource: made up\n",
    "total": CLEAN + TABLE.sum().to_frame().T.to_csv(index=False, header=False),
    "units": CLEAN.replace("\n", "\ncm,cm,kg,s,s\n", 1),
    "summaries": pd.concat([TABLE, TABLE.agg(["count", "mean", "std", "max"]).round(2)]).to_csv(),
    "dates": TABLE.assign(day=20200101 + 3 * np.arange(40), ResponseId=np.arange(40) // 2).to_csv(
        index=False
    ),
    "symbols": TABLE.assign(
        x_1=TABLE["x_1"].map("${:,.2f}".format), y_a=TABLE["y_a"].map("{} %".format)
    ).to_csv(index=False),
    "per cent names": TABLE.set_axis(["5%", "50%", "10%", "75%", "90%"], axis=1).to_csv(
        index=False
    ),
    "no header": TABLE.to_csv(index=False, header=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it_gives_the_result_of_the_library(run, form):
    assert logliks(run, "ppca in.csv", FORMS[form]) == expected(br.PPCA(TABLE))


def test_a_workbook_with_a_title_and_two_sheets(run):
    with pd.ExcelWriter("in.xlsx") as book:
        pd.DataFrame(["Survey"]).to_excel(book, sheet_name="Data", header=False, index=False)
        TABLE.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
        MATRIX.to_excel(book, sheet_name="Roads")
    assert "'Data' and 'Roads'" in run("fa in.xlsx")[2]
    assert logliks(run, "fa in.xlsx --sheet data") == expected(br.FactorAnalysis(TABLE))
    assert logliks(run, "mds in.xlsx --sheet roads") == expected(br.MDS(MATRIX))


LOWER = MATRIX.where(np.tri(8, k=-1, dtype=bool))
MAPS = {
    "labelled": MATRIX.to_csv(),
    "numbered": MATRIX.set_axis(range(1, 9)).set_axis(range(1, 9), axis=1).to_csv(),
    "bare": MATRIX.to_csv(index=False, header=False),
    "header only": MATRIX.to_csv(index=False),
    "from R": MATRIX.rename(columns={"Den Haag": "Den.Haag", "Oslo": "OSLO"}).to_csv(),
    "labels last": MATRIX.assign(city=NAMES, remark="ok").to_csv(index=False),
    "triangle": LOWER.to_csv(),
    "trimmed triangle": LOWER.iloc[1:, :-1].to_csv(),
    "bare triangle": "\n".join(
        " ".join(map(str, row[:i])) for i, row in enumerate(MATRIX.values) if i
    ),
    "upper": LOWER.T.iloc[:-1, 1:].to_csv(index=False, header=False),
    "ragged upper": "\n".join(",".join(map(str, row[i:])) for i, row in enumerate(MATRIX.values)),
    "phylip": "\n".join(
        ",".join([f"c{i}", *map(str, row[:i])]) for i, row in enumerate(MATRIX.values)
    ),
    "long": PAIRS.to_csv(index=False),
    "long from R": PAIRS.rename(columns=str.upper).to_csv(sep=";", decimal=","),
}


@pytest.mark.parametrize("form", MAPS)
def test_dissimilarities_as_people_save_them(run, form):
    assert logliks(run, "mds in.csv", MAPS[form]) == expected(br.MDS(MATRIX))


def test_regression_columns_are_chosen_by_name_or_pattern(run):
    y = TABLE[["y_a", "y_b"]]
    assert logliks(run, "rrr in.csv --y Y_*", FORMS["write.csv"]) == expected(
        br.RRR(TABLE.iloc[:, :3], y)
    )
    family = br.RRR(TABLE[["x_1", "x_2"]], y, 400, False, controls=TABLE["größe"])
    assert logliks(
        run, "rrr in.csv --y y_a,y_b --x x_? --controls größe --noise 400 --no-intercept"
    ) == expected(family)


def test_a_covariance_matrix_needs_its_n(run):
    covariance = TABLE.cov(ddof=0).to_csv()
    assert "--n" in run("fa in.csv", covariance)[2]
    assert logliks(run, "fa in.csv --n 40") == expected(br.FactorAnalysis(TABLE))


def test_comparisons_are_recognised_by_their_columns(run):
    family = br.MDS.simulated(6, [1], 1.0, 4, design="tetrads", seed=0)
    trials = family.posterior(1).observed().to_dataframe().to_csv()
    assert logliks(run, "mds in.csv --ranks 1", trials) == pytest.approx(
        [family.loglik(1)], abs=1e-4
    )


def test_words_for_missing_are_empty_cells(run):
    holed = TABLE.mask(np.eye(40, 5, dtype=bool))
    assert logliks(run, "ppca in.csv", holed.to_csv(index=False, na_rep="NA")) == expected(
        br.PPCA(holed)
    )


def test_json_is_strict_and_an_id_column_is_never_set_aside_in_silence(run):
    content = json.loads(
        run("ppca in.csv --json --seed 0", FORMS["ids"])[1], parse_constant=pytest.fail
    )
    assert {"rank", "best", "table", "notes"} <= set(content)
    assert content["table"][-1]["p_next"] is None
    assert "'ID' and 'name'" in content["notes"][0]


def test_a_saved_result_is_shown_as_it_was_printed(run, tmp_path):
    _, printed, _ = run("demo --save run.nc --report run.html")
    assert "3 major components" in printed
    assert run("show run.nc")[1] == printed
    assert "3 major components" in (tmp_path / "run.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("ppca none.csv", None, "no file none.csv"),
        ("ppca in.csv", "", "no table"),
        ("ppca in.csv", "a,b,c\n", "no table"),
        ("ppca in.csv", CLEAN.encode("cp1252"), "--encoding"),
        (
            "ppca in.csv",
            CLEAN.replace(str(TABLE.iloc[4, 1]), "oops"),
            "'x_2' holds text ('oops' in row 6)",
        ),
        ("mds in.csv", PAIRS.to_csv().replace("Oslo", "OSLO", 1), "two spellings"),
        ("ppca in.csv", CLEAN.replace("x_2", "x_1"), "'x_1' twice"),
        ("ppca in.csv", CLEAN + "1,2,3,4,5,6\n", "Line 42"),
        ("ppca in.csv", "a;b\n1.234;5\n2.500;700\n12;8\n", "--decimal"),
        ("ppca in.csv", CLEAN.replace(str(TABLE.iloc[4, 1]), "12%"), "'12%' in row 6"),
        ("fa in.csv", TABLE.gt(0).replace({True: "hot", False: "cold"}).to_csv(), "as numbers"),
        ("fa in.csv", "A,,B,,C,\n1,2,1,2,1,2\n" + "3,1,4,1,5,2\n" * 9, "merged cells"),
        ("ppca in.csv --report out.pdf", CLEAN, ".html"),
        ("ppca in.csv --ranks many", CLEAN, "--ranks"),
        ("ppca in.csv --alpha 2", CLEAN, "--alpha"),
        ("ppca in.csv --report in.csv", CLEAN, "would overwrite"),
        ("ppca in.csv --report no/where.html", CLEAN, "folder does not exist"),
        ("rrr in.csv --y z*", CLEAN, "matches no column"),
        ("rrr in.csv", CLEAN, "--y"),
        ("mds in.csv", (50 - MATRIX).to_csv(), "--similarity"),
        ("mds in.csv", CLEAN, "--pair"),
        (
            "mds in.csv",
            "a,b,distance\nZug,Rom,#DIV/0!\n" + PAIRS.to_csv(index=False, header=False),
            "row 2",
        ),
        ("show in.csv", CLEAN, "not a file that bayesrank saved"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_one_line_and_damages_nothing(run, tmp_path, line, content, message):
    (tmp_path / "old.nc").write_text("precious")
    status, out, err = run(f"{line} --save old.nc", content)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert (tmp_path / "old.nc").read_text() == "precious"


def test_help_imports_no_numerical_library():
    code = (
        "import sys; from bayesrank.command import main; main(['rrr', '--help']); assert 'numpy' "
        "not in sys.modules"
    )
    assert (
        "--controls"
        in subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout
    )


def test_the_quick_rule_does_not_import_numba(tmp_path):
    SURVEY.to_csv(path := tmp_path / "in.csv", index=False)
    arguments = ["fa", str(path), "--criteria", "major"]
    code = f"import sys; from bayesrank.command import main; main({arguments})"
    assert "1 major factor" in python(f"{code}; assert 'numba' not in sys.modules").stdout


SURVEY = pd.DataFrame(
    np.digitize(br.FactorAnalysis.simulated(120, 6, [0.8], seed=0).sample.data, [-1, -0.3, 0.3, 1])
    + 1
).add_prefix("q")
GAPS = np.random.default_rng(1).random(SURVEY.shape) < 0.02


@pytest.mark.parametrize("code", [9, -1, -99, 999])
def test_a_code_for_missing_answers_is_never_analysed_in_silence(run, code):
    status, _, err = run("fa in.csv", SURVEY.mask(GAPS, code).to_csv(index=False))
    assert status == 2
    assert f"{GAPS.sum()} cells" in err
    assert f"--missing={code}." in err
    assert logliks(run, f"fa in.csv --missing={code}") == expected(
        br.FactorAnalysis(SURVEY.mask(GAPS))
    )
    assert run("fa in.csv --missing unsure")[0] == 2
    coded = br.FactorAnalysis(SURVEY.mask(GAPS, code))
    assert logliks(run, "fa in.csv --missing none") == expected(coded)
    assert has_note(compare(coded, ["bic"]), f"have {code}, far from")


def test_a_word_for_missing_answers_can_be_named(run):
    content = SURVEY.astype(object).mask(GAPS, "Unsure").to_csv(index=False)
    assert logliks(run, "fa in.csv --missing unsure", content) == expected(
        br.FactorAnalysis(SURVEY.mask(GAPS))
    )


def test_a_code_among_ratings_spares_an_object_with_that_number(run):
    pairs = PAIRS.replace({"Zug": 99}).assign(distance=PAIRS["distance"].mask(PAIRS.index == 3))
    assert logliks(
        run, "mds in.csv --missing 99", pairs.fillna(99).to_csv(index=False)
    ) == expected(br.MDS.from_pairs(pairs))


def test_what_is_not_an_item_is_left_out_or_named(run):
    export = SURVEY.assign(finished=1, email=np.nan, seconds=RNG.integers(90, 900, 120))
    notes = json.loads(run("fa in.csv --criteria bic --json", export.to_csv(index=False))[1])[
        "notes"
    ]
    assert "empty or constant: columns 'finished' and 'email'" in notes[0]
    assert "from 1 to 5, unlike column 'seconds'" in notes[1]
    assert logliks(run, "fa in.csv --columns Q0:Q5") == expected(br.FactorAnalysis(SURVEY))


CORRELATIONS = SURVEY.corr().round(2)


def printed(diagonal, width=6):
    rows = [["Variable", "M", "SD", *map(str, range(1, width + 1))]]
    for i, row in enumerate(CORRELATIONS.values):
        cells = [f"{r:.2f}**"[1:] for r in row[:i]] + [diagonal] + [""] * 6
        rows.append([f"{i + 1}. Item {'abcdef'[i]}", "3.1", f"1.{i}", *cells[:width]])
    return "\n".join(map(",".join, rows))


PAPERS = {
    "ones": printed("1"),
    "dashes": printed("—"),
    "reliabilities": printed("(.83)"),
    "no last column": printed("-", 5),
    "means below": pd.concat([CORRELATIONS, SURVEY.agg(["mean", "std"])]).to_csv(),
    "bare triangle": "\n".join(
        " ".join(map(str, row[: i + 1])) for i, row in enumerate(CORRELATIONS.values)
    ),
}


@pytest.mark.parametrize("form", PAPERS)
def test_correlations_as_papers_print_them(run, form):
    assert logliks(run, "fa in.csv --n 120", PAPERS[form]) == expected(
        br.FactorAnalysis.from_covariance(CORRELATIONS, 120)
    )


def test_the_fit_and_the_checks_are_printed_on_request(run):
    line = "fa in.csv --criteria bic --ranks 0-1 --fit --diagnose"
    content = json.loads(run(f"{line} --json", SURVEY.to_csv())[1], parse_constant=pytest.fail)
    rows = pd.DataFrame(content["fit"]["loadings"]).set_index("label")
    expected = br.FactorAnalysis(SURVEY).fit(1).loadings[1]
    np.testing.assert_allclose(rows["1"][expected.index], expected)
    assert [row["rank"] for row in content["checks"]["loo"]] == [0, 1]
    text = run(line)[1]
    assert "Leave-one-out" in text
    assert f"q0  {rows['1']['q0']:.3f}" in text


def test_a_rank_that_was_rejected_is_not_reported_as_supported(run, tmp_path):
    text = run("demo --criteria lrt --ranks 0-1 --report run.html")[1]
    page = (tmp_path / "run.html").read_text("utf-8")
    assert "Recommended rank: 1 or more" in text
    assert "need more than 1 dimension" in page
    assert "Every rank tried was rejected" in page


def test_on_windows_a_pattern_names_columns_or_files_by_its_place(run, monkeypatch, capsys):
    Path("y_notes.txt").touch()
    Path("in.csv").write_text(CLEAN, "utf-8")
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(
        sys, "argv", ["bayesrank", "rrr", "in.csv", "--y", "y_*", "--criteria", "bic"]
    )
    main()
    assert "2 responses" in capsys.readouterr().out
    for name, matrix in (("m1.csv", MATRIX), ("m2.csv", MATRIX**0.9)):
        matrix.to_csv(name)
    assert logliks(run, "mds m?.csv --ranks 1") == logliks(run, "mds m1.csv m2.csv --ranks 1")
