"""What shows a reader why: each major dimension's variables and size, and the next one's."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.counting.robust import Ladder
from bayesrank.families.gaussian.counting.scales import SALIENT, Structure
from bayesrank.protocols.outcome import Finding

#: The characters that a row of the printout has left for names.
_WIDTH = 56


def _names(sizes: FloatArray, labels: Sequence[str], least: float) -> str:
    """The variables above ``least``, largest first, as far as they fit."""
    order = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes > least), _WIDTH)]
    names = (
        label if len(label) < 24 else f"{label[:20]}..." for label in (labels[j] for j in order)
    )
    return shorten(", ".join(names), _WIDTH, placeholder=" …") or "–"


def _table(rows: list[dict[str, Any]], major: int, noun: str) -> pd.DataFrame:
    index = [*map(str, range(1, major + 1)), "next"][: len(rows)]
    return pd.DataFrame(rows, pd.Index(index, name=noun, dtype=object))


def factors(
    structures: list[Structure], major: int, labels: Sequence[str], noun: str
) -> tuple[pd.DataFrame, Finding | None]:
    """The next factor is the one of the larger model that is least like any of the major ones."""

    def row(structure: Structure, j: int) -> dict[str, Any]:
        own = structure.own[:, j]
        return {
            "variance": structure.variances[j] / len(labels),
            "items": int(np.count_nonzero(own > SALIENT)),
            "strongest first": _names(own, labels, SALIENT),
        }

    chosen = structures[major]
    rows = [row(chosen, j) for j in np.argsort(-chosen.variances).tolist()]
    if major + 1 == len(structures):
        return _table(rows, major, noun), None
    larger = structures[major + 1]
    likeness = np.abs(chosen.pattern.T @ larger.pattern) / np.linalg.norm(larger.pattern, axis=0)
    taken = likeness / np.linalg.norm(chosen.pattern, axis=0)[:, None]
    new = int(taken.max(axis=0, initial=0).argmin())
    gain = (larger.variances.sum() - chosen.variances.sum()) / len(labels)
    rows.append(row(larger, new) | {"variance": max(gain, 0.0)})
    facts = {
        "place": major + 1,
        "items": rows[-1]["items"],
        "variance": float(rows[-1]["variance"]),
        "correlation": float(np.abs(larger.correlations - np.eye(major + 1))[new].max()),
    }
    return _table(rows, major, noun), Finding("minor_factor", facts)


def components(
    ladder: Ladder, major: int, labels: Sequence[str], noun: str
) -> tuple[pd.DataFrame, Finding | None]:
    """Shares are of the standardised variables' variance, so that units do not matter."""
    shown = min(major + 1, ladder.top)
    if shown == 0:
        return pd.DataFrame(), None
    roots = ladder.table.roots
    shares = roots[:shown] / roots.sum()
    # The fit's own axes are ordered by their size over the noise, and these by their variance.
    axes = np.linalg.svd(ladder.step(shown - 1).loadings, full_matrices=False)[0]
    rows = [
        {
            "variance": shares[j],
            "times the next": roots[j] / max(roots[j + 1], 1e-12 * roots[0]),
            "strongest first": _names(np.abs(axes[:, j]), labels, 0.0),
        }
        for j in range(shown)
    ]
    facts = {"place": shown, "variance": float(shares[-1]), "last": float(shares[-2:][0])}
    return _table(rows, major, noun), Finding("minor_component", facts) if shown > major else None
