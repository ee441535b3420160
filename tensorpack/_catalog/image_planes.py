"""Where an image's planes lie: from its size, or from a pitch and offsets."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from .._advice import option, phrase
from .._checks import whole_number
from .._errors import LayoutError
from .._image_formats import ImageFormat

Numbers = tuple[int, ...]


class StoredPlane(NamedTuple):
    """Where one plane lies in one stored image."""

    letters: str
    offset: int
    rows: int
    row_bytes: int

    @property
    def end(self) -> int:
        return self.offset + self.rows * self.row_bytes


def planes_of(format: ImageFormat, height: int, width: int, pitches: Numbers | None = None) -> tuple[StoredPlane, ...]:
    """One after the other. Chroma is rounded up to whole cells."""
    planes, offset = [], 0
    for index, letters in enumerate(format._planes):
        down, across = format._cell(letters)
        row_bytes = pitches[index] if pitches else -(-width // across) * len(letters) * format._sample_bytes
        planes.append(StoredPlane(letters, offset, -(-height // down), row_bytes))
        offset = planes[-1].end
    return tuple(planes)


def pixel_bytes(format: ImageFormat) -> int:
    """In the first plane."""
    return planes_of(format, 2, 2)[0].row_bytes // 2


def _for_each_plane(format: ImageFormat, name: str, values: object, alternative: str = "") -> Numbers:
    numbers: Sequence[int | None] = ()
    if hasattr(values, "__len__") and not isinstance(values, str | bytes | dict | set):
        numbers = [whole_number(value) for value in values] if getattr(values, "ndim", 1) else ()  # type: ignore[attr-defined]
    whole = tuple(number for number in numbers if number is not None and number >= 0)
    if not len(whole) == len(numbers) == len(format._planes):
        raise LayoutError(
            f"{name} is {values!r}. Pass {alternative}a whole number of bytes, not negative, for each plane of "
            f"{format.name}: ({', '.join(format._planes)})."
        )
    return whole


def _check_whole_samples(format: ImageFormat, name: str, numbers: Numbers) -> None:
    for letters, number in zip(format._planes, numbers, strict=False):
        if number % format._sample_bytes:
            raise LayoutError(
                f"The {name} of the {letters} plane is {number}, but {format.name} has samples of two bytes. "
                "Count bytes, which gives an even number."
            )


def checked_pitch(format: ImageFormat, width: int, align_width: int, pitch: object) -> int | Numbers:
    """A plain number, or a tuple of them."""
    first = whole_number(pitch)
    pitches = _for_each_plane(format, "pitch", pitch, "that of the first plane, or ") if first is None else (first,)
    for given, (letters, _, _, needed) in zip(pitches, planes_of(format, 1, width), strict=False):
        if given < needed:
            where = f" of the {letters} plane" if len(format._planes) > 1 else ""
            raise LayoutError(
                f"The pitch{where} is {given} bytes, but a row holds {needed}. A pitch counts bytes, not pixels."
            )
    _check_whole_samples(format, "pitch", pitches)
    if align_width > 1 and pitches[0] % (align_width * pixel_bytes(format)):
        raise LayoutError(
            f"The pitch gives rows of {pitches[0]} bytes, but the alignment a multiple of {align_width} pixels. "
            "Drop one."
        )
    return pitches if first is None else first


def pitch_option(format: ImageFormat, pitches: Numbers) -> str:
    """The command line names the planes by their first letters, and a lone one H."""
    if len(pitches) == 1:
        return phrase(f"pitch={pitches[0]}", option(pitch={"H": pitches[0]}))
    named = {letters[0]: pitch for letters, pitch in zip(format._planes, pitches, strict=True)}
    return phrase(f"pitch={pitches}", option(pitch=named))


def with_pitch(format: ImageFormat, height: int, pitch: int | Numbers) -> tuple[StoredPlane, ...]:
    """The other planes follow from the first's pitch as from a stored width."""
    if isinstance(pitch, int):
        others = planes_of(format, height, pitch // pixel_bytes(format))[1:]
        pitch = pitch, *(plane.row_bytes for plane in others)
    return planes_of(format, height, 0, pitch)


def with_offsets(format: ImageFormat, planes: tuple[StoredPlane, ...], offsets: object) -> tuple[StoredPlane, ...]:
    starts = _for_each_plane(format, "offsets", offsets)
    _check_whole_samples(format, "offset", starts)
    planes = tuple(plane._replace(offset=start) for plane, start in zip(planes, starts, strict=True))
    for first, second in itertools.pairwise(in_memory_order(planes)):
        if second.offset < first.end:
            raise LayoutError(
                f"Two planes overlap: {second.letters} starts at byte {second.offset}, but {first.letters} has "
                f"{first.rows} rows of {first.row_bytes} bytes from byte {first.offset}, and so ends at {first.end}. "
                "Check the offsets and the pitch."
            )
    return planes


def in_memory_order(planes: Sequence[StoredPlane]) -> list[StoredPlane]:
    return sorted(planes, key=lambda plane: plane.offset)
