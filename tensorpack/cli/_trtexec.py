"""trtexec's side of a command: the flags that load a file, and tensors looked up by name."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._catalog.notation import TensorFormat
from .._checks import either
from .._errors import LayoutError
from ..tensorrt._dumps import parse_dump_name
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


def load_flags(layout: Layout | ImageLayout, tensor: str, path: str, *, with_type: bool) -> list[str]:
    """Empty for a buffer that no engine takes, and for names that --loadInputs has no way to spell.

    trtexec needs the type before the format up to TensorRT 10, and refuses it from 11.
    """
    if isinstance(layout, ImageLayout) or layout._pitch or set(tensor + path) & set(",'"):
        return []
    name = layout.format.name
    if name not in TensorFormat.__members__ or layout.format != TensorFormat[name]:
        return []
    if str(layout.dtype) not in TYPE_WORDS:
        return []
    # trtexec splits at the last colon, unless the name is quoted.
    pair = f"'{tensor}':{path}" if ":" in path else f"{tensor}:{path}"
    type_word = f"{TYPE_WORDS[str(layout.dtype)]}:" if with_type else ""
    return [f"--inputIOFormats={type_word}{format_word(name)}", f"--loadInputs={pair}"]


def packed_file_report(layout: Layout | ImageLayout, tensor: str | None, path: str) -> tuple[dict[str, Any], list[str]]:
    old, new = (load_flags(layout, tensor or "input", path, with_type=typed) for typed in (True, False))
    lines = [f"{path}: {layout._describe()}, {layout.nbytes} bytes"]
    if old:
        lines.append(f"trtexec {' '.join(map(shell_word, old))}  # TensorRT 10 and earlier")
        lines.append(f"trtexec {' '.join(map(shell_word, new))}  # TensorRT 11 and later")
        lines += [] if tensor else ['If the engine does not call this tensor "input", pass its name as --name.']
    return layout_facts(layout) | {"trtexec": old, "trtexec_11": new}, lines


def tensors_of_dump(tensors: Iterable[str], dump_path: str) -> list[str]:
    """Those that a dump could be named after: "a/b" and "a_b" give one file name."""
    dump = parse_dump_name(dump_path)
    return [tensor for tensor in tensors if tensor == dump.tensor or dump.is_of(tensor)] if dump else []


def look_up(tensors: Mapping[str, Value], name: str | None, dump_path: str, where: str) -> Value:
    """The tensor that --name picks, or else the one that a dump is named after, or else the only one."""
    dump = parse_dump_name(dump_path) if name is None else None
    found = tensors_of_dump(tensors, dump_path) if dump else [tensor for tensor in tensors if name in (None, tensor)]
    if len(found) == 1:
        return tensors[found[0]]
    wanted = dump.tensor if dump else name
    close = found or difflib.get_close_matches(wanted or "", tensors, n=5) or list(tensors)
    problem = f"has {len(found)} tensors that could be meant" if found else f"has no tensor {wanted!r}"
    advice = "Pass the right one as --name" if found else "If it is there by another name, pass that as --name"
    choices = f" {advice}, such as {either(map(repr, close[:5]))}." if close else ""
    raise LayoutError(f"{where} {problem}.{choices}")
