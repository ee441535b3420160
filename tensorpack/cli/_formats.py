"""`tensorpack formats`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from .._catalog.notation import TensorFormat
from .._catalog.rows import ROWS, Row
from .._image_formats import IMAGE_ROWS, ImageFormat, short_name
from ..ascend._formats import NAMES as ASCEND
from ._report import report, table
from ._trtexec import TYPE_WORDS, format_word

SUMMARY = "List the built-in formats."
EXAMPLES = """
  tensorpack formats
  tensorpack formats --json
"""
_PADDING = {
    "HWC8": "C to 8",
    "DHWC8": "C to 8",
    "HWC16": "C to 16",
    "CHW4": "on DLA, rows to 64 or 32 bytes",
    "DLA_LINEAR": "rows to 64 bytes",
    "DLA_HWC4": "C = 3 to 4; rows to 64 or 32 bytes",
}


def add_arguments(parser: ArgumentParser) -> None:
    """It has none of its own."""


def _tensor_facts(row: Row) -> dict[str, Any]:
    return {
        "name": row.name,
        "family": "TensorRT" if row.name in TensorFormat.__members__ else "Ascend" if row.name in ASCEND else "weights",
        "value": TensorFormat.__members__.get(row.name),
        "alias": format_word(row.name),
        "order": row.order.format(c0="<C0>") + (" interleaved" if row.blocks else "") or "row-major",
        "padding": _PADDING.get(row.name),
        "dtypes": [(TYPE_WORDS | {"float8_e8m0fnu": "e8m0"}).get(dtype, dtype) for dtype in row.dtypes] or ["any"],
    }


def _image_facts(format: ImageFormat) -> dict[str, Any]:
    return {
        "name": format.name,
        "family": "image",
        "value": None,
        "alias": short_name(format).lower(),
        "order": " | ".join(format._planes) + ", ten bits in 16" * (format._sample_bytes > 1),
        "padding": None,
        "dtypes": ["uint8"],
    }


def run(arguments: Namespace) -> int:
    formats = [*map(_tensor_facts, ROWS), *map(_image_facts, IMAGE_ROWS)]
    rows = [("format", "family", "types", "memory order", "further padding")]
    for facts in formats:
        alias = f" ({facts['alias']})" if facts["alias"] not in (None, facts["name"].lower()) else ""
        dtypes = " ".join(facts["dtypes"])
        rows.append((facts["name"] + alias, facts["family"], dtypes, facts["order"], facts["padding"] or ""))
    note = "Capitals are axes, outermost first; 32c is an inner block of 32 along C. A bar parts an image's planes."
    c0_note = "C0 is 64 for 4-bit types, 32 for one-byte ones and 16 for two-byte ones. Wider types need --c0."
    weights_note = "Weights have the shape (N outputs, K inputs). `tensorpack info` shows how blocks are interleaved."
    report(arguments, formats, [*table(rows), "", note, c0_note, weights_note])
    return 0
