"""Sentences on the data of reduced rank regression."""

from collections.abc import Callable

SENTENCES: dict[str, str | Callable[..., str]] = {}
