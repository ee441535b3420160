"""The image formats that AIPP reads, as its configuration files and the dims calls know them."""

from typing import NamedTuple

from .._checks import either, whole_number
from .._errors import LayoutError

LONGEST_SIDE = 4096


class InputFormat(NamedTuple):
    name: str
    number: int  # in the vendor's enum
    channels: int  # as aclmdlGetInputDims reports them
    stored_channels: int  # as aclmdlGetInputDimsV2 does
    rows_per_pair: int = 2  # the stored rows for two rows of pixels, chroma included
    even: str = ""  # the sides along which chroma is halved

    @property
    def is_yuv(self) -> bool:
        return "YU" in self.name


INPUT_FORMATS = {
    format.name: format
    for format in (
        InputFormat("YUV420SP_U8", 1, 3, 1, rows_per_pair=3, even="hw"),
        InputFormat("XRGB8888_U8", 2, 4, 4),
        InputFormat("RGB888_U8", 3, 3, 3),
        InputFormat("YUV400_U8", 4, 1, 1),
        InputFormat("ARGB8888_U8", 7, 4, 4),
        InputFormat("YUYV_U8", 8, 3, 2, even="w"),
        InputFormat("YUV422SP_U8", 9, 3, 1, rows_per_pair=4, even="w"),
        InputFormat("AYUV444_U8", 10, 4, 4),
    )
}


def find_input_format(spec: object) -> InputFormat:
    for format in INPUT_FORMATS.values():
        if format.name == str(spec).upper() or format.number == whole_number(spec):
            return format
    known = either(f"{format.name} ({format.number})" for format in INPUT_FORMATS.values())
    raise LayoutError(f"input_format is {spec!r}, which is no image format of AIPP. Write {known}.")


def check_side(format: InputFormat, side: str, pixels: int, what: str) -> None:
    """`side` is "h" or "w", and `what` names the value in the error."""
    if not 0 <= pixels <= LONGEST_SIDE:
        raise LayoutError(f"{what} is {pixels}, but AIPP takes at most {LONGEST_SIDE} pixels a side, and none below 0.")
    check_even(format, side, pixels, what)


def check_even(format: InputFormat, side: str, pixels: int, what: str) -> None:
    if side in format.even and pixels % 2:
        raise LayoutError(
            f"{what} is {pixels}, but must be even: in {format.name}, two pixels share their chroma. "
            f"Use {pixels - 1} or {pixels + 1}."
        )
