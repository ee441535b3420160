"""What a buffer of the wrong size could be. Each reading is true to the size, and says when it applies."""

import contextlib
import math
from collections.abc import Iterator

from .._advice import option, phrase
from .._catalog.image_layout import ImageLayout
from .._catalog.image_padding import ROW_ALIGNMENTS, fitting_alignments, fitting_pitch
from .._catalog.image_planes import pitch_option
from .._catalog.layout import Layout
from .._catalog.rows import DLA_ROW_BYTES, row_of
from .._checks import round_up
from .._dtypes import is_four_bit
from .._errors import BufferSizeError, LayoutError

_MOST_ALIGNMENTS = 3


def _padded_frames(layout: ImageLayout, size: int) -> Iterator[str]:
    batch, _, height, width = layout.shape
    alignments = fitting_alignments(layout.format, height, width, batch, size)
    for across, down in alignments[:_MOST_ALIGNMENTS]:
        padded = ImageLayout(layout.format, height, width, align_width=across, align_height=down)
        what = f"with {round_up(height, down)} rows at a pitch of {padded._planes[0].row_bytes} bytes"
        what = "without padding" if across == down == 1 else what
        yield f"the size {what} ({option(align_width=across, align_height=down)})"
    if not alignments and (found := fitting_pitch(layout.format, height, width, batch, size)):
        pitches, down = found
        advice = pitch_option(layout.format, pitches)
        if (down, 1) != layout._alignment:
            advice += phrase(", ", " ") + option(align_width=1, align_height=down)
        yield f"the size with rows of {', '.join(map(str, pitches))} bytes ({advice})"


def _placed_planes(layout: ImageLayout, size: int) -> Iterator[str]:
    """For a layout with its own pitch or offsets, which stay."""
    batch, _, height, _ = layout.shape
    for down in ROW_ALIGNMENTS:
        with contextlib.suppress(LayoutError):
            if layout._with(align_height=down).nbytes == size:
                advice = option(align_width=layout._alignment[1], align_height=down)
                yield f"the size with {round_up(height, down)} rows ({advice})"
                return
    last = max(layout._planes, key=lambda plane: plane.end)
    if batch == 1 and size < last.end:
        yield (
            f"too short, for the {last.letters} plane passes the end: it has {last.rows} rows of {last.row_bytes} "
            f"bytes from byte {last.offset}"
        )


def _image_readings(layout: ImageLayout, size: int) -> list[str]:
    batch, _, height, width = layout.shape
    is_placed = layout._pitch is not None or layout._offsets is not None
    readings = list((_placed_planes if is_placed else _padded_frames)(layout, size))
    with contextlib.suppress(LayoutError):
        if ImageLayout(layout.format, width, height, **layout._options()).nbytes == size:
            readings.insert(0, f"the size with height and width swapped ({option(height=width, width=height)})")
    images, rest = divmod(size, layout.nbytes // batch)
    if images and not rest:
        # Padding seldom more than doubles a row.
        readings.insert(0 if images > 2 * batch else len(readings), f"a batch of {images} ({option(batch=images)})")
    return readings


def _row_pitch(layout: Layout, size: int) -> int | None:
    axis = layout._skeleton.letters.get("H")
    if axis is None or not layout.nbytes or row_of(layout.format).merged_axes > 1:
        return None
    stride = next(level.stride for level in layout._levels if level.axis == axis)
    pitch = stride * size // layout.nbytes // (2 if is_four_bit(layout.dtype) else 1)
    options = layout._options()
    options["pitch"] = options.get("pitch", {}) | {"H": pitch}
    with contextlib.suppress(LayoutError):
        if Layout(layout.format, layout.shape, layout.dtype, **options).nbytes == size:
            return pitch
    return None


def _tensor_readings(layout: Layout, size: int) -> list[str]:
    elements = math.prod(layout.shape)
    if is_four_bit(layout.dtype) and size == elements:
        return ["one byte per value, but 4-bit values are stored two to a byte"]
    if row_of(layout.format).is_matrix_of_words:
        return [f"{2 * size} codes, but a weight's shape is (N outputs, K inputs), whatever that of the packed tensor"]
    if size == elements * layout.dtype.itemsize:
        only_rows = elements == math.prod(level.extent for level in layout._levels)
        return [f"the size without {'row ' if only_rows else ''}padding"]
    for chip in DLA_ROW_BYTES if not layout._pitch else ():
        if Layout(layout.format, layout.shape, layout.dtype, dla=chip, strict=False).nbytes == size:
            return [f"the size with {option(dla=chip)}"]
    readings = []
    if layout.nbytes and size > layout.nbytes and size % layout.nbytes == 0:
        readings.append(f"{size // layout.nbytes} times as much (check the batch size and the dtype)")
    if pitch := _row_pitch(layout, size):
        readings.append(f"the size with rows that are {pitch} bytes apart ({option(pitch={'H': pitch})})")
    return readings


def size_error(layout: Layout | ImageLayout, size: int, role: str = "buffer") -> BufferSizeError:
    if isinstance(layout, ImageLayout):
        readings, suspects = _image_readings(layout, size), "the format, the size and the alignments"
    else:
        readings, suspects = _tensor_readings(layout, size), "the format, shape and dtype"
    hint = f": that is {', or '.join(readings)}." if readings else f". Check {suspects}."
    if size > layout.nbytes:
        hint += phrase(
            " If all the spare bytes are at the end, and none between rows or planes, use only its start: "
            f'np.frombuffer(b, "uint8", {layout.nbytes}).'
        )
    where = " in out" if role == "out" else ""
    return BufferSizeError(f"Expected {layout.nbytes} bytes{where} for {layout._describe()}, got {size}{hint}")
