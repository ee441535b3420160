"""The stages that take a source's elements to a target's.

    split half bytes -> dequantize blocks -> convert -> quantize blocks -> join half bytes

Each is left out where it has nothing to do. Between two that compute, numbers are float32, as in the rule.
"""

from typing import NamedTuple

import numpy as np

from .._dtypes import DType, integer_limits, is_four_bit, is_swapped, name_of, native, resolve_dtype
from .._native.description import Scales, Stage

_FLOAT32 = np.dtype(np.float32)
_FP4 = "float4_e2m1fn"
# A type of eight bits holds each exactly, and has SIMD kernels.
_WIDENED = {"int4": "int8", "uint4": "uint8", _FP4: "float8_e4m3fn"}


class Element(NamedTuple):
    """All that the stages ask of a side."""

    dtype: DType
    nibbles: bool  # whether two share a byte


def _stage(kernel: str, have: DType, want: DType, has_options: bool = False, scales: Scales | None = None) -> Stage:
    return Stage(kernel, want.itemsize, (name_of(have), name_of(want)), has_options or scales is not None, scales)


def _swap_stages(dtype: DType) -> list[Stage]:
    if not is_swapped(dtype) or dtype.itemsize == 1:  # the one-byte types of ml_dtypes can claim a byte order
        return []
    unit = {"c": dtype.itemsize // 2, "U": 4}.get(dtype.kind, dtype.itemsize)
    return [Stage("swap_bytes", dtype.itemsize, (f"uint{8 * unit}",) * 2, False)]


def _reading(source: Element, result: DType) -> list[Stage]:
    return [_stage("split_nibbles", source.dtype, result)] if source.nibbles else _swap_stages(source.dtype)


def _writing(given: DType, target: Element) -> list[Stage]:
    return [_stage("join_nibbles", given, target.dtype)] if target.nibbles else _swap_stages(target.dtype)


def _as_read(source: Element) -> DType:
    return resolve_dtype(_WIDENED[name_of(source.dtype)]) if source.nibbles else native(source.dtype)


def _as_written(target: Element) -> DType:
    """Joining saturates integers, but FP4 must be rounded only once."""
    widens = target.nibbles and name_of(target.dtype) != _FP4
    return resolve_dtype(_WIDENED[name_of(target.dtype)]) if widens else native(target.dtype)


def _keeps_bits(have: DType, want: DType) -> bool:
    """Integers of one size do, once the scan has shown that they fit."""
    integers = all(integer_limits(dtype) and not is_four_bit(dtype) for dtype in (have, want))
    return have == want or (integers and have.itemsize == want.itemsize)


def converted_types(source: Element, target: Element, reads_blocks: bool, writes_blocks: bool) -> tuple[DType, DType]:
    """Those between which the table of options applies."""
    want = _as_written(target)
    return _FLOAT32 if reads_blocks else _as_read(source), _FLOAT32 if writes_blocks or name_of(want) == _FP4 else want


def scanning_stages(source: Element) -> list[Stage]:
    have = _as_read(source)
    return [*_reading(source, have), Stage("scan", 0, (name_of(have),) * 2, False)]


def casting_stages(source: Element, target: Element) -> list[Stage]:
    if native(source.dtype) == native(target.dtype):
        return [*_reading(source, source.dtype), *_writing(target.dtype, target)]
    have, want = _as_read(source), _as_written(target)
    has_vectors = name_of(want) == _FP4 and name_of(have) in ("float32", "float16", "bfloat16")
    cast = [] if _keeps_bits(have, want) else [_stage("quantize" if has_vectors else "convert", have, want)]
    return [*_reading(source, have), *cast, *_writing(want, target)]


def computing_stages(
    source: Element, target: Element, has_options: bool, read: Scales | None, written: Scales | None
) -> list[Stage]:
    """`read` and `written` are each side's block scales. `has_options` is for any other."""
    have, want = _as_read(source), _as_written(target)
    links: list[tuple[str, Scales | None]] = [("dequantize", read)] if read else []
    links += [("convert", None)] if has_options else []
    links += [("quantize", written)] if written or name_of(want) == _FP4 else []
    types = [have, *[_FLOAT32] * (len(links) - 1), want]
    computing = [
        _stage(kernel, types[place], types[place + 1], kernel == "convert", scales)
        for place, (kernel, scales) in enumerate(links)
    ]
    return [*_reading(source, have), *computing, *_writing(want, target)]
