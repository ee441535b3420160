"""Reads files as they reach us: text of any usual encoding, and buffers of any size."""

import codecs
import mmap
import os
import stat
from typing import TypeAlias

import numpy as np

from .._arrays import Array
from .._errors import LayoutError

PathLike: TypeAlias = str | os.PathLike[str]

_MOST_PIPED_BYTES = 1 << 30


def read_text(path: PathLike, what: str, most_mib: int) -> str:
    with open(path, "rb") as file:
        data = file.read((most_mib << 20) + 1)
    if len(data) > most_mib << 20:
        raise LayoutError(f"{os.fspath(path)} is over {most_mib} MiB, the limit for {what}. Check the path.")
    # PowerShell's > writes UTF-16.
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise LayoutError(
            f"{os.fspath(path)} is not UTF-8 or UTF-16 text, as {what} is: see byte {error.start}. Check the path."
        ) from None


def map_bytes(path: PathLike) -> Array:
    """A file's bytes, read-only. They take no memory of their own unless the file is a pipe."""
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        data = file.read(_MOST_PIPED_BYTES + 1)
    if len(data) > _MOST_PIPED_BYTES:
        raise LayoutError(f"{os.fspath(path)} gives over 1 GiB, the limit for a pipe. Save it to a file first.")
    return np.frombuffer(data, np.uint8)
