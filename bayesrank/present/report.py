"""One self-contained HTML page about a result."""

import base64
import io
import json
import os
import warnings
from collections.abc import Hashable
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
import pandas as pd

from bayesrank.core.errors import counted
from bayesrank.core.figures import OnceFigure
from bayesrank.core.files import replacing, writable
from bayesrank.core.fonts import set_fonts
from bayesrank.criteria import CHOICES, CRITERIA
from bayesrank.present import display, fit_tables, summary
from bayesrank.present.methods import methods_paragraph
from bayesrank.present.plots import available
from bayesrank.protocols.fit import Fit
from bayesrank.selection.comparison import Comparison

#: A table is cut to this many rows and columns. `Result.export` has it whole.
_ROWS, _COLUMNS = 300, 120


def write_report(
    result: Comparison, path: str | os.PathLike[str], rank: Hashable | None, fit: Fit | None
) -> None:
    """Write the page. It loads nothing from elsewhere and runs no script."""
    writable(path)
    noun, (rank, fit) = result.noun, fit_tables.settled(result, rank, fit)
    template = jinja2.Template(
        files("bayesrank.present").joinpath("report.html").read_text("utf-8"), autoescape=True
    )
    methods, references = methods_paragraph(result)
    methods += f" We report the fit of {noun} {rank} instead." * (rank != result.rank)
    images = {
        name: _image(name, plot)
        for name, plot in available(result, rank, fit).items()
        if name != "temperature" or result.store.curves  # it needs a run at each temperature
    }
    own = [images.pop(name) for name in (fit.plots() if fit else ()) if name in images]
    quick, slow = (fit.tables(), fit.slow_tables()) if fit else ({}, {})
    sampling = result.diagnostics.drop(columns=["half_n_params", *result.table], errors="ignore")
    sampling = display.formatted(sampling).rename(
        columns=lambda name: name.replace("learning_coefficient", "λ").replace("_", " ")
    )
    checks = (
        {"Sampling for the criteria, on identified quantities": sampling}
        if len(sampling.columns)
        else {}
    )
    checks |= display.check_tables(result)
    page = template.render(
        title=result.setup.title,
        headline=summary.headline(result),
        verdict=_verdict(result, noun),
        notes=result.notes,
        reasons={
            title: display.html_table(table, table.index.name or "")
            for title, table in display.reason_tables(result).items()
        },
        tables=[
            (display.html_table(table, noun), caption) for table, caption in display.blocks(result)
        ],
        shown=f"{noun} {rank}",
        recommended=None if rank == result.rank else f"{noun} {result.rank}",
        fit=[_table(*each) for each in quick.items()],
        slow=[_table(*each) for each in slow.items()],
        fit_plots=own,
        indices=[
            _table(title, table, rank)
            for title, table in fit_tables.comparison_tables(result, rank).items()
        ],
        plots=[images.pop("criteria")],
        other_plots=images.values(),
        checks={
            title: display.html_table(table, "" if table.index.name != "rank" else noun)
            for title, table in checks.items()
        },
        methods=methods,
        references=references,
        settings=json.dumps(
            {name: result.settings[name] for name in ("model", "options", "seed", "versions")},
            indent=2,
            ensure_ascii=False,
        ),
    )
    with replacing(path) as temporary:
        temporary.write_text(page, "utf-8")


def _table(title: str, table: pd.DataFrame, current: Hashable | None = None) -> dict[str, Any]:
    """What the template draws. ``current`` is the label of a row to highlight."""
    part, title = table.iloc[:_ROWS, :_COLUMNS], fit_tables.heading(title)
    if part.shape != table.shape:
        title += (
            f" (the first {len(part)} × {part.shape[1]} of {len(table):,} × {table.shape[1]:,})"
        )
    text, marks = fit_tables.as_text(part), fit_tables.marked(table)
    kinds = ["words" if fit_tables.is_text(column) else "" for _, column in part.items()]
    return {
        "title": title,
        "note": table.attrs.get("note"),
        "corner": text.index.name or "",
        "head": list(zip(text.columns, kinds, strict=True)),
        "rows": [
            (label, label == str(current), list(zip(cells, kinds, own, strict=False)))
            for (label, *cells), own in zip(text.itertuples(), marks, strict=False)
        ],
    }


def _image(name: str, plot: Any) -> dict[str, Any]:
    """A PNG or, if this machine has no font for a label, an SVG that the reader's browser sets."""
    figure, buffer = OnceFigure(layout="constrained"), io.BytesIO()
    plot(figure)
    if drawable := set_fonts(figure):
        figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    else:
        style: Any = {"svg.fonttype": "none", "svg.hashsalt": "bayesrank"}
        with warnings.catch_warnings(), matplotlib.rc_context(style):
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure.savefig(buffer, format="svg", metadata={"Date": None})
    return {
        "name": name.replace("_", " "),
        "type": "png" if drawable else "svg+xml",
        "data": base64.b64encode(buffer.getvalue()).decode(),
        "width": round(figure.get_figwidth() * 82),
    }


def _verdict(result: Comparison, noun: str) -> str:
    """The recommendation in plain words."""
    if result.rule == "major":
        return " ".join(summary.explanation(result))
    rank, assurance = result.rank, CRITERIA[result.rule].assurance(result)
    if noun == "model":
        text = f"The data favour model {rank}."
    elif result.all_rejected:
        text = (
            f"The data need more than {counted(rank, 'dimension')}: every rank tried was rejected."
        )
    elif rank == 0 and len(result.table) > 1:
        text = "The data show no dimension that stands out from the noise."
    else:
        untested = rank == result.table.index[-1] and not assurance
        text = f"The data support {counted(rank, 'dimension')}{' or more' if untested else ''}."
    text += f" {assurance}".rstrip()
    others = {
        CHOICES[name].label: choice for name, choice in result.best.items() if name != result.rule
    }
    if agree := [
        name for name, choice in others.items() if choice == rank and not result.all_rejected
    ]:
        text += f" In agreement: {', '.join(agree)}."
    if differ := [f"{name} ({choice})" for name, choice in others.items() if choice != rank]:
        text += f" Choosing otherwise: {', '.join(differ)}."
    return text
