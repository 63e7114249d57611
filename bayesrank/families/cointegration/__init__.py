"""Cointegration: the long-run relations among time series that wander."""

from bayesrank.families.cointegration.family import Cointegration
from bayesrank.families.cointegration.posterior import CointegrationPrior

__all__ = ["Cointegration", "CointegrationPrior"]
