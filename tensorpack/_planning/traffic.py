"""Which form of its kernel a step takes, by whether its call fits the near caches, the last one, or none."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .costs import streams_well
from .program import Memory, Offered, Step, Sweep, never

FETCHING_FROM, STREAMING_FROM = 1 << 20, 16 << 20  # bytes read and written
_MAY_FETCH = ("transpose", "interleave", "deinterleave")
_CAN_STREAM = ("copy", "transpose", "deinterleave", "convert", "convert_pixels")  # on every tier
_MAY_STREAM = ("interleave", "cast_planes", "quantize_pixels", "dequantize_planes")


class Traffic(NamedTuple):
    cost: int  # bytes read and written
    offered: Offered = never

    def _own_form(self, step: Step) -> Step | None:
        """The step with a streaming kernel that only some tiers have, if this one does."""
        if step.kernel != "transpose" and step.kernel not in _MAY_STREAM:
            return None
        own = step._replace(kernel="transpose_lines" if step.kernel == "transpose" else f"{step.kernel}_streaming")
        return own if self.offered(own) else None

    def _cached_form(self, step: Step) -> Step:
        if self.cost < FETCHING_FROM or step.kernel not in _MAY_FETCH:
            return step
        fetching = step._replace(kernel=f"{step.kernel}_fetching")
        return fetching if self.offered(fetching) else step

    def _final_form(self, step: Step) -> Step:
        if step.operands[0].memory is not Memory.TARGET:
            return step
        if self.cost >= STREAMING_FROM:
            if own := self._own_form(step):
                return own
            if step.kernel in _CAN_STREAM:
                return step._replace(kernel=f"{step.kernel}_streaming")
        return self._cached_form(step)

    def can_run(self, step: Step) -> bool:
        return self.offered(self._final_form(step))

    def needs_detour(self, moves: Iterable[Step]) -> bool:
        """Whether one of them would not keep up with memory."""
        return self.cost >= STREAMING_FROM and not all(streams_well(step) or self._own_form(step) for step in moves)

    def streamed(self, sweeps: Sequence[Sweep]) -> tuple[Sweep, ...]:
        return tuple(
            sweep._replace(variants=tuple(tuple(map(self._final_form, steps)) for steps in sweep.variants))
            for sweep in sweeps
        )
