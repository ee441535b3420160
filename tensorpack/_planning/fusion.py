"""Finds the boxes whose conversion and move one kernel does at once, in registers, so that they need no scratch.

Such a kernel's middle loop has the pixels, and its inner one their channels. Each matcher gets a normalised box.
"""

from collections.abc import Callable
from typing import NamedTuple

from .boxes import Box
from .kernels import LANE, nest
from .program import ONCE, Loop

_QUAD = 4  # channels, which the arithmetic takes at once
_BYTE_TYPES = ("int8", "uint8", "float8_e4m3fn")
_SIMD_TYPES = (*_BYTE_TYPES, "float16", "bfloat16", "float32")
_FLOAT, _HALF = 4, 2  # bytes
_WIDEST_CAST = 64  # bytes in a pixel; more planes than that are too many streams
_LEAST_PIXELS = 32  # a block of the widest tier

Match = tuple[Loop, Loop] | None


class Fused(NamedTuple):
    kernel: str
    loops: tuple[Loop, ...]
    pads: bool  # it zeroes the box's padding
    optional: bool  # not every tier has it, nor for every box


def _dense_pixels(box: Box, itemsize: int) -> Match:
    """Pixels that follow each other in the target, padding and all."""
    loops = box.loops if box.loops and box.loops[0].target == itemsize else (Loop(1, itemsize), *box.loops)
    channels, pixels = (*loops, ONCE)[:2]
    size = channels.times * itemsize
    dense = (not box.padding or box.run == size) and pixels.target == size + box.padding
    return (pixels, channels) if dense and pixels.times >= _LEAST_PIXELS else None


def _bytes_to_pixels(box: Box, itemsize: int) -> Match:
    pixels, channels = _dense_pixels(box, itemsize) or (ONCE, ONCE)
    suits = (
        channels.times <= _QUAD
        and (pixels.target == _QUAD * itemsize or (pixels.target, itemsize) == (LANE, _HALF))
        and (channels.times - 1) * abs(channels.source) < pixels.source <= _QUAD
    )
    return (pixels, channels) if suits else None


def _bytes_to_planes(box: Box, itemsize: int) -> Match:
    pixels, *outer = box.loops or (ONCE,)
    inside = (loop for loop in outer if (loop.times - 1) * abs(loop.source) < pixels.source and loop.times <= _QUAD)
    suits = pixels.target == itemsize and 2 <= pixels.source <= _QUAD and pixels.times >= 2 * _LEAST_PIXELS
    return (pixels, next(inside, Loop(1, itemsize))) if suits else None


def _floats_to_quads(box: Box, itemsize: int) -> Match:
    pixels, channels = _dense_pixels(box, itemsize) or (ONCE, ONCE)
    return (pixels, channels) if (pixels.target, pixels.source) == (_QUAD, _FLOAT) else None


def _floats_to_half_pixels(box: Box, itemsize: int) -> Match:
    pixels, channels = _dense_pixels(box, itemsize) or (ONCE, ONCE)
    in_lanes = pixels.target == LANE // 2 or pixels.target % LANE == 0
    return (pixels, channels) if in_lanes and pixels.target <= _WIDEST_CAST and pixels.source == _FLOAT else None


def _floats_to_wide_bytes(box: Box, itemsize: int) -> Match:
    pixels, channels = _dense_pixels(box, itemsize) or (ONCE, ONCE)
    return (pixels, channels) if pixels.target % LANE == 0 and pixels.source == _FLOAT else None


def _pixels_to_planes(source_size: int) -> Callable[[Box, int], Match]:
    """For pixels with at least a lane of channels."""

    def match(box: Box, itemsize: int) -> Match:
        pixels, *outer = box.loops or (ONCE,)
        dense = (loop for loop in outer if loop.source == source_size)
        channels = next((loop for loop in dense if loop.times * source_size >= LANE), None)
        return (pixels, channels) if channels and pixels.target == itemsize and pixels.times >= _LEAST_PIXELS else None

    return match


class _Rule(NamedTuple):
    kernel: str
    source: str
    targets: tuple[str, ...]
    match: Callable[[Box, int], Match]
    takes_options: bool = True
    optional: bool = False


_RULES = (
    _Rule("convert_pixels", "uint8", _SIMD_TYPES, _bytes_to_pixels),
    _Rule("convert_planes", "uint8", _SIMD_TYPES, _bytes_to_planes),
    _Rule("convert_pixels", "float32", _BYTE_TYPES, _floats_to_quads),
    _Rule("cast_pixels", "float32", ("float16",), _floats_to_half_pixels, takes_options=False),
    _Rule("cast_planes", "float16", ("float32",), _pixels_to_planes(_HALF), takes_options=False),
    _Rule("quantize_pixels", "float32", ("int8",), _floats_to_wide_bytes, optional=True),
    _Rule("dequantize_planes", "int8", ("float32",), _pixels_to_planes(1), optional=True),
)


def fuse(box: Box, types: tuple[str, ...], itemsize: int, has_options: bool) -> Fused | None:
    """`itemsize` is the target's."""
    source, target = types
    for rule in _RULES:
        applies = source == rule.source and target in rule.targets and (rule.takes_options or not has_options)
        if applies and (match := rule.match(box, itemsize)) and not match[0].second:
            outer = [loop for loop in box.loops if loop not in match]
            # A kernel reads its option values once, so it leaves the loops that change them to the executor.
            innermost = (ONCE, *match) if any(loop.second for loop in outer) else match
            return Fused(rule.kernel, nest(outer, *innermost), match[0].target > itemsize, rule.optional)
    return None
