"""The maximum is found."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from tests.families.mds.cases import (
    LINEAR,
    real_map,
)
from tests.helpers import compare, has_note


@pytest.mark.parametrize(
    "name",
    [
        "ekman_similarity",
        "wish_similarity",
        "eurodist",
        "uscities",
        "morse_asymmetric",
        "kinship",
        "rectangles",
        "helm_long",
    ],
)
def test_stress_is_at_most_the_best_known(real, name):
    family, table, answers = real_map(real, name, **LINEAR)
    if "long" in name:
        table = table.pivot_table("dissimilarity", "a", "b").reindex(
            index=(o := family.fit(1).coordinates.index), columns=o
        )
        table = table.fillna(table.T).fillna(0)
    values = table.values.max() - table.values if "similarity" in name else table.values
    target, peers = squareform((values + values.T) / 2, checks=False), answers["stress"]
    best = np.minimum(peers["sklearn"], peers["scipy"])
    best[0] = peers["exact_1d"] or best[0]
    stress = [np.sum((pdist(family.fit(rank).coordinates) - target) ** 2) for rank in range(1, 6)]
    assert np.all(stress <= best * (1 + 1e-6))


@given(st.integers(0, 10**6))
def test_the_fit_on_a_line_is_the_best_of_all_orders(seed):
    matrix = squareform(np.random.default_rng(seed).uniform(1, 2, 21))
    orders = np.array(list(permutations(range(7))))
    t = (matrix * np.sign(orders[:, :, None] - orders[:, None, :])).sum(axis=2)
    least = (matrix**2).sum() / 2 - (t**2).sum(axis=1).max() / 7
    assert br.MDS(matrix, **LINEAR).fit(1).raw_stress == pytest.approx(least)


@pytest.mark.parametrize("response", ["auto", "linear"])
def test_exact_distances_have_their_rank_and_a_note(response):
    result = compare(
        br.MDS(pdist(np.random.default_rng(0).standard_normal((10, 2))), response=response),
        None,
        ranks=range(1, 5),
        draws=50,
    )
    assert set(result.best.values()) == {2}
    assert has_note(result, "exact")
