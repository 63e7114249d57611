"""The shared assertions can fail."""

import numpy as np
import pytest

from tests.helpers import assert_level, assert_within_error


def uniform(count):
    return (np.arange(count) + 0.5) / count


@pytest.mark.parametrize("count", [20, 150, 2000])
@pytest.mark.parametrize(
    "spoil",
    [np.ones_like, lambda p: p * np.nan, lambda p: p**3, lambda p: (1 + p) / 2, lambda p: p / 2],
    ids=["all 1", "all NaN", "liberal", "conservative", "never large"],
)
def test_only_uniform_p_values_hold_their_level(count, spoil):
    assert_level(uniform(count))
    with pytest.raises(AssertionError):
        assert_level(spoil(uniform(count)))


def test_a_test_that_never_rejects_does_not_hold_its_level():
    with pytest.raises(AssertionError):
        assert_level(uniform(150).clip(0.06))


@pytest.mark.parametrize("pair", [(1, 0.1), (np.nan, 0.1), (0, np.nan), (1, np.inf)])
def test_distant_or_undefined_estimates_do_not_agree(pair):
    with pytest.raises(AssertionError):
        assert_within_error(pair, (0, 0.1))
