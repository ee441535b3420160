"""Every image format and colour standard, one row each."""

from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from ._checks import either
from ._errors import LayoutError

Triple: TypeAlias = tuple[int, int, int]

FILLERS = {"X": 0, "A": 255}  # bytes that hold no colour, and what is written to them


@dataclass(frozen=True, repr=False)
class ImageFormat:
    """Each plane is spelt as the samples that repeat along its rows. One U and one V serve `_chroma` (rows, columns).

    Pickles hold the fields, so a new one needs a default.
    """

    name: str
    _planes: tuple[str, ...]
    _chroma: tuple[int, int] = (1, 1)
    _ten_bits_at: int | None = None  # the lowest of them, if samples are little-endian 16-bit words
    _full_range_of: str | None = None  # the format that this name stands for, together with the full range

    @property
    def _components(self) -> str:
        letters = "".join(self._planes)
        return "RGB" if "R" in letters else "YUV" if "U" in letters else "Y"

    @property
    def _sample_bytes(self) -> int:
        return 1 if self._ten_bits_at is None else 2

    def _cell(self, plane: str) -> tuple[int, int]:
        """The rows and columns of pixels that one repeat of a plane covers."""
        return self._chroma if "U" in plane or "V" in plane else (1, 1)

    def __repr__(self) -> str:
        return f"<ImageFormat {self.name}>"


_420, _422 = (2, 2), (1, 2)
# Each with its other names: ours, then FFmpeg's, GStreamer's and V4L2's.
_OTHER_NAMES = {
    ImageFormat("YUV420SP_U8", ("Y", "UV"), _420): "NV12 NV12M NM12",
    # Whatever the name says, AIPP drops the fourth byte.
    ImageFormat("XRGB8888_U8", ("RGBX",)): "RGBX RGB0 RGBX32 XB24",
    ImageFormat("RGB888_U8", ("RGB",)): "RGB RGB24 RGB3",
    ImageFormat("YUV400_U8", ("Y",)): "GRAY GRAY8 GREY",
    ImageFormat("ARGB8888_U8", ("ARGB",)): "ARGB BA24 V4L2_PIX_FMT_ARGB32",
    ImageFormat("YUYV_U8", ("YUYV",), _422): "YUYV YUYV422 YUY2",
    ImageFormat("YUV422SP_U8", ("Y", "UV"), _422): "NV16 NV16M NM16",
    ImageFormat("AYUV444_U8", ("AYUV",)): "AYUV AYUV32",
    ImageFormat("NV21", ("Y", "VU"), _420): "NV21M NM21",
    ImageFormat("I420", ("Y", "U", "V"), _420): "YUV420P YU12 YM12 YUV420M V4L2_PIX_FMT_YUV420",
    ImageFormat("BGR", ("BGR",)): "BGR24 BGR3",
    ImageFormat("BGRX", ("BGRX",)): "BGR0 XR24 V4L2_PIX_FMT_XBGR32",
    ImageFormat("UYVY", ("UYVY",), _422): "UYVY422",
    ImageFormat("YV12", ("Y", "V", "U"), _420): "YVU420 YVU420M YM21",
    ImageFormat("I422", ("Y", "U", "V"), _422): "YUV422P Y42B 422P YUV422M YM16",
    ImageFormat("I444", ("Y", "U", "V")): "YUV444P Y444 YUV444M YM24",
    ImageFormat("NV24", ("Y", "UV")): "",
    ImageFormat("RGBA", ("RGBA",)): "RGBA32 AB24",
    ImageFormat("BGRA", ("BGRA",)): "AR24 V4L2_PIX_FMT_ABGR32",
    ImageFormat("P010", ("Y", "UV"), _420, _ten_bits_at=6): "P010LE P010_10LE",
    ImageFormat("I010", ("Y", "U", "V"), _420, _ten_bits_at=0): "YUV420P10LE YUV420P10 I420_10LE",
}
IMAGE_ROWS = tuple(_OTHER_NAMES)
IMAGE_FORMATS = {name: row for row, names in _OTHER_NAMES.items() for name in (row.name, *names.split())}
IMAGE_FORMATS |= {
    name: replace(IMAGE_FORMATS[plain], name=name, _full_range_of=plain)
    for name, plain in (("YUVJ420P", "I420"), ("YUVJ422P", "I422"), ("YUVJ444P", "I444"))
}

