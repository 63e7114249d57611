"""What survey platforms and spreadsheets put in a table besides the data."""

import re
from collections.abc import Iterable
from typing import Any

from bayesrank.core.labels import folded

_SURELY = re.compile(
    r"durationinseconds|location(latitude|longitude|accuracy)|distributionchannel|recordeddate|"
    r"recipient(lastname|firstname|email)|external(data)?reference|userlanguage"
)
_IN_AN_EXPORT = re.compile(
    r"(start|end|submit)(date|time)|timestamp|status|responsetype|ipaddress|progress|finished|"
    r"duration(s|secs?|seconds|minutes)?|latitude|longitude|lat|lon|lng|lastpage|"
    r"q(recaptcha|relevantid|ballotbox|totalduration).*|.*(firstclick|lastclick|pagesubmit|clickcount)"
)
#: Stands after a workbook's formula, in place of the value that the file lacks.
NO_VALUE = " (a formula with no stored value)"
_FAULT = re.compile(r"#[^\s#]+[!?]|#{3,}|Err:\d+")


def bookkeeping(columns: Iterable[Any], survey: bool = False) -> list[Any]:
    """The platform's own columns, such as progress, duration and location.

    Those are ordinary names elsewhere, so they count only in what is known to be a ``survey``, or
    beside a name that only a platform gives.
    """
    names = {label: folded(label) for label in columns if isinstance(label, str)}
    sure = [label for label, name in names.items() if _SURELY.fullmatch(name)]
    if not (survey or sure or {"progress", "duration"} <= set(names.values())):
        return []
    return [label for label in names if label in sure or _IN_AN_EXPORT.fullmatch(names[label])]


def is_fault(cell: object) -> bool:
    """Whether a cell is a spreadsheet's error, such as #REF!, where a value should be."""
    return isinstance(cell, str) and (cell.endswith(NO_VALUE) or bool(_FAULT.fullmatch(cell)))
