"""`tensorpack quantize`."""

import collections
import contextlib
import math
import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._checks import either
from .._errors import LayoutError
from .._interop.arrays import Array
from .._native.run.pool import checked_threads
from ..ggml import quantize, read_importance
from ..ggml._gguf import Gguf, StoredTensor, gguf_package, header, read_gguf
from ..ggml._importance import checked_importance
from ..ggml._mixes import MIXES, Choice, can_quantize, choose_types
from ..ggml._types import TYPES, BlockType, Method
from ._batch import about, check_spares_inputs, progress
from ._output import replacing
from ._report import report, shell_word, table

SUMMARY = "Quantize a GGUF model for llama.cpp."
EXAMPLES = """
  tensorpack quantize model-f16.gguf -t Q4_K_M -o model.gguf
  tensorpack quantize model-f16.gguf -t iq3_s --importance imatrix.gguf -o model.gguf
  tensorpack quantize model-f16.gguf -t q4_K --tensor-type 'ffn_down|token_embd=q6_K' -o model.gguf
"""
# llama.cpp has q8_1 and q8_K only for activations, and multiplies no integers or doubles.
_WEIGHT_TYPES = {
    kind.type_name.upper(): kind
    for kind in TYPES
    if kind.type_name in ("f32", "f16", "bf16") or (kind.is_quantized and kind.type_name not in ("q8_1", "q8_K"))
}


def _type(word: str) -> BlockType:
    if word.upper() not in _WEIGHT_TYPES:
        types = either(kind.type_name for kind in _WEIGHT_TYPES.values())
        raise ArgumentTypeError(
            f"{word!r} is not a type for weights. -t takes the mix {either(MIXES)}; types are {types}"
        )
    return _WEIGHT_TYPES[word.upper()]


def _target(word: str) -> str:
    if word.upper() in MIXES:
        return word.upper()
    if word.upper() not in _WEIGHT_TYPES and re.fullmatch(r"I?Q\d_(K_)?X*[SML]", word.upper()):
        raise ArgumentTypeError(
            f"unknown mix {word!r}. Use {either(MIXES)}, or make your own from a type such as q3_K and --tensor-type"
        )
    return _type(word).type_name


def _override(word: str) -> tuple[re.Pattern[str], BlockType]:
    pattern, equals, name = word.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"{word!r} is not REGEX=TYPE, as ffn_down=q6_K is")
    try:
        return re.compile(pattern), _type(name)
    except re.error as error:
        raise ArgumentTypeError(f"{pattern!r} is not a regular expression: {error}") from None


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a GGUF model in F32, F16 or BF16")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the GGUF file to write")
    parser.add_argument("-t", "--type", type=_target, required=True, help=f"a ggml type, or the mix {either(MIXES)}")
    parser.add_argument("--importance", metavar="FILE", help="what llama-imatrix wrote for this model")
    parser.add_argument(
        "--tensor-type",
        type=_override,
        action="append",
        default=[],
        metavar="REGEX=TYPE",
        help="the type of the tensors whose names match; repeat it for more, and the first match wins",
    )
    parser.add_argument("--threads", type=int, metavar="N", help="default: by size")
    parser.add_argument("--no-strict", action="store_true", help="accept weights so small that their scales underflow")


@contextlib.contextmanager
def _about_tensor(tensor: StoredTensor, advice: str = "") -> Iterator[None]:
    try:
        yield
    except LayoutError as error:
        raise LayoutError(f"Tensor {tensor.name}: {error}{advice}") from None


def _check_model(model: Gguf, overrides: Sequence[tuple[re.Pattern[str], BlockType]]) -> None:
    for tensor in model.tensors:
        if tensor.kind.is_quantized:
            raise LayoutError(
                f"Tensor {tensor.name} is quantized already, as {tensor.kind.type_name}, and a second rounding would "
                "add to its error. Start from the model in F32, F16 or BF16."
            )
    names = [tensor.name for tensor in model.tensors if can_quantize(tensor)]
    if not names or "general.architecture" not in model.settings:
        raise LayoutError("The file is no model: it lacks an architecture, or matrices of weights. Name a model.")
    for pattern, _ in overrides:
        if not any(map(pattern.search, names)):
            raise LayoutError(
                f"--tensor-type {shell_word(pattern.pattern)} matches no tensor that can be quantized. "
                f"Those have names like {names[-1]}."
            )


def _importance_for(model: Gguf, path: str) -> dict[str, Array]:
    entries, matched = read_importance(path), {}
    with about(path):
        for tensor in model.tensors:
            if can_quantize(tensor) and tensor.name in entries:
                with _about_tensor(tensor):
                    checked_importance(entries[tensor.name], tensor.shape)
                matched[tensor.name] = entries[tensor.name]
        if not matched:
            raise LayoutError(
                f"The file is for tensors such as {next(iter(entries))}, and the model has none of them. "
                "Run llama-imatrix on this model."
            )
    return matched


