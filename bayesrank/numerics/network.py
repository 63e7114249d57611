"""The learned rules: small networks that score each rank from its row of features.

The scripts in training/ fit them to simulations. Each rule's numbers lie in its family's package.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.special import softmax

from bayesrank.core.arrays import FloatArray

#: A feature is held within this many standard deviations of its mean in the simulations.
REACH = 4.0


def windows(features: FloatArray, centre: FloatArray, scale: FloatArray) -> FloatArray:
    """Each rank's standardised features, between those of the ranks below and above it."""
    standard = ((features - centre) / scale).clip(-REACH, REACH)
    padded = np.pad(np.c_[standard, np.ones(len(standard))], ((1, 1), (0, 0)))
    return np.hstack([padded[:-2], padded[1:-1], padded[2:]])


@cache
def _numbers(rule: str, package: str) -> tuple[FloatArray, FloatArray, list[list[Any]]]:
    saved = json.loads(files(package).joinpath(f"{rule}.json").read_text("utf-8"))
    networks = [[tuple(map(np.array, layer)) for layer in each] for each in saved["networks"]]
    return np.array(saved["centre"]), np.array(saved["scale"]), networks


def probabilities(rule: str, features: FloatArray, package: str) -> FloatArray:
    """(rank, answer): the mean over the rule's networks of their probabilities of the ranks."""
    centre, scale, networks = _numbers(rule, package)
    inputs, total = windows(features, centre, scale), []
    for *hidden, (last, offset) in networks:
        values = inputs
        for weights, bias in hidden:
            values = np.maximum(values @ weights + bias, 0)
        total.append(softmax(values @ last + offset, axis=0))
    return np.asarray(np.mean(total, axis=0))
