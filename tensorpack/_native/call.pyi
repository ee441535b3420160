from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .executor import Executable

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
        self,
        executable: Executable,
        sources: Sequence[Port],
        target: Port,
        table: bytes,
        scan: tuple[Executable, int, int, Callable[[int], None]] | None = None,
    ) -> None: ...
    @property
    def executable(self) -> Executable: ...
    @property
    def sources(self) -> tuple[Port, ...]: ...
    @property
    def target(self) -> Port: ...
    def run(self, source: object, out: object, threads: object, /) -> Any: ...
