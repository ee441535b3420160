"""Element types: their names, and what the conversion rules need to know of them."""

import enum
import functools
from typing import Any, TypeAlias

import numpy as np

from ._checks import nearest
from ._errors import LayoutError

DType: TypeAlias = np.dtype[Any]

_FROM_ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e8m0fnu", "float4_e2m1fn", "int4", "uint4")
# TensorRT's and trtexec's words. Its FLOAT is not here: the string "float" stays NumPy's float64.
_ALIASES = {
    "fp64": "float64",
    "fp32": "float32",
    "fp16": "float16",
    "half": "float16",
    "bf16": "bfloat16",
    "fp8": "float8_e4m3fn",
    "float8": "float8_e4m3fn",
    "fp4": "float4_e2m1fn",
    "e8m0": "float8_e8m0fnu",
}
_INTEGER_LIMITS = {
    **{f"int{bits}": (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": (0, (1 << bits) - 1) for bits in (4, 8, 16, 32, 64)},
}
# The types that values can be converted between. Any other can only be moved.
CONVERTIBLE = ("bool", "float16", "float32", "float64", *_FROM_ML_DTYPES[:-2], *_INTEGER_LIMITS)


def name_of(dtype: DType) -> str:
    """`dtype.name`, which NumPy takes microseconds to work out, for the types that we know."""
    name = dtype.type.__name__
    return name if name in CONVERTIBLE else dtype.name


@functools.lru_cache(maxsize=256)
def _by_name(word: str) -> DType:
    name = word.strip().lower().removeprefix("torch.")
    name = _ALIASES.get(name, name)
    if name in _FROM_ML_DTYPES:
        import ml_dtypes  # slow to import, so only on first use

        scalar: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar)
    try:
        return np.dtype(name if name in CONVERTIBLE or name == "float" else word)
    except (TypeError, ValueError, SyntaxError):
        close = nearest(name, [*CONVERTIBLE, *_ALIASES], most=2, cutoff=0.4) or ["float32", "int8"]
        raise LayoutError(f"Unknown dtype {word!r}. Did you mean {' or '.join(map(repr, close))}?") from None


def _member_name(spec: object) -> str | None:
    """The name of an enum member, be it Python's or pybind11's, as TensorRT's are."""
    is_member = isinstance(spec, enum.Enum) or hasattr(type(spec), "__members__")
    name = getattr(spec, "name", None) if is_member or hasattr(spec, "value") else None
    return name if isinstance(name, str) else None


def resolve_dtype(spec: Any) -> DType:
    """The dtype for anything that NumPy takes, one of TensorRT's words or enum members, or a PyTorch dtype."""
    if isinstance(spec, np.dtype):
        dtype = spec
    elif type(spec) is str:
        dtype = _by_name(spec)
    elif (member := _member_name(spec)) is not None:
        word = member.removeprefix("k").lower()
        dtype = _by_name("float32" if word == "float" else word)
    elif isinstance(spec, str) or type(spec).__module__ == "torch":
        dtype = _by_name(str(spec))
    else:
        try:
            dtype = np.dtype(spec if spec is not None else "no type")
        except (TypeError, ValueError):
            raise LayoutError(f'{spec!r} is not a dtype. Pass a name such as "float16", or a NumPy dtype.') from None
    check_storable(dtype)
    return dtype


def check_storable(dtype: DType) -> None:
    if dtype.hasobject or dtype.kind == "T":
        raise LayoutError(
            f"An array of dtype {dtype} holds references to Python objects, not values. "
            'Convert it first, as with x.astype("float32").'
        )
    if dtype.itemsize not in (1, 2, 4, 8) or dtype.subdtype:
        raise LayoutError(
            f"An element is one value of 1, 2, 4 or 8 bytes, but {dtype} is not: it has {dtype.itemsize}. "
            "Convert the array, or view it as a narrower type."
        )


def is_swapped(dtype: DType) -> bool:
    """Whether it has the other byte order. Records are opaque, and move as they are."""
    return not dtype.isnative and dtype.names is None


def native(dtype: DType) -> DType:
    return dtype.newbyteorder("=") if is_swapped(dtype) else dtype


def is_four_bit(dtype: DType) -> bool:
    return dtype.type.__name__ in ("int4", "uint4", "float4_e2m1fn")


def is_float(dtype: DType) -> bool:
    return name_of(dtype).startswith(("float", "bfloat"))


def integer_limits(dtype: DType) -> tuple[int, int] | None:
    """The least and greatest value, or None if the type is no integer."""
    return _INTEGER_LIMITS.get(name_of(dtype))


def is_quantized(dtype: DType) -> bool:
    """Whether a scale can belong to values of this type."""
    return integer_limits(dtype) is not None or name_of(dtype) in ("float8_e4m3fn", "float4_e2m1fn")
