"""Trees of Datasets as netCDF files with a format number (docs/file-format.md)."""

from __future__ import annotations

import io
import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import xarray as xr

from bayesrank.core.errors import InputError
from bayesrank.core.files import replacing
from bayesrank.core.interrupts import sheltered
from bayesrank.core.labels import storable

FORMAT = 2
#: HDF5 ignores what follows its own end, so a checksum can stand there.
_SEAL = b"\nbayesrank crc32 "


def write(
    path: str | os.PathLike[str], kind: str, meta: dict[str, Any], groups: Mapping[str, xr.Dataset]
) -> None:
    """Write the groups, and ``meta`` as one JSON attribute, atomically."""
    text = json.dumps(meta, default=lambda value: value.tolist())  # NumPy's numbers and arrays
    attrs = {"bayesrank_format": FORMAT, "bayesrank_kind": kind, "bayesrank": text}
    nodes = {"/": xr.Dataset(attrs=attrs)} | {name: _encoded(data) for name, data in groups.items()}
    # HDF5 does not survive a failed write, so it writes to memory and never meets the disk.
    content = sheltered(lambda: xr.DataTree.from_dict(nodes).to_netcdf(engine="h5netcdf"))
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(content)
        file.write(_seal(content))


def _seal(content: Any) -> bytes:
    return _SEAL + b"%08x" % zlib.crc32(content)


def damaged(path: str | os.PathLike[str]) -> InputError:
    """The error for a file that cannot be read as it was saved."""
    return InputError(f"{path} is not a file that bayesrank saved, or it is damaged.")


def read(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any], dict[str, xr.Dataset]]:
    """The kind, the metadata and the groups of a file, which is read whole and closed."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}.")
    content, size = file.read_bytes(), len(_seal(b""))
    body, end = memoryview(content)[:-size], content[-size:]
    if end.startswith(_SEAL) and end != _seal(body):
        raise damaged(path)
    try:
        stream = io.BytesIO(content)
        tree = sheltered(
            lambda: xr.load_datatree(stream, engine="h5netcdf", decode_timedelta=False)
        )
        version = int(tree.attrs["bayesrank_format"])
        if version <= FORMAT:
            kind, meta = tree.attrs["bayesrank_kind"], json.loads(tree.attrs["bayesrank"])
    except MemoryError:
        raise
    except Exception as error:  # a file without a checksum can fail in any way
        raise damaged(path) from error
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade "
            "bayesrank."
        )
    groups = {node.path[1:]: _decoded(node.to_dataset(inherit=False)) for node in tree.descendants}
    return kind, meta, groups


def _names(data: xr.Dataset) -> set[str]:
    return {str(name) for name in (*data.variables, *data.dims)}


def _encoded(data: xr.Dataset) -> xr.Dataset:
    """netCDF forbids ``/`` in a name, and holds only some kinds of label."""
    data = data.assign_coords({dim: storable(index) for dim, index in data.indexes.items()})
    quoted = {name: name.replace("%", "%25").replace("/", "%2F") for name in _names(data)}
    return data.drop_encoding().rename({old: new for old, new in quoted.items() if old != new})


def _decoded(data: xr.Dataset) -> xr.Dataset:
    text = {
        dim: index.to_numpy(object)
        for dim, index in data.indexes.items()
        if index.dtype.kind in "OU"
    }
    renamed = {name: unquote(name) for name in _names(data) if "%" in name}
    return data.assign_coords(text).rename(renamed)
