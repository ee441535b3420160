"""`ImageLayout`: an image format bound to a size."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from .._advice import phrase
from .._checks import MAX_BYTES, Shape, round_up, whole_number
from .._dtypes import DType
from .._errors import LayoutError
from .._image_formats import ImageFormat, checked_standard, resolve_image_format
from .._interop.arrays import Array, aligned_empty

_DEFAULTS = {"batch": 1, "align_height": 1, "align_width": 1, "standard": "bt601"}
_ROW_ALIGNMENTS = (1, 16, 32, 64)
# (width, height): none, those of Ascend's decoders, other common ones, then any that a codec might use.
_ALIGNMENTS = (
    *((1, 1), (16, 2), (128, 16), (64, 16), (16, 16), (64, 1), (256, 1)),
    *itertools.product((1, 4, 8, 16, 32, 64, 128, 256), _ROW_ALIGNMENTS),
)


class StoredPlane(NamedTuple):
    """Where one plane lies in one stored image."""

    letters: str
    offset: int
    rows: int
    row_bytes: int


def planes_of(format: ImageFormat, height: int, width: int) -> list[StoredPlane]:
    planes, offset = [], 0
    for letters in format._planes:
        rows, columns = format._cell(letters)
        planes.append(StoredPlane(letters, offset, height // rows, width // columns * len(letters)))
        offset += planes[-1].rows * planes[-1].row_bytes
    return planes


def _image_bytes(format: ImageFormat, height: int, width: int) -> int:
    return sum(plane.rows * plane.row_bytes for plane in planes_of(format, height, width))


def fitting_alignments(format: ImageFormat, height: int, width: int, batch: int, size: int) -> list[tuple[int, int]]:
    """The (align_width, align_height) that give exactly `size` bytes, likeliest first, one for each stored size.

    After the usual ones comes any row pitch that fits, as an `align_width` of that many pixels.
    """
    rows, columns = format._chroma
    if min(height, width, batch) < 1 or height % rows or width % columns:
        return []
    pitches = [
        (size // (batch * _image_bytes(format, round_up(height, down), columns)) * columns, down)
        for down in _ROW_ALIGNMENTS
    ]
    fitting: dict[tuple[int, int], tuple[int, int]] = {}
    for across, down in (*_ALIGNMENTS, *(pair for pair in pitches if pair[0] >= width)):
        stored = round_up(height, down), round_up(width, across)
        if batch * _image_bytes(format, *stored) == size:
            fitting.setdefault(stored, (across, down))
    return list(fitting.values())


def _positive(name: str, value: object) -> int:
    number = whole_number(value)
    if number is None or number < 1:
        raise LayoutError(f"{name} is {value!r}. Pass a whole number, at least 1.")
    return number


def _stored_size(format: ImageFormat, name: str, size: int, alignment: int, cell: int) -> int:
    stored = round_up(size, alignment)
    rule = f"{format.name} shares each U and V between two {'rows' if name == 'height' else 'columns'}"
    if size % cell:
        raise LayoutError(
            f"The {name} is {size}, but {rule}, so it must be even. If the frame is stored with a {name} of "
            f"{size + 1}, pass that{phrase(', and crop with region=')}; otherwise crop or pad the picture first."
        )
    if stored % cell:
        raise LayoutError(f"align_{name}={alignment} makes the stored {name} {stored}, but {rule}. Pass an even one.")
    return stored


class ImageLayout:
    """Camera or decoder frames, as a layout of logical shape (N, 3, H, W): RGB, `uint8`. C is 1 for grey.

    The two alignments round the stored size up, in pixels. `standard` says how YUV maps to RGB: "bt601", "bt709",
    "bt601-full" or "bt709-full". Immutable, hashable and picklable.

        >>> frame = ImageLayout("nv12", 1080, 1920, align_height=16, align_width=128)
        >>> frame.shape, frame.nbytes
        ((1, 3, 1080, 1920), 3133440)
    """

    __slots__ = ("_alignment", "_format", "_hash", "_nbytes", "_shape", "_standard", "_stored")

    def __init__(
        self,
        format: object,
        height: int,
        width: int,
        *,
        batch: int = 1,
        align_height: int = 1,
        align_width: int = 1,
        standard: str = "bt601",
    ) -> None:
        self._format = row = resolve_image_format(format)
        self._standard = checked_standard(standard)
        batch, height, width = _positive("batch", batch), _positive("height", height), _positive("width", width)
        self._shape = batch, len(row._components), height, width
        self._alignment = _positive("align_height", align_height), _positive("align_width", align_width)
        self._stored = (
            _stored_size(row, "height", height, self._alignment[0], row._chroma[0]),
            _stored_size(row, "width", width, self._alignment[1], row._chroma[1]),
        )
        self._nbytes = batch * _image_bytes(row, *self._stored)
        if self._nbytes > MAX_BYTES:
            raise LayoutError(f"The size of {self._describe()} overflows: the limit is 2**60 bytes. Check the size.")
        self._hash = hash(self._identity())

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
        """(N, rows, stored width, bytes per pixel). Further planes count as further rows."""
        batch, width = self._shape[0], self._stored[1]
        row_bytes = self._planes()[0].row_bytes
        return batch, self._nbytes // batch // row_bytes, width, row_bytes // width

    def empty(self) -> Array:
        """An uninitialised buffer of `storage_shape`, aligned to 256 bytes."""
        return aligned_empty(self.storage_shape, self.dtype)

    _storage_dtype = dtype

    def _planes(self) -> list[StoredPlane]:
        return planes_of(self._format, *self._stored)

    def _describe(self) -> str:
        batch, _, height, width = self._shape
        stored = "" if self._stored == (height, width) else f" stored as {self._stored[1]} x {self._stored[0]}"
        images = f"a batch of {batch} " if batch > 1 else ""
        return f"{images}{self._format.name} {width} x {height} (width x height){stored}"

    def _identity(self) -> tuple[object, ...]:
        return self._format, self._shape, self._stored, self._standard if self._format._components == "YUV" else None

    def _options(self) -> dict[str, Any]:
        """The keyword arguments that differ from their defaults."""
        values = zip(_DEFAULTS, (self._shape[0], *self._alignment, self._standard), strict=True)
        return {name: value for name, value in values if value != _DEFAULTS[name]}

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, ImageLayout) else NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(ImageLayout, **self._options()), (self._format.name, *self._shape[2:])

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options().items())
        return f"ImageLayout({self._format.name!r}, {self._shape[2]}, {self._shape[3]}{options})"
