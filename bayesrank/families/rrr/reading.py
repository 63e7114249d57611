"""From the user's tables to checked observations, and to the part of them that is modelled."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing
from bayesrank.core.labels import pick, shown
from bayesrank.data.groups import as_groups
from bayesrank.data.inputs import aligned, as_table, check_cells
from bayesrank.families.rrr.categories import Levels, as_frame, levels_of, with_indicators
from bayesrank.families.rrr.observations import Design, Observations
from bayesrank.numerics.linalg import DEPENDENT
from bayesrank.protocols.outcome import Finding

MAX_COLUMNS = 5000
_ROUNDING = 1e-14


def read(
    x: Any, y: Any, controls: Any, groups: Any, noise: str | float, intercept: bool
) -> Observations:
    """Check the user's tables and put them side by side."""
    given = {"control": ("controls", controls), "predictor": ("X", x)}
    tables, levels = [], dict[str, Levels]()
    for dim, (name, data) in list(given.items())[controls is None :]:
        data = as_frame(data)
        if found := levels_of(name, data):
            # With no intercept, the first category needs a column for its reference level too.
            every = None if intercept or levels else next(iter(found))
            data, levels[dim] = with_indicators(name, data, found, every), found
        tables.append(as_table(name, data))
    tables.append(as_table("Y", y))
    leader = next((table for table in tables if table.labelled and table.indexed), tables[0])
    tables = [aligned(leader, table) for table in tables]
    fixed = () if controls is None else tables[0].columns
    design = Design(leader.rows, fixed, tables[-2].columns, tables[-1].columns, noise, intercept)
    check_size(design)
    for table in tables[:-1]:
        check_cells(table, constant=not intercept or table.name == "X", trend=True)
    check_cells(tables[-1], empty=True)
    codes = None if groups is None else as_groups(groups, leader)
    return Observations(np.concatenate([t.values for t in tables], axis=1), design, codes, levels)


def check_size(design: Design) -> None:
    """Refuse what not even a ridge fit can do."""
    n, (m, q), c = len(design.rows), design.shape, len(design.controls)
    # Predictors beyond the number of rows cost little: a ridge fit works in the rows' space.
    if min(m, n) + c + q > MAX_COLUMNS:
        raise InputError(
            f"X, Y and the controls have {m + c + q:,} columns together, and the limit is "
            f"{MAX_COLUMNS:,}. Reduce them first, for instance to scores from br.PPCA."
        )
    if design.full and n <= design.n_nuisance + q:
        raise InputError(
            f"{n} rows are too few to estimate a full noise covariance for {q} responses, which "
            f'needs {design.n_nuisance + q + 1}. Use noise="isotropic" or a known standard '
            "deviation, or fewer columns. If the rows are variables, the data are transposed."
        )


class Modelled(NamedTuple):
    """The observations without what carries no information, and how a fit gets that back."""

    observations: Observations
    findings: list[Finding]
    #: A mask of the predictors that are kept, if some are constant.
    varying: Any = None
    #: What every row of Y sums to, if it does. The last response is then left out.
    total: float | None = None


def modelled(given: Observations) -> Modelled:
    """Without rows that have no response, constant predictors, and the last of Y's shares."""
    findings, design = [], given.design
    if np.isnan(given.responses[:, 0].sum()) and (blank := np.isnan(given.responses).all(1)).any():
        rows = [shown(label) for label in pick(design.rows, blank)]
        findings.append(Finding("no_response", {"rows": rows[:8], "count": len(rows)}))
        given = given.of_rows(np.flatnonzero(~blank))
    if not design.intercept:
        return Modelled(given, findings)
    varying, total = _varying(given.data[:, design.x]), _total(given)
    if varying is None and total is None:
        return Modelled(given, findings)
    kept, design = np.ones(given.data.shape[1], dtype=bool), given.design
    if varying is not None:
        constant = [shown(label) for label in pick(design.predictors, ~varying)]
        if not varying.any():
            raise InputError(f"X is constant in every column ({listing(constant)}).")
        findings.append(Finding("constant_predictors", {"columns": constant}))
        kept[design.x] = varying
        design = design._replace(predictors=pd.Index(design.predictors)[varying])
    if total is not None:
        findings.append(Finding("closed_responses", {"total": round(total, 9) + 0.0}))
        kept[-1], design = False, design._replace(responses=design.responses[:-1])
    return Modelled(
        replace(given, data=given.data[:, kept], design=design), findings, varying, total
    )


def _varying(x: FloatArray) -> Any:
    """None if all vary. Most do so in their first rows."""
    for part in (x[:16], x):
        varying = np.abs(part - x[0]).max(axis=0) > _ROUNDING * np.abs(x[0])
        if varying.all():
            return None
    return varying


def _total(given: Observations) -> float | None:
    """Full noise is free of the responses' basis, so any one share can be left out."""
    y = given.responses
    if not given.design.full or y.shape[1] < 2:
        return None
    for part in (y[:3], y):
        sums = part.sum(axis=1)
        sums = sums[~np.isnan(sums)]
        if len(sums) and np.ptp(sums) > 10 * DEPENDENT * np.nanmax(np.abs(part - y[0]), initial=0):
            return None
    return float(sums.mean()) if len(sums) > y.shape[1] else None
