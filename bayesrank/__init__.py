"""How many dimensions does my data have?

>>> import bayesrank as br
>>> br.compare(br.RRR.simulated(seed=0), seed=0).rank
3
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesrank.core.version import __version__ as __version__

if TYPE_CHECKING:
    from bayesrank.api.comparison import compare as compare
    from bayesrank.api.result import Result as Result
    from bayesrank.api.result import load as load
    from bayesrank.api.single import evidence as evidence
    from bayesrank.api.single import wbic as wbic
    from bayesrank.core.errors import InputError as InputError
    from bayesrank.data.files.reading import read_table as read_table
    from bayesrank.data.ordinal import polychoric as polychoric
    from bayesrank.families.cointegration import Cointegration as Cointegration
    from bayesrank.families.cointegration import CointegrationPrior as CointegrationPrior
    from bayesrank.families.factor_analysis import FactorAnalysis as FactorAnalysis
    from bayesrank.families.gaussian.posterior import LoadingPrior as LoadingPrior
    from bayesrank.families.mds import MDS as MDS
    from bayesrank.families.mds import MapPrior as MapPrior
    from bayesrank.families.ppca import PPCA as PPCA
    from bayesrank.families.ppca import covariance_error as covariance_error
    from bayesrank.families.ppca import quotient_distance as quotient_distance
    from bayesrank.families.rrr import RRR as RRR
    from bayesrank.families.rrr import RRRPrior as RRRPrior
    from bayesrank.frequentist.information import sbic as sbic
    from bayesrank.frequentist.regularity import local_regularity as local_regularity
    from bayesrank.protocols.family import Family as Family
    from bayesrank.studies.run import study as study

# Each name is imported when first used, so that `--help` and a frequentist run stay quick.
_HOMES = {
    "compare": "api.comparison",
    "InputError": "core.errors",
    "read_table": "data.files.reading",
    "polychoric": "data.ordinal",
    "Cointegration": "families.cointegration",
    "CointegrationPrior": "families.cointegration",
    "FactorAnalysis": "families.factor_analysis",
    "LoadingPrior": "families.gaussian.posterior",
    "MDS": "families.mds",
    "MapPrior": "families.mds",
    "PPCA": "families.ppca",
    "covariance_error": "families.ppca",
    "quotient_distance": "families.ppca",
    "RRR": "families.rrr",
    "RRRPrior": "families.rrr",
    "sbic": "frequentist.information",
    "local_regularity": "frequentist.regularity",
    "Family": "protocols.family",
    "Result": "api.result",
    "load": "api.result",
    "study": "studies.run",
    "evidence": "api.single",
    "wbic": "api.single",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "sklearn":  # an optional extra, so it is not in `__all__`
        return import_module("bayesrank.sklearn")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesrank' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bayesrank.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
