"""Arrays between inaccessible pages, so that a kernel that strays by one byte faults or is found out."""

import ctypes
import mmap

import numpy as np

GARBAGE = 0xA5
_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def protect(pages, access):
    assert _mprotect(pages.ctypes.data, pages.size, access) == 0


class Guarded:
    """`.array` is garbage with the shape, strides and dtype of `like`, `gap` bytes from the guard at `side`."""

    def __init__(self, like, side="end", gap=0):
        reaches = [(size - 1) * stride for size, stride in zip(like.shape, like.strides, strict=True)]
        below = -sum(reach for reach in reaches if reach < 0) if like.size else 0
        span = sum(map(abs, reaches)) + like.itemsize if like.size else 0
        page = mmap.PAGESIZE
        room = -(-(span + gap + 1) // page) * page
        whole = np.frombuffer(mmap.mmap(-1, room + 2 * page, mmap.MAP_PRIVATE), np.uint8)
        protect(whole[:page], 0)
        protect(whole[-page:], 0)
        self._memory = whole[page:-page]
        self._memory[:] = GARBAGE
        start = gap if side == "start" else room - span - gap
        self.array = np.ndarray(like.shape, like.dtype, self._memory, start + below, like.strides)

    def holding(self, values):
        """The array with `values` in it, on pages that can no longer be written."""
        self.array[...] = values
        self.array.flags.writeable = False
        protect(self._memory, mmap.PROT_READ)
        return self.array

    def assert_nothing_else_written(self):
        """Looks around the array and between its elements. Turns the array back into garbage."""
        self.array[...] = np.full(self.array.itemsize, GARBAGE, np.uint8).view(self.array.dtype)[0:1].reshape(())
        strays = np.flatnonzero(self._memory != GARBAGE)
        assert strays.size == 0, f"{strays.size} bytes outside the array were written"
