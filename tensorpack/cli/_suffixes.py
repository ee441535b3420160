"""What the name of a file promises of its content."""

import os
import re
from typing import Literal, TypeAlias

from .._errors import LayoutError

Content: TypeAlias = Literal["raw bytes", "a .npy array", "a picture", "an SVG drawing", "a GGUF model"]

# Pillow's others include formats that it hands to outside programs.
PICTURE_SUFFIXES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP", ".webp": "WEBP"}
PICTURE_SUFFIXES |= {".tif": "TIFF", ".tiff": "TIFF", ".ppm": "PPM", ".pgm": "PPM", ".gif": "GIF"}
_PROMISES: dict[str, Content] = {".npy": "a .npy array", ".svg": "an SVG drawing", ".gguf": "a GGUF model"}
_PROMISES |= dict.fromkeys(PICTURE_SUFFIXES, "a picture")
_PROMISES |= dict.fromkeys((".bin", ".raw", ".yuv"), "raw bytes")
_NEVER_WRITTEN = re.compile(
    r"\.(npz|pth?|pkl|pickle|safetensors|onnx|pb|h5|hdf5|mat|json|txt|csv|tsv|ya?ml|xml|html?|pdf|zip|gz|tar"
    r"|apng|avif|hei[cf]|jp2|jpe|jfif|jxl|exr|hdr|ico|tga|dng|p[abfn]m|svgz|y4m|mp4|mkv|avi|mov|webm)"
)
_ADVICE: dict[Content, str] = {
    "raw bytes": "End the name in .bin; `tensorpack unpack` makes a .npy file or a picture of that",
    "a .npy array": "End the name in .npy, or .png for a picture; `tensorpack repack -t linear` writes raw values",
    "a picture": "End the name in .png",
    "an SVG drawing": "End the name in .svg",
    "a GGUF model": "End the name in .gguf",
}


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def names_a_file(path: str) -> bool:
    return suffix_of(path) in _PROMISES or _NEVER_WRITTEN.fullmatch(suffix_of(path)) is not None


def check_suffix(path: str, content: Content) -> None:
    """Raw bytes go by all sorts of suffixes, such as .nv12 or .f32, so a short unknown one counts as theirs."""
    suffix = suffix_of(path)
    is_raw = content == "raw bytes"
    promises = names_a_file(path) or (not is_raw and re.fullmatch(r"\.[a-z]\w{0,7}", suffix))
    if promises and _PROMISES.get(suffix) != content:
        raise LayoutError(
            f"The output {path} would hold {content}, which is not what {suffix} says. {_ADVICE[content]}."
        )
