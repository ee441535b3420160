"""`tensorpack quantize`, whose files are written and read with the gguf package alone."""

import io
import re
import sys
import zlib
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from support.checks import assert_same
from support.commands import followed, refuses, reported, succeeds
from support.gguf_files import older_importance, read_tensors, run_llama, types_in, write_gguf, write_importance
from tensorpack import ggml
from tensorpack.cli import main

gguf = pytest.importorskip("gguf")
pytestmark = pytest.mark.native

LINE = "quantize in.gguf -o out.gguf"
UP, DOWN, EXPERTS = "blk.0.ffn_up.weight", "blk.0.ffn_down.weight", "blk.0.ffn_gate_exps.weight"


@pytest.fixture
def weights(rng):
    shapes = {"token_embd.weight": (3, 256), UP: (5, 512), DOWN: (3, 96), EXPERTS: (2, 3, 256), "odd.weight": (2, 7)}
    shapes |= {"blk.0.attn_norm.weight": (2, 256), "blk.0.ffn_up.bias": (5,), "row.weight": (1, 256)}
    tensors = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    tensors |= {UP: tensors[UP].astype(ml_dtypes.bfloat16), DOWN: tensors[DOWN].astype(np.float16)}
    tensors["table.weight"] = np.arange(512, dtype=np.int32).reshape(2, 256)
    write_gguf("in.gguf", "llama", tensors)
    return tensors


@pytest.fixture
def importance(rng):
    means = {UP: rng.random(512, np.float32), EXPERTS: rng.random((2, 256), np.float32)}
    write_importance("importance.gguf", means)
    Path("importance.dat").write_bytes(older_importance(means)[0])
    return means


@pytest.mark.parametrize("form", ["gguf", "dat"])
def test_matrices_are_encoded_with_their_importance_and_the_rest_is_copied(weights, importance, form):
    printed = succeeds(f"{LINE} -t q4_k --importance importance.{form}")
    expected = {"token_embd.weight": "Q4_K", UP: "Q4_K", EXPERTS: "Q4_K", DOWN: "Q5_0", "odd.weight": "F16"}
    tensors = read_tensors("out.gguf")
    assert list(tensors) == list(weights)
    for name, values in weights.items():
        if name in expected:
            assert tensors[name].tensor_type.name == expected[name]
            values = ggml.quantize(values, expected[name], importance=importance.get(name))
        assert_same(np.array(tensors[name].data), values)
    assert f"Fell back from q4_K to q5_0, as rows of 96 are not whole blocks of 256: {DOWN}." in printed
    assert "No importance for 2 tensors, such as token_embd.weight." in printed


def test_metadata_is_kept_to_the_byte(rng):
    def customise(writer):
        writer.add_custom_alignment(128)
        writer.add_file_type(0)
        writer.add_token_list(["é", b"\xff\xfe", ""])
        writer.add_token_scores([0.5, -1.0])
        writer.add_key_value("raw", b"\xff", gguf.GGUFValueType.STRING)
        writer.add_int64("wide", -(1 << 40))
        writer.add_bool("flag", True)

    def metadata(path):
        fields = gguf.GGUFReader(path).fields.values()
        return {field.name: [part.tobytes() for part in field.parts] for field in fields}

    x = rng.standard_normal((3, 32), np.float32)
    write_gguf("in.gguf", "llama", {"a.weight": x, "b.weight": -x}, customise=customise)
    succeeds(f"{LINE} -t q8_0")
    before, after = metadata("in.gguf"), metadata("out.gguf")
    changed = {key for key in before | after if before.get(key) != after.get(key)}
    assert changed == {"GGUF.kv_count", "general.file_type", "general.quantization_version"}
    assert gguf.GGUFReader("out.gguf").fields["general.file_type"].contents() == gguf.LlamaFileType.MOSTLY_Q8_0
    assert_same(np.array(read_tensors("out.gguf")["b.weight"].data), gguf.quantize(-x, gguf.GGMLQuantizationType.Q8_0))


