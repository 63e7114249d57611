import json
import os
import signal
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from hypothesis import settings
from sklearn import datasets

import bayesrank as br
from tests.helpers import FILES, ROOT, compare

matplotlib.use("Agg")
# A shell's background job ignores Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

#: Real data with other packages' answers. It is not ours to distribute.
PEER_DATA = Path(os.environ.get("BAYESRANK_PEER_DATA", ROOT.parent / "shared" / "data"))


def linnerud():
    data = datasets.load_linnerud(as_frame=True)
    return data.data.add_prefix("x_").join(data.target.add_prefix("y_"))


#: Data that every clone has. The answers for them are in tests/files.
SHIPPED = {
    "rrr_linnerud.csv": linnerud,
    "rrr_vignette.csv": lambda: pd.read_csv(FILES / "rrr_vignette.csv"),
    "ppca_wine.csv": lambda: datasets.load_wine(as_frame=True).data,
}


@pytest.fixture(scope="session")
def real():
    """A real data set by file name, and its peers' answers."""

    def answers(folder, name):
        return json.loads((folder / "answers.json").read_text())["files"][name]

    def read(name):
        if name in SHIPPED:
            return SHIPPED[name](), answers(FILES, name)
        if not (PEER_DATA / name).exists():
            pytest.skip("a real data set is absent; set BAYESRANK_PEER_DATA to its folder")
        table = pd.read_csv(PEER_DATA / name, dtype={"label": str})
        return (table.set_index("label") if "label" in table else table), answers(PEER_DATA, name)

    return read


@pytest.fixture(scope="session")
def vignette():
    table = SHIPPED["rrr_vignette.csv"]()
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
