"""Empty cells in Y: the observed-data likelihood, maximised by EM (Dempster et al. 1977)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint
from bayesrank.families.rrr.data import Unidentified
from bayesrank.families.rrr.observations import Design
from bayesrank.families.rrr.spaces import Columns, Split, basis

#: EM stops when a cycle gains less log-likelihood than this, or after so many cycles.
_TOLERANCE, _CYCLES = 1e-6, 500
#: A response whose own share of its variance falls below this is being fitted exactly.
_COLLAPSED = 1e-10
#: The most numbers in the conditional covariances of one batch of rows.
_BATCH = 1 << 20


class Completion(NamedTuple):
    """What is expected of the empty cells under one fit."""

    y: FloatArray  #: with their conditional means filled in
    #: The sum of their conditional covariances: a matrix, or its diagonal unless noise is full.
    unseen: FloatArray
    loglik: float  #: of the observed cells


class Gaps:
    """Where the empty cells are. Rows with equally many are solved together."""

    def __init__(self, y: FloatArray) -> None:
        self.mask = np.isnan(y)
        counts, self._batches = self.mask.sum(axis=1), []
        for count in np.unique(counts[counts > 0]):
            every = np.flatnonzero(counts == count)
            for rows in np.array_split(every, min(len(every) * count**2 // _BATCH + 1, len(every))):
                self._batches.append(
                    (rows[:, None], self.mask[rows].nonzero()[1].reshape(-1, count))
                )
        self.seen = y.size - int(counts.sum())

    def complete(self, y: FloatArray, mean: FloatArray, noise: FloatArray | float) -> Completion:
        """The E step. ``noise`` is a covariance matrix, or one variance."""
        gap, (n, q) = np.where(self.mask, 0.0, y - mean), y.shape
        if not np.ndim(noise):
            loglik = -(self.seen * np.log(2 * np.pi * noise) + np.vdot(gap, gap) / noise) / 2
            return Completion(mean + gap, self.mask.sum(axis=0) * noise, loglik)
        precision, unseen = np.linalg.inv(noise), np.zeros(q * q)
        pull, log_det = gap @ precision, n * np.linalg.slogdet(noise)[1]
        misfit = np.vdot(pull, gap)
        for rows, empty in self._batches:
            places = empty[:, :, None] * q + empty[:, None, :]
            blocks, own = precision.ravel()[places], pull[rows, empty]
            covariances = np.linalg.inv(blocks)
            gap[rows, empty] = expected = -np.einsum("ijk,ik->ij", covariances, own)
            misfit += np.vdot(expected, own)
            log_det += np.linalg.slogdet(blocks)[1].sum()
            unseen += np.bincount(places.ravel(), covariances.ravel(), q * q)
        loglik = -(self.seen * np.log(2 * np.pi) + log_det + misfit) / 2
        return Completion(mean + gap, unseen.reshape(q, q), loglik)


class Completions:
    """The maximum of each rank. ``parts.y`` is Y itself, with its empty cells."""

    def __init__(self, parts: Split, design: Design) -> None:
        self._parts, self._design, self.gaps = parts, design, Gaps(parts.y)
        self.top = min(parts.free.shape[1], parts.y.shape[1])
        self._found: dict[int, Completion] = {}

    def __call__(self, rank: int) -> Completion:
        """Every rank starts from the full one, so that none depends on the order of asking."""
        rank = min(rank, self.top)
        if rank not in self._found:
            start = self._start() if rank == self.top else self(self.top)
            self._found[rank] = self._maximised(start, rank)
        return self._found[rank]

    def _start(self) -> Completion:
        y, mask = self._parts.y, self.gaps.mask
        unseen = mask.sum(axis=0) * np.nanvar(y, axis=0)
        plain = np.where(mask, np.nanmean(y, axis=0), y)
        return Completion(plain, np.diag(unseen) if self._design.full else unseen, -np.inf)

    def _maximised(self, point: Completion, rank: int) -> Completion:
        """EM, extrapolated as in SQUAREM (Varadhan and Roland 2008)."""
        point, sizes = self._step(point, rank), np.nanstd(self._parts.y, axis=0)
        for _ in range(_CYCLES):
            checkpoint()
            first = self._step(point, rank)
            best = second = self._step(first, rank)
            move, bend = first.y - point.y, second.y - 2 * first.y + point.y
            reach = min(np.linalg.norm(move / sizes) / (np.linalg.norm(bend / sizes) + 1e-300), 50)
            if reach > 1.2:
                a, b, c = (1 - reach) ** 2, 2 * reach * (1 - reach), reach**2
                leap = Completion(
                    a * point.y + b * first.y + c * second.y,
                    a * point.unseen + b * first.unseen + c * second.unseen,
                    -np.inf,
                )
                if (landed := self._tried(leap, rank)) and landed.loglik > second.loglik:
                    best = landed
            gain, point = best.loglik - point.loglik, best
            if gain < _TOLERANCE:
                break
        return point

    def _step(self, point: Completion, rank: int) -> Completion:
        if (stepped := self._tried(point, rank)) is None:
            raise Unidentified(
                "The rows in which some responses are seen together can be fitted exactly",
                "Leave out the emptiest responses",
            )
        return stepped

    def _tried(self, point: Completion, rank: int) -> Completion | None:
        """An M step and an E step. None if the noise would have no variance in some direction."""
        (fixed, free, y), design = self._parts, self._design
        shared = fixed @ (fixed.T @ point.y)
        net = point.y - shared
        cross = free.T @ net
        noise: FloatArray | float
        if design.full:
            total = net.T @ net + point.unseen
            if rank < self.top:
                _, vectors, failed = lapack.dsygv(cross.T @ cross, total)
                if failed:
                    return None
                kept = vectors[:, len(total) - rank :]
                cross = (cross @ kept) @ (kept.T @ total)
            noise = (total - cross.T @ cross) / len(y)
            root, failed = lapack.dpotrf(noise)
            if failed or (root.diagonal() ** 2 * len(y) < _COLLAPSED * total.diagonal()).any():
                return None
        else:
            left, values, right = np.linalg.svd(cross, full_matrices=False)
            cross = (left[:, :rank] * values[:rank]) @ right[:rank]
            whole = np.vdot(net, net) + point.unseen.sum()
            noise = (design.known_sd or 0) ** 2 or (whole - np.vdot(cross, cross)) / y.size
            if design.known_sd is None and not noise * y.size > _COLLAPSED * abs(whole):
                return None
        return self.gaps.complete(y, shared + free @ cross, noise)


def filled(columns: Columns, design: Design) -> Columns:
    """Empty cells from the other responses and the controls. X, which is on trial, has no say."""
    if not np.isnan(columns.y).any():
        return columns
    parts = Split(basis(columns.controls), columns.x[:, :0], columns.y)
    try:
        return columns._replace(y=Completions(parts, design)(0).y)
    except Unidentified:
        return columns._replace(y=Completions(parts, design._replace(noise=1.0))(0).y)
