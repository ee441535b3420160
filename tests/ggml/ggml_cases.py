"""The types by kind, the data that they are tested on, and NumPy statements of what no peer offers."""

import numpy as np
import pytest

import ggml_peers
from tensorpack import ggml

SIMPLE = ["q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q8_1", "q8_K", "tq1_0", "tq2_0", "mxfp4", "nvfp4", "q1_0", "q2_0"]
SEARCHED = ["q2_K", "q3_K", "q4_K", "q5_K", "q6_K", "iq4_nl", "iq4_xs"]
GRIDS = ["iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"]
NEED_IMPORTANCE = ["iq1_s", "iq2_xxs", "iq2_xs"]
USE_IMPORTANCE = ["q4_0", "q4_1", "q5_0", "q5_1", *SEARCHED, *GRIDS]
QUANTIZED = SIMPLE + SEARCHED + GRIDS
INTERLEAVINGS = [
    *(("q4_0", *shape) for shape in ((4, 4), (4, 8), (8, 8))),
    *(("q8_0", 4, width) for width in (4, 8)),
    *((name, size, size) for name in ("iq4_nl", "mxfp4") for size in (4, 8)),
    *((name, 8, width) for name in ("q4_K", "q5_K", "q6_K") for width in (4, 8)),
    ("q2_K", 8, 8),
]


def need_libggml():
    return ggml_peers.libggml() or pytest.skip("GGML_LIB_DIR is not set; see benchmarks/ggml_peers.py")


def need_weights(layer):
    if ggml_peers.model_folder() is None:
        pytest.skip(f"{ggml_peers.MODEL} has not been downloaded")
    return ggml_peers.real_weights(layer)


def random_blocks(rng, name, rows, blocks):
    return rng.integers(256, size=(rows, blocks * ggml.traits(name).type_size), dtype=np.uint8)


