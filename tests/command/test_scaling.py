"""The options that only the mds subcommand has."""

import json

import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from bayesrank.command.cli import main
from tests.families.mds.cases import NAMES, sites


def printed_by(capsys, *arguments):
    main(["mds", *map(str, arguments), "--criteria", "bic", "--ranks", "2", "--json", "--quiet"])
    return json.dumps(json.loads(capsys.readouterr().out))


def assert_same(printed, family):
    assert family.title in printed
    assert f"{family.loglik(2):.6f}"[:-4] in printed


def test_a_table_needs_a_metric(tmp_path, capsys):
    table = pd.DataFrame(sites(0, 10), pd.Index(NAMES, name="site")).add_prefix("s")
    table.to_csv(path := tmp_path / "sites.csv")
    printed = printed_by(capsys, path, "--metric", "braycurtis")
    assert_same(printed, br.MDS.from_table(table, "braycurtis"))
    with pytest.raises(SystemExit):
        main(["mds", str(path)])
    assert "--metric" in capsys.readouterr().err


def test_comparisons_with_other_column_names(tmp_path, capsys):
    family = br.MDS.simulated(6, [1, 1], 1.0, 2, design="tetrads", seed=0)
    trials = family.posterior(1).observed().to_dataframe()
    trials.columns = ["S1", "S2", "S3", "S4", "resp"]
    trials.to_csv(path := tmp_path / "trials.csv", index=False)
    assert_same(printed_by(capsys, path, "--stimuli", "S1:S4", "--value", "resp"), family)


def test_files_may_be_subjects_with_weights(tmp_path, capsys):
    stack = [pd.DataFrame(squareform(pdist(sites(s, 10))), NAMES, NAMES) for s in range(2)]
    for number, matrix in enumerate(stack):
        matrix.to_csv(tmp_path / f"{number}.csv")
    printed = printed_by(capsys, *sorted(tmp_path.iterdir()), "--subject-weights")
    assert_same(printed, br.MDS(stack, subject_weights=True))
