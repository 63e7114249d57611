"""The command's arguments. Nothing heavy is imported until there is work to do."""

from __future__ import annotations

import atexit
import gc
import re
import sys
from collections.abc import Callable
from glob import glob
from pathlib import Path
from typing import Any

import click

from bayesrank.command.output import in_command_terms
from bayesrank.command.run import analyse, compared, emit, output_options
from bayesrank.core.options import CALIBRATIONS, DETERMINISTIC, ERRORS, RESPONSES, SAMPLERS, Options
from bayesrank.core.printing import SPELL
from bayesrank.core.progress import wording
from bayesrank.core.version import __version__

Decorator = Callable[[Callable[..., Any]], Any]
ROTATIONS = ("oblimin", "geomin", "promax", "varimax", "bifactor")
_PATH = click.Path(path_type=Path)


def _together(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _choice(*names: str) -> Any:
    return click.Choice(names, case_sensitive=False)


def _parse_ranks(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> list[int] | None:
    if text is None:
        return None
    parts = [re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", part.strip()) for part in text.split(",")]
    if not all(parts):
        raise click.BadParameter("give ranks such as 0-5 or 2,3,4.")
    return [
        rank for part in parts if part for rank in range(int(part[1]), int(part[2] or part[1]) + 1)
    ]


def _parse_separator(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> str | None:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text or "", text)
    if text is not None and (len(text) != 1 or text in '"\r\n'):
        raise click.BadParameter("give one character, 'tab' or 'space'.")
    return text


def _expand(
    context: click.Context, parameter: click.Parameter, paths: tuple[Path, ...]
) -> tuple[Path, ...]:
    """The files that patterns name: Windows' shells leave that to the program."""
    found = ([path] if path.exists() else sorted(glob(str(path))) or [path] for path in paths)
    return tuple(Path(name) for names in found for name in names)


_FILE = _together(
    click.option(
        "--sep", callback=_parse_separator, help="Separator, if it is not found by itself."
    ),
    click.option("--decimal", type=_choice(".", ","), help="Decimal mark, if it is ambiguous."),
    click.option("--encoding", help="Text encoding, if it is not UTF-8."),
    click.option("--sheet", help="Sheet of an xlsx workbook."),
    click.option("--header/--no-header", default=None, help="Whether the first row has names."),
    click.option("--skip", type=click.IntRange(0), help="Lines to skip at the top."),
    click.option(
        "--missing",
        multiple=True,
        metavar="VALUES",
        callback=lambda _, __, given: tuple(v.strip() for each in given for v in each.split(",")),
        help="Numbers or words that mean a missing value, such as -99,9. Or 'none'.",
    ),
    click.option(
        "--order",
        multiple=True,
        metavar="WORDS",
        callback=lambda _, __, given: [each.split("|" if "|" in each else ",") for each in given],
        help="The words of an unusual scale, lowest first, between commas or bars.",
    ),
)
_COMPARE = _together(
    click.option("--criteria", help="Names, such as bic,sbic. A wrong one gets the whole list."),
    click.option("--ranks", callback=_parse_ranks, help="Ranks to try, such as 0-5 or 2,3,4."),
    click.option("--alpha", type=float, help=f"Level of each test. Default: {Options.alpha}."),
    click.option("--test", type=_choice(*CALIBRATIONS), help="How a rank's test is calibrated."),
    click.option("--resamples", type=int, help="Most bootstrap or permutation samples a test."),
    click.option("--sampler", type=_choice(*SAMPLERS), help="nuts samples the PyMC model."),
    click.option("--mcse", type=float, help="Monte Carlo error to reach where ranks contend."),
    click.option("--draws", type=int, help="Draws in each chain of the first run."),
    click.option("--chains", type=int, help=f"Chains in each run. Default: {Options.chains}."),
    click.option("--cores", type=int, help="Threads to use. Default: all."),
    click.option("--seed", type=int, help="Repeats a run exactly."),
    click.option(
        "--diagnose", is_flag=True, help="Add LOO, predictive checks and prior sensitivity."
    ),
    click.option("--quiet", is_flag=True, help="Show no progress."),
)
_OUTPUT = _together(
    click.option("--json", "to_json", is_flag=True, help="Print JSON instead of text."),
    click.option("--fit", is_flag=True, help="Add the loadings, coefficients or coordinates."),
    click.option("--rank", type=int, help="The rank whose fit is shown. Default: the recommended."),
    click.option("--save", type=_PATH, help="Save the result as a netCDF file."),
    click.option("--report", type=_PATH, help="Write a self-contained HTML report."),
    click.option("--export", type=_PATH, help="Write the tables as an xlsx, tex or csv file."),
    click.option("--table", metavar="TITLE", help="The one to export. Default for csv: the first."),
)
_PRIOR = click.option(
    "--prior-scale", type=float, help="Scale of the prior, for WBIC and the evidence."
)
_DROP = click.option("--drop", multiple=True, metavar="COLUMNS", help="Columns to leave out.")
_LATENT = _together(
    click.argument("file", type=_PATH),
    click.option(
        "--columns", multiple=True, metavar="COLUMNS", help="Columns to use. Default: all."
    ),
    _DROP,
    click.option(
        "--n", type=int, help="FILE is a covariance or correlation matrix of N observations."
    ),
    click.option("--groups", metavar="COLUMN", help="Rows with one label may be dependent."),
    click.option("--weights", metavar="COLUMN", help="The rows' survey weights."),
    click.option("--scores", type=_PATH, help="Write each row's scores as a csv or xlsx file."),
)
_COMMON = _together(_PRIOR, _COMPARE, _OUTPUT, _FILE)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="bayesrank")
def cli() -> None:
    """How many dimensions does my data have?

    FILE is CSV, TSV, xlsx, SPSS, Stata or Parquet. COLUMNS are names, lists such as a,b,c,
    spans such as q1:q9 or patterns such as 'y_*'.
    Where an option lists its values, the first is the default.
    Try: bayesrank demo
    """


@cli.command()
@click.argument("file", type=_PATH)
@click.option("--y", multiple=True, required=True, metavar="COLUMNS", help="The responses.")
@click.option("--x", multiple=True, metavar="COLUMNS", help="The predictors. Default: the rest.")
@click.option(
    "--controls", multiple=True, metavar="COLUMNS", help="Predictors outside the rank constraint."
)
@_DROP
@click.option("--categorical", multiple=True, metavar="COLUMNS", help="Numbers that are labels.")
@click.option("--groups", metavar="COLUMN", help="Rows with one label here may be dependent.")
@click.option("--ridge", type=str.lower, metavar="TEXT", help="auto, yes, no or a penalty.")
@click.option("--noise", type=str.lower, metavar="TEXT", help="full, isotropic or a known sd.")
@click.option("--intercept/--no-intercept", default=None, help="Whether each response has a mean.")
@_COMMON
def rrr(file: Path, **options: Any) -> None:
    """Reduced rank regression of some columns on the others."""
    from bayesrank.command.regression import regression

    analyse(regression, (file,), [file], options)


@cli.command()
@click.argument("file", type=_PATH)
@click.option("--columns", multiple=True, metavar="COLUMNS", help="The series. Default: all.")
@click.option("--exog", multiple=True, metavar="COLUMNS", help="Dummies and other regressors.")
@_DROP
@click.option("--lags", type=int, help="Order of the autoregression in levels. Default: chosen.")
@click.option("--deterministic", type=_choice(*DETERMINISTIC), help="The constant and the trend.")
@click.option("--seasons", type=int, help="Periods in a year, for seasonal dummies.")
@_COMMON
def coint(file: Path, **options: Any) -> None:
    """Cointegration of time series, with a row for each period."""
    from bayesrank.command.series import cointegration

    analyse(cointegration, (file,), [file], options)


@cli.command()
@_LATENT
@click.option("--standardize", is_flag=True, help="Divide each column by its standard deviation.")
@_COMMON
def ppca(file: Path, **options: Any) -> None:
    """Probabilistic principal component analysis."""
    from bayesrank.command.families import latent
    from bayesrank.families.ppca import PPCA

    analyse(latent, (PPCA, file), [file], options)


@cli.command()
@_LATENT
@click.option("--rotation", type=_choice(*ROTATIONS), help="Of the loadings and the scores.")
@click.option(
    "--polychoric", is_flag=True, default=None, help="Fit the loadings to polychoric correlations."
)
@_COMMON
def fa(file: Path, **options: Any) -> None:
    """Factor analysis."""
    from bayesrank.command.families import latent
    from bayesrank.families.factor_analysis import FactorAnalysis

    analyse(latent, (FactorAnalysis, file), [file], options)


@cli.command()
@click.argument("files", metavar="FILE...", type=_PATH, nargs=-1, required=True, callback=_expand)
@click.option("--similarity", is_flag=True, default=None, help="Larger values mean closer.")
@click.option("--errors", type=_choice(*ERRORS), help="Law of the errors.")
@click.option("--response", type=_choice(*RESPONSES), help="Curve from rating to distance.")
@click.option(
    "--subject-scales/--no-subject-scales", default=None, help="A scale for each subject or file."
)
@click.option(
    "--subject-weights/--no-subject-weights",
    default=None,
    help="A weight on each dimension for each subject or file.",
)
@click.option("--metric", help="FILE has a row for each object. Such as euclidean or braycurtis.")
@click.option("--columns", multiple=True, metavar="COLUMNS", help="With --metric: those to use.")
@click.option(
    "--stimuli", metavar="COLUMNS", help="The 3 or 4 columns of comparisons. Default: a,b,c(,d)."
)
@click.option(
    "--pair", nargs=2, metavar="A B", help="A long table's columns of objects. Default: a b."
)
@click.option(
    "--value", metavar="COLUMN", help="A long table's column of dissimilarities or responses."
)
@click.option("--subject", metavar="COLUMN", help="A long table's column of subjects.")
@_COMMON
def mds(files: tuple[Path, ...], **options: Any) -> None:
    """Multidimensional scaling of matrices, pairs, triads or tetrads."""
    from bayesrank.command.scaling import scaling

    analyse(scaling, (files,), list(files), options)


@cli.command()
@click.argument("family", type=_choice("rrr", "coint", "ppca", "fa", "mds"), default="rrr")
@_COMPARE
@_OUTPUT
def demo(family: str, **options: Any) -> None:
    """Run a comparison on built-in simulated data."""
    from bayesrank.families.builtin import MDS, PPCA, RRR, Cointegration, FactorAnalysis

    kinds: dict[str, Any] = {"rrr": RRR, "ppca": PPCA, "fa": FactorAnalysis, "mds": MDS}
    kinds["coint"] = Cointegration
    outputs = output_options(options, [])
    data = kinds[family].simulated(seed=0)
    options["seed"] = options["seed"] or 0
    emit(
        compared(data, options, [f"These data were simulated with rank {data.true_rank}."]),
        **outputs,
    )


@cli.command()
@click.argument("file", type=_PATH)
@_OUTPUT
def show(file: Path, **options: Any) -> None:
    """Print a saved result, or turn it into JSON or a report."""
    from bayesrank.api.result import Result, load

    outputs, saved = output_options(options, [file]), load(file)
    if isinstance(saved, Result):
        emit(saved, **outputs)
    elif any(outputs.values()):
        raise click.UsageError("A saved study can only be printed.")
    else:
        click.echo(repr(saved))


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input ends it with one line on standard error and status 2."""
    if arguments is None:
        # The process is the command's own. Searching the libraries' many objects for cycles, as
        # they are imported and again at the exit, would take a third of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors=SPELL)
    terms = wording.set(in_command_terms)
    try:
        # On Windows click would expand 'y_*' against the names of files, even in quotes.
        cli.main(arguments, "bayesrank", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.Abort:
        _fail("interrupted", 130)
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except (OSError, MemoryError) as error:
        _fail(str(error) or "out of memory", 1)
    except ValueError as error:
        from bayesrank.core.errors import InputError

        if not isinstance(error, InputError):
            raise
        _fail(in_command_terms(str(error)), 2)
    finally:
        wording.reset(terms)


def _fail(message: str, status: int) -> None:
    click.echo(f"bayesrank: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
