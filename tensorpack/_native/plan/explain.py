"""A program in words."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .planner import Planner

if TYPE_CHECKING:
    from .planner import DescribedStep

# As program.pxd numbers them.
_MEMORIES = ("source", "second_source", "third_source", "target", "scratch", "table", "status", "constants")


def _step_line(step: "DescribedStep", types: Sequence[Sequence[str]]) -> str:
    kernel, tier, turns, element, padding, stage, read, written = step
    counts = " x ".join(str(times) for times in turns if times > 1) or "1"
    if kernel.startswith("fill"):
        return f"  {kernel} [{tier}] {counts} runs of {padding} zeros in {_MEMORIES[written]}"
    names = (
        (types[0][0], types[stage][1]) if kernel.startswith("look_up_nibbles") else types[stage] if stage >= 0 else ()
    )
    what = " to ".join(dict.fromkeys(names)) or f"{element} B"
    zeros = f", each run padded by {padding} B" if padding else ""
    return f"  {kernel} [{tier}] {counts} of {what}{zeros}, {_MEMORIES[read]} -> {_MEMORIES[written]}"


def _lines(planner: Planner, origin: tuple[int, ...] | None, types: Sequence[Sequence[str]]) -> Iterator[str]:
    for count, steps in planner.describe(origin):
        yield f"{count} tile{'s' * (count != 1)}:"
        yield from (_step_line(step, types) for step in steps)


def explain(planner: Planner, origin: tuple[int, ...] | None, types: Sequence[Sequence[str]]) -> str:
    """`types` has those of each stage."""
    return "\n".join(_lines(planner, origin, types)) or "Nothing to move."
