"""Which type each tensor of a model gets. The rules are those of llama-quantize, build 9222."""

import itertools
import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .._errors import LayoutError
from ._gguf import Gguf, StoredTensor
from ._types import BlockType, find_type

# Each mix, and the type of most of its tensors.
MIXES = {"Q4_K_M": "q4_K", "Q5_K_M": "q5_K"}
# llama-quantize finds that these ruin a model without importance, though ggml can encode some.
DEMAND_IMPORTANCE = ("iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs")

# Matrices that are small and sensitive, or that llama.cpp's operators take only as floats.
_KEPT = re.compile(
    r"^(position_embd|token_types)\.weight$|_norm\.weight|ffn_gate_inp\.weight|attn_rel_b\.weight"
    r"|altup|laurel|per_layer_model_proj|ssm_conv1d|shortconv\.conv\.weight"
    r"|time_mix_(first|[wva][012]|g[12]|decay_w[12]|lerp_fused)\.weight"
    r"|\.(position_embd|rel_pos|patch_embd|patch_merger)|sam\.(pos_embd|neck\.|net_)"
)
_EMBEDDINGS, _OUTPUT = ("token_embd.weight", "per_layer_token_embd.weight"), "output.weight"
_ATTENTION_VALUES = re.compile(r"attn_(v|qkv|kv_b)\.weight")
_SEVENTY_AT_80_LAYERS = ("qwen2", "qwen2vl", "olmo", "deci")  # architectures that llama.cpp then calls 70B
# For rows that are not whole blocks. Where this does not fit either, f16 does.
_FALLBACKS = {
    **dict.fromkeys((*DEMAND_IMPORTANCE, "iq3_s", "iq4_xs", "nvfp4"), "iq4_nl"),
    **dict.fromkeys(("q2_K", "q3_K", "tq1_0", "tq2_0", "q1_0", "q2_0"), "q4_0"),
    "q4_K": "q5_0",
    "q5_K": "q5_1",
    "q6_K": "q8_0",
}


class Choice(NamedTuple):
    kind: BlockType
    wanted: BlockType  # another, if the tensor had to fall back
    reason: str = ""  # why it had to


def can_quantize(tensor: StoredTensor) -> bool:
    is_matrix = math.prod(tensor.shape[:-1]) > 1
    is_float = tensor.kind.type_name in ("f32", "f16", "bf16")
    return is_matrix and is_float and tensor.name.endswith("weight") and not _KEPT.search(tensor.name)


def _layer(tensor: StoredTensor) -> int:
    match = re.match(r"blk\.(\d+)\.", tensor.name)
    return int(match[1]) if match else -1


def _is_sensitive(position: int, count: int) -> bool:
    """The first and last eighths of the layers, and every third between."""
    first, last = count // 8, 7 * count // 8
    return not first <= position < last or (position - first) % 3 == 2


def _outputs(model: Gguf) -> Collection[str]:
    """A model without an output matrix uses its embeddings as one."""
    return [_OUTPUT] if any(tensor.name == _OUTPUT for tensor in model.tensors) else _EMBEDDINGS


def _mixed(model: Gguf, usual: str) -> dict[str, str]:
    """The tensors to which a mix gives more bits than `usual`, with their types."""
    architecture = model.settings["general.architecture"]

    def setting(key: str) -> int:
        value = model.settings.get(f"{architecture}.{key}")
        return value if isinstance(value, int) else 0

    matrices = sorted(filter(can_quantize, model.tensors), key=lambda tensor: (_layer(tensor), tensor.name))
    layers, experts = setting("block_count") or 1 + max(map(_layer, model.tensors)), setting("expert_count")
    is_falcon, types = architecture == "falcon", {}
    shares_heads = setting("attention.head_count_kv") not in (0, setting("attention.head_count"))
    is_70b = layers == 80 and (shares_heads if architecture == "llama" else architecture in _SEVENTY_AT_80_LAYERS)

    values = [tensor.name for tensor in matrices if _ATTENTION_VALUES.search(tensor.name)]
    for position, name in enumerate(values):
        types[name] = "q6_K" if _is_sensitive(position, len(values)) else "q5_K" if is_70b else usual

    positions, outputs = itertools.count(), _outputs(model)
    for tensor in matrices:
        name = tensor.name
        if name in outputs:
            types[name] = "q8_0" if is_falcon else "q6_K"
        elif "ffn_down" in name:
            position = _layer(tensor) if experts > 1 else next(positions)
            if _is_sensitive(position, layers):
                types[name] = "q5_K" if is_falcon and usual == "q4_K" and position >= layers // 16 else "q6_K"
        elif experts == 8 and (name in values or "attn_k.weight" in name):
            types[name] = "q8_0"
        elif experts == 8 and "attn_output.weight" in name and not is_falcon:
            types[name] = "q5_K"
    return types


def _fitting(tensor: StoredTensor, wanted: BlockType) -> Choice:
    length = tensor.shape[-1]
    kinds = wanted, find_type(_FALLBACKS.get(wanted.type_name, "f16")), find_type("f16")
    kind = next(kind for kind in kinds if length % kind.blck_size == 0)
    return Choice(
        kind, wanted, "" if kind is wanted else f"rows of {length} are not whole blocks of {wanted.blck_size}"
    )


def choose_types(
    model: Gguf, target: str, overrides: Sequence[tuple[re.Pattern[str], BlockType]], measured: Collection[str]
) -> list[Choice]:
    """`target` is a mix or a type. The first override that matches wins. `measured` names those with importance."""
    usual = MIXES.get(target, target)
    raised, outputs = _mixed(model, usual) if target in MIXES else {}, _outputs(model)

    def choose(tensor: StoredTensor) -> Choice:
        if not can_quantize(tensor):
            return Choice(tensor.kind, tensor.kind)
        name = tensor.name
        matches = (kind for pattern, kind in overrides if pattern.search(name))
        choice = _fitting(tensor, next(matches, find_type(raised.get(name, usual))))
        if choice.kind.type_name not in DEMAND_IMPORTANCE or name in measured:
            return choice
        if name in (*_EMBEDDINGS, _OUTPUT):
            kind = find_type("q5_K" if name in outputs else "iq3_s" if choice.kind.type_name == "iq3_xxs" else "q2_K")
            return Choice(kind, choice.kind, "there is no importance")
        advice = "The importance file has none for it. Measure it on more text" if measured else "Pass --importance"
        raise LayoutError(
            f"Tensor {name}: {choice.kind.type_name} needs importance. {advice}, or use q2_K or iq3_s, which do "
            "without. llama-imatrix writes the file."
        )

    return [choose(tensor) for tensor in model.tensors]
