"""Decodes and encodes pictures. Pillow does, except that it cuts colour to 8 bits: OpenCV takes those with more."""

import contextlib
import importlib
import io
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._checks import Shape
from .._dtypes import DType
from .._errors import LayoutError, TensorpackError
from .._interop.arrays import Array
from ._suffixes import PICTURE_SUFFIXES

_GREY_MODES = ("1", "L", "LA", "I", "F", "I;16", "I;16B", "I;16L")
_DEEP_FORMATS = ("PNG", "TIFF", "PPM")
_PNG_BITS, _PNG_COLOUR_TYPE = 24, 25  # offsets in the file
_TIFF_SUBFILE_TYPE, _TIFF_BITS, _TIFF_PLANAR, _TIFF_SAMPLE_FORMAT = 254, 258, 284, 339  # tags
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class Samples(NamedTuple):
    is_colour: bool
    dtype: DType


def _library(module: str, package: str, needed_by: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise TensorpackError(f"{needed_by} need {package} (in the `images` extra): pip install {package}") from None


def _pillow(module: str = "Image") -> Any:
    _library("PIL", "pillow", "Pictures")
    return importlib.import_module(f"PIL.{module}")


def _opencv() -> Any:
    return _library("cv2", "opencv-python-headless", "Pictures of 16 bits")


def unknown_kind() -> LayoutError:
    return LayoutError(
        "The file is neither .npy nor a picture. Save one array with np.save, or unpack raw bytes first."
    )


def _count_pictures(picture: Any) -> int:
    """A camera's JPEG and a TIFF may carry previews of their one picture."""
    if picture.format != "TIFF":
        return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
    count = 1
    for page in range(1, picture.n_frames):
        picture.seek(page)
        count += not picture.tag_v2.get(_TIFF_SUBFILE_TYPE, 0) & 1
    picture.seek(0)
    return count


@contextlib.contextmanager
def _opened(data: Array) -> Iterator[Any]:
    pillow = _pillow()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they are about alpha and metadata, which we drop
            picture = pillow.open(io.BytesIO(data.data), formats=sorted(set(PICTURE_SUFFIXES.values())))
            if (count := _count_pictures(picture)) > 1:
                parts = "pages" if picture.format == "TIFF" else "frames"
                raise LayoutError(
                    f"The file holds {count} {parts}, but must be one picture. Save each as its own file."
                )
            yield picture
    except TensorpackError:
        raise
    except pillow.UnidentifiedImageError:
        if data[:4].tobytes() in _TIFF_MARKS:
            raise LayoutError(
                "The TIFF is damaged, or of a kind that Pillow lacks: colour in floats, float16, float64, "
                "or 16-bit grey with alpha. Save it as PNG or .npy."
            ) from None
        raise unknown_kind() from None
    except (
        OSError, ValueError, TypeError, SyntaxError, LookupError, EOFError, OverflowError, pillow.DecompressionBombError
    ) as error:  # fmt: skip
        raise LayoutError(f"Cannot decode the picture: {error}.") from None


def _samples(picture: Any, data: Array) -> Samples:
    """As the file has them, which Pillow's mode does not tell."""
    is_colour, kind, bits = picture.mode not in _GREY_MODES, "u", 8
    if picture.format == "PNG":
        is_colour, bits = bool(data[_PNG_COLOUR_TYPE] & 2), int(data[_PNG_BITS])
    elif picture.mode == "F":
        kind, bits = "f", 32
    elif picture.format == "TIFF":
        kind = "i" if 2 in picture.tag_v2.get(_TIFF_SAMPLE_FORMAT, ()) else "u"
        bits = max(picture.tag_v2.get(_TIFF_BITS, (1,)))
    elif picture.format == "PPM":
        greatest = picture.tile[0].args[-1]  # a number only where Pillow would rescale
        bits = 16 if picture.mode == "I" or (isinstance(greatest, int) and greatest > 255) else 8
    return Samples(is_colour, np.dtype(f"{kind}{-(-bits // 8)}"))


def samples_of(data: Array) -> Samples:
    with _opened(data) as picture:
        return _samples(picture, data)


def _deep_planes(picture: Any, data: Array, samples: Samples) -> Array:
    if picture.mode == "CMYK":
        raise LayoutError("The picture is CMYK of 16 bits. Save it as RGB.")
    if picture.format == "TIFF" and picture.tag_v2.get(_TIFF_PLANAR) == 2:  # OpenCV would scramble it
        raise LayoutError("The TIFF has 16-bit colour in separate planes. Save it interleaved, or as PNG.")
    picture.load()  # it says what is wrong with a damaged file
    cv2 = _opencv()
    pixels: Array | None = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)  # upright, as BGR
    if pixels is None or pixels.dtype != samples.dtype:
        raise LayoutError(f"Cannot decode the picture's {samples.dtype} samples. Save it as PNG or .npy.")
    return pixels.transpose(2, 0, 1)[::-1][: 3 if samples.is_colour else 1]


