"""Writing a file so that a failure never damages the one already there."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bayesrank.core.errors import InputError
from bayesrank.core.interrupts import interruptible, on_termination


def writable(path: str | os.PathLike[str]) -> Path:
    """The file that ``path`` names, if it can be written."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    if not os.access(target.parent, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise InputError(f"Cannot write {path}: permission denied.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary file that takes the place of ``path`` once it is whole."""
    target = writable(path)
    temporary = target.with_name(f".bayesrank-{secrets.token_hex(6)}.tmp")
    remove = partial(temporary.unlink, missing_ok=True)
    with on_termination(remove):
        try:
            with interruptible():
                yield temporary
                with temporary.open("r+b") as written:
                    os.fsync(written.fileno())
                if target.exists():
                    shutil.copymode(target, temporary)
            temporary.replace(target)
        except OSError as error:
            if error.errno is not None:  # the user has never heard of the temporary file
                error.filename, error.filename2 = os.fspath(path), None
            raise
        finally:
            remove()
