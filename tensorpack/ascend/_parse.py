"""Reads AIPP configuration files, which are in protobuf's text format."""

import dataclasses
import difflib
import functools
import os
import re
import warnings
from typing import Any

import numpy as np

from .._errors import LayoutError, MissingExtraError
from .._interop.text import PathLike, as_text, has_stray_bytes, read_text
from ._config import MODES, AippConfig
from ._input_formats import INPUT_FORMATS
from ._mistakes import likely_mistakes

_FIELDS = {field.name: field.type for field in dataclasses.fields(AippConfig)}
_UNSIGNED = ("related_input_rank", "max_src_image_size", "raw_rgbir_to_f16_n", "input_edge_idx")
# The vendor declares these as repeated, to tell an omitted value from a zero.
_AT_MOST_ONE = ("matrix_", "input_bias_", "output_bias_", "var_reci_chn_")
_LONGEST_QUOTE = 120
_WHAT, _MOST_MIB = "an AIPP configuration", 1


def read_aipp(path: PathLike) -> list[AippConfig]:
    """The `aipp_op` blocks of a file, in order. Breaking a rule is an error; a likely mistake gives a warning."""
    if isinstance(path, str) and re.search(r"aipp_op\s*{", path):
        raise LayoutError("read_aipp takes a path, but got the text of a configuration. Pass that to parse_aipp.")
    return _configs(read_text(path, _WHAT, _MOST_MIB), f"{os.fspath(path)}, ")


def parse_aipp(text: str | bytes) -> list[AippConfig]:
    """As `read_aipp`, from the file's text.

    >>> parse_aipp("aipp_op { aipp_mode: static  input_format: RGB888_U8  mean_chn_0: 123 }")
    [AippConfig(aipp_mode='static', input_format='RGB888_U8', mean_chn_0=123)]
    """
    if not isinstance(text, str | bytes):
        raise LayoutError(f"parse_aipp takes text, but got a {type(text).__name__}. For a file, use read_aipp.")
    return _configs(as_text(text, "The text", _WHAT, _MOST_MIB), "")


def _configs(text: str, origin: str) -> list[AippConfig]:
    # Files that were joined have a byte order mark at the start of each.
    lines = [line.lstrip("\ufeff") for line in re.split("[\r\n]", text.rstrip())]
    blocks = _parse(lines, origin).aipp_op
    if not blocks:
        raise LayoutError(f"{origin}line {len(lines)}: the text ends with no aipp_op block. Write aipp_op {{ ... }}.")
    configs = []
    for number, block in enumerate(blocks, 1):
        place = f"{origin}aipp_op block {number}"
        try:
            configs.append(AippConfig(**{field.name: _value(field, value) for field, value in block.ListFields()}))
        except LayoutError as error:
            raise LayoutError(f"{place}: {error}") from None
        for mistake in likely_mistakes(configs[-1]):
            warnings.warn(f"{place}: {mistake}", stacklevel=3)
    return configs


def _parse(lines: list[str], origin: str) -> Any:
    message = _message_types()["file"]()
    from google.protobuf import text_format

    try:
        return text_format.ParseLines(lines, message)
    except text_format.ParseError as error:
        number = min(error.GetLine() or len(lines), len(lines))
        line = lines[number - 1].strip()
        quote = line if len(line) <= _LONGEST_QUOTE else line[:_LONGEST_QUOTE] + "..."
        raise LayoutError(f"{origin}line {number}: cannot read {quote!r}. {_reason(str(error), line)}") from None


def _reason(complaint: str, line: str) -> str:
    """protobuf's complaint without its position, or better words where we have them."""
    if has_stray_bytes(line.partition("#")[0]):
        return "Outside comments, the text must be UTF-8 or UTF-16. Save it as UTF-8."
    if unknown := re.search(r'"(\w+)" has no field named "(\w+)"', complaint):
        block, name = unknown.groups()
        fields = _message_types()[block].DESCRIPTOR.fields_by_name
        if name in _FIELDS and block == "file":
            return f"{name} belongs inside aipp_op {{ }}."
        close = difflib.get_close_matches(name.lower(), list(fields), n=1)
        return f"There is no field {name} here." + (f" Did you mean {close[0]}?" if close else "")
    if '"InputFormat"' in complaint:
        return f"input_format is one of {', '.join(INPUT_FORMATS)}, without quotes."
    if '"AippMode"' in complaint:
        return "aipp_mode is static or dynamic, without quotes."
    if re.match(r"\s*mean_chn_\d\s*:\s*\d*\.\d", line):
        return "mean_chn is a whole number. Put a mean with a fraction in min_chn, which is subtracted too."
    reason = re.sub(r"^\d+:\d+ : ('.*': )?", "", complaint)[:_LONGEST_QUOTE]
    return reason.rstrip(".") + "."


def _value(field: Any, value: Any) -> Any:
    if field.name.startswith(_AT_MOST_ONE):
        if len(value) > 1:
            raise LayoutError(f"{field.name} is given {len(value)} times. Keep one.")
        value = value[0]
    # The shortest decimal for the same float32, so that 103.53 reads back as it was written.
    return float(str(np.float32(value))) if isinstance(value, float) else value


@functools.cache
def _message_types() -> dict[str, Any]:
    """The classes of a file and its blocks. They are built here, so that no generated code ties us to one protobuf."""
    try:
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    except ImportError as error:
        raise MissingExtraError(
            'Reading an AIPP file needs protobuf, which is in the "aipp" extra. Run: pip install "protobuf>=4.22"'
        ) from error

    schema = descriptor_pb2.FileDescriptorProto(name="aipp.proto", syntax="proto3")
    enums = {
        "AippMode": {mode: number for number, mode in enumerate(MODES)},
        "InputFormat": {"UNDEFINED": 0} | {format.name: format.number for format in INPUT_FORMATS.values()},
        "MultiShapeMode": {"batch": 0, "resolution": 1},
    }
    for name, values in enums.items():
        schema.enum_type.add(name=name, value=[{"name": word, "number": number} for word, number in values.items()])
    messages = {
        "aipp_op": {name: _declaration(name) for name in _FIELDS},
        "multi_shape_op": {"mode": "MultiShapeMode", "related_input_rank": "uint32", "batch_list": "repeated uint32"},
        "file": {"aipp_op": "repeated aipp_op", "multi_shape_op": "repeated multi_shape_op"},
    }
    for name, declarations in messages.items():
        fields = schema.message_type.add(name=name).field
        for number, (field, declaration) in enumerate(declarations.items(), 1):
            repeated, _, kind = declaration.rpartition(" ")
            if kind in enums or kind in messages:
                typed = {"type": "TYPE_ENUM" if kind in enums else "TYPE_MESSAGE", "type_name": f".{kind}"}
            else:
                typed = {"type": f"TYPE_{kind.upper()}"}
            fields.add(name=field, number=number, label="LABEL_REPEATED" if repeated else "LABEL_OPTIONAL", **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    # Keep every class: old releases of protobuf crash once that of a nested message has been collected.
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in messages}


def _declaration(name: str) -> str:
    """The type of a field of `aipp_op`, as a .proto file would write it."""
    enums = {"aipp_mode": "AippMode", "input_format": "InputFormat"}
    scalars: dict[object, str] = {bool: "bool", float: "float", str: "string"}
    kind = enums.get(name) or scalars.get(_FIELDS[name]) or ("uint32" if name in _UNSIGNED else "int32")
    return f"repeated {kind}" if name.startswith(_AT_MOST_ONE) or name == "input_edge_idx" else kind