def test_the_first_override_that_matches_wins(weights):
    facts = reported(f"{LINE} -t q4_0 --tensor-type 'up|down=Q6_K' --tensor-type ffn=bf16")
    assert [types_in("out.gguf")[name] for name in (UP, DOWN, EXPERTS)] == ["Q6_K", "Q8_0", "BF16"]
    assert facts["nbytes"] == Path("out.gguf").stat().st_size
    assert [tensor.get("wanted") for tensor in facts["tensors"][:3]] == [None, None, "q6_K"]


def test_embeddings_without_importance_get_a_type_that_needs_none(weights, importance):
    assert "iq2_xxs to q5_K" in succeeds(f"{LINE} -t iq2_xxs --importance importance.gguf")
    assert [types_in("out.gguf")[name] for name in ("token_embd.weight", UP, DOWN)] == ["Q5_K", "IQ2_XXS", "IQ4_NL"]


def test_a_terminal_sees_progress(weights, monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    assert main(f"{LINE} -t q8_0".split()) == 0
    assert "8/9 tensors" in terminal.getvalue()


SEPARATE = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
FUSED = ["attn_qkv", "attn_output", "ffn_up", "ffn_down"]
# Architecture, layers, each one's matrices, length of a row, other matrices, settings.
MODELS = {
    "llama": ("llama", 22, SEPARATE, 256, ["output"], {}),
    "tied": ("qwen2", 9, SEPARATE, 256, [], {}),
    "ragged": ("llama", 9, SEPARATE, 96, ["output"], {}),
    "fused": ("gpt2", 12, FUSED, 256, ["position_embd", "output"], {}),
    "falcon": ("falcon", 32, FUSED, 256, ["output"], {}),
    "70B": ("llama", 80, ["attn_v"], 256, [], {"attention.head_count_kv": 1}),
    "65B": ("llama", 80, ["attn_v"], 256, [], {}),
    "experts": ("llama", 9, [*SEPARATE, "ffn_gate_inp"], 256, [], {"expert_count": 8, "expert_used_count": 2}),
}
# Checksums of the types that llama-quantize gives those in Q4_K_M and Q5_K_M.
LLAMA_TYPES = {
    "llama": (0xDBB2CE8F, 0x90A07CF5),
    "tied": (0x530937BF, 0xF75CA145),
    "ragged": (0xA4F302AC, 0xD8B75FEB),
    "fused": (0x06CD3909, 0x57BC641C),
    "falcon": (0x476314CD, 0xF7A1CF9A),
    "70B": (0xA33940E0, 0xA33940E0),
    "65B": (0x1B76C8D5, 0xA33940E0),
    "experts": (0x0E79C7F1, 0x99A31720),
}


def checksums_of_mixes(model, quantize_as):
    architecture, layers, matrices, length, others, settings = MODELS[model]
    # Layer 10 comes before layer 2, as from a converter.
    names = sorted(["token_embd", *others, *(f"blk.{n}.{name}" for n in range(layers) for name in matrices)])
    settings = {"block_count": layers, "context_length": 8, "embedding_length": length, **settings}
    settings |= {"feed_forward_length": length, "attention.head_count": 2}
    settings |= dict.fromkeys(("attention.layer_norm_rms_epsilon", "attention.layer_norm_epsilon"), 1e-5)
    write_gguf("in.gguf", architecture, {f"{name}.weight": np.ones((2, length), "f2") for name in names}, settings)
    for mix in ("Q4_K_M", "Q5_K_M"):
        quantize_as(mix)
        yield zlib.crc32(repr(sorted(types_in("out.gguf").items())).encode())


def by_llama(mix):
    run_llama("llama-quantize", "in.gguf", "out.gguf", mix, 1)


@pytest.mark.parametrize("model", MODELS)
def test_mixes_give_the_recorded_types(model):
    assert tuple(checksums_of_mixes(model, lambda mix: succeeds(f"{LINE} -t {mix}"))) == LLAMA_TYPES[model]


@pytest.mark.parametrize("model", MODELS)
def test_the_recorded_types_are_llama_quantizes(model):
    assert tuple(checksums_of_mixes(model, by_llama)) == LLAMA_TYPES[model]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-t Q3_K_L", "unknown mix 'Q3_K_L'. Use Q4_K_M or Q5_K_M"),
        ("-t q8_K", "'q8_K' is not a type for weights"),
        ("-t iq2_s", f"Tensor {UP}: iq2_s needs importance. Pass --importance"),
        ("-t q4_0 --tensor-type up", "not REGEX=TYPE"),
        ("-t q4_0 --tensor-type '(=q8_0'", "not a regular expression"),
        ("-t q4_0 --tensor-type norm=q8_0", "matches no tensor"),
        ("-t q4_0 --threads 0", "threads"),
        ("-t q4_0 -o in.gguf", "is also an input"),
        ("-t q4_0 -o out.npy", "End the name in .gguf"),
        ("-t q4_0 --importance in.gguf", "not the model"),
        ("-t q4_0 --importance absent", "absent: No such file"),
    ],
)
def test_bad_flags(weights, flags, message):
    assert message in refuses(f"{LINE} {flags}")


