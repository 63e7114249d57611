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


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove these options, and return those that were given. The library has the defaults."""
    return {name: value for name in names if (value := options.pop(name, None)) is not None}


def output_options(options: dict[str, Any], inputs: list[Path]) -> dict[str, Any]:
    """The output options, checked before the work and not after it."""
    from bayesrank.core.files import writable

    outputs = _take(options, "to_json", "fit", "save", "report")
    taken = [path.resolve() for path in inputs]
    for name, suffix in (("save", ".nc"), ("report", ".html")):
        if name in outputs:
            target = writable(outputs[name])
            if any(
                target == other or (target.exists() and other.exists() and target.samefile(other))
                for other in taken
            ):
                raise click.UsageError(
                    f"--{name} would overwrite {outputs[name]}, which this run also uses."
                )
            if target.suffix.lower() in _OTHER_FORMATS:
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
    result: Result, to_json: bool, fit: bool, save: Path | None = None, report: Path | None = None
) -> None:
    """Files come first, so that a closed pipe cannot cost them."""
    try:
        if save is not None:
            result.save(save)
        if report is not None:
            result.report(report)
    finally:
        click.echo((as_json if to_json else as_text)(result, fit))
