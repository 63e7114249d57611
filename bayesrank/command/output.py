"""What the command prints."""

from __future__ import annotations

import json
import math
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from bayesrank.api.result import Result

#: The library's advice, in the command's own terms.
_TERMS = [
    (r"`?\b(similarity|standardize|header)=True`?", r"--\1"),
    (r"\bsubject_scales=False", "--no-subject-scales"),
    (r'criteria=\["(\w+)"\]', r"--criteria \1"),
    (r"`subject_weights`", "--subject-weights"),
    (r"use MDS\.from_table", "name a distance with --metric"),
    (r"`fit\.(slips|\w+_noise)`", "--fit"),
    (r"`header=False`", "--no-header"),
    (r'kind="covariances"', "--n"),
    (r'`?\b(test|noise|errors|response|decimal|encoding)="([\w.,-]+)"`?', r"--\1 \2"),
    (r"\.from_covariance\(S, n=\.\.\.\)", "--n, the number of observations"),
    (r"br\.PPCA(\(X\))?", "`bayesrank ppca`"),
    (r"br\.FactorAnalysis", "`bayesrank fa`"),
    (r'`?\bdeterministic="(\w+)"`?', r"--deterministic \1"),
    (r"`(exog|lags|seasons)`", r"--\1"),
    (r"br\.MDS", "`bayesrank mds`"),
    (r"`(alpha|chains|cores|criteria|draws|mcse|n|noise|ranks|resamples|seed)`", r"--\1"),
    (r"`(metric|order|sep|sheet|subject|table|value|weights)`", r"--\1"),
    (r"^(In [XS], |[XYSD] )column", "Column"),
    (r"\b[XY] column", "column"),
    (r"^[SD] (has|is|must|gives)\b", r"The matrix \1"),
    (r"\bof [SD]\b", "of the matrix"),
    (r"^[XY] (has|is)\b", r"The table \1"),
    (r"\b[XY] (has|is|occurs)\b", r"the table \1"),
    (r"`?ridge=True`?", "--ridge yes"),
    (r"`groups`", "--groups"),
    (r"br\.Cointegration", "`bayesrank coint`"),
    (r"\bwith X\b", "with the predictors"),
    (r"Drop it or make it the index", "Leave it out"),
    (r"Correct that cell or, if", "Correct that cell, name its text with --missing or, if"),
    (r"pd\.CategoricalDtype\(.*? order=\[\.\.\.\]\)", '--order "first,second,third"'),
    (r"group, drop it\.", "group, leave it out with --drop."),
    (r"no answer, make those cells empty", "no answer, name it with --missing"),
    (r"not items, leave them out", "not items, leave them out with --drop"),
    (r"make those cells empty", "name them with --missing"),
]
_QUOTED = re.compile(r"((?<!\w)'[^']*'(?!\w))")


def in_command_terms(message: str) -> str:
    """A message of the library, with its options spelled as flags."""
    pieces = _QUOTED.split(message)
    for at in range(0, len(pieces), 2):  # the user's own labels stay as they are
        for pattern, replacement in _TERMS:
            pieces[at] = re.sub(pattern, replacement, pieces[at])
    return "".join(pieces)


def as_text(result: Result, fit: dict[str, pd.DataFrame] | None) -> str:
    """The printout, then the tables of any further checks and, if asked, of the fit."""
    from bayesrank.present import display, fit_tables

    checks = (
        f"{title}\n{rows.to_string()}" for title, rows in display.check_tables(result).items()
    )
    fitted = (fit_tables.printed(title, table) for title, table in (fit or {}).items())
    return "\n\n".join([repr(result), *checks, *fitted])


def as_json(result: Result, fit: dict[str, pd.DataFrame] | None) -> str:
    """Strict JSON: a test that does not exist is null."""
    content = {
        "rank": result.rank,
        "plausible": result.plausible,
        "best": result.best,
        "table": _rows(result.table),
        "notes": result.notes,
        "settings": result.settings,
    }
    if result.checks:
        content["checks"] = {name: _rows(table) for name, table in result.checks.items()}
    if fit is not None:
        content["fit"] = {name: _rows(table.rename_axis("label")) for name, table in fit.items()}
    return json.dumps(content, allow_nan=False, indent=2, default=str)


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {
            str(name): None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in row.items()
        }
        for row in table.reset_index(allow_duplicates=True).to_dict("records")
    ]
