"""All the built-in families. Importing a family registers it for `load`."""

from bayesrank.families.cointegration import Cointegration
from bayesrank.families.factor_analysis import FactorAnalysis
from bayesrank.families.mds import MDS
from bayesrank.families.ppca import PPCA
from bayesrank.families.rrr import RRR

__all__ = ["MDS", "PPCA", "RRR", "Cointegration", "FactorAnalysis"]
