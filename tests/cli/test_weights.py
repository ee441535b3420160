"""4-bit types and the formats of checkpoints, through each command."""

from pathlib import Path

import numpy as np
import pytest

import tensorpack as tp
from support.commands import followed, refuses, reported, run, succeeds

CODES = np.random.default_rng(0).integers(0, 16, (64, 128), np.uint8)
# GPTQ by hand: eight inputs to a word, the first lowest.
WORDS = (CODES.T.reshape(16, 8, 64).astype("u4") << np.arange(0, 32, 4, "u4")[:, None]).sum(axis=1, dtype="u4")


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    np.save("codes.npy", CODES)
    WORDS.tofile("gptq.bin")


def test_codes_go_there_and_back():
    followed("pack codes.npy -f gptq -o y.bin", r"--dtype \w+")
    assert Path("y.bin").read_bytes() == WORDS.tobytes()
    succeeds("repack y.bin -f uint4:gptq --shape 64x128 -t marlin -o m.bin")
    succeeds("unpack m.bin -f uint4:marlin --shape 64x128 --scale 0.5 --zero-point 8 -o y.npy")
    assert np.array_equal(np.load("y.npy"), (CODES - 8.0) / 2)
    assert "[k/8] 256  [n] 4  [k%8] 0.5" in succeeds("info uint4:gptq --shape 64x128")


def test_identify_and_compare_find_codes_of_unknown_type():
    assert "-f uint4:gptq" in succeeds("identify gptq.bin --shape 64x128")
    assert tp.Layout("gptq", CODES.shape, "uint4") in tp.identify(np.ascontiguousarray(WORDS, "i4"), CODES.shape)
    assert "this buffer is GPTQ, not AWQ" in run("compare gptq.bin codes.npy -f uint4:awq").out
    Path("full.bin").write_bytes(b"\xff" * 32)
    assert "59 of 59 padding half-bytes" in succeeds("identify full.bin --shape 1x5x1x1 --dtype int4")


def test_a_guess_of_four_bits_comes_last():
    Path("zeros.bin").write_bytes(bytes(32))
    is_four_bit = ["int4" in each["dtype"] for each in reported("identify zeros.bin --shape 1x5x1x1")]
    assert is_four_bit == sorted(is_four_bit) and len(set(is_four_bit)) == 2


def test_the_type_and_shape_of_the_words_are_not_those_of_the_weight():
    assert "(N outputs, K inputs)" in refuses("unpack gptq.bin -f int32:gptq --shape 16x64 -o y.npy")
    assert "8192 codes" in refuses("unpack gptq.bin -f uint4:gptq --shape 16x64 -o y.npy")
    assert "All 8192 values match" in followed("compare gptq.bin codes.npy -f gptq", r"-f [\w:]+")


def test_advice_on_scales():
    line = "repack gptq.bin -f uint4:gptq --shape 64x128 -t fp16:chw -o y.bin"
    assert "as --source-scale" in refuses(f"{line} --scale 0.5")
    assert "BlockScales in Python" in refuses(f"{line} --source-scale scales.npy")
