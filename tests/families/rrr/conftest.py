import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def tables():
    """300 labelled rows of rank 2."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(300, 5)), [f"r{i}" for i in range(300)], list("abcde"))
    signal = x.values @ rng.normal(size=(5, 2)) @ rng.normal(size=(2, 4))
    return x, pd.DataFrame(signal + rng.normal(size=(300, 4)), x.index, list("uvwz"))
