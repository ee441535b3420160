"""`traits`, and the ways to name a type."""

import numpy as np
import pytest
from ggml_cases import NEED_IMPORTANCE, need_libggml

from support.checks import assert_same, refused
from tensorpack import ggml

REMOVED = [4, 5, 31, 32, 33, 36, 37, 38]


def test_sizes_agree_with_gguf():
    import gguf

    for member, (block, size) in gguf.GGML_QUANT_SIZES.items():
        kind = ggml.traits(member)
        assert kind is ggml.traits(member.value) is ggml.traits(member.name) is ggml.traits(kind)
        assert (kind.type_name.upper(), kind.blck_size) == (member.name, block)
        assert kind.type_size == (36 if member.name == "Q8_1" else size)  # gguf says 40


def test_everything_agrees_with_libggml():
    library = need_libggml()
    for number in range(library.TYPE_COUNT):
        ours, theirs = ggml.traits(number), library.traits(number)
        assert (ours.id, ours.type_name) == (number, theirs.type_name.decode())
        for field in ("blck_size", "blck_size_interleave", "type_size", "is_quantized"):
            assert getattr(ours, field) == getattr(theirs, field), (number, field)


def test_the_type_that_neither_has():
    kind = ggml.traits(np.int32(42))
    assert (kind.type_name, kind.blck_size, kind.type_size, kind.is_quantized) == ("q2_0", 64, 18, True)


@pytest.mark.parametrize("number", sorted(set(range(43)) - set(REMOVED)))
def test_conversion_functions(number):
    kind = ggml.traits(number)
    assert (kind.from_float_ref is None) == (kind.type_name in NEED_IMPORTANCE)
    assert kind.to_float(bytes(kind.type_size)).shape == (kind.blck_size,)
    if kind.from_float_ref:
        x = np.linspace(-9, 9, 256, dtype=np.float32)
        assert_same(kind.from_float_ref(x), ggml.quantize(x, number))


@pytest.mark.parametrize("number", REMOVED)
def test_removed_types_have_traits_and_nothing_else(number):
    kind = ggml.traits(number)
    assert (kind.blck_size, kind.type_size, kind.to_float, kind.from_float_ref) == (0, 0, None, None)
    with refused(f"Type {number} .* was removed"):
        ggml.quantize(np.zeros(32, np.float32), number)
    with refused("removed"):
        ggml.dequantize(bytes(18), number)
    with refused("removed"):
        ggml.Context(1024).new_tensor(number, 32)


def test_a_removed_layout_points_to_interleave():
    with refused(r"deinterleave\(data, 'q4_0', 4, 8\)"):
        ggml.dequantize(bytes(18), "Q4_0_4_8")
    with refused("original weights as q4_0, which cannot read these blocks"):
        ggml.dequantize(bytes(18), "q4_2")


@pytest.mark.parametrize("wrong", [-1, 43, 2.0, True, None, b"q4_0", "", "deprecated"])
def test_unknown_types(wrong):
    with refused("Unknown ggml type"):
        ggml.traits(wrong)


def test_file_types_are_not_tensor_types():
    import gguf

    with refused("Did you mean q4_K"):
        ggml.traits("Q4_K_M")
    with refused("Unknown ggml type 'MOSTLY_Q8_0'"):
        ggml.traits(gguf.LlamaFileType.MOSTLY_Q8_0)  # 7, which as a tensor type is q5_1
