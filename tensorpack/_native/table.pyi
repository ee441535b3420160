from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

HEADER_BYTES: int

def build_table(
    values: Sequence[npt.NDArray[np.float32] | None], channels: int, source: str, target: str, elements: int
) -> bytes: ...
