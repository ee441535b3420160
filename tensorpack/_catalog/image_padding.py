"""The paddings that would give an image a certain size. The decoders' alignments are listed here alone."""

import itertools

from .._checks import round_up
from .._image_formats import ImageFormat
from .image_planes import Numbers, pixel_bytes, planes_of, with_pitch

ROW_ALIGNMENTS = (1, 16, 32, 64)
# (width, height): none, those of Ascend's decoders, other common ones, then any that a codec might use.
_ALIGNMENTS = (
    *((1, 1), (16, 2), (128, 16), (64, 16), (16, 16), (64, 1), (256, 1)),
    *itertools.product((1, 4, 8, 16, 32, 64, 128, 256), ROW_ALIGNMENTS),
)
# (bytes, rows), where each plane's rows are rounded up by themselves: GStreamer's, then FFmpeg's.
_BYTE_ALIGNMENTS = ((4, 1), (4, 2), (16, 1), (32, 1), (64, 1))


def _image_bytes(format: ImageFormat, height: int, width: int) -> int:
    return planes_of(format, height, width)[-1].end


def fitting_alignments(format: ImageFormat, height: int, width: int, batch: int, size: int) -> list[tuple[int, int]]:
    """The (align_width, align_height) that give exactly `size` bytes, likeliest first, one for each stored size.

    After the usual ones comes any row pitch that fits, as an `align_width` of that many pixels.
    """
    if min(height, width, batch) < 1:
        return []
    columns = format._chroma[1]
    pitches = [
        (size // (batch * _image_bytes(format, round_up(height, down), columns)) * columns, down)
        for down in ROW_ALIGNMENTS
    ]
    fitting: dict[object, tuple[int, int]] = {}
    for across, down in (*_ALIGNMENTS, *(pair for pair in pitches if pair[0] >= width)):
        planes = planes_of(format, round_up(height, down), round_up(width, across))
        if batch * planes[-1].end == size:
            fitting.setdefault(planes, (across, down))
    return list(fitting.values())


def fitting_pitch(format: ImageFormat, height: int, width: int, batch: int, size: int) -> tuple[Numbers, int] | None:
    """Each plane's pitch, and the align_height, for a size that no alignment in pixels gives."""
    if min(height, width, batch) < 1:
        return None
    rows = [plane.row_bytes for plane in planes_of(format, height, width)]
    choices = [(tuple(round_up(row, unit) for row in rows), down) for unit, down in _BYTE_ALIGNMENTS]
    if len(rows) == 1 and pixel_bytes(format) > 1:
        choices.append(((max(size // (batch * height), rows[0]),), 1))
    for pitches, down in choices:
        if batch * with_pitch(format, round_up(height, down), pitches)[-1].end == size:
            return pitches, down
    return None
