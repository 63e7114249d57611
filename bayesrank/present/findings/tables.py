"""Sentences on the data of PPCA and factor analysis."""

from collections.abc import Callable

SENTENCES: dict[str, str | Callable[..., str]] = {}
