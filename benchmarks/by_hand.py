"""A case as one writes it by hand in NumPy or PyTorch: copies between views, and arithmetic in place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from timing import Call
from workload import Workload

BLOCKED = ("chw2", "chw4", "chw16", "chw32", "cdhw32")
PLANAR = ("linear", "dla_linear")


@dataclass
class ArrayLibrary:
    """NumPy and PyTorch differ in little else that matters here."""

    module: ModuleType
    wrap: Callable[[np.ndarray], Any]
    copy: Callable[[Any, Any], object]

    def matching_views(self, packed: np.ndarray, plain: np.ndarray, format: str) -> list[tuple[Any, Any]]:
        """Pairs of views, packed and plain, of the same elements."""
        packed, plain, moveaxis = self.wrap(packed), self.wrap(plain), self.module.moveaxis
        batch, channels, *space = plain.shape
        if format in PLANAR:
            return [(packed[..., : space[-1]], plain)]
        if format not in BLOCKED:
            return [(packed[..., : space[-1], :channels], moveaxis(plain, 1, -1))]
        lanes = packed.shape[-1]
        blocks, rest = divmod(channels, lanes)
        body = plain[:, : blocks * lanes].reshape(batch, blocks, lanes, *space)
        pairs = [(packed[:, :blocks], moveaxis(body, 2, -1))] if blocks else []
        if rest:
            pairs.append((packed[:, blocks, ..., :rest], moveaxis(plain[:, -rest:], 1, -1)))
        return pairs

    def packing(self, plain: np.ndarray, packed: np.ndarray, format: str) -> list[Call]:
        return [partial(self.copy, to, source) for to, source in self.matching_views(packed, plain, format)]

    def unpacking(self, packed: np.ndarray, plain: np.ndarray, format: str) -> list[Call]:
        return [partial(self.copy, to, source) for source, to in self.matching_views(packed, plain, format)]

    def arithmetic(self, source: np.ndarray, to: np.ndarray, options: dict, operations: dict[str, str]) -> list[Call]:
        """The first operation reads `source`, and the others work in place."""
        steps = []
        for option in filter(options.__contains__, operations):
            operand = self.wrap(np.array(options[option], np.float32).reshape(-1, *[1] * (to.ndim - 2)))
            operation = getattr(self.module, operations[option])
            steps.append(partial(operation, self.wrap(to if steps else source), operand, out=self.wrap(to)))
        return steps

    def steps(self, work: Workload) -> list[Call]:
        case, source, out = work.case, work.source, work.out
        if case.verb == "repack":
            between = np.empty(case.shape, case.dtype)
            return self.unpacking(source, between, case.source_format) + self.packing(between, out, case.format)
        if case.verb == "unpack":
            scaling = self.arithmetic(out, out, case.options, {"scale": "multiply"})
            return self.unpacking(source, out, case.format) + scaling
        if not case.options:
            return self.packing(source, out, case.format)

        steps, floats = [], out if is_final_form(work) else np.empty(case.shape, np.float32)
        planes = self.wrap(floats)
        if case.verb == "frame":
            steps += [partial(self.copy, planes[:, 2 - c], self.wrap(source)[..., c]) for c in range(3)]
            source = floats
        steps += self.arithmetic(source, floats, case.options, {"mean": "subtract", "std": "divide", "scale": "divide"})
        if "scale" in case.options:
            steps.append(partial(self.module.round, planes, out=planes))
            steps.append(partial(self.module.clip, planes, -128, 127, out=planes))
        return steps if floats is out else steps + self.packing(floats, out, case.format)


NUMPY = ArrayLibrary(np, np.asarray, partial(np.copyto, casting="unsafe"))


def is_final_form(work: Workload) -> bool:
    """Whether float32 planes are already what is wanted."""
    return (work.case.format, work.case.dtype) == ("linear", "float32")


def in_turn(steps: list[Call]) -> Call:
    def run() -> None:
        for step in steps:
            step()

    return run


def with_numpy(work: Workload) -> Call:
    return in_turn(NUMPY.steps(work))
