"""Every name of PyMC and nutpie that we use and that they do not document.

A new release of theirs can break only this file. Each is imported when first needed.
Those of numba are in `numerics.compiler`.
"""

from __future__ import annotations

import ctypes
import dataclasses
from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray


def view_of(model: Any, kind: Any = None) -> Any:
    """A model with the same variables, whose attributes can be replaced without touching it.

    `model.copy` fails on any model with an ``initval``, so this copies the attributes instead.
    """
    import pymc as pm

    view = (kind or pm.Model)(model=None)
    vars(view).update({name: value for name, value in vars(model).items() if name != "_cache"})
    return view


def drop_labels(view: Any) -> None:
    """Take the dimensions and coordinates off a view."""
    view._coords, view._dim_lengths, view.named_vars_to_dims = {}, {}, {}


def default_steps(model: Any) -> Any:
    """The step methods that `pm.sample` would compile anew on every call."""
    from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers

    steps = assign_step_methods(model)
    with model:
        return instantiate_steppers(model, *steps)


def distribution(variable: Any) -> Any:
    """The operation that draws a variable, whether or not it comes from `pymc.dims`."""
    op = variable.owner and variable.owner.op
    return getattr(op, "core_op", op)


def is_imputed(variable: Any) -> bool:
    """Whether a variable is the observed part of one that PyMC split in two."""
    from pymc.distributions.distribution import PartialObservedRV

    return isinstance(variable.owner.op, PartialObservedRV)


def is_minibatch(variable: Any) -> bool:
    """Whether a node of a graph comes from `pm.Minibatch` or from ``total_size``."""
    from pymc.data import MinibatchOp
    from pymc.variational.minibatch_rv import MinibatchRandomVariable

    return isinstance(distribution(variable), MinibatchOp | MinibatchRandomVariable)


def has_default_transform(model: Any, variable: Any) -> bool:
    """Whether a free variable is sampled on its distribution's whole support."""
    from pymc.distributions.transforms import _default_transform

    own = model.rvs_to_transforms[variable]
    return own is None or type(own) is type(_default_transform(variable.owner.op, variable))


def started_at(compiled: Any, points: FloatArray) -> Any:
    """A model that nutpie has compiled, whose chains start at some of these points."""
    return dataclasses.replace(
        compiled, initial_point_func=lambda seed: points[seed % len(points)].copy()
    )


def log_density(compiled: Any, points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """What nutpie samples, at each point, and its gradient. Compiling it again takes seconds."""
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)
    function = signature(compiled.compiled_logp_func.address)
    points = np.ascontiguousarray(points, np.float64).reshape(len(points), compiled.n_dim)
    logs, gradients = np.empty(len(points)), np.zeros(points.shape)
    x, slope, log, data = (a.ctypes.data for a in (points, gradients, logs, compiled.user_data))
    size, row = points.shape[1], points.shape[1] * points.itemsize
    for i in range(len(points)):
        if function(size, x + i * row, slope + i * row, log + i * logs.itemsize, data):
            logs[i], gradients[i] = -np.inf, 0
    return logs, gradients
