"""ggml's context: a pool, and the three kinds of object that can be made in it."""

from typing import Any

import numpy as np

from .._checks import round_up
from .._errors import BufferSizeError, LayoutError
from .._interop.arrays import Array, aligned_empty
from ._buffers import as_writable_bytes
from ._geometry import padded_extents, strides, whole_number, whole_numbers
from ._graph import Graph, build_graph
from ._pool import ALIGNMENT, Object, ObjectType, Pool
from ._tensor import Tensor
from ._types import current_type


def _borrowed(mem_buffer: Any, mem_size: int) -> Array:
    memory = as_writable_bytes(mem_buffer, "mem_buffer")
    if memory.size < mem_size:
        raise BufferSizeError(f"mem_size is {mem_size}, but mem_buffer has only {memory.size} bytes.")
    if excess := memory.ctypes.data % ALIGNMENT:
        raise LayoutError(
            f"mem_buffer must start at a multiple of {ALIGNMENT} bytes, but starts {excess} past one. "
            f"Skip its first {ALIGNMENT - excess} bytes."
        )
    return memory[:mem_size]


class Context:
    """A pool of `mem_size` bytes that fills exactly as ggml's does: its own, or the start of `mem_buffer`.

    With `no_alloc`, tensors get no room for data. After any error the context is as it was.

    >>> context = Context(1024)
    >>> context.new_tensor("f32", (3, 2)).nb, context.used_mem
    ((4, 12, 24, 24), 400)
    """

    def __init__(self, mem_size: int, mem_buffer: Any = None, no_alloc: bool = False) -> None:
        size = whole_number(mem_size, "mem_size")
        if mem_buffer is None:
            memory = aligned_empty((round_up(max(size, 1), ALIGNMENT),), np.dtype(np.uint8))
        else:
            memory = _borrowed(mem_buffer, size)
        self._pool = Pool(memory, bool(no_alloc))

    def __repr__(self) -> str:
        return f"<Context: {self.used_mem} of {self._pool.memory.size} bytes used>"

    @property
    def used_mem(self) -> int:
        """Bytes taken so far, headers and padding included."""
        return self._pool.used

    @property
    def objects(self) -> tuple[Object, ...]:
        """Everything in the pool, oldest first, each with `.type` (an `ObjectType`), `.offs` and `.size`."""
        return tuple(self._pool.objects)

    def new_tensor(self, type: Any, ne: Any, name: str = "") -> Tensor:
        """An uninitialised tensor. `ne` is one to four extents, innermost first: NumPy's shape reversed."""
        kind, extents = current_type(type), padded_extents(whole_numbers(ne, "ne"))
        return Tensor(self._pool, kind, extents, strides(kind, extents), name)

    def new_buffer(self, nbytes: int) -> Array:
        """An uninitialised work buffer, as `uint8`. It gets its bytes with `no_alloc` too."""
        return self._pool.allocate(ObjectType.WORK_BUFFER, whole_number(nbytes, "nbytes"))

    def new_graph(self, *tensors: Tensor) -> Graph:
        """Lists `tensors` and all that they were made from, as `.nodes` and `.leafs`. Nothing is computed."""
        return build_graph(self._pool, tensors)
