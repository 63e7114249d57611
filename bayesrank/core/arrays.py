"""Type aliases and seeds shared by the whole package."""

import secrets
import zlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesrank.core.errors import whole

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.int64]
Seed: TypeAlias = int | np.random.Generator | None


def resolve_seed(seed: Seed) -> int:
    """An integer that can be recorded, and that repeats the run when passed back."""
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    return whole("seed", seed)


def stream(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """The generator for one job. It depends on no other job, nor on the order they run in."""
    key = (zlib.crc32(purpose.encode()), *keys)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def generator(seed: Seed) -> np.random.Generator:
    """``seed`` itself if it is a generator, and otherwise a generator that starts from it."""
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(resolve_seed(seed))
