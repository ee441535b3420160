"""Turns a user's file into text, within a limit on its size."""

import itertools
import json
import os
import re
from typing import TypeAlias

from .._errors import LayoutError

PathLike: TypeAlias = str | os.PathLike[str]


def as_text(source: str | bytes, origin: str, what: str, most_mib: int) -> str:
    """UTF-8, UTF-16 or UTF-32, with every "\\r\\n" as "\\n".

    A byte that is not UTF-8 becomes U+DC00 plus its value. Whether that matters is for the reader to say: in a
    comment it does not.
    """
    if len(source) > most_mib << 20:
        raise LayoutError(f"{origin} is over {most_mib} MiB, the limit for {what}. Check that it is one.")
    try:
        text = source if isinstance(source, str) else source.decode(json.detect_encoding(source), "surrogateescape")
    except UnicodeDecodeError as error:
        raise LayoutError(
            f"{origin} starts as {error.encoding.upper()} text, but byte {error.start} is not. "
            f"It is damaged, or it is not {what}."
        ) from None
    return text.replace("\r\n", "\n")


def read_text(path: PathLike, what: str, most_mib: int) -> str:
    with open(path, "rb") as file:
        # In pieces, since one read would reserve the whole limit.
        pieces = itertools.islice(iter(lambda: file.read(1 << 20), b""), most_mib + 1)
        return as_text(b"".join(pieces), os.fspath(path), what, most_mib)


def has_stray_bytes(text: str) -> bool:
    """Whether `as_text` met bytes here that are not UTF-8."""
    return re.search("[\udc80-\udcff]", text) is not None
