from collections.abc import Callable
from typing import Any

import numpy as np

from ..description import Pipeline
from ..plan.planner import Planner

class Port:
    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], strides: tuple[int, ...] | None = None
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def check_shape(self, array: np.ndarray[Any, Any]) -> None: ...

class Call:
    def __init__(
        self, pipeline: Pipeline, scan: tuple[Pipeline, int, int, Callable[[int], None]] | None = None
    ) -> None: ...
    @property
    def pipeline(self) -> Pipeline: ...
    @property
    def planner(self) -> Planner: ...
    def run(
        self, source: object, out: object, threads: object, table: bytes, origin: tuple[int, ...] | None, /
    ) -> Any: ...
