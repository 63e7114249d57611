"""Sentences on the data of multidimensional scaling."""

from collections.abc import Callable

SENTENCES: dict[str, str | Callable[..., str]] = {}
