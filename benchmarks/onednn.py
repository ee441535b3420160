"""Just enough of oneDNN 3's C interface to run a reorder on one thread. ONEDNN_LIB is the path of libdnnl."""

import ctypes
import os
from collections.abc import Sequence
from ctypes import byref, c_int, c_int64, c_size_t, c_void_p
from functools import cache

# From dnnl_types.h.
CPU_ENGINE = IN_ORDER_STREAM = 1
ARG_SOURCE, ARG_DESTINATION, ARG_SCALES = 1, 17, 4096
DATA_TYPES = ("undefined", "float16", "bfloat16", "float32", "int32", "int8", "uint8")
Dimensions = c_int64 * 12

library = None
if path := os.environ.get("ONEDNN_LIB"):
    os.environ["OMP_NUM_THREADS"] = "1"
    library = ctypes.CDLL(path)


def call(function: str, *arguments: object) -> None:
    if status := getattr(library, f"dnnl_{function}")(*arguments):
        raise RuntimeError(f"dnnl_{function} failed with status {status}")


def new(constructor: str, *arguments: object) -> c_void_p:
    call(constructor, byref(created := c_void_p()), *arguments)
    return created


@cache
def engine() -> c_void_p:
    return new("engine_create", CPU_ENGINE, c_size_t(0))


class Memory:
    """A NumPy array's bytes as a tensor, either with these strides in elements, or with its channels in blocks."""

    def __init__(
        self, array, shape: Sequence[int], dtype: str, *, strides: Sequence[int] = (), channel_block: int = 0
    ) -> None:
        tensor = len(shape), Dimensions(*shape), DATA_TYPES.index(dtype)
        if channel_block:
            tag = f"aB{'cde'[: len(shape) - 2]}{channel_block}b"
            self.descriptor = new("memory_desc_create_with_string_tag", *tensor, tag.encode())
        else:
            self.descriptor = new("memory_desc_create_with_strides", *tensor, Dimensions(*strides))
        self.array = array
        self.handle = new("memory_create", self.descriptor, engine(), c_void_p(array.ctypes.data))


class ExecutionArgument(ctypes.Structure):
    _fields_ = (("arg", c_int), ("memory", c_void_p))


class Reorder:
    """Calling it fills `destination`. `scale` belongs to whichever side is int8."""

    def __init__(self, source: Memory, destination: Memory, scale: float | None = None) -> None:
        import numpy as np  # late, so that this module can be imported first

        self.memories = {ARG_SOURCE: source, ARG_DESTINATION: destination}
        attributes = new("primitive_attr_create")
        if scale is not None:
            quantized = ARG_SOURCE if source.array.dtype == np.int8 else ARG_DESTINATION
            call("primitive_attr_set_scales_mask", attributes, quantized, 0)
            self.memories[ARG_SCALES | quantized] = Memory(np.float32([scale]), [1], "float32", strides=[1])
        ends = source.descriptor, engine(), destination.descriptor, engine()
        self.primitive = new("primitive_create", new("reorder_primitive_desc_create", *ends, attributes))
        self.stream = new("stream_create", engine(), IN_ORDER_STREAM)
        entries = [ExecutionArgument(arg, memory.handle) for arg, memory in self.memories.items()]
        self.arguments = (ExecutionArgument * len(entries))(*entries)

    def __call__(self) -> None:
        call("primitive_execute", self.primitive, self.stream, len(self.arguments), self.arguments)
