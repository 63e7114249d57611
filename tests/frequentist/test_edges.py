import numpy as np
import pytest
from scipy import signal

from bayesrank.frequentist import dependence
from bayesrank.frequentist.edges import edge_p, edge_score
from tests.helpers import assert_level


@pytest.mark.parametrize(("small", "large"), [(3, 200), (8, 20), (30, 40)])
def test_the_largest_root_of_noise_has_uniform_p_values(small, large):
    noise = np.random.default_rng(0).standard_normal((3000, small, large))
    roots = np.linalg.eigvalsh(noise @ noise.transpose(0, 2, 1))
    assert_level(edge_p(edge_score(roots[:, -1] / roots.mean(axis=1), small, large), small, large))


def test_whitening_undoes_an_autoregression():
    noise = np.random.default_rng(0).standard_normal((200, 3))
    series = signal.lfilter([0.8], [1, -0.6], noise, axis=0)
    np.testing.assert_allclose(dependence.whitened(series, np.array([0.6]))[1:], noise[1:])


def test_a_groups_shared_noise_is_measured_and_removed():
    rng, groups = np.random.default_rng(0), np.arange(2000) % 400
    rows = 0.8 * rng.standard_normal((2000, 10)) + 0.6 * rng.standard_normal((400, 10))[groups]
    assert dependence.intraclass(rows, groups) == pytest.approx(0.36, abs=0.02)
    assert dependence.intraclass(dependence.group_whitened(rows, groups, 0.36), groups) < 0.02
