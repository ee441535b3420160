"""Writes a file under a temporary name and renames it, so a failure leaves no partial file and spoils no old one."""

import contextlib
import errno
import mmap
import os
import re
import shutil
import stat
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from .._errors import LayoutError
from .._interop.arrays import Array
from ._suffixes import Content, check_suffix

_ZEROS = 1 << 20


def _is_descriptor(path: str) -> bool:
    """As /dev/stdout is. It leads to whatever file the shell has opened, be it to append."""
    folder = os.path.realpath(os.path.dirname(path))
    if re.fullmatch("/dev/fd|/proc/.+/fd", folder):
        return True
    return os.path.islink(path) and _is_descriptor(os.path.join(folder, os.readlink(path)))


def _replaceable(path: str) -> os.stat_result | None:
    """The file that is there now, if any."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(old.st_mode) or _is_descriptor(path):
        raise LayoutError(f"The output {path} is a folder, a device, a pipe or an open stream. Name a file.")
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    return old


def _keep_access(path: str, old: os.stat_result, temporary: str) -> None:
    new = os.stat(temporary)
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:
            os.chown(temporary, old.st_uid, old.st_gid)
        except PermissionError:
            raise LayoutError(
                f"The output {path} has an owner or a group that you cannot give a new file. "
                "Name another, or remove it first."
            ) from None
    shutil.copystat(path, temporary)  # the mode and any access list
    os.utime(temporary)


@contextlib.contextmanager
def replacing(path: str, content: Content = "raw bytes") -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` if the block succeeds."""
    check_suffix(path, content)
    old, final = _replaceable(path), os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(final), f".tensorpack-{os.urandom(6).hex()}.part")
    try:
        with open(temporary, "x+b") as file:
            if old is not None:
                _keep_access(path, old, temporary)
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
def mapped(path: str, nbytes: int, content: Content = "raw bytes") -> Iterator[Array]:
    """As `replacing`, but gives the file's bytes to fill in. They may be more than memory holds."""
    with replacing(path, content) as file:
        if nbytes == 0:
            yield np.empty(0, np.uint8)
            return
        _reserve(file, nbytes)
        memory = mmap.mmap(file.fileno(), nbytes)
        if hasattr(mmap, "MADV_HUGEPAGE"):
            with contextlib.suppress(OSError):
                memory.madvise(mmap.MADV_HUGEPAGE)  # one fault for 2 MiB, where the file system can
        yield np.frombuffer(memory, np.uint8)
