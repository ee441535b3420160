"""Stages: kernels that change each element on its own, whatever its place."""

from typing import NamedTuple

from .boxes import Box, normalise, split
from .fusion import fuse
from .kernels import fill_step, nest, padding_step
from .program import ONCE, Loop, Memory, Operand, Step
from .simplify import Space
from .views import View

TABLE_ENTRY = 4  # a float32


class Stage(NamedTuple):
    kernel: str
    itemsize: int  # of its result
    types: tuple[str, ...] = ()
    reads_source: bool = False  # only this stage can address the source, so nothing may move it first
    writes_target: bool = False
    has_options: bool = True


def _inner_loop(box: Box, target: View, source: View) -> Loop:
    """The kernels want a run that is contiguous on both sides; a nibble kernel takes any strides."""
    if box.loops and (box.loops[0].target, box.loops[0].source) == (target.itemsize, source.itemsize):
        return box.loops[0]
    return ONCE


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
        if fused := stage.kernel == "convert" and fuse(box, stage.types, target.itemsize, stage.has_options):
            padding = box.padding if fused.pads else 0
            steps.append(Step(fused.kernel, operands, fused.loops, source.itemsize, padding, stage.types))
        else:
            steps.append(
                Step(stage.kernel, operands, nest(rest[1:], *rest[:1], inner), source.itemsize, 0, stage.types)
            )
        if box.padding and not steps[-1].padding:
            steps.append(padding_step(whole, target))
    return steps + [fill_step(box, target, target.itemsize) for box in fills]
