import numpy as np
import pytest

import bayesrank as br


def test_a_spreadsheets_export_becomes_labelled_numbers(tmp_path):
    rows = ["Survey", "who;a;b;c", "Ann;1,5;2;7", "Bo;-99;3,25;1", "Cy;4;refused;2", "Di;2;1;9"]
    (tmp_path / "t.csv").write_text("\n".join([*rows, "Total;0;0;0"]))
    with pytest.warns(UserWarning, match="summaries of the data in line 7"):
        table = br.read_table(tmp_path / "t.csv", missing=[-99, "refused"])
    assert (list(table.index), list(table)) == (["Ann", "Bo", "Cy", "Di"], ["a", "b", "c"])
    np.testing.assert_array_equal(
        table, [[1.5, 2, 7], [np.nan, 3.25, 1], [4, np.nan, 2], [2, 1, 9]]
    )


def test_a_triangle_becomes_a_square_matrix(tmp_path):
    (tmp_path / "t.csv").write_text(",x,y,z\nx,1,,\ny,.5,1,\nz,.3,.4,1\n")
    matrix = br.read_table(tmp_path / "t.csv", "covariances")
    assert matrix.loc["z", "y"] == 0.4
    assert br.FactorAnalysis.from_covariance(matrix, 50).sample.p == 3


def test_advice_names_the_arguments_and_not_the_commands_flags(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n1,234;2\n2,345;3\n3,456;5\n")
    with pytest.raises(br.InputError, match='`decimal=","`'):
        br.read_table(tmp_path / "t.csv")
    assert br.read_table(tmp_path / "t.csv", decimal=",")["a"].iloc[0] == 1.234
