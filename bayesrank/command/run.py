"""From a subcommand's options to its comparison and its output."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesrank.command.output import as_json, as_text, in_command_terms

if TYPE_CHECKING:
    from bayesrank.api.result import Result

_OTHER_FORMATS = {".csv", ".tsv", ".xlsx", ".xls", ".json", ".pdf", ".docx", ".png"}
#: The options that name a file to write, and its ending unless it holds tables.
_FILES = {"save": ".nc", "report": ".html", "export": None, "scores": None}


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove these options, and return those that were given. The library has the defaults."""
    return {name: value for name in names if (value := options.pop(name, None)) is not None}


def output_options(options: dict[str, Any], inputs: list[Path]) -> dict[str, Any]:
    """The output options, checked before the work and not after it."""
    from bayesrank.core.files import writable

    outputs = _take(options, "to_json", "fit", "table", "rank", "rotation", "polychoric", *_FILES)
    if "table" in outputs and "export" not in outputs:
        raise click.UsageError("--table says what --export writes, so it needs --export.")
    if "scores" in outputs and options.get("n") is not None:
        raise click.UsageError(
            "--scores needs the rows, and with --n the file is their covariance."
        )
    taken = [path.resolve() for path in inputs]
    for name, suffix in _FILES.items():
        if name in outputs:
            target = writable(outputs[name])
            if any(
                target == other or (target.exists() and other.exists() and target.samefile(other))
                for other in taken
            ):
                raise click.UsageError(
                    f"--{name} would overwrite {outputs[name]}, which this run also uses."
                )
            if suffix is None:
                from bayesrank.present.table_files import checked_format

                checked_format(target)
            elif target.suffix.lower() in _OTHER_FORMATS:
                raise click.UsageError(
                    f"--{name} cannot write a {target.suffix} file. End the name in {suffix}."
                )
            taken.append(target)
    return outputs


def analyse(
    build: Callable[..., Any],
    arguments: tuple[Any, ...],
    inputs: list[Path],
    options: dict[str, Any],
) -> None:
    from bayesrank.api.comparison import compare
    from bayesrank.data.files.tables import Format

    outputs, notes = output_options(options, inputs), list[str]()
    form = Format(**_take(options, *inspect.signature(Format).parameters))
    run = _take(options, *inspect.signature(compare).parameters, "diagnose", "quiet")
    options = _take(options, *options)
    emit(compared(build(*arguments, form, notes, **options), run, notes), **outputs)


def compared(family: Any, options: dict[str, Any], notes: list[str]) -> Result:
    from bayesrank.api.comparison import compare
    from bayesrank.core.errors import InputError

    diagnose, quiet = _take(options, "diagnose", "quiet").values()
    result = compare(family, progress=not quiet, **_take(options, *options))
    if diagnose:
        try:
            result.diagnose()
        except InputError as error:  # the comparison itself is finished, and is not lost
            result.notes.append(f"--diagnose could not be run: {error}")
    result.notes[:] = [*notes, *map(in_command_terms, result.notes)]
    return result


def emit(
    result: Result,
    to_json: bool,
    fit: bool,
    save: Path | None = None,
    report: Path | None = None,
    export: Path | None = None,
    table: str | None = None,
    scores: Path | None = None,
    **view: Any,
) -> None:
    """Files come first, so that a closed pipe cannot cost them."""
    tables = None
    try:
        if save is not None:
            result.save(save)
        # To name a rank or a rotation is to ask for its fit.
        fit = fit or (bool(view) and not (report or export or scores))
        shown = _viewed(result, **view) if result.has_fit and (fit or scores or view) else None
        tables = shown.tables() if fit and shown else None
        if report is not None:
            result.report(report, view.get("rank"), fit=shown)
        if export is not None:
            result.export(export, view.get("rank"), fit=shown, table=table)
        if scores is not None and shown is not None:
            from bayesrank.present.table_files import write_tables

            write_tables({"scores": shown.score_table()}, scores)
    finally:
        click.echo((as_json if to_json else as_text)(result, tables))


def _viewed(
    result: Result, rank: int | None = None, rotation: str | None = None, polychoric: bool = False
) -> Any:
    fit = result.fit(rank).polychoric() if polychoric else result.fit(rank)
    return fit if rotation is None else fit.rotated(rotation)
