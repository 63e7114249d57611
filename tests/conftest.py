import json
import os
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from hypothesis import settings

import bayesrank as br
from tests.helpers import FILES, ROOT, compare

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

#: Real data with other packages' answers. It is not ours to distribute.
PEER_DATA = Path(os.environ.get("BAYESRANK_PEER_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture(scope="session")
def peer_file():
    def find(name):
        if not (PEER_DATA / name).exists():
            pytest.skip(
                f"the real data set {name} is absent; set BAYESRANK_PEER_DATA to its folder"
            )
        return PEER_DATA / name

    return find


@pytest.fixture(scope="session")
def real(peer_file):
    """A real data set by file name, and its peers' answers."""

    def read(name):
        answers = json.loads(peer_file("answers.json").read_text())["files"][name]
        table = pd.read_csv(peer_file(name), dtype={"label": str})
        return (table.set_index("label") if "label" in table else table), answers

    return read


@pytest.fixture(scope="session")
def vignette():
    table = pd.read_csv(FILES / "rrr_vignette.csv")
    return table.filter(like="x_"), table.filter(like="y_")


@pytest.fixture(scope="module")
def result():
    """A small regression of rank 2, compared by the default criteria."""
    return compare(br.RRR.simulated(60, 4, 3, [1.5, 1], seed=0), None)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
