"""Writes a file under a temporary name and renames it, so a failure leaves no partial file and spoils no old one."""

import contextlib
import errno
import mmap
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from .._arrays import Array
from .._errors import LayoutError

_ZEROS = 1 << 20


def _mode_to_keep(path: str) -> int | None:
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise LayoutError(f"The output {path} is a folder, a device or a pipe. Name a file.")
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    return stat.S_IMODE(mode)


@contextlib.contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` if the block succeeds."""
    mode, final = _mode_to_keep(path), os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(final), f".tensorpack-{os.urandom(6).hex()}.part")
    try:
        with open(temporary, "x+b") as file:
            if mode is not None:
                os.chmod(temporary, mode)
            yield file
        os.replace(temporary, final)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), path) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(temporary)


def _reserve(file: BinaryIO, nbytes: int) -> None:
    """Claims the disk space now. A mapping that ran out of it later would kill the process."""
    volume = os.fstatvfs(file.fileno())
    if volume.f_blocks and nbytes > volume.f_bfree * volume.f_frsize:  # trying would fill the disk for everyone
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)} for {nbytes:,} bytes")
    if hasattr(os, "posix_fallocate"):
        try:
            return os.posix_fallocate(file.fileno(), 0, nbytes)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
                raise
    for start in range(0, nbytes, _ZEROS):
        file.write(bytes(min(_ZEROS, nbytes - start)))
    file.flush()


@contextlib.contextmanager
def mapped(path: str, nbytes: int) -> Iterator[Array]:
    """As `replacing`, but gives the file's bytes to fill in. They may be more than memory holds."""
    with replacing(path) as file:
        if nbytes == 0:
            yield np.empty(0, np.uint8)
            return
        _reserve(file, nbytes)
        memory = mmap.mmap(file.fileno(), nbytes)
        if hasattr(mmap, "MADV_HUGEPAGE"):
            with contextlib.suppress(OSError):
                memory.madvise(mmap.MADV_HUGEPAGE)  # one fault for 2 MiB, where the file system can
        yield np.frombuffer(memory, np.uint8)
