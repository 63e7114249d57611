"""One self-contained HTML page about a result."""

import base64
import io
import json
import os
import warnings
from importlib.resources import files
from typing import Any

import jinja2
from matplotlib.figure import Figure

from bayesrank.core.errors import counted
from bayesrank.core.files import replacing, writable
from bayesrank.criteria import CHOICES, CRITERIA
from bayesrank.present import display, summary
from bayesrank.present.methods import methods_paragraph
from bayesrank.present.plots import available
from bayesrank.selection.comparison import Comparison

_FIT_ROWS = 120


def write_report(result: Comparison, path: str | os.PathLike[str]) -> None:
    """Write the page. It loads nothing from elsewhere and runs no script."""
    writable(path)
    noun = result.noun
    template = jinja2.Template(
        files("bayesrank.present").joinpath("report.html").read_text("utf-8"), autoescape=True
    )
    methods, references = methods_paragraph(result)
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
        fit={
            title: display.html_table(table, "")
            for title, table in display.fit_tables(result, _FIT_ROWS).items()
        },
        plots={
            name.replace("_", " "): _image(plot)
            for name, plot in available(result, None).items()
            if name != "temperature" or result.store.curves  # it needs a run at each temperature
        },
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


def _image(plot: Any) -> dict[str, Any]:
    figure, buffer = Figure(layout="constrained"), io.BytesIO()
    plot(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return {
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
