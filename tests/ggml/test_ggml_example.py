"""examples/safetensors_to_gguf.py, whose output is read by the gguf package, and run by llama.cpp if it is here."""

import json
import re
import runpy
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from ggml_cases import gaussian, need_weights

import ggml_peers
from support.gguf_files import read_tensors, run_llama, types_in
from tensorpack import ggml

pytestmark = pytest.mark.native

ROOT = Path(__file__).parents[2]


def run_example(*arguments):
    return runpy.run_path(str(ROOT / "examples" / "safetensors_to_gguf.py"))["main"](list(map(str, arguments)))


def save_model(folder, tensors, model_type="llama"):
    from safetensors.numpy import save_file

    config = {"model_type": model_type, "num_hidden_layers": 1, "max_position_embeddings": 8, "hidden_size": 256}
    config |= {"intermediate_size": 256, "num_attention_heads": 2, "num_key_value_heads": 1}
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
        "added_tokens": [{"id": 0, "content": "<s>", "special": True}],
        "model": {"vocab": {"ab": 3, "a": 1, "b": 2}, "merges": ["a b"]},
    }
    (folder / "config.json").write_text(json.dumps(config | {"rms_norm_eps": 1e-5, "rope_theta": 1e4}))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file(tensors, folder / "model.safetensors")


def test_a_small_model(tmp_path, rng):
    import gguf

    keys = gaussian(rng, 4, 256).astype(ml_dtypes.bfloat16)
    save_model(tmp_path, {"model.layers.0.self_attn.k_proj.weight": keys, "model.norm.weight": keys[0]})
    assert run_example(tmp_path, tmp_path / "out.gguf") == 0
    assert types_in(tmp_path / "out.gguf") == {"blk.0.attn_k.weight": "Q4_K", "output_norm.weight": "F32"}
    stored = read_tensors(tmp_path / "out.gguf")["blk.0.attn_k.weight"]
    assert ggml_peers.rms_error(gguf.dequantize(stored.data, stored.tensor_type), keys[[0, 2, 1, 3]]) < 0.09
    assert gguf.GGUFReader(tmp_path / "out.gguf").fields["tokenizer.ggml.tokens"].contents() == ["<s>", "a", "b", "ab"]


def test_another_family_is_refused(tmp_path):
    save_model(tmp_path, {}, model_type="gpt2")
    with pytest.raises(SystemExit, match="convert_hf_to_gguf"):
        run_example(tmp_path, tmp_path / "out.gguf")
    assert not list(tmp_path.rglob("*.gguf"))


def test_llama_cpp_measures_and_runs_the_real_model(tmp_path, monkeypatch):
    run_llama("llama-perplexity", "--version")
    need_weights(layer=0)
    monkeypatch.chdir(tmp_path)
    Path("text").write_text(" ".join((ROOT / "docs" / "ggml.md").read_text().split()))
    reading = ["-f", "text", "-c", 128, "--chunks", 2, "-t", 1]

    def perplexity(printed):
        return float(re.search(r"Final estimate: PPL = ([\d.]+)", printed)[1])

    assert run_example(ggml_peers.MODEL, "whole.gguf", "--type", "bf16") == 0
    exact = perplexity(run_llama("llama-imatrix", "-m", "whole.gguf", *reading, "-o", "new.gguf"))
    run_llama("llama-imatrix", "-m", "whole.gguf", "--in-file", "new.gguf", "--output-format", "dat", "-o", "old.dat")
    new, old = ggml.read_importance("new.gguf"), ggml.read_importance("old.dat")
    assert len(new) == len(old) == 7 * 30
    for name, means in new.items():
        np.testing.assert_allclose(old[name], means, rtol=1e-5)

    assert run_example(ggml_peers.MODEL, "ours.gguf", "--importance", "new.gguf") == 0
    run_llama("llama-quantize", "whole.gguf", "theirs.gguf", "Q4_K_M", 1)
    assert types_in("ours.gguf") == types_in("theirs.gguf")
    assert perplexity(run_llama("llama-perplexity", "-m", "ours.gguf", *reading)) < 1.15 * exact < 400
