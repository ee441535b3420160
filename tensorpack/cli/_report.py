"""What the commands print: reports, tables, errors and shell words."""

import json
import os
import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout

_KEYWORD = re.compile(
    r'(?<=[ (])(dtype|axes|mean|std|(?:source_)?(?:scale|zero_point)|channel_axis|dla|pitch|threads)=(?:"(\w+)"|(\d*))'
)
_AXES_ADVICE = re.compile(r'(; for an array with its channels last, pass) axes="HWC" or "NHWC"')
_PYTHON_ONLY = re.compile(
    r" If all the spare bytes .*?\d\)\.| \(pass the rows as a tuple .*?,\)\)"
    r"| or a Format|,? or a Layout|, and crop with region="
)


def printable(text: str) -> str:
    """File and tensor names may hold control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def shell_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{''.join(escaped)}'"


def in_flags(message: str, command: str) -> str:
    """A message of the library's, with its keyword arguments spelt as this command's flags."""

    def flag(match: re.Match[str]) -> str:
        name = "to_dtype" if match[1] == "dtype" and command in ("unpack", "repack") else match[1]
        return f"--{name.replace('_', '-')} {match[2] or match[3]}".rstrip()

    message = _PYTHON_ONLY.sub("", message).replace("strict=False", "--no-strict")
    message = _AXES_ADVICE.sub(r"\1 --axes HWC" if command == "pack" else "", message)
    message = message.replace("size=(height, width)", "--size WxH")
    message = re.sub(r"align_width=(\d+), align_height=(\d+)", r"--align \1x\2", message)
    message = re.sub(r"height=(\d+), width=(\d+)", r"--size \2x\1", message)
    message = re.sub(r'pitch={"H": (\d+)}', r"--pitch H=\1", message)
    message = message.replace("pass a Layout in place of the format", "pass that shape as --shape")
    message = re.sub(r"\(batch=(\d+)\)", r"(--batch \1)", message)
    return _KEYWORD.sub(flag, message)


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
