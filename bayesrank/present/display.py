"""A result as text for a terminal, and as HTML for a notebook or a report."""

from __future__ import annotations

import textwrap
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesrank.core.labels import shown

if TYPE_CHECKING:
    from bayesrank.api.result import Result

_WIDTH = 100
_CHOSEN_IN = {"lrt": "p_next", "lrt_saturated": "p_saturated"}
_COUNTS = {
    "n_params",
    "df_saturated",
    "df_next",
    "null_draws",
    "draws",
    "ess",
    "divergences",
    "rungs",
}
_NATS = {"loglik", "bic", "sbic", "wbic", "evidence", "lr_next", "lr_saturated", "chi2_saturated"}
_TESTS = ["lr_next", "p_next", "p_next_chi2", "lr_saturated", "df_saturated", "p_saturated"]
_CHECKS = {
    "posterior": "Convergence of the ordinary posteriors",
    "loo": "Leave-one-out cross-validation",
    "predictive": "Posterior predictive checks: the statistics that fit worst",
    "prior_sensitivity": "The criteria with the prior's scale divided and multiplied by 3",
}
SCALE = (
    "Criteria estimate the log marginal likelihood: higher is better. "
    "Watanabe's WBIC is −1 times ours, and the usual BIC −2 times."
)
TEST_KEY = (
    "p_next tests a rank against the next under its real null law; p_next_chi2 is the naive χ² "
    "value, which is not valid here."
)


def cell(column: str, value: Any) -> str:
    """One number, to the precision that its column deserves."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, int | float | np.number):
        return str(value)
    if np.isnan(value):
        return "–"
    if column in _COUNTS or isinstance(value, int | np.integer):
        return f"{value:.0f}"
    if column.startswith("p_"):
        return "<.0001" if value < 1e-4 else f"{value:.4f}"
    return f"{value:.2f}" if column in _NATS or abs(float(value)) >= 100 else f"{value:.3f}"


def headline(result: Result) -> str:
    """The recommendation, and the rule behind it."""
    rule = result.RULES[result.rule]
    if result.rule == "lrt":
        rule = f"the calibrated sequential test at α = {result.settings['options']['alpha']:g}"
    return f"Recommended {result.noun}: {result.rank}{' or more' * result.all_rejected}, by {rule}"


def choices(result: Result) -> str:
    """Every criterion's choice."""
    return "Choices: " + ", ".join(
        f"{result.RULES[name]} {rank}" for name, rank in result.best.items()
    )


def blocks(result: Result) -> list[tuple[pd.DataFrame, str]]:
    """The criteria and the tests as tables of text, each with its caption. ``*`` marks a choice."""
    frame = result.table.join(result.details[result.settings["effect_sizes"]])
    text = formatted(frame)
    for name in ("wbic", "evidence"):
        if name in text:
            errors = frame[f"{name}_mcse"].map("{:.2f}".format)
            text[name] += " ± " + errors
            del text[f"{name}_mcse"]
    for name, rank in result.best.items():
        column = _CHOSEN_IN.get(name, name)
        text[column] += np.where(text.index == rank, "*", " ")
    text = text.drop(columns=frame.columns[frame.isna().all()], errors="ignore")
    tests = [name for name in _TESTS if name in text]
    if not tests:
        return [(text, SCALE)]
    tests += [name for name in result.settings["effect_sizes"] if name in text]
    criteria = text.drop(columns=tests)
    caption = SCALE if len(criteria.columns) > 2 else ""
    return [(criteria, caption), (text[tests], TEST_KEY)]


def check_tables(result: Result) -> dict[str, pd.DataFrame]:
    """What `Result.diagnose` found, as tables of text by title."""
    return {
        _CHECKS[name]: formatted(
            table.loc[table["z"].abs().nlargest(8).index] if name == "predictive" else table
        )
        for name, table in result.checks.items()
    }


def fit_tables(result: Result, most: int | None = None) -> dict[str, pd.DataFrame]:
    """The recommended fit as tables of text by title, with at most ``most`` rows and columns."""
    tables = {}
    for name, table in (result.fit().tables() if "loglik" in result.table else {}).items():
        part, title = table.iloc[:most, :most], name.capitalize()
        if part.shape != table.shape:
            title += (
                f" (the first {len(part)} × {part.shape[1]} of {len(table):,} × {table.shape[1]:,})"
            )
        usual = 0.05 < table.abs().max(axis=None) < 1e4
        tables[title] = part.map(("{:.3f}" if usual else "{:.4g}").format).rename(index=shown)
    return tables


def formatted(frame: pd.DataFrame) -> pd.DataFrame:
    """A table of numbers as a table of text."""
    cells = {name: [cell(str(name), value) for value in frame[name]] for name in frame}
    return pd.DataFrame(cells, frame.index, dtype=object)


def as_text(result: Result) -> str:
    """The printout."""
    lines = [result.settings["title"], headline(result), choices(result) + "  (* below)"]
    for table, caption in blocks(result):
        columns = [[result.noun, *map(str, table.index)], *([n, *table[n]] for n in table)]
        padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
        lines += ["", *("  ".join(row).rstrip() for row in zip(*padded, strict=True))]
        lines += [caption] if caption == SCALE else textwrap.wrap(caption, _WIDTH)
    if result.notes:
        lines += ["", "Notes"]
    for note in result.notes:
        lines += textwrap.wrap(note, _WIDTH, initial_indent="- ", subsequent_indent="  ")
    return "\n".join(lines)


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


def as_html(result: Result) -> str:
    """The notebook view."""
    parts = [
        f"<p>{escape(result.settings['title'])}<br><strong>{escape(headline(result))}</strong>"
        f"<br>{escape(choices(result))} (bold below)</p>"
    ]
    for table, caption in blocks(result):
        parts += [html_table(table, result.noun), f"<p><small>{escape(caption)}</small></p>"]
    if result.notes:
        items = "".join(f"<li>{escape(note)}</li>" for note in result.notes)
        parts.append(f"<p><strong>Notes</strong></p><ul>{items}</ul>")
    return without_maths("".join(parts))


def without_maths(html: str) -> str:
    """Keep a notebook's MathJax from reading a label's dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