@pytest.mark.parametrize(
    ("means", "message"),
    [
        ({UP: np.ones(256)}, f"Tensor {UP}: The importance has shape (256,), but the values have 512 columns"),
        ({EXPERTS: np.ones((3, 256))}, f"Tensor {EXPERTS}: The importance has shape (3, 256)"),
        ({UP: -np.ones(512)}, f"Tensor {UP}: The importance at index (0,) is -1"),
        ({UP: np.ones(512)}, f"Tensor {EXPERTS}: iq1_s needs importance. The importance file has none"),
        ({"other.weight": np.ones(256)}, "such as other.weight, and the model has none"),
    ],
)
def test_bad_importance(weights, means, message):
    write_importance("importance.gguf", means)
    assert message in refuses(f"{LINE} -t iq1_s --importance importance.gguf")


def test_bad_models(weights, importance):
    succeeds("quantize in.gguf -t q8_0 -o done.gguf")
    assert "Tensor token_embd.weight is quantized already, as q8_0" in refuses("quantize done.gguf -t q4_0 -o out.gguf")
    assert "is no model" in refuses("quantize importance.gguf -t q4_0 -o out.gguf")
    data = Path("in.gguf").read_bytes()
    for size, message in ((0, "is empty"), (90, "ends within its header"), (5000, f"truncated: tensor {UP} ends")):
        Path("in.gguf").write_bytes(data[:size])
        assert message in refuses(f"{LINE} -t q4_0")
    write_gguf("in.gguf", "llama", weights, customise=lambda writer: writer.add_uint16("split.count", 3))
    assert "one of 3 parts of a split GGUF" in refuses(f"{LINE} -t q4_0")


@pytest.mark.parametrize(
    ("factor", "kind", "cause", "advice"),
    [
        (np.nan, "q4_K", "is NaN", "--tensor-type '.*'"),
        (1e12, "q4_K", "too large", "--tensor-type '.*'"),
        (1e6, "f16", "too large", "--tensor-type '.*'"),
        (1e-12, "q4_K", "too small", "--no-strict"),
    ],
)
def test_a_bad_tensor_late_in_the_file_spares_the_old_output(weights, factor, kind, cause, advice):
    write_gguf("in.gguf", "llama", weights | {EXPERTS: weights[EXPERTS] * np.float32(factor)})
    Path("out.gguf").write_text("old")
    assert re.search(f"Tensor {EXPERTS}: .*{cause}", refuses(f"{LINE} -t {kind}"))
    followed(f"{LINE} -t {kind}", advice)