def gaussian(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def awkward_values(rng):
    """Rows of 256 on which rounding, ties and the sign of zero decide the bytes."""
    import ml_dtypes

    def halves_with(extreme):
        values = rng.integers(-2 * abs(extreme) + 1, 2 * abs(extreme), (4, 256)) / 2
        values[:, 5::16] = extreme
        return values

    signs = rng.choice([-1.0, 1.0], (4, 256))
    below_powers = np.nextafter(np.float32(2) ** np.arange(-4, 4, dtype=np.float32), np.float32(0))
    rows = [
        gaussian(rng, 8, 256),
        gaussian(rng, 16, 256).astype(ml_dtypes.bfloat16),
        gaussian(rng, 17, 256) * 10.0 ** np.linspace(-30, 2, 17)[:, None],
        *(halves_with(extreme) for extreme in (1, 6, -8, 12, 16)),
        halves_with(127) / 4,
        signs,
        signs * 0,
        signs * (rng.random((4, 256)) < 0.05),
        np.abs(gaussian(rng, 2, 256)),
        np.broadcast_to(np.array([[0], [3.3], [-3.3], [2000]]), (4, 256)),
        rng.uniform(-1, 1, (8, 256)).clip(-0.9, 0.9) / 0.9 * below_powers[:, None],
    ]
    return np.concatenate([np.asarray(part).astype(np.float32) for part in rows])


def _half(blocks):
    return blocks[:, :2].copy().view("<f2").astype(np.float32)


def _bytes(*fields):
    return np.concatenate([np.ascontiguousarray(field).view(np.uint8) for field in fields], axis=1)


def _round_away(values):
    return np.trunc(values.astype(np.float64) + np.copysign(0.5, values))


def _scaled(x, d):
    return x * np.divide(np.float32(1), d, out=np.zeros_like(d), where=d != 0)


def _extreme(x):
    return np.take_along_axis(x, np.abs(x).argmax(axis=1, keepdims=True), axis=1)


def _encode_q8_1(x):
    d = np.abs(_extreme(x)) / np.float32(127)
    q = _round_away(_scaled(x, d)).astype(np.int8)
    return _bytes(d.astype("<f2"), (q.sum(axis=1, keepdims=True).astype(np.float32) * d).astype("<f2"), q)


def _encode_q8_k(x):
    extreme = _extreme(x)
    multiplier = np.divide(np.float32(-127), extreme, out=np.zeros_like(extreme), where=extreme != 0)
    q = np.rint(x * multiplier).astype(np.int8)
    return _bytes(_scaled(np.float32(1), multiplier), q, q.reshape(-1, 16, 16).sum(axis=2).astype("<i2"))


def _encode_q1_0(x):
    mean = np.abs(x).cumsum(axis=1)[:, -1:] / np.float32(128)
    return _bytes(mean.astype("<f2"), np.packbits(x >= 0, axis=1, bitorder="little"))


def _encode_q2_0(x):
    d = np.abs(_extreme(x))
    q = _round_away(_scaled(x, d)) + 1
    return _bytes(d.astype("<f2"), (q.reshape(-1, 16, 4) @ [1, 4, 16, 64]).astype(np.uint8))


def _encode_nvfp4(x):
    runs = x.reshape(-1, 16)
    wanted = np.abs(_extreme(runs)) / np.float32(6)
    byte = np.arange(0x7F)
    scales = np.where(byte < 8, byte * 2.0**-9, (1 + byte % 8 / 8) * 2.0 ** (byte // 8 - 7))
    chosen = np.searchsorted((scales[:-1] + scales[1:]) / 2, wanted, side="right")
    chosen = np.where(wanted < 2.0**-6, chosen.clip(max=7), np.where(chosen >= 0x78, 0x7E, chosen))
    levels = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6]) * scales[chosen]
    q = np.abs(levels[:, None, :] - runs[:, :, None]).argmin(axis=2)
    return _bytes(chosen.reshape(-1, 4).astype(np.uint8), (q[:, :8] | q[:, 8:] << 4).reshape(-1, 32).astype(np.uint8))


def _decode_q2_0(blocks):
    q = (blocks[:, 2:, None] >> np.arange(0, 8, 2) & 3).reshape(-1, 64)
    return (q - 1).astype(np.float32) * _half(blocks)


_ENCODERS = {
    "q8_1": _encode_q8_1,
    "q8_K": _encode_q8_k,
    "q1_0": _encode_q1_0,
    "q2_0": _encode_q2_0,
    "nvfp4": _encode_nvfp4,
}
_DECODERS = {
    "q8_1": lambda blocks: blocks[:, 4:].view(np.int8) * _half(blocks),
    "q8_K": lambda blocks: blocks[:, 4:260].view(np.int8) * blocks[:, :4].copy().view("<f4"),
    "q1_0": lambda blocks: np.where(np.unpackbits(blocks[:, 2:], 1, bitorder="little"), _half(blocks), -_half(blocks)),
    "q2_0": _decode_q2_0,
}


def _by_gguf_or(statements, verb, array, name, block):
    import gguf

    with np.errstate(all="ignore"):
        if name in statements:
            return statements[name](np.ascontiguousarray(array).reshape(-1, block)).reshape(*array.shape[:-1], -1)
        return getattr(gguf, verb)(array, gguf.GGMLQuantizationType[name.upper()])


def expected_bytes(x, name):
    """By the gguf package, or by NumPy where that has no encoder."""
    return _by_gguf_or(_ENCODERS, "quantize", x, name, ggml.traits(name).blck_size)


def expected_values(data, name):
    """By the gguf package, or by NumPy where that has no decoder."""
    return _by_gguf_or(_DECODERS, "dequantize", data, name, ggml.traits(name).type_size)


def _transposed_packs(packs):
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
        return [weave(0, 2, 2), weave(2, 4, 2), _transposed_packs(blocks[..., 4:16])]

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
