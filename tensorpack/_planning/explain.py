"""A program in words."""

import math
from collections.abc import Iterable, Iterator

from .program import Program, Step, Sweep


def _step_line(step: Step, tier: str) -> str:
    target, *others = (operand.memory.name.lower() for operand in step.operands)
    counts = " x ".join(str(loop.times) for loop in step.loops if loop.times > 1) or "1"
    if step.kernel == "fill":
        return f"  fill [{tier}] {counts} runs of {step.padding} zero bytes in {target}"
    what = " to ".join(dict.fromkeys(step.types)) or f"{step.element} B"
    padding = f", each run padded by {step.padding} B" if step.padding else ""
    return f"  {step.kernel} [{tier}] {counts} of {what}{padding}, {others[0]} -> {target}"


def _tiles_like(sweep: Sweep, variant: int) -> int:
    counts = list(sweep.grid)
    for bit, axis in enumerate(sweep.ragged):
        counts[axis] = 1 if variant >> bit & 1 else counts[axis] - 1
    return math.prod(counts)


def _lines(program: Program, tiers: Iterator[str]) -> Iterator[str]:
    for sweep in program.sweeps:
        for variant, steps in enumerate(sweep.variants):
            count = _tiles_like(sweep, variant)
            yield f"{count} tile{'s' * (count != 1)}:"
            yield from (_step_line(step, next(tiers)) for step in steps)


def explain(program: Program, tiers: Iterable[str]) -> str:
    """`tiers` has one entry per step, in the program's order."""
    return "\n".join(_lines(program, iter(tiers))) or "Nothing to move."
