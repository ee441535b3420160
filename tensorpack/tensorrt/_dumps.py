"""The files of trtexec's --dumpRawBindingsToFile."""

import os
import re
from typing import Any, NamedTuple

from .._api import unpack
from .._catalog.layout import Layout
from .._checks import Shape, checked_shape
from .._dtypes import DType, resolve_dtype
from .._errors import LayoutError
from .._interop.text import PathLike
from ._files import map_bytes
from ._strides import lenient_layout

_DTYPE_WORDS = "float|half|float8|fp32|fp16|bf16|fp8|fp4|e8m0|int4|int8|int32|int64|uint8|bool"
# The tensor's name may hold dots, digits and even ".output.", so the pattern is anchored at the end.
_NAME = re.compile(
    rf"(?P<tensor>.*)\.(?:input|output)\.(?P<shape>\d{{1,18}}(?:\.\d{{1,18}})*|)\.(?P<dtype>{_DTYPE_WORDS})\.raw",
    re.IGNORECASE | re.ASCII | re.DOTALL,
)
# Of over 150 characters, trtexec keeps this many from each end, with "..." between.
_KEPT = 73


class DumpName(NamedTuple):
    tensor: str
    shape: Shape
    dtype: DType

    def is_of(self, tensor: str) -> bool:
        """10.12 shortens the tensor's name, and later releases the file's, so the end that is left varies in length."""
        whole = name_in_dump(tensor)
        start, dots, end = self.tensor[:_KEPT], self.tensor[_KEPT : _KEPT + 3], self.tensor[_KEPT + 3 :]
        is_shortened = dots == "..." and len(whole) > len(self.tensor)
        return whole.startswith(start) and whole.endswith(end) if is_shortened else whole == self.tensor


def trtexec_dtype(word: str) -> DType:
    """To TensorRT, Float is float32; to NumPy it is float64."""
    return resolve_dtype("float32" if word.strip().lower() in ("float", "kfloat") else word)


def parse_dump_name(path: PathLike) -> DumpName | None:
    match = _NAME.fullmatch(os.path.basename(path))
    if match is None:
        return None
    shape = checked_shape([int(size) for size in match["shape"].split(".") if size])
    return DumpName(match["tensor"], shape, trtexec_dtype(match["dtype"]))


def name_in_dump(tensor: str) -> str:
    """A tensor's name as trtexec spells it in a file's, before any shortening."""
    return re.sub(rb"[^A-Za-z0-9.,_-]", b"_", tensor.encode(errors="replace")).decode()


def read_dump(path: PathLike, format: object, **options: Any) -> Any:
    """Unpacks a raw dump of trtexec's, whose name gives the shape and dtype but not the `format`.

    The options are `unpack`'s. With a `Layout` as `format`, the file may have any name.

        heads = read_dump("heads.output.1.255.80.80.int8.raw", "chw32", scale=0.11)
    """
    name = parse_dump_name(path)
    if isinstance(format, Layout):
        layout = format
        if name and (name.shape, name.dtype) != (layout.shape, layout.dtype):
            raise LayoutError(f"The dump's name says {name.dtype} {name.shape}, which contradicts {layout!r}.")
    elif name is None:
        raise LayoutError(
            f"{os.path.basename(path)!r} is not named as trtexec's dumps are, such as 'y.output.1.3.8.8.fp16.raw'. "
            "Pass a Layout in place of the format."
        )
    elif options.get("strict"):
        layout = Layout(format, name.shape, name.dtype, dla=options.get("dla"))
    else:
        layout = lenient_layout(format, name.shape, name.dtype, options.get("dla"))
    return unpack(map_bytes(path), layout, **options)
