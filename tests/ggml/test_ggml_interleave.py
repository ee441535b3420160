"""The interleaved layouts against a NumPy statement of each record, and against libggml."""

import numpy as np
import pytest
from ggml_cases import need_libggml, random_blocks

from support.checks import assert_same, refused
from support.guards import Guarded
from tensorpack import BufferSizeError, ggml

LAYOUTS = [
    *(("q4_0", *shape) for shape in ((4, 4), (4, 8), (8, 8))),
    *(("q8_0", 4, width) for width in (4, 8)),
    *((name, size, size) for name in ("iq4_nl", "mxfp4") for size in (4, 8)),
    *((name, 8, width) for name in ("q4_K", "q5_K", "q6_K") for width in (4, 8)),
    ("q2_K", 8, 8),
]
every_layout = pytest.mark.parametrize(("name", "rows", "width"), LAYOUTS)


def transposed_packs(packs):
    """`packs` is (record, row, 12 bytes)."""
    own, shared = packs[..., :8].reshape(-1, 8, 2, 4), packs[..., None, 8:] >> np.uint8([[0], [4]]) & 15
    numbers = np.concatenate([own & 63, shared | own >> 6 << 4], axis=3)  # record, row, scale or minimum, group
    early, late = np.split(numbers.swapaxes(1, 3), 2, axis=3)
    shared = late[:, :, 0] & 15 | late[:, :, 1] << 4
    return np.concatenate([(early | late >> 4 << 6).reshape(-1, 8, 8), shared], axis=2).reshape(-1, 96)


def interleaved(data, name, rows, width):
    size = ggml.traits(name).type_size
    blocks = data.reshape(-1, rows, data.shape[-1] // size, size).swapaxes(1, 2).reshape(-1, rows, size)

    def weave(start, end, chunk=width):
        return blocks[..., start:end].reshape(len(blocks), rows, -1, chunk).swapaxes(1, 2).reshape(len(blocks), -1)

    def head():
        return [weave(0, 2, 2), weave(2, 4, 2), transposed_packs(blocks[..., 4:16])]

    record = {
        "q4_0": lambda: [weave(0, 2, 2), weave(2, 18) ^ 0x88],
        "q8_0": lambda: [weave(0, 2, 2), weave(2, 34)],
        "iq4_nl": lambda: [weave(0, 2, 2), weave(2, 18)],
        "mxfp4": lambda: [weave(0, 1, 1), weave(1, 17)],
        "q4_K": lambda: [*head(), weave(16, 144)],
        "q5_K": lambda: [*head(), weave(16, 48), weave(48, 176)],
        "q6_K": lambda: [weave(208, 210, 2), weave(192, 208, 1), weave(0, 128), weave(128, 192)],
        "q2_K": lambda: [weave(80, 82, 2), weave(82, 84, 2), weave(0, 16, 2), weave(16, 80)],
    }[name]()
    return np.concatenate(record, axis=1).reshape(data.shape)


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
    with refused("no 4.0x4 layout"):
        verb(data, "q4_0", 4.0, 4)
    with refused("no interleaved layout for q8_1"):
        verb(data, "q8_1", 4, 4)
    for wrong in (data[:6], data[0], data.reshape(4, 2, 36)):
        with refused("multiple of 4 rows"):
            verb(wrong, "q4_0", 4, 4)
    with refused("36 bytes is not a whole number of q8_0 blocks", error=BufferSizeError):
        verb(data, "q8_0", 4, 4)
