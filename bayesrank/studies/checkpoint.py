"""A study's finished cells on disk: a line of JSON for its identity, then one for each cell."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bayesrank.core.errors import InputError, listing
from bayesrank.core.files import replacing, writable
from bayesrank.studies.plan import Record

_MARK = "bayesrank_checkpoint"


class Checkpoint:
    """The file only grows, so a kill can damage no more than its last line."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = writable(path)
        self.identity: dict[str, Any] | None = None
        self.records: list[Record] = []
        content = self._path.read_bytes() if self._path.exists() else b""
        self._whole = content.rfind(b"\n") + 1
        if not content:
            return
        try:
            header, *self.records = map(json.loads, content[: self._whole].splitlines())
            self.identity = header[_MARK]
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is not a study's checkpoint, or it is damaged. Name another file."
            ) from None

    @contextmanager
    def appending(self, identity: dict[str, Any]) -> Iterator[Callable[[Record], None]]:
        """A function that adds a cell, if the file belongs to this study."""
        if self.identity is None:
            with replacing(self._path) as temporary:
                temporary.write_text(json.dumps({_MARK: identity}) + "\n")
        elif changed := [name for name in identity if identity[name] != self.identity.get(name)]:
            raise InputError(
                f"The checkpoint {self._path.name} is from a study with other settings: "
                f"{listing(changed)}. Name another file, or delete it to start again."
            )
        else:
            os.truncate(self._path, self._whole)
        with self._path.open("ab", buffering=0) as file:

            def add(record: Record) -> None:
                file.write(json.dumps(record).encode() + b"\n")

            yield add
