"""ggml's memory pool, to the byte of a 64-bit build: objects follow each other, each behind a header."""

import enum
from dataclasses import dataclass

from .._checks import round_up
from .._errors import BufferSizeError
from .._interop.arrays import Array

ALIGNMENT = 16
_HEADER_BYTES = 32


class ObjectType(enum.IntEnum):
    """ggml's `ggml_object_type`."""

    TENSOR = 0
    GRAPH = 1
    WORK_BUFFER = 2


@dataclass(frozen=True)
class Object:
    """ggml's `ggml_object`: `size` bytes of the pool from `offs` on, not counting the header before them."""

    type: ObjectType
    offs: int
    size: int


class Pool:
    """Only grows forward. Room is left for ggml's headers and structs, but they are not written."""

    def __init__(self, memory: Array, no_alloc: bool) -> None:
        self.memory = memory
        self.no_alloc = no_alloc
        self.objects: list[Object] = []

    @property
    def used(self) -> int:
        return self.objects[-1].offs + self.objects[-1].size if self.objects else 0

    def allocate(self, type: ObjectType, nbytes: int) -> Array:
        used, available = self.used, self.memory.size
        new = Object(type, used + _HEADER_BYTES, round_up(nbytes, ALIGNMENT))
        needed = new.offs + new.size
        if needed > available:
            raise BufferSizeError(
                f"The context's pool is full: needed {needed} bytes, available {available}. This "
                f"{type.name.lower().replace('_', ' ')} takes {needed - used}, and {available - used} are free. "
                "A pool never grows: pass a larger mem_size."
            )
        self.objects.append(new)
        return self.memory[new.offs : new.offs + nbytes]
