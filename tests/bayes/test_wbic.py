import numpy as np
import pandas as pd
import pytest

import bayesrank as br
from tests.helpers import compare


def test_draws_go_to_the_ranks_that_contend(result):
    precise = compare(result.store.models, ["wbic"], mcse=0.04)
    near = precise.table["wbic"] > precise.table["wbic"].max() - 3
    assert (precise.table["wbic_mcse"][near] <= 0.04).all()
    assert precise.diagnostics.loc[0, "draws"] < precise.diagnostics["draws"][near].min() / 5


@pytest.mark.parametrize(
    "family", [br.RRR.simulated(60, 4, 3, [1.5], seed=0), br.PPCA.simulated(60, 5, [6], seed=0)]
)
@pytest.mark.parametrize("name", ["wbic", "evidence"])
def test_the_reported_error_is_the_spread_over_seeds(family, name):
    tables = pd.concat(
        compare(family, [name], ranks=[2], draws=200, chains=2, seed=s).table for s in range(60)
    )
    assert tables[name].std() / np.sqrt(np.mean(tables[f"{name}_mcse"] ** 2)) == pytest.approx(
        1, abs=0.3
    )
