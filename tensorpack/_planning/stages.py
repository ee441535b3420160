"""Stages: kernels that change each element on its own, whatever its place."""

from typing import NamedTuple

from .boxes import Box, normalise, split
from .kernels import LANE, fill_step, nest, padding_step
from .program import ONCE, Loop, Memory, Operand, Step
from .simplify import Space
from .views import View

TABLE_ENTRY = 4  # a float32
_PIXEL_TYPES = ("int8", "uint8", "float8_e4m3fn", "float16", "bfloat16", "float32")


class Stage(NamedTuple):
    kernel: str
    itemsize: int  # of its result
    types: tuple[str, ...] = ()
    reads_source: bool = False  # only this stage can address the source, so nothing may move it first
    writes_target: bool = False


def _inner_loop(box: Box, target: View, source: View) -> Loop:
    """The kernels want a run that is contiguous on both sides; a nibble kernel takes any strides."""
    if box.loops and (box.loops[0].target, box.loops[0].source) == (target.itemsize, source.itemsize):
        return box.loops[0]
    return ONCE


def _pixel_loops(box: Box, itemsize: int) -> tuple[Loop, ...] | None:
    """Byte pixels that gain padding or change order as they are converted take one kernel, and no scratch."""
    loops = box.loops if box.loops and box.loops[0].target == itemsize else (Loop(1, itemsize), *box.loops)
    if len(loops) < 2:
        return None
    channels, pixels, *outer = loops
    size = channels.times * itemsize
    suits = (
        channels.times <= 4
        and (not box.padding or box.run == size)
        and pixels.target == size + box.padding
        and (pixels.target == 4 * itemsize or (pixels.target, itemsize) == (LANE, 2))
        and (channels.times - 1) * abs(channels.source) < pixels.source <= 4
        and pixels.times >= 64
        and not any(loop.second for loop in (pixels, *outer))
    )
    return nest(outer, pixels, channels) if suits else None


def _plane_loops(box: Box, itemsize: int) -> tuple[Loop, ...] | None:
    """So do byte pixels that become planes."""
    pixels, *outer = box.loops or (ONCE,)
    inside = [loop for loop in outer if (loop.times - 1) * abs(loop.source) < pixels.source and loop.times <= 4]
    channels = inside[0] if inside else Loop(1, itemsize)
    outer = [loop for loop in outer if loop is not channels]
    suits = (
        pixels.target == itemsize
        and 2 <= pixels.source <= 4
        and pixels.times >= 80
        and not any(loop.second for loop in (pixels, *outer))
    )
    return nest(outer, pixels, channels) if suits else None


def stage_steps(stage: Stage, shape: tuple[int, ...], target: View, source: View, table: View) -> list[Step]:
    """Steps that run `stage` on every element, and zero the target's padding."""
    data, fills = split(Space(shape, (target, source, table)))
    steps = []
    for whole in data:
        box = normalise(whole)
        inner = _inner_loop(box, target, source)
        if abs(inner.second) not in (0, TABLE_ENTRY):
            inner = ONCE
        rest = [loop for loop in box.loops if loop is not inner]
        # The base of a memory: nibble kernels count from it, and a table's header lies there.
        anchor = source.memory if stage.reads_source else target.memory if stage.writes_target else table.memory
        operands = (
            *(view.operand(offset) for view, offset in zip((target, source, table), box.offsets, strict=True)),
            Operand(Memory.STATUS if stage.kernel == "scan" else anchor, 0),
        )
        from_bytes = stage.kernel == "convert" and stage.types[0] == "uint8" and stage.types[1] in _PIXEL_TYPES
        if from_bytes and (loops := _pixel_loops(box, target.itemsize)):
            steps.append(Step("convert_pixels", operands, loops, 1, box.padding, stage.types))
            continue
        if from_bytes and (loops := _plane_loops(box, target.itemsize)):
            steps.append(Step("convert_planes", operands, loops, 1, types=stage.types))
        else:
            loops = nest(rest[1:], *rest[:1], inner)
            steps.append(Step(stage.kernel, operands, loops, source.itemsize, types=stage.types))
        if box.padding:
            steps.append(padding_step(whole, target))
    return steps + [fill_step(box, target, target.itemsize) for box in fills]
