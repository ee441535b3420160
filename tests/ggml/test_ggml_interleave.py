"""The interleaved layouts against a NumPy statement of each record, and against libggml."""

import numpy as np
import pytest
from ggml_cases import INTERLEAVINGS, interleaved, need_libggml, random_blocks

from support.checks import assert_same, refused
from support.guards import Guarded
from tensorpack import BufferSizeError, ggml

every_layout = pytest.mark.parametrize(("name", "rows", "width"), INTERLEAVINGS)


@every_layout
@pytest.mark.parametrize("blocks", [1, 131])
def test_both_directions(name, rows, width, blocks, tier, rng):
    data = random_blocks(rng, name, 3 * rows, blocks)
    expected = interleaved(data, name, rows, width)
    for side in ("start", "end"):
        assert_same(ggml.interleave(Guarded(data, side).holding(data), name, rows, width), expected)
        assert_same(ggml.deinterleave(Guarded(data, side).holding(expected), name, rows, width), data)


@every_layout
def test_against_libggml(name, rows, width, rng):
    data = random_blocks(rng, name, 16, 8)
    assert_same(ggml.interleave(data, name, rows, width), need_libggml().interleave(data, name, rows, width))


@pytest.mark.parametrize(("name", "rows", "width"), [("q4_0", 4, 8), ("q5_K", 8, 4)])
def test_a_strided_stack_of_matrices(name, rows, width, rng):
    data = random_blocks(rng, name, 64, 120).reshape(2, 32, -1)[::-1, ::2]
    expected = interleaved(data, name, rows, width)
    assert_same(ggml.interleave(data, name, rows, width), expected)
    assert_same(ggml.deinterleave(np.asfortranarray(expected), name, rows, width), data)


@pytest.mark.threads
def test_enough_for_several_threads(rng):
    data = random_blocks(rng, "q4_K", 808, 23)
    woven = ggml.interleave(data, "q4_K", 8, 8)
    assert_same(woven, interleaved(data, "q4_K", 8, 8))
    assert_same(ggml.deinterleave(woven, "q4_K", 8, 8), data)


@pytest.mark.parametrize("shape", [(0, 18), (4, 0)])
def test_empty(shape):
    assert ggml.interleave(np.zeros(shape, np.uint8), "q4_0", 4, 4).shape == shape


@pytest.mark.parametrize("verb", [ggml.interleave, ggml.deinterleave])
def test_refusals(verb):
    data = np.zeros((8, 36), np.uint8)
    with refused(r"no 8x4 layout for q4_0.*\(4, 4\) or \(4, 8\) or \(8, 8\)"):
        verb(data, "q4_0", 8, 4)
    with refused("^tensorpack has no 16x1 layout"):
        verb(data, "q4_0", 16, 1)
    with refused("no 4.0x4 layout"):
        verb(data, "q4_0", 4.0, 4)
    with refused("no interleaved layout for q8_1"):
        verb(data, "q8_1", 4, 4)
    for wrong in (data[:6], data[0], data.reshape(4, 2, 36)):
        with refused("multiple of 4 rows"):
            verb(wrong, "q4_0", 4, 4)
    with refused("36 bytes is not a whole number of q8_0 blocks", error=BufferSizeError):
        verb(data, "q8_0", 4, 4)
