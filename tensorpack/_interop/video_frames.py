"""Reads PyAV's `VideoFrame`, without importing `av`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import LayoutError
from .._image_formats import ImageFormat, find_image_format
from .arrays import Array, is_video_frame

# By FFmpeg's AVColorSpace. 0, 2 and 3 say nothing of a YUV frame.
_MATRICES = {0: "bt601", 1: "bt709", 2: "bt601", 3: "bt601", 5: "bt601", 6: "bt601", 9: "bt2020"}
_FULL_RANGE = 2  # AVCOL_RANGE_JPEG


def frame_format(frame: Any) -> ImageFormat:
    if not is_video_frame(frame):
        raise LayoutError(
            f"Got a {type(frame).__name__}, not a PyAV VideoFrame. Describe it with ImageLayout(format, height, width)."
        )
    if format := find_image_format(frame.format.name):
        return format
    if not frame.format.components:
        raise LayoutError(
            f"The frame is in a device's memory ({frame.format.name}), which the CPU cannot read. "
            "Have the decoder download its frames."
        )
    raise LayoutError(
        f"The frame's format is {frame.format.name}, which no ImageLayout has. "
        'Pass frame.reformat(format="rgb24"), to ImageLayout.of too.'
    )


def frame_standard(frame: Any) -> str:
    matrix = _MATRICES.get(frame.colorspace)
    if matrix is None:
        raise LayoutError(
            f"The frame's colorspace is {int(frame.colorspace)}, which is none of BT.601, BT.709 and BT.2020 with "
            f"non-constant luminance. If one of them will do, pass ImageLayout({frame.format.name!r}, {frame.height}, "
            f"{frame.width}, standard=...)."
        )
    return f"{matrix}-full" if frame.color_range == _FULL_RANGE else matrix


def _rows_of(plane: Any, shape: tuple[int, int]) -> Array:
    pitch = plane.line_size
    if pitch >= 0:
        return np.ndarray(shape, np.uint8, plane, 0, (pitch, 1))
    # The rows run backwards from `buffer_ptr`. PyAV's releases differ in where the plane's buffer then starts.
    memory = np.frombuffer(plane, np.uint8)
    return np.lib.stride_tricks.as_strided(memory[plane.buffer_ptr - memory.ctypes.data :], shape, (pitch, 1))


def frame_planes(frame: Any, shapes: Sequence[tuple[int, int]]) -> tuple[Array, ...]:
    """Views of these (rows, bytes), which keep the frame alive."""
    return tuple(map(_rows_of, frame.planes, shapes))
