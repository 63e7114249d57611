"""A result as text for a terminal, and as HTML for a notebook or a report."""

import textwrap
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.criteria import CHOICES, FORMATS
from bayesrank.criteria.base import SCALE
from bayesrank.present.summary import explanation, headline, reasons
from bayesrank.selection.comparison import Comparison

_WIDTH = 100
_FORMATS = (
    FORMATS
    | {"variance": ".1%", "times the next": ",.1f"}
    | dict.fromkeys(("draws", "ess", "divergences", "rungs", "bridge_levels"), ".0f")
)
_CHECKS = {
    "posterior": "Convergence of the ordinary posteriors",
    "loo": "Leave-one-out cross-validation",
    "predictive": "Posterior predictive checks: the statistics that fit worst",
    "prior_sensitivity": "The criteria with the prior's scale divided and multiplied by 3",
}


def cell(column: str, value: Any) -> str:
    """One number, to the precision that its column deserves."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, int | float | np.number):
        return str(value)
    if np.isnan(value):
        return "–"
    if _FORMATS.get(column) or isinstance(value, int | np.integer):
        return format(value, _FORMATS.get(column) or ".0f")
    if column.startswith("p_"):
        return "<.0001" if value < 1e-4 else f"{value:.4f}"
    return f"{value:.2f}" if abs(float(value)) >= 100 else f"{value:.3f}"


def blocks(result: Comparison) -> list[tuple[pd.DataFrame, str]]:
    """The criteria and the tests as tables of text, each with its caption. ``*`` marks a choice."""
    frame = result.table.join(result.details[result.setup.effect_sizes])
    text = formatted(frame)
    for name in result.sampled:
        text[name] += " ± " + frame[f"{name}_mcse"].map("{:.2f}".format)
        del text[f"{name}_mcse"]
    for name, rank in result.best.items():
        text[CHOICES[name].column] += np.where(text.index == rank, "*", " ")
    text = text.drop(columns=frame.columns[frame.isna().all()], errors="ignore")
    on_scale = any(each.caption == SCALE for each in result.criteria)
    groups = {each.caption: list[str]() for each in result.criteria[::-1] if not each.model_based}
    groups[SCALE * on_scale] = ["loglik", "n_params"]
    for each in result.criteria:
        groups.setdefault(each.caption, []).extend(each.columns)
    parts = {
        caption: [n for n in dict.fromkeys(names) if n in text] for caption, names in groups.items()
    }
    parts = {caption: names for caption, names in parts.items() if names}
    parts[list(parts)[-1]] += [name for name in result.setup.effect_sizes if name in text]
    return [(text[names], caption) for caption, names in parts.items()]


def reason_tables(result: Comparison) -> dict[str, pd.DataFrame]:
    """Why the rule chose as it did, as tables of text by title."""
    return {title: formatted(result.tables[name]) for name, title in reasons(result).items()}


def check_tables(result: Comparison) -> dict[str, pd.DataFrame]:
    """What `Result.diagnose` found, as tables of text by title."""
    return {
        _CHECKS[name]: formatted(
            table.loc[table["z"].abs().nlargest(8).index] if name == "predictive" else table
        )
        for name, table in result.checks.items()
    }


def formatted(frame: pd.DataFrame) -> pd.DataFrame:
    """A table of numbers as a table of text."""
    cells = {name: [cell(str(name), value) for value in frame[name]] for name in frame}
    return pd.DataFrame(cells, frame.index, dtype=object)


def as_text(result: Comparison) -> str:
    """The printout."""
    lines = [result.setup.title, headline(result) + "." * (result.rule == "major")]
    for sentence in explanation(result):
        lines += textwrap.wrap(sentence, _WIDTH)
    lines[-1] += "  (* below)" * (result.rule != "major")
    for title, table in reason_tables(result).items():
        lines += ["", title, *_aligned(table, table.index.name or "")]
    for table, caption in blocks(result):
        lines += ["", *_aligned(table, result.noun)]
        lines += [caption] if caption == SCALE else textwrap.wrap(caption, _WIDTH)
    if result.notes:
        lines += ["", "Notes"]
    for note in result.notes:
        lines += textwrap.wrap(note, _WIDTH, initial_indent="- ", subsequent_indent="  ")
    return "\n".join(lines)


def _aligned(table: pd.DataFrame, corner: str) -> list[str]:
    columns = [[corner, *map(str, table.index)], *([str(n), *table[n]] for n in table)]
    # Names read best from the left, and numbers from the right.
    sides = ("<" if column[0] == "strongest first" else ">" for column in columns)
    padded = [
        [format(text, f"{side}{max(map(len, column))}") for text in column]
        for side, column in zip(sides, columns, strict=True)
    ]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def html_table(table: pd.DataFrame, corner: str) -> str:
    """A table of text, with the starred cells in bold."""

    def data(text: str) -> str:
        inner = f"<strong>{escape(text[:-1])}</strong>" if text.endswith("*") else escape(text)
        return f'<td style="text-align:right;white-space:nowrap">{inner}</td>'

    head = "".join(f"<th>{escape(str(name))}</th>" for name in (corner, *table.columns))
    rows = (
        f"<tr><th>{escape(str(label))}</th>{''.join(map(data, cells))}</tr>"
        for label, *cells in table.itertuples()
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def as_html(result: Comparison) -> str:
    """The notebook view."""
    parts = [
        f"<p>{escape(result.setup.title)}<br><strong>{escape(headline(result))}</strong>"
        f"<br>{'<br>'.join(map(escape, explanation(result)))}</p>"
    ]
    for title, table in reason_tables(result).items():
        parts += [f"<p>{escape(title)}</p>", html_table(table, table.index.name or "")]
    for table, caption in blocks(result):
        parts += [html_table(table, result.noun), f"<p><small>{escape(caption)}</small></p>"]
    if result.notes:
        items = "".join(f"<li>{escape(note)}</li>" for note in result.notes)
        parts.append(f"<p><strong>Notes</strong></p><ul>{items}</ul>")
    return without_maths("".join(parts))


def without_maths(html: str) -> str:
    """Keep a notebook's MathJax from reading a label's dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
