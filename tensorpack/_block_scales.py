"""`BlockScales`, and the schemes that compute them from each block's greatest magnitude."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ._api import pack
from ._api.blocks import Blocks, checked_block, extents_on, grid_of
from ._checks import Shape, either
from ._dtypes import CONVERTIBLE, is_swapped, name_of, resolve_dtype
from ._errors import LayoutError
from ._interop.arrays import Array, as_array
from ._native.run.magnitudes import greatest_magnitudes
from ._native.run.pool import DefaultFloatMode, checked_threads

_SLAB_ELEMENTS = 1 << 22


class _Scheme(NamedTuple):
    largest: float  # of the type that the scales are for
    block: Shape | None = None
    rule: str | None = None  # for powers of two, the one with the least error
    step: float = 0  # between the type's largest numbers


_SCHEMES = {
    "nvfp4": _Scheme(6, (16,)),
    "mxfp8": _Scheme(448, (32,), "rceil", 32),
    "mxfp4": _Scheme(6, (32,), "even", 2),
    "fp8": _Scheme(448),
    "int8": _Scheme(127),
    "int4": _Scheme(7),
}
_RULES = ("floor", "ceil", "rceil", "even")


def _bits(floats: Array) -> Array:
    return floats.view(f"u{floats.itemsize}")


def _of_rows(x: Array, extents: Shape, threads: int | None) -> Array:
    """For floats that the kernel takes, whose last axis is contiguous."""
    found = greatest_magnitudes(x, extents[-2], extents[-1], threads)
    for axis, extent in enumerate(extents[:-2]):
        if extent > 1:
            found = np.maximum.reduceat(_bits(found), np.arange(0, x.shape[axis], extent), axis).view(x.dtype)
    return found


def _magnitudes(x: Array, extents: Shape, threads: int | None) -> Array:
    """Each block's greatest, as float32 or in x's own type."""
    if x.ndim == 1:
        return _magnitudes(x[None], (1, *extents), threads).reshape(-1)
    if name_of(x.dtype) in ("float32", "float16", "bfloat16") and not is_swapped(x.dtype):
        order = sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]) if x.shape[axis] > 1 else -math.inf)
        if x.strides[order[-1]] == x.itemsize:
            found = _of_rows(x.transpose(order), tuple(extents[axis] for axis in order), threads)
            return np.ascontiguousarray(found.transpose(np.argsort(order)))
    step = extents[0] * max(_SLAB_ELEMENTS // (extents[0] * x[0].size), 1)
    slabs = (
        pack(x[first : first + step], "linear", dtype="float32", threads=threads) for first in range(0, len(x), step)
    )
    return np.concatenate([_of_rows(slab, extents_on(extents, slab.shape), threads) for slab in slabs])


def _greatest(x: Array, magnitudes: Array, extents: Shape) -> np.float32:
    """Of the whole tensor, which must be finite."""
    greatest = np.float32(_bits(magnitudes).max(initial=0).view(magnitudes.dtype))
    if np.isfinite(greatest):
        return greatest
    corner = np.multiply(np.unravel_index(np.isfinite(magnitudes).argmin(), magnitudes.shape), extents)
    block = x[tuple(map(slice, corner, corner + extents))].astype(np.float32)
    index = (corner + np.unravel_index(np.isfinite(block).argmin(), block.shape)).tolist()
    raise LayoutError(f"x{index} is {x[tuple(index)]}, but scales need numbers that are finite as float32.")


def _powers_of_two(magnitudes: Array, scheme: _Scheme, rule: str) -> Array:
    """A rule says from which significand on the exponent goes up, so adding the rest to the bits carries into it."""
    floats = magnitudes.astype(np.float32) if magnitudes.dtype == np.float16 else magnitudes
    places = 8 * floats.itemsize - 9
    top = math.floor(math.log2(scheme.largest))
    one, largest, step = 1 << places, scheme.largest * 2.0 ** (places - top), scheme.step * 2.0 ** (places - top)
    least = {"floor": 2 * one, "ceil": one + 1, "rceil": largest + 1, "even": 2 * one - step / 2}[rule]
    bits = _bits(floats)
    bits += int(2 * one - least)
    bits >>= places
    codes = bits.astype(np.uint8)
    np.maximum(codes, np.uint8(top), out=codes)
    codes -= np.uint8(top)
    return codes.view(resolve_dtype("e8m0"))


def _two_levels(magnitudes: Array, greatest: np.float32, scheme: _Scheme, threads: int | None) -> tuple[Array, float]:
    """FP8 scales under a float32 one, as ModelOpt has them: never 0, and 1 for a block of zeros."""
    overall = greatest / np.float32(448 * scheme.largest)
    if unit := np.float32(scheme.largest) * overall:
        values = pack(magnitudes, "linear", dtype="fp8", scale=unit, threads=threads)
        np.maximum(_bits(values), np.uint8(1), out=_bits(values))
    else:
        values = np.full(magnitudes.shape, 448, resolve_dtype("fp8"))
    if not _bits(magnitudes).min(initial=1):
        values[_bits(magnitudes) == 0] = 1
    return values, float(overall)


def _checked_scheme(name: object, block: object, rule: object) -> tuple[_Scheme, Shape, str | None]:
    scheme = _SCHEMES.get(name.lower()) if isinstance(name, str) else None
    if scheme is None:
        raise LayoutError(f"Unknown scheme {name!r}. Pass {either(map(repr, _SCHEMES))}.")
    if block is None and scheme.block is None:
        raise LayoutError(f"The scheme {name!r} has no block of its own. Pass block=, such as (128, 128) or (128,).")
    if rule is not None and scheme.rule is None:
        raise LayoutError(f"rule says how MX scales round to a power of two, and {name!r} has none. Leave rule out.")
    if rule is not None and not (isinstance(rule, str) and rule in _RULES):
        raise LayoutError(f"Unknown rule {rule!r}. Pass {either(map(repr, _RULES))}.")
    return scheme, checked_block(scheme.block if block is None else block), rule or scheme.rule


class BlockScales(Blocks):
    """One scale for each block of a tensor. It goes wherever `scale=` or `source_scale=` does, and can be pickled.

    `block` has a block's extents on the last logical axes, and `values` one float per block; those at an edge may be
    short. An element's scale is `float32(value) * float32(global_scale)`. `zero_point` is a whole number, or an array
    shaped like `values`.

        >>> w = np.ones((192, 256), "float32")
        >>> scales = BlockScales.of(w, "fp8", block=(128, 128))
        >>> scales.values.shape, pack(w, "linear", dtype="fp8", scale=scales).shape
        ((2, 2), (192, 256))
    """

    __slots__ = ()

    @classmethod
    def of(
        cls,
        x: Any,
        scheme: str,
        *,
        block: Iterable[int] | int | None = None,
        rule: str | None = None,
        threads: int | None = None,
    ) -> "BlockScales":
        """The scales of `x` in a scheme: "nvfp4", "mxfp8", "mxfp4", or with a `block`, "fp8", "int8" or "int4".

        `rule` is how an MX scheme rounds: "floor", "ceil", "rceil" or "even".
        """
        chosen, block, rule = _checked_scheme(scheme, block, rule)
        x, threads = as_array(x), checked_threads(threads)
        if name_of(x.dtype) not in CONVERTIBLE:
            raise LayoutError(f"x has dtype {x.dtype}, but scales are found for real numbers. Convert it to floats.")
        extents = extents_on(block, x.shape)
        with DefaultFloatMode(), np.errstate(all="ignore"):
            magnitudes = _magnitudes(x, extents, threads) if x.size else np.zeros(grid_of(block, x.shape), np.float32)
            greatest = _greatest(x, magnitudes, extents)
            if rule is not None:
                return cls(_powers_of_two(magnitudes, chosen, rule), block)
            if chosen.block is not None:
                values, overall = _two_levels(magnitudes, greatest, chosen, threads)
                return cls(values, block, global_scale=overall)
            floats = pack(magnitudes, "linear", dtype="float32", std=chosen.largest, threads=threads)
            floats[_bits(magnitudes) == 0] = 1
            return cls(floats, block)
