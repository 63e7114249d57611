import numpy as np
import pytest
from numba import njit
from scipy import optimize

from bayesrank.numerics.lbfgs import minimise


@njit
def quadratic(x, data, gradient):
    hessian, centre = data
    gradient[:] = hessian @ (x - centre)
    return gradient @ (x - centre) / 2


@njit
def rosenbrock(x, steepness, gradient):
    value, gradient[0] = 0.0, 0.0
    for i in range(len(x) - 1):
        gap = x[i + 1] - x[i] ** 2
        value += steepness * gap**2 + (1 - x[i]) ** 2
        gradient[i] += -4 * steepness * gap * x[i] - 2 * (1 - x[i])
        gradient[i + 1] = 2 * steepness * gap
    return value


@njit
def barrier(x, rate, gradient):
    """NaN below zero, with its minimum at 1 / rate."""
    gradient[0] = rate - 1 / x[0]
    return rate * x[0] - np.log(x[0])


@njit
def kink(x, weight, gradient):
    gradient[0], gradient[1] = weight * np.sign(x[0] - 1), 2 * (x[1] - 2)
    return weight * abs(x[0] - 1) + (x[1] - 2) ** 2


def bowl(size):
    rng = np.random.default_rng(0)
    root = rng.standard_normal((size, 2 * size))
    return root @ root.T, rng.standard_normal(size)


@pytest.mark.parametrize("size", [1, 5, 60])
def test_the_minimum_of_a_quadratic_is_its_centre_and_the_start_is_left_alone(size):
    data, start = bowl(size), np.zeros(size)
    x, value = minimise(quadratic, data, start, tolerance=1e-14)
    np.testing.assert_allclose(x, data[1], atol=1e-6)
    assert value == quadratic(x, data, np.empty(size))
    assert not start.any()


def test_a_scale_makes_the_search_free_of_units():
    (hessian, centre), units = bowl(10), 10.0 ** np.arange(-5, 5)
    plain, _ = minimise(quadratic, (hessian, centre), np.zeros(10), iterations=5)
    data = hessian / np.outer(units, units), centre * units
    scaled, _ = minimise(quadratic, data, np.zeros(10), units, iterations=5)
    np.testing.assert_allclose(scaled / units, plain)


@pytest.mark.parametrize("size", [2, 20])
def test_rosenbrocks_valley_takes_about_as_many_steps_as_in_scipy(size):
    start = np.resize([-1.2, 1], size)
    peer = optimize.minimize(optimize.rosen, start, jac=optimize.rosen_der, method="L-BFGS-B")
    x, value = minimise(rosenbrock, 100.0, start, None, 1e-14, int(1.5 * peer.nit))
    np.testing.assert_allclose(x, 1, atol=1e-4)
    assert value <= peer.fun


def test_a_step_to_where_the_objective_is_undefined_is_taken_back():
    assert minimise(barrier, 50.0, np.ones(1))[0] == pytest.approx([0.02], rel=1e-4)


def test_a_minimum_at_a_kink_is_found():
    assert minimise(kink, 3.0, np.array([-2.3, 0]))[0] == pytest.approx([1, 2], abs=1e-3)


def test_pauses_for_ctrl_c_do_not_change_the_search(monkeypatch):
    start, pauses = np.full(6, -1.0), []
    whole = minimise(rosenbrock, 100.0, start)
    monkeypatch.setattr("bayesrank.numerics.lbfgs._BLOCK_BYTES", 0)
    monkeypatch.setattr("bayesrank.numerics.lbfgs.checkpoint", lambda: pauses.append(1))
    np.testing.assert_equal(minimise(rosenbrock, 100.0, start), whole)
    assert len(pauses) > 20
