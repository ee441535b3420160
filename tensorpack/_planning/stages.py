"""Stages: kernels that change each element on its own, whatever its place."""

from typing import NamedTuple

from .boxes import Box, normalise, split
from .fusion import fuse
from .kernels import fill_step, nest, padding_step
from .program import ONCE, Loop, Memory, Offered, Operand, Step, never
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
    offered: Offered = never


def _run_loops(box: Box, target: View, source: View) -> tuple[Loop, ...]:
    """The kernels want an inner run that is contiguous on both sides, and in the table if it moves there at all."""
    inner, *rest = box.loops or (ONCE,)
    if (inner.target, inner.source) != (target.itemsize, source.itemsize) or abs(inner.second) not in (0, TABLE_ENTRY):
        inner, rest = ONCE, list(box.loops)
    return nest(rest[1:], *rest[:1], inner)


def _fused(plain: Step, box: Box, stage: Stage, itemsize: int) -> Step | None:
    fused = fuse(box, stage.types, itemsize, stage.has_options) if stage.kernel == "convert" else None
    if fused is None:
        return None
    step = plain._replace(kernel=fused.kernel, loops=fused.loops, padding=box.padding if fused.pads else 0)
    return None if fused.optional and not stage.offered(step) else step


def stage_steps(stage: Stage, shape: tuple[int, ...], target: View, source: View, table: View) -> list[Step]:
    """Steps that run `stage` on every element, and zero the target's padding."""
    data, fills = split(Space(shape, (target, source, table)))
    steps = []
    for whole in data:
        box = normalise(whole)
        # The base of a memory: nibble kernels count from it, and a table's header lies there.
        anchor = source.memory if stage.reads_source else target.memory if stage.writes_target else table.memory
        operands = (
            *(view.operand(offset) for view, offset in zip((target, source, table), box.offsets, strict=True)),
            Operand(Memory.STATUS if stage.kernel == "scan" else anchor, 0),
        )
        plain = Step(stage.kernel, operands, _run_loops(box, target, source), source.itemsize, 0, stage.types)
        steps.append(_fused(plain, box, stage, target.itemsize) or plain)
        if box.padding and not steps[-1].padding:
            steps.append(padding_step(whole, target))
    return steps + [fill_step(box, target, target.itemsize) for box in fills]
