"""The tables of a factor analysis, as a paper prints them."""

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import listing
from bayesrank.core.labels import pick
from bayesrank.families.factor_analysis.reliability import members
from bayesrank.families.factor_analysis.solver import FLOOR
from bayesrank.families.gaussian.counting.scales import SALIENT
from bayesrank.protocols.fit import annotated

_ROTATIONS = {
    "oblimin": "Pattern loadings after a direct oblimin (quartimin) rotation",
    "geomin": "Pattern loadings after an oblique geomin rotation (δ = 0.01)",
    "promax": "Pattern loadings after a promax rotation (power 4)",
    "target": "Pattern loadings after an oblique rotation towards a target",
    "varimax": "Loadings after a varimax rotation with Kaiser's normalisation",
    "bifactor": "Loadings after an orthogonal bi-quartimin rotation, with the general factor first",
}


def reading_order(pattern: FloatArray, general: bool) -> IntArray:
    """The variables by their main factor, strongest first, and then those that have none."""
    own, sizes = members(pattern, general)[:, general:], np.abs(pattern[:, general:])
    main = np.where(own.any(axis=1), own.argmax(axis=1), own.shape[1])
    return np.lexsort((-sizes.max(axis=1), main))


def loadings(table: pd.DataFrame, rotation: str, rank: int, latent: bool) -> pd.DataFrame:
    """``table`` has a column for each factor, then the communality and the uniqueness."""
    order = reading_order(table.iloc[:, :rank].to_numpy(), rotation == "bifactor")
    stuck = pick(table.index, table.iloc[:, rank + 1].between(1e-6, 1.05 * FLOOR))
    heywood = f" The uniqueness of {listing(stuck)} is next to zero (a Heywood case)." * bool(stuck)
    return annotated(
        table.iloc[order],
        f"{_ROTATIONS[rotation] if rank > 1 else 'Loadings'}, by maximum likelihood from "
        f"{'polychoric' if latent else 'Pearson'} correlations. Those of {SALIENT} or more in size "
        f"are marked.{heywood}",
        salient=(SALIENT, rank),
    )


def reliability(table: pd.DataFrame) -> pd.DataFrame:
    return annotated(
        table,
        f"A factor's items have their largest loading on it, of at least {SALIENT}. Omega and "
        "alpha are of their standardised sum, with negative items reversed; raw alpha is of the "
        "items as given. Determinacy is the correlation of the factor with its scores.",
    )


def intervals(table: pd.DataFrame, level: float, grouped: bool) -> pd.DataFrame:
    """Of all the intervals, those of the salient loadings and of the correlations."""
    loading = table.index.get_level_values(0) == "loading"
    sizes = table["estimate"].abs().to_numpy()
    factors = pd.factorize(table.index.get_level_values(2))[0]
    order = np.lexsort((-sizes * loading, factors * loading, ~loading))
    shown = table.iloc[order[(~loading | (sizes >= SALIENT))[order]]]
    rows = [
        (name, factor) if kind == "loading" else (f"factor {name}", factor)
        for kind, name, factor in shown.index
    ]
    shown = shown.set_axis(pd.Index([name for name, _ in rows], tupleize_cols=False))
    shown.insert(0, "factor", [str(factor) for _, factor in rows])
    return annotated(
        shown,
        f"{level:.0%} percentile intervals of the salient loadings and the factor correlations, "
        f"from a bootstrap{' of whole groups' * grouped} in which each fit is rotated again.",
    )
