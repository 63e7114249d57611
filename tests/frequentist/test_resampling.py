import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesrank.frequentist import resampling
from bayesrank.frequentist.resampling import FlippedProducts, dealt, flipped, runs


@pytest.mark.parametrize("stored", [0, 10**6])
def test_flipped_products_are_products_of_flipped_rows(stored, monkeypatch):
    monkeypatch.setattr(resampling, "_STORED", stored)
    rng = np.random.default_rng(0)
    left, right, blocks = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), runs(40, 7)
    drawn = FlippedProducts(left, right, blocks).draw(np.random.default_rng(1), 1)
    np.testing.assert_allclose(drawn[0], left.T @ flipped(right, np.random.default_rng(1), blocks))


@given(st.lists(st.integers(1, 9), min_size=1, max_size=30), st.integers(1, 10))
def test_dealt_groups_stay_whole_and_blocks_differ_by_less_than_the_largest(sizes, count):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    blocks = dealt(groups, count)
    assert len(set(zip(groups, blocks, strict=True))) == len(sizes)
    assert np.ptp(np.bincount(blocks)) <= max(sizes)
    assert blocks.max() + 1 == min(count, len(sizes))
