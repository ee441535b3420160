"""`read_calibration_cache`: the INT8 scale of each tensor."""

import math
import os
import re
import struct

from .._errors import LayoutError
from .._interop.text import PathLike, has_stray_bytes, read_text

_MOST_MIB = 16


def _entry(line: str, is_finished: bool) -> tuple[str, float]:
    if has_stray_bytes(line):
        raise LayoutError("the name is not UTF-8. Save the file as UTF-8")
    name, _, digits = (part.strip() for part in line.rpartition(":"))
    if not name or not re.fullmatch("[0-9a-fA-F]{1,8}", digits):
        raise LayoutError("a line is a tensor's name, a colon and the scale's bits in hex, as in 'input: 3c00f9f4'")
    # TensorRT may leave out leading zeros, so only at the very end of the file do few digits mean a cut.
    if len(digits) < 8 and not is_finished:
        raise LayoutError("the scale has under eight digits and no line end, so the file looks cut short")
    (scale,) = struct.unpack(">f", bytes.fromhex(digits.zfill(8)))
    if math.isnan(scale) or scale < 0:
        raise LayoutError(f"those bits are {scale}, which is no scale")
    return name, scale


def _not_a_cache(first_line: str) -> str:
    """What to say of a file that has this in place of the header."""
    if not first_line:
        return "is empty. Calibrate again, or check the path."
    if has_stray_bytes(first_line):
        return "is not UTF-8 or UTF-16 text, as a calibration cache is. Check the path."
    if ranged := re.fullmatch(r"(.{0,200}[^:\s]) +(\d+\.\d+|\d+(?:\.\d+)?e[-+]\d+)", first_line):
        return (
            "looks like ONNX Runtime's calibration table, whose lines give a tensor's range and not its scale. "
            f"Pass your tensor's range divided by 127 as the scale, in place of this file: for {ranged[1]!r}, that is "
            f"{float(ranged[2]) / 127:.9g}."
        )
    is_entry = re.search(r":\s*[0-9a-fA-F]{8}$", first_line[-40:])
    return (
        f"starts with {first_line[:60]!r}, but a calibration cache starts with a line such as "
        f"'TRT-8601-EntropyCalibration2'. {'Put that line first' if is_entry else 'Check the path'}."
    )


def read_calibration_cache(path: PathLike) -> dict[str, float]:
    """Tensor name to scale, from the text that TensorRT's INT8 calibrator writes. The limit is 16 MiB."""
    text = read_text(path, "a calibration cache", _MOST_MIB).rstrip("\0")
    all_lines = re.split("[\r\n]", text)
    lines = [(number, line.strip()) for number, line in enumerate(all_lines, 1) if line.strip()]
    if not lines or not re.fullmatch(r"(?i)TRT-[\w.-]+|\d+", lines[0][1]):
        raise LayoutError(f"{os.fspath(path)} {_not_a_cache(lines[0][1] if lines else '')}")
    scales: dict[str, float] = {}
    for number, line in lines[1:]:
        try:
            name, scale = _entry(line, is_finished=number < len(all_lines))
            if scales.setdefault(name, scale) != scale:
                raise LayoutError("an earlier line gives that tensor another scale")
        except LayoutError as error:
            raise LayoutError(f"{os.fspath(path)}, line {number}, {line[:200]!r}: {error}.") from None
    return scales
