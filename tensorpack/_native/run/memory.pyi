from typing import Any

import numpy as np
import numpy.typing as npt

def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> npt.NDArray[Any]: ...
