"""`ImageLayout`: an image format bound to a size."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._checks import MAX_BYTES, Shape, round_up, whole_number
from .._dtypes import DType
from .._errors import LayoutError
from .._image_formats import IMAGE_FORMATS, ImageFormat, checked_standard, resolve_image_format
from .._interop.arrays import Array, aligned_empty
from .._interop.video_frames import frame_format, frame_standard
from .image_planes import StoredPlane, checked_pitch, pixel_bytes, planes_of, with_offsets, with_pitch

_DEFAULTS = {"batch": 1, "align_height": 1, "align_width": 1, "pitch": None, "offsets": None, "standard": "bt601"}


def _positive(name: str, value: object) -> int:
    number = whole_number(value)
    if number is None or number < 1:
        raise LayoutError(f"{name} is {value!r}. Pass a whole number, at least 1.")
    return number


class ImageLayout:
    """Camera or decoder frames, as a layout of logical shape (N, 3, H, W): RGB, `uint8`. C is 1 for grey.

    The two alignments round the stored size up, in pixels. `pitch` is the bytes in a row, of each plane or of the
    first, and `offsets` is where each plane starts. `standard` says how YUV maps to RGB: "bt601", "bt709" or "bt2020",
    with "-full" for the full range. Immutable, hashable and picklable.

        >>> frame = ImageLayout("nv12", 1080, 1920, align_height=16, align_width=128)
        >>> frame.shape, frame.nbytes
        ((1, 3, 1080, 1920), 3133440)
    """

    __slots__ = ("_alignment", "_format", "_hash", "_nbytes", "_offsets", "_pitch", "_planes", "_shape", "_standard")

    def __init__(
        self,
        format: object,
        height: int,
        width: int,
        *,
        batch: int = 1,
        align_height: int = 1,
        align_width: int = 1,
        pitch: int | Sequence[int] | None = None,
        offsets: Sequence[int] | None = None,
        standard: str = "bt601",
    ) -> None:
        row, standard = resolve_image_format(format), checked_standard(standard)
        if row._full_range_of:
            row, standard = IMAGE_FORMATS[row._full_range_of], standard.removesuffix("-full") + "-full"
        self._format, self._standard = row, standard
        batch, height, width = _positive("batch", batch), _positive("height", height), _positive("width", width)
        self._shape = batch, len(row._components), height, width
        self._alignment = down, across = _positive("align_height", align_height), _positive("align_width", align_width)
        self._pitch = None if pitch is None else checked_pitch(row, width, across, pitch)
        if self._pitch is None:
            planes = planes_of(row, round_up(height, down), round_up(width, across))
        else:
            planes = with_pitch(row, round_up(height, down), self._pitch)
        self._planes = planes if offsets is None else with_offsets(row, planes, offsets)
        self._offsets = None if offsets is None else tuple(plane.offset for plane in self._planes)
        self._nbytes = batch * max(plane.end for plane in self._planes)
        if self._nbytes > MAX_BYTES:
            raise LayoutError(f"The size of {self._describe()} overflows: the limit is 2**60 bytes. Check the size.")
        self._hash = hash(self._identity())

    @staticmethod
    def of(frame: Any) -> "ImageLayout":
        """The format, size, matrix and range of a PyAV `VideoFrame`. The verbs take the frame itself as the buffer."""
        format = frame_format(frame)
        standard = frame_standard(frame) if format._components == "YUV" else "bt601"
        return _of_frames(format.name, frame.height, frame.width, standard)

    @property
    def format(self) -> ImageFormat:
        """Its `.name` is AIPP's, where AIPP has the format."""
        return self._format

    @property
    def shape(self) -> Shape:
        """The logical shape (N, C, H, W), without padding."""
        return self._shape

    @property
    def dtype(self) -> DType:
        return np.dtype(np.uint8)

    @property
    def nbytes(self) -> int:
        """The size of a buffer, padding included."""
        return self._nbytes

    @property
    def storage_shape(self) -> Shape:
        """(N, rows, stored width, bytes per pixel), in which further planes count as further rows.

        Where the bytes do not divide so, it is (N, bytes).
        """
        batch, row_bytes, each = self._shape[0], self._planes[0].row_bytes, pixel_bytes(self._format)
        rows, rest = divmod(self._nbytes // batch, row_bytes)
        return (batch, self._nbytes // batch) if rest or row_bytes % each else (batch, rows, row_bytes // each, each)

    def empty(self) -> Array:
        """An uninitialised buffer of `storage_shape`, aligned to 256 bytes."""
        return aligned_empty(self.storage_shape, self.dtype)

    _storage_dtype = dtype

    def _unpadded_planes(self) -> tuple[StoredPlane, ...]:
        return planes_of(self._format, self._shape[2], self._shape[3])

    def _with(self, **options: Any) -> "ImageLayout":
        return ImageLayout(self._format, self._shape[2], self._shape[3], **self._options() | options)

    def _describe(self) -> str:
        batch, _, height, width = self._shape
        rows, columns = self._planes[0].rows, round_up(width, self._alignment[1])
        stored = "" if (rows, columns) == (height, width) else f" stored as {columns} x {rows}"
        if self._pitch is not None:
            stored = f"{f' stored as {rows} rows' * (rows > height)} with pitch {self._pitch}"
        if self._offsets is not None:
            stored += f" at offsets {self._offsets}"
        images = f"a batch of {batch} " if batch > 1 else ""
        return f"{images}{self._format.name} {width} x {height} (width x height){stored}"

    def _identity(self) -> tuple[object, ...]:
        standard = self._standard if self._format._components == "YUV" else None
        return self._format.name, self._shape, self._planes, standard

    def _options(self) -> dict[str, Any]:
        """The keyword arguments that differ from their defaults."""
        given = self._shape[0], *self._alignment, self._pitch, self._offsets, self._standard
        return {name: value for name, value in zip(_DEFAULTS, given, strict=True) if value != _DEFAULTS[name]}

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, ImageLayout) else NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(ImageLayout, **self._options()), (self._format.name, *self._shape[2:])

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options().items())
        return f"ImageLayout({self._format.name!r}, {self._shape[2]}, {self._shape[3]}{options})"


@functools.lru_cache(maxsize=64)
def _of_frames(format: str, height: int, width: int, standard: str) -> ImageLayout:
    """One object for all frames of a clip, which the verbs' cache then finds by its address."""
    return ImageLayout(format, height, width, standard=standard)
