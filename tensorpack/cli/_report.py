"""What the commands print: reports, tables, errors and shell words."""

import json
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout


def printable(text: str) -> str:
    """File and tensor names may hold control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def shell_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{''.join(escaped)}'"


def complain(message: str) -> None:
    print(f"tensorpack: {printable(message)}", file=sys.stderr)


def report(arguments: Namespace, facts: object, lines: Iterable[str]) -> None:
    print(json.dumps(facts, indent=1) if arguments.json else printable("\n".join(lines)))


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def layout_facts(layout: Layout | ImageLayout) -> dict[str, Any]:
    facts = {"format": layout.format.name, "shape": layout.shape, "dtype": str(layout.dtype), "nbytes": layout.nbytes}
    c0 = getattr(layout.format, "_c0", None)
    return facts | layout._options() | ({"c0": c0} if c0 else {})
