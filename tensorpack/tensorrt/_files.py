"""Reads buffers of any size from files."""

import mmap
import os
import stat

import numpy as np

from .._errors import LayoutError
from .._interop.arrays import Array
from .._interop.text import PathLike

_MOST_PIPED_BYTES = 1 << 30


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