# V4L2's names that mean another byte order elsewhere, and so count only with their prefix.
_V4L2 = "V4L2_PIX_FMT_"


def find_image_format(name: str) -> ImageFormat | None:
    word = name.strip().upper()
    return IMAGE_FORMATS.get(word) or IMAGE_FORMATS.get(word.removeprefix(_V4L2))


def short_name(row: ImageFormat) -> str:
    """What people call a format, if its own name is AIPP's."""
    return _OTHER_NAMES[row].split()[0] if row.name.endswith("_U8") else row.name


def _with_byte_order(row: ImageFormat) -> str:
    names = "/".join(dict.fromkeys((row.name, short_name(row))))
    sampling = {_420: ", 4:2:0", _422: ", 4:2:2"}.get(row._chroma, "")
    return f"{names} ({' + '.join(row._planes)}{sampling}{', 10 bits' * (row._sample_bytes > 1)})"


def resolve_image_format(spec: object) -> ImageFormat:
    name = getattr(spec, "name", spec)
    word = name.strip().upper() if isinstance(name, str) else ""
    if found := find_image_format(word):
        return found
    # No guesses by spelling: names that are nearly alike have equal sizes and other byte orders.
    in_v4l2 = IMAGE_FORMATS.get(_V4L2 + word)
    guess = f"If it is V4L2's, that is {in_v4l2.name}. " if in_v4l2 else ""
    raise LayoutError(
        f"Unknown image format {spec!r}. {guess}Pass one only if its bytes are in the frame's order "
        f"(+ starts a plane): {either(map(_with_byte_order, IMAGE_ROWS))}."
    )


class Standard(NamedTuple):
    """Matrices in 256ths, which are AIPP's where it has the standard, and what Y, U and V are offset by."""

    to_rgb: tuple[Triple, Triple, Triple]
    to_yuv: tuple[Triple, Triple, Triple]
    bias: Triple


_NARROW, _FULL = (16, 128, 128), (0, 128, 128)
STANDARDS = {
    "bt601": Standard(
        ((298, 0, 409), (298, -100, -208), (298, 516, 0)), ((66, 129, 25), (-38, -74, 112), (112, -94, -18)), _NARROW
    ),
    "bt709": Standard(
        ((298, 0, 459), (298, -55, -136), (298, 541, 0)), ((47, 157, 16), (-26, -87, 112), (112, -102, -10)), _NARROW
    ),
    "bt2020": Standard(
        ((298, 0, 430), (298, -48, -167), (298, 548, 0)), ((58, 149, 13), (-31, -81, 112), (112, -103, -9)), _NARROW
    ),
    "bt601-full": Standard(
        ((256, 0, 359), (256, -88, -183), (256, 454, 0)), ((77, 150, 29), (-43, -85, 128), (128, -107, -21)), _FULL
    ),
    "bt709-full": Standard(
        ((256, 0, 403), (256, -48, -120), (256, 475, 0)), ((55, 183, 19), (-29, -99, 128), (128, -116, -12)), _FULL
    ),
    "bt2020-full": Standard(
        ((256, 0, 377), (256, -42, -146), (256, 482, 0)), ((67, 174, 15), (-36, -92, 128), (128, -118, -10)), _FULL
    ),
}


def checked_standard(standard: object) -> str:
    if isinstance(standard, str) and standard.lower() in STANDARDS:
        return standard.lower()
    raise LayoutError(f"standard is {standard!r}. Pass {either(map(repr, STANDARDS))}.")
