from typing import Any

import numpy as np

from ..description import Fit, Pipeline
from ..plan.planner import Planner
from ..run.call import Port

def place(
    source: tuple[int, ...], target: tuple[int, ...], fit: Fit, short_side: int | None
) -> tuple[int, int, int, int]: ...

class Strips:
    def __init__(
        self,
        shape: tuple[int, ...],
        ports: tuple[Port, ...],
        rows: list[list[tuple[Planner, tuple[int, ...], int]]],
        next_period: tuple[int, ...] | None,
        part_width: int,
    ) -> None: ...
    @staticmethod
    def plane_bytes(width: int) -> int: ...

class ResamplingCall:
    def __init__(self, pipeline: Pipeline, item_bytes: int) -> None: ...
    @property
    def pipeline(self) -> Pipeline: ...
    @property
    def planner(self) -> Planner: ...
    def run(
        self,
        sources: list[Any],
        crops: np.ndarray[Any, Any] | None,
        out: object,
        threads: object,
        table: bytes,
        converted_fill: bytes | None,
        /,
    ) -> Any: ...
