"""Compiled code on disk. The cache only saves time, so nothing that befalls it stops a run."""

import hashlib
import pickle
import re
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from bayesrank.core.files import replacing


class CodeCache(caching.FunctionCache):
    """One checked file for each signature.

    numba's own files share an index, in which two first runs at once can give one name to
    different code, and it runs whatever a damaged file holds.
    """

    def __init__(self, function: Any, role: str) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, f"{self._impl.filename_base}.{role}")
        stamp = (_edition(), numba.__version__, self._impl.locator.get_source_stamp())
        self._cache_file = _Files(stem, repr(stamp).encode())

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError, ValueError):  # such as a full disk, or a folder now read-only
            super().save_overload(signature, result)


class _Files:
    def __init__(self, stem: Path, stamp: bytes) -> None:
        self._stem, self._stamp = stem, stamp

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._stamp + content).digest()

    def load(self, key: Any) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        return pickle.loads(stored[32:]) if stored[:32] == self._seal(stored[32:]) else None

    def save(self, key: Any, code: Any) -> None:
        content = serialize.dumps(code)
        with replacing(self._path(key)) as temporary:
            temporary.write_bytes(self._seal(content) + content)


@cache
def _edition() -> int:
    """A digest of all source that is marked @jit: a function holds a copy of those it calls."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return zlib.crc32(
        b"".join(source for source in sources if re.search(rb"@jit|@by_type", source))
    )
