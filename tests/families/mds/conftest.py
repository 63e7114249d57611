import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from tests.families.mds.cases import NAMES


@pytest.fixture
def d():
    rng = np.random.default_rng(0)
    values = np.abs(pdist(rng.standard_normal((10, 2))) + rng.normal(0, 0.1, 45))
    return pd.DataFrame(squareform(values), NAMES, NAMES)
