"""Spells the library's keyword arguments as flags that can be added to the command line that is running."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any


def _flag(name: str, value: object) -> str:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{flag}"
    if isinstance(value, Mapping):
        value = [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    return f"--{flag}" if value is ... else f"--{flag} {'none' if value is None else value}"


def _type_flags(arguments: Namespace, dtype: object) -> list[str]:
    """The result's type. Wherever the line gives one already, that has to change too."""
    if arguments.command == "unpack":
        return [_flag("to_dtype", dtype)]
    name, flag, word = ("to_dtype", "-t ", "to") if arguments.command == "repack" else ("dtype", "-f ", "format")
    format = getattr(arguments, word, None)
    if dtype is ... or format is None or format.dtype is None:
        return [_flag(name, dtype)]
    in_format = f"{'' if arguments.command == 'info' else flag}{dtype}:{format.name}"
    return [in_format, *([] if getattr(arguments, name) is None else [_flag(name, dtype)])]


def _size_flags(arguments: Namespace, values: dict[str, Any]) -> list[str]:
    """Takes an image's batch, height and width out of `values`."""
    batch, height, width = (values.pop(name, None) for name in ("batch", "height", "width"))
    if not (batch or height):
        return []
    flags = []
    if shape := getattr(arguments, "shape", None):
        old = (1, *shape)[-4:]
        flags.append(f"--shape {batch or old[0]}x{old[1]}x{height or old[2]}x{width or old[3]}")
    if not shape or arguments.size:
        flags += [f"--batch {batch}"] if batch else []
        flags += [f"--size {width}x{height}"] if height else []
    return flags


def as_flags(arguments: Namespace, options: Mapping[str, object]) -> str:
    values = dict(options)
    flags = _size_flags(arguments, values)
    if "dtype" in values:
        flags += _type_flags(arguments, values.pop("dtype"))
    if "align_width" in values:
        flags.append(f"--align {values.pop('align_width')}x{values.pop('align_height', 1)}")
    return " ".join([*flags, *map(_flag, values, values.values())])
