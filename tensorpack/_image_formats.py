"""Every image format and colour standard, one row each."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ._checks import either
from ._errors import LayoutError

Triple: TypeAlias = tuple[int, int, int]

FILLERS = {"X": 0, "A": 255}  # bytes that hold no colour, and what is written to them


@dataclass(frozen=True, repr=False)
class ImageFormat:
    """Each plane is spelt as the bytes that repeat along its rows. One U and one V serve `_chroma` (rows, columns)."""

    name: str
    _planes: tuple[str, ...]
    _chroma: tuple[int, int] = (1, 1)

    @property
    def _components(self) -> str:
        letters = "".join(self._planes)
        return "RGB" if "R" in letters else "YUV" if "U" in letters else "Y"

    def _cell(self, plane: str) -> tuple[int, int]:
        """The rows and columns of pixels that one repeat of a plane covers."""
        return self._chroma if "U" in plane or "V" in plane else (1, 1)

    def __repr__(self) -> str:
        return f"<ImageFormat {self.name}>"


_ROWS = (
    ImageFormat("YUV420SP_U8", ("Y", "UV"), (2, 2)),
    ImageFormat("XRGB8888_U8", ("RGBX",)),  # whatever the name says, AIPP drops the fourth byte
    ImageFormat("RGB888_U8", ("RGB",)),
    ImageFormat("YUV400_U8", ("Y",)),
    ImageFormat("ARGB8888_U8", ("ARGB",)),
    ImageFormat("YUYV_U8", ("YUYV",), (1, 2)),
    ImageFormat("YUV422SP_U8", ("Y", "UV"), (1, 2)),
    ImageFormat("AYUV444_U8", ("AYUV",)),
    ImageFormat("NV21", ("Y", "VU"), (2, 2)),
    ImageFormat("I420", ("Y", "U", "V"), (2, 2)),
    ImageFormat("BGR", ("BGR",)),
    ImageFormat("BGRX", ("BGRX",)),
)
_ALIASES = {"NV12": "YUV420SP_U8", "NV16": "YUV422SP_U8", "YUYV": "YUYV_U8"}
IMAGE_FORMATS = {row.name: row for row in _ROWS}
IMAGE_FORMATS |= {alias: IMAGE_FORMATS[name] for alias, name in _ALIASES.items()}

# What people will try. These are not names, since nothing settles which byte order some of them mean.
_GUESSES = {"RGB": "RGB888_U8", "RGBX": "XRGB8888_U8", "RGBA": "XRGB8888_U8", "BGRA": "BGRX", "YUY2": "YUYV"}
_GUESSES |= {"YUV420P": "I420", "YUYV422": "YUYV", "RGB24": "RGB888_U8", "BGR24": "BGR"}
_GUESSES |= dict.fromkeys(("GREY", "GRAY"), "YUV400_U8")


def _with_byte_order(row: ImageFormat) -> str:
    names = "/".join(name for name, format in IMAGE_FORMATS.items() if format is row)
    sampling = {(2, 2): ", 4:2:0", (1, 2): ", 4:2:2"}.get(row._chroma, "")
    return f"{names} ({' + '.join(row._planes)}{sampling})"


def resolve_image_format(spec: object) -> ImageFormat:
    name = getattr(spec, "name", spec)
    word = name.strip().upper() if isinstance(name, str) else ""
    if word in IMAGE_FORMATS:
        return IMAGE_FORMATS[word]
    # Never by spelling: names that are nearly alike have equal sizes and other byte orders.
    guess = f"Did you mean {_GUESSES[word]}? " if word in _GUESSES else ""
    raise LayoutError(
        f"Unknown image format {spec!r}. {guess}Pass one only if its bytes are in the frame's order "
        f"(+ starts a plane): {either(map(_with_byte_order, _ROWS))}."
    )


class Standard(NamedTuple):
    """AIPP's matrices, in 256ths, and what Y, U and V are offset by."""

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
    "bt601-full": Standard(
        ((256, 0, 359), (256, -88, -183), (256, 454, 0)), ((77, 150, 29), (-43, -85, 128), (128, -107, -21)), _FULL
    ),
    "bt709-full": Standard(
        ((256, 0, 403), (256, -48, -120), (256, 475, 0)), ((55, 183, 19), (-29, -99, 128), (128, -116, -12)), _FULL
    ),
}


def checked_standard(standard: object) -> str:
    if isinstance(standard, str) and standard.lower() in STANDARDS:
        return standard.lower()
    raise LayoutError(f"standard is {standard!r}. Pass {either(map(repr, STANDARDS))}.")
