"""Sentences on the data of cointegration."""

from collections.abc import Callable

SENTENCES: dict[str, str | Callable[..., str]] = {}
