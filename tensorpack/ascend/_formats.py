"""Ascend's tensor formats, which are rows of the core's catalog."""

from .._catalog.notation import Format
from .._catalog.rows import FORMATS, named_format
from .._checks import either, whole_number
from .._errors import LayoutError

NAMES = ("NC1HWC0", "NC1HWC0_C04", "NDC1HWC0", "FRACTAL_Z", "FRACTAL_Z_3D", "FRACTAL_NZ")
_LARGEST_C0 = 1 << 16

NC1HWC0: Format = FORMATS["NC1HWC0"]
NC1HWC0_C04: Format = FORMATS["NC1HWC0_C04"]
NDC1HWC0: Format = FORMATS["NDC1HWC0"]
FRACTAL_Z: Format = FORMATS["FRACTAL_Z"]
FRACTAL_Z_3D: Format = FORMATS["FRACTAL_Z_3D"]
FRACTAL_NZ: Format = FORMATS["FRACTAL_NZ"]


def format(name: str | Format, c0: int | None = None) -> Format:
    """An Ascend format by name. `c0` is the block size: by default 32 for one-byte types and 16 for two-byte ones.

    Wider types need it: Atlas A2 and A3 use 32 bytes, so 8 for float32, and other chips use 16.

    >>> format("nc1hwc0", c0=8)
    <Format NC1HWC0 with C0 = 8>
    """
    word = getattr(name, "name", name)
    if not isinstance(word, str) or word.strip().upper() not in NAMES:
        numbered = "" if isinstance(word, str) else " Numbers are not taken: aclFormat's collide with TensorRT's."
        raise LayoutError(f"{name!r} is not an Ascend format. Pass {either(NAMES)}.{numbered}")
    found = named_format(word)
    if c0 is None:
        return name if isinstance(name, Format) else found
    size = whole_number(c0)
    if size is None or not 1 <= size <= _LARGEST_C0:
        raise LayoutError(
            f"c0 is {c0!r}. Pass a whole number of elements from 1 to {_LARGEST_C0}, such as 8, 16 or 32."
        )
    if found is not NC1HWC0_C04:
        return named_format(word, size)
    if size != 4:
        raise LayoutError(f'NC1HWC0_C04 has C0 = 4 by definition, but c0 is {size}. Use format("NC1HWC0", c0={size}).')
    return found