def _resized(plane: Array, size: Shape) -> Array:
    pillow = _pillow()
    is_known = plane.dtype != np.uint32  # Pillow's widest integers are signed
    picture = pillow.fromarray(plane if is_known else plane.astype(np.float32))
    return np.asarray(picture.resize(size[::-1], pillow.Resampling.BILINEAR)).astype(plane.dtype, copy=False)


def stretched(planes: Array, size: Shape) -> Array:
    return np.stack([_resized(plane, size) for plane in planes])


def decode(data: Array) -> Array:
    """(C, H, W): RGB or grey, upright, without alpha, in the type of the file's samples."""
    with _opened(data) as picture:
        samples = _samples(picture, data)
        if samples.dtype == np.uint16 and not picture.mode.startswith("I;16"):
            planes = _deep_planes(picture, data, samples)
        else:
            upright = _pillow("ImageOps").exif_transpose(picture)
            if samples.dtype.itemsize == 1:
                upright = upright.convert("RGB" if samples.is_colour else "L")
            planes = np.atleast_3d(np.asarray(upright)).transpose(2, 0, 1).astype(samples.dtype, copy=False)
        return planes


def _with_exact_palette(pixels: Array) -> Any:
    """Pillow would merge colours."""
    colours, indices = np.unique(pixels.astype("<u4") @ np.array([1, 1 << 8, 1 << 16], "<u4"), return_inverse=True)
    if len(colours) > 256:
        raise LayoutError(f"A GIF holds 256 colours, but the picture has {len(colours)}. End the name in .png.")
    picture = _pillow().fromarray(indices.reshape(pixels.shape[:2]).astype(np.uint8))
    picture.putpalette(colours.view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
    return picture


def encode(planes: Array, suffix: str) -> bytes:
    """`planes` is (C, H, W), of uint8 or uint16. Only JPEG loses anything."""
    format, pixels = PICTURE_SUFFIXES[suffix], planes.transpose(1, 2, 0)
    if suffix == ".pgm" and len(planes) > 1:
        raise LayoutError("A .pgm file is grey, but the picture is in colour. End the name in .ppm.")
    if pixels.dtype == np.uint16 and format not in _DEEP_FORMATS:
        raise LayoutError(f"A {suffix} file holds 8 bits, but the samples are uint16. End the name in .png.")
    is_colour = len(planes) > 1 or suffix == ".ppm"
    pixels = np.broadcast_to(pixels, (*planes.shape[1:], 3)) if is_colour else pixels[..., 0]
    if pixels.dtype == np.uint16 and is_colour:
        is_done, encoded = _opencv().imencode(suffix, np.ascontiguousarray(pixels[..., ::-1]))
        if not is_done:
            raise LayoutError(f"Cannot encode the picture as {suffix}. Write a .npy file.")
        return bytes(encoded)
    picture = _with_exact_palette(pixels) if format == "GIF" and is_colour else _pillow().fromarray(pixels)
    if max(picture.size) > (most := {"WEBP": 16383, "JPEG": 65500, "GIF": 65535}.get(format, 2**31)):
        raise LayoutError(f"A {suffix} file's sides are at most {most}, not {max(picture.size)}. End the name in .png.")
    file = io.BytesIO()
    picture.save(file, format, **{"lossless": True} if format == "WEBP" else {})
    return file.getvalue()