def _new_settings(arguments: Namespace, measured: int) -> dict[str, int | str]:
    gguf, name = gguf_package(), arguments.type.upper()
    # A file type is only a label. Where llama.cpp has none for one type throughout, its small mix is nearest.
    labels = [f"ALL_{name}", f"MOSTLY_{name}", f"MOSTLY_{name}_S", f"MOSTLY_{name}_MOE", "GUESSED"]
    file_types = gguf.LlamaFileType.__members__
    settings: dict[str, int | str] = {
        "general.quantization_version": gguf.GGML_QUANT_VERSION,
        "general.file_type": next(file_types[label] for label in labels if label in file_types),
    }
    if measured:
        settings["quantize.imatrix.file"] = os.path.basename(arguments.importance)
        settings["quantize.imatrix.entries_count"] = measured
    return settings


def _encoded(arguments: Namespace, values: Array, kind: BlockType, importance: Array | None) -> Array:
    data = quantize(values, kind, importance=importance, threads=arguments.threads, strict=not arguments.no_strict)
    if kind.type_name == "f16" and not np.isfinite(data).all():
        raise LayoutError("A value is not finite, or too large for f16.")
    return data


def _write(arguments: Namespace, model: Gguf, kinds: Sequence[BlockType], importance: Mapping[str, Array]) -> None:
    checked_threads(arguments.threads)
    start = header(model, kinds, _new_settings(arguments, len(importance)))
    with replacing(arguments.output, "a GGUF model") as file, progress(len(kinds), "tensors") as show:
        file.write(start + bytes(-len(start) % model.alignment))
        for done, (tensor, kind) in enumerate(zip(model.tensors, kinds, strict=True)):
            show(done)
            data = model.values(tensor)
            if kind is not tensor.kind:
                override = shell_word(f"^{re.escape(tensor.name)}$={tensor.kind.type_name}")
                with _about_tensor(tensor, f" To keep the tensor as it is, pass --tensor-type {override}."):
                    data = _encoded(arguments, data, kind, importance.get(tensor.name))
            file.write(data.reshape(-1).view(np.uint8).data)
            file.write(bytes(-data.nbytes % model.alignment))


def _tensor_facts(tensor: StoredTensor, choice: Choice, importance: Mapping[str, Array]) -> dict[str, Any]:
    facts: dict[str, Any] = {"name": tensor.name, "shape": tensor.shape, "type": choice.kind.type_name}
    facts |= {"nbytes": tensor._replace(kind=choice.kind).nbytes}
    if choice.kind._method is not Method.RULE:
        facts |= {"importance": tensor.name in importance}
    return facts | ({"wanted": choice.wanted.type_name, "reason": choice.reason} if choice.reason else {})


def _lines(arguments: Namespace, tensors: list[dict[str, Any]], nbytes: int) -> Iterator[str]:
    def several(names: list[str]) -> str:
        return names[0] if len(names) == 1 else f"{len(names)} tensors, such as {names[0]}"

    weights = sum(math.prod(facts["shape"]) for facts in tensors)
    bits = 8 * sum(facts["nbytes"] for facts in tensors) / max(weights, 1)
    yield f"Wrote {arguments.output}: {nbytes:,} bytes, {bits:.2f} bits for each of {weights:,} weights."
    sizes, fallbacks = collections.defaultdict(list), collections.defaultdict(list)
    for facts in tensors:
        sizes[facts["type"]].append(facts["nbytes"])
        if "reason" in facts:
            fallbacks[facts["wanted"], facts["type"], facts["reason"]].append(facts["name"])
    yield from table([("type", "tensors", "bytes"), *((name, len(n), f"{sum(n):,}") for name, n in sizes.items())])
    for (wanted, used, reason), names in fallbacks.items():
        yield f"Fell back from {wanted} to {used}, as {reason}: {several(names)}."
    if arguments.importance and (names := [facts["name"] for facts in tensors if facts.get("importance") is False]):
        yield f"No importance for {several(names)}."


def run(arguments: Namespace) -> int:
    check_spares_inputs([path for path in (arguments.input, arguments.importance) if path], [arguments.output])
    with about(arguments.input):
        model = read_gguf(arguments.input)
        _check_model(model, arguments.tensor_type)
    importance = {} if arguments.importance is None else _importance_for(model, arguments.importance)
    choices = choose_types(model, arguments.type, arguments.tensor_type, importance)
    _write(arguments, model, [choice.kind for choice in choices], importance)
    tensors = [_tensor_facts(*pair, importance) for pair in zip(model.tensors, choices, strict=True)]
    nbytes = os.path.getsize(arguments.output)
    facts = {"input": arguments.input, "output": arguments.output, "nbytes": nbytes, "tensors": tensors}
    report(arguments, facts, _lines(arguments, tensors, nbytes))
    return 0
