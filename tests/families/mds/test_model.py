"""The PyMC model has the kernel's likelihood."""

import numpy as np
import pytensor
import pytest

import bayesrank as br
from tests.families.mds.cases import rated_in_points

CASES = {
    "weights": lambda: br.MDS.simulated(
        7, [1, 1], 0.1, 3, weight_sd=0.8, subject_weights=True, seed=0
    ),
    "intervals": lambda: br.MDS(rated_in_points(0, 3, 8), subject_scales=True, errors="lognormal"),
    "ceiling": lambda: br.MDS(
        np.minimum(rated_in_points(0, 3, 8, 40), 33), subject_scales=True, errors="robust"
    ),
    "triads": lambda: br.MDS.simulated(6, design="triads", noise_sd=1.0, seed=0),
}


@pytest.mark.parametrize("name", CASES)
def test_at_a_random_point(name):
    family, rng = CASES[name](), np.random.default_rng(0)
    model, posterior = family.model(2), family.posterior(2)
    names = [each for each in ("loglik", "x", "v", "stretches") if each in model.named_vars]
    outputs = model.replace_rvs_by_values([model[each] for each in names])
    python = pytensor.compile.Mode("py", None)
    function = pytensor.function(model.value_vars, outputs, mode=python, on_unused_input="ignore")
    shapes = [rv.shape.eval(mode=python) for rv in model.free_RVs]
    loglik, *values = function(*(rng.normal(0, 0.3, shape) for shape in shapes))
    draw = posterior.label({k: a[None, None] for k, a in zip(names[1:], values, strict=True)}, rng)
    terms = posterior.pointwise({k: a.values[0, 0] for k, a in draw.items()})
    assert terms.sum() == pytest.approx(loglik)
