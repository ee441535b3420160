"""trtexec's side of a command: the flags that load a file, and tensors looked up by name."""

import difflib
from argparse import Namespace
from collections.abc import Mapping
from typing import Any, TypeVar

from .._checks import either
from .._errors import LayoutError
from .._format import TensorFormat
from .._image_layout import ImageLayout
from .._layout import Layout
from ..tensorrt import read_calibration_cache
from ..tensorrt._dumps import name_in_dump, parse_dump_name
from ._options import conversion
from ._report import layout_facts, shell_word

Value = TypeVar("Value")

TYPE_WORDS = {
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8",
    "float4_e2m1fn": "fp4",
    **{name: name for name in ("int4", "int8", "uint8", "int32", "int64", "bool")},
}


def format_word(name: str) -> str | None:
    return None if name not in TensorFormat.__members__ else "chw" if name == "LINEAR" else name.lower()


def load_flags(layout: Layout | ImageLayout, tensor: str, path: str) -> list[str]:
    """Empty for a buffer that no engine takes, and for names that --loadInputs has no way to spell."""
    if isinstance(layout, ImageLayout) or layout._pitch or set(tensor + path) & set(",'"):
        return []
    name = layout.format.name
    if name not in TensorFormat.__members__ or layout.format != TensorFormat[name]:
        return []
    if str(layout.dtype) not in TYPE_WORDS:
        return []
    # trtexec splits at the last colon, unless the name is quoted.
    pair = f"'{tensor}':{path}" if ":" in path else f"{tensor}:{path}"
    return [f"--inputIOFormats={TYPE_WORDS[str(layout.dtype)]}:{format_word(name)}", f"--loadInputs={pair}"]


def packed_file_report(layout: Layout | ImageLayout, tensor: str | None, path: str) -> tuple[dict[str, Any], list[str]]:
    flags = load_flags(layout, tensor or "input", path)
    lines = [f"{path}: {layout._describe()}, {layout.nbytes} bytes"]
    if flags:
        lines.append(f"trtexec {' '.join(map(shell_word, flags))}")
    return layout_facts(layout) | {"trtexec": flags}, lines


def look_up(tensors: Mapping[str, Value], name: str | None, dump_path: str, where: str) -> Value:
    """The tensor that --name picks, or else the one that a dump is named after, or else the only one."""
    dump = parse_dump_name(dump_path) if name is None else None
    if dump and dump.tensor not in tensors:
        found = [tensor for tensor in tensors if name_in_dump(tensor) == dump.tensor]
    else:
        name = dump.tensor if dump else name
        found = [tensor for tensor in tensors if name in (None, tensor)]
    if len(found) == 1:
        return tensors[found[0]]
    wanted = dump.tensor if dump else name
    close = found or difflib.get_close_matches(wanted or "", tensors, n=5) or list(tensors)
    problem = f"has {len(found)} tensors that could be meant" if found else f"has no tensor {wanted!r}"
    choices = f" Pass --name with one such as {either(map(repr, close[:5]))}." if close else ""
    raise LayoutError(f"{where} {problem}.{choices}")


def conversion_with_calibration(arguments: Namespace, dump_path: str = "") -> dict[str, Any]:
    options = conversion(arguments)
    if arguments.calib is not None:
        if "scale" in options:
            raise LayoutError("--scale and --calib both give the scale. Drop one.")
        options["scale"] = look_up(read_calibration_cache(arguments.calib), arguments.name, dump_path, arguments.calib)
    return options
