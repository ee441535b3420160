from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

ELEMENTS_PER_TRIAL: int

def build_table(
    values: Sequence[npt.NDArray[np.float32] | None], channels: int, source: str, target: str, many_elements: bool
) -> bytes: ...
