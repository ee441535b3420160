from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

ELEMENTS_PER_TRIAL: int
SCALES_HEADER_BYTES: int

def build_table(
    values: Sequence[npt.NDArray[np.float32] | None], channels: int, source: str, target: str, many_elements: bool
) -> bytes: ...
def scales_header(of_code: bytes | None, zero_point: float, zero_points: int) -> bytes: ...
