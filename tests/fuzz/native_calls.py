"""Random calls into the native code: first a sound one, against an oracle and under guard, then a damaged one."""

import contextlib
import ctypes
import enum
import functools
import inspect
import math
import pickle
from dataclasses import dataclass, field, replace
from typing import Any

import ggml_cases
import image_oracle
import ml_dtypes
import numpy as np

import tensorpack as tp
from support.blocks import FOUR_BIT, dequantized, quantized
from support.checks import assert_same, check
from support.guards import GARBAGE, Guarded
from support.layouts import VENDOR_FORMATS, Notation, join_nibbles, vendor_pack
from support.numerics import BF16, FP4, FP8, INT4, cast, decode, encode, is_integer
from support.samples import (
    byte_swapped,
    choose,
    random_bits,
    random_region,
    random_shape,
    random_values,
    rearranged,
    shape_for,
)
from support.scales import drawn_scales
from tensorpack import _cache as cache
from tensorpack import ggml
from tensorpack._native.kernels import registry
from tensorpack._native.plan.planner import swap_policy

INTEGERS = [*map(np.dtype, ("i1", "i1", "i1", "u1", "u1", "i2", "u2", "i4", "i8", "u8")), INT4]
FLOATS = [*map(np.dtype, ("f2", "f2", "f4", "f4", "f4", "f8")), BF16, FP8, FP4]
QUANTIZED = [*INTEGERS, FP8, FP4]
BLOCK_SCALED = [*map(np.dtype, ("i1", "u1", "i2")), FP8, *FOUR_BIT]
# Some equal a sound value, or hash like one, without meaning the same.
ODD_VALUES = [None, True, False, 0, 1, -1, 2, 1.0, -0.0, 1e-46, 1e39, math.nan, 2**31, 2**63, -(2**70), "", "1", b"1"]
ODD_VALUES += [(), [], [1], (1, 1, 1), [[1]], [None], {}, ..., np.s_[::-1], np.s_[:0], np.s_[:, 1:], np.s_[1.0:]]
ODD_VALUES += [np.True_, np.float16(1), np.uint64(2**64 - 1), np.array(1), np.ones(3, ">f4"), np.ones(0), 1j, object()]
ODD_VALUES += [enum.IntEnum("Other", {"CHW32": 1}).CHW32, "int8", "chw4", "CHW", "orin", "q8_0", float, np.dtype("V2")]


@dataclass
class Call:
    verb: Any
    source: Any
    arguments: tuple
    expected: np.ndarray
    options: dict = field(default_factory=dict)
    any_nan: bool = False


def sometimes(rng, chance=0.3):
    return rng.random() < chance


def element_budget(rng):
    return choose(rng, (30, 1000, 1000, 20_000, 20_000, 20_000, 300_000))


def odd_plain_array(rng, x):
    x = rearranged(rng, x) if sometimes(rng, 0.6) else x
    return byte_swapped(x) if sometimes(rng, 0.1) else x


def random_notation(rng, shape, itemsize):
    order = [*rng.permutation([*"NCHW"])] if sometimes(rng) else [*"NCHW"]
    for _ in range(rng.integers(3)):
        letter = choose(rng, "NCCCHW")
        block = f"{choose(rng, (1, 2, 3, 4, 5, 8, 16))}{letter.lower()}"
        order.insert(rng.integers(order.index(letter), len(order)) + 1 if sometimes(rng) else len(order), block)
    align = {choose(rng, "NCHW"): itemsize * choose(rng, (1, 1, 3, 16))}
    pitch = {"H": itemsize * (shape[-1] * 32 + int(rng.integers(9)))} if sometimes(rng) else {}
    return Notation("".join(order), "NCHW", align=align, pitch=pitch)


def random_layout_of_nibbles(rng, shape, dtype):
    if len(shape) < 4 or sometimes(rng):
        return tp.Layout("linear", shape, dtype), lambda x, padding=None: join_nibbles(x)
    notation = Notation(random_notation(rng, shape, 1).order, "NCHW")
    layout = tp.Layout(tp.Format(notation.order), shape, dtype)
    return layout, lambda x, padding=None: join_nibbles(notation.pack(x, padding and 0xC)).reshape(layout.storage_shape)


def random_layout(rng, shape, dtype):
    """A layout, and the oracle's `store(x, padding=None)` for it."""
    if dtype in FOUR_BIT:
        return random_layout_of_nibbles(rng, shape, dtype)
    try:
        if sometimes(rng):
            notation = random_notation(rng, shape, dtype.itemsize)
            format = tp.Format(notation.order, align=notation.align)
            layout, store = tp.Layout(format, shape, dtype, pitch=notation.pitch), notation.pack
        else:
            name = choose(rng, VENDOR_FORMATS)
            layout, store = tp.Layout(name, shape, dtype, strict=False), functools.partial(vendor_pack, name=name)
    except tp.LayoutError:  # too few axes, too small a pitch, or channels that DLA_HWC4 cannot hold
        return random_layout(rng, shape, dtype)
    return (layout, store) if layout.nbytes < 8 << 20 else random_layout(rng, shape, dtype)


def random_tensor(rng, dtypes):
    most, dtype = element_budget(rng), choose(rng, dtypes)
    shape = shape_for(rng, [choose(rng, VENDOR_FORMATS)], most) if sometimes(rng, 0.9) else random_shape(rng, 1, most)
    if len(shape) > 2 and sometimes(rng, 0.2):  # few channels and long rows, as in a picture
        shape = (choose(rng, (1, 2, 3, 3, 4)), int(rng.integers(1, 9)), int(rng.integers(1, most // 24 + 2)))
    elif len(shape) > 2 and sometimes(rng, 0.1):  # channels that fill whole lines, or nearly
        channels = choose(rng, (8, 16, 32, 64, 96, 128)) - choose(rng, (0, 0, 1, 7))
        shape = (channels, choose(rng, (1, 2, 4)), choose(rng, (64, 256, 301, 1024)))
    if dtype in FOUR_BIT:
        return rng.integers(0, 16, shape, np.uint8).view(dtype)
    return choose(rng, (random_bits, random_values))(rng, shape, dtype)


def random_option(rng, channels, draw):
    values = draw(size=channels if sometimes(rng, 0.5) else None)
    return choose(rng, (values, np.asarray(values).tolist()))


def random_divisor(rng, channels):
    """Ordinary, a power of two (which makes ties), or extreme."""
    exponents = choose(rng, (functools.partial(rng.uniform, -6, 8), functools.partial(rng.integers, -3, 4)))
    exponents = functools.partial(rng.uniform, -140, 120) if sometimes(rng, 0.1) else exponents
    return random_option(rng, channels, lambda size: 2.0 ** exponents(size=size))


def random_quantization(rng, dtype, channels):
    options = {"scale": random_divisor(rng, channels)}
    if is_integer(dtype) and sometimes(rng):
        limits = ml_dtypes.iinfo(dtype)
        draw = functools.partial(rng.integers, max(limits.min, -999), min(limits.max, 999), endpoint=True)
        options["zero_point"] = random_option(rng, channels, draw)
    return options


def random_channel_axis(rng, x):
    return -3 if x.ndim >= 3 and sometimes(rng, 0.8) else int(rng.integers(x.ndim))


def random_encoding(rng, x, axis):
    """Options for `pack` or `repack`, and the values that they store."""
    dtype, channels, options = choose(rng, INTEGERS + FLOATS), x.shape[axis], {}
    if sometimes(rng):
        options["mean"] = random_option(rng, channels, functools.partial(rng.uniform, -200, 200))
    if sometimes(rng):
        options["std"] = random_divisor(rng, channels)
    if is_integer(dtype) or (dtype in QUANTIZED and sometimes(rng)):
        options |= random_quantization(rng, dtype, channels)
    return options | {"strict": False}, encode(x, dtype, channel_axis=axis, **options)


def packing(rng):
    x = random_tensor(rng, INTEGERS + FLOATS)
    axis, converts = random_channel_axis(rng, x), sometimes(rng, 0.6)
    options, y = random_encoding(rng, x, axis) if converts else ({}, x)
    layout, store = random_layout(rng, y.shape, y.dtype)
    return Call(tp.pack, odd_plain_array(rng, x), (layout,), store(y), options | {"channel_axis": axis}, converts)


def packed_source(rng):
    """A buffer with garbage in its padding, its layout, and its values."""
    if sometimes(rng):
        name = choose(rng, image_oracle.READABLE)
        layout, padding, standard = random_image_layout(rng, name, *random_image_size(rng))
        x = image_oracle.random_components(rng, name, layout.shape[0], *layout.shape[2:])
        return image_oracle.stored(x, name, spare=77, **padding), layout, image_oracle.to_rgb(x, name, standard)
    x = random_tensor(rng, INTEGERS + FLOATS)
    layout, store = random_layout(rng, x.shape, x.dtype)
    return store(x, padding=0x5C), layout, x


def unpacking(rng):
    buffer, layout, x = packed_source(rng)
    options = {"region": random_region(rng, x.shape) if sometimes(rng, 0.5) else ...}
    y, converts = x[options["region"]], sometimes(rng, 0.5)
    if converts:
        axis, dtype = random_channel_axis(rng, y), choose(rng, FLOATS)
        scales = random_quantization(rng, x.dtype, y.shape[axis]) if x.dtype in QUANTIZED else {}
        y = decode(y, dtype, channel_axis=axis, **scales)
        options |= scales | {"dtype": dtype, "channel_axis": axis}
    return Call(tp.unpack, buffer, (layout,), y, options, converts)


def repacking(rng):
    buffer, source, x = packed_source(rng)
    options = {"region": random_region(rng, x.shape) if sometimes(rng, 0.5) else ...}
    y, converts = x[options["region"]], sometimes(rng, 0.6)
    if converts:
        options["channel_axis"] = axis = random_channel_axis(rng, y)
        if x.dtype in QUANTIZED and (x.dtype != np.uint8 or sometimes(rng)):
            scales = random_quantization(rng, x.dtype, y.shape[axis])
            y = decode(y, channel_axis=axis, **scales)
            options |= {f"source_{name}": value for name, value in scales.items()}
        encoding, y = random_encoding(rng, y, axis)
        options |= encoding
    layout, store = random_layout(rng, y.shape, y.dtype)
    return Call(tp.repack, buffer, (source, layout), store(y), options, converts)


def random_block_scales(rng, shape, dtype, **options):
    block = [choose(rng, (1, 2, 8, 16, 32, 128, int(rng.integers(1, 300)))) for _ in shape[rng.integers(len(shape)) :]]
    return drawn_scales(rng, shape, block, dtype, **options)


def scaling_blocks(rng):
    x, dtype = random_tensor(rng, FLOATS[:-2]), choose(rng, BLOCK_SCALED)
    scales, (layout, store) = random_block_scales(rng, x.shape, dtype), random_layout(rng, x.shape, dtype)
    expected = store(quantized(x, scales, dtype))
    return Call(tp.pack, odd_plain_array(rng, x), (layout,), expected, {"scale": scales, "strict": False}, True)


def unscaling_blocks(rng):
    q, dtype = random_tensor(rng, BLOCK_SCALED), choose(rng, FLOATS[:-2])
    scales = random_block_scales(rng, q.shape, q.dtype, finite=False)
    (layout, store), region = random_layout(rng, q.shape, q.dtype), random_region(rng, q.shape)
    options = {"scale": scales, "dtype": dtype, "region": region if sometimes(rng, 0.5) else ...}
    expected = dequantized(q, scales, dtype)[options["region"]]
    return Call(tp.unpack, store(q, padding=0x5C), (layout,), expected, options, True)


def random_image_size(rng):
    batch, height, width = choose(rng, (1, 1, 2)), *random_shape(rng, 2, element_budget(rng))
    return batch, height, width if height > 9 else int(rng.integers(1, choose(rng, (140, 9000))))


def random_image_layout(rng, name, batch, height, width, standard=None):
    padding = image_oracle.random_padding(rng, name, height, width)
    standard = standard or choose(rng, list(image_oracle.MATRICES))
    return tp.ImageLayout(name, height, width, batch=batch, standard=standard, **padding), padding, standard


def encoding_an_image(rng):
    name = choose(rng, image_oracle.FORMATS)
    layout, padding, standard = random_image_layout(rng, name, *random_image_size(rng))
    x = random_values(rng, layout.shape, choose(rng, ("u1", "u1", "f2", "f4")))
    options = {} if x.dtype == np.uint8 else random_quantization(rng, layout.dtype, layout.shape[1])
    expected = image_oracle.stored(image_oracle.from_rgb(encode(x, "u1", **options), name, standard), name, **padding)
    return Call(tp.pack, odd_plain_array(rng, x), (layout,), expected, options)


def recoding_an_image(rng):
    """YUV, or any region of it, to any image."""
    name, to = choose(rng, list(image_oracle.CELLS)), choose(rng, image_oracle.FORMATS)
    source, padding, standard = random_image_layout(rng, name, *random_image_size(rng))
    x = image_oracle.random_components(rng, name, source.shape[0], *source.shape[2:])
    buffer, region = image_oracle.stored(x, name, spare=77, **padding), ...
    if sometimes(rng, 0.7):
        region = (..., *random_region(rng, x.shape[2:]))
        x = x[region]
    layout, padding, new_standard = random_image_layout(rng, to, len(x), *x.shape[2:], choose(rng, (standard, None)))
    if to == "YUV400_U8" or (to in image_oracle.CELLS and standard == new_standard):
        y = image_oracle.eight_bits(x)
    else:
        y = image_oracle.from_rgb(image_oracle.to_rgb(x, name, standard), to, new_standard)
    return Call(tp.repack, buffer, (source, layout), image_oracle.stored(y, to, **padding), {"region": region})


def decoding_planes(rng):
    """The first plane is the source, and the others come with the verb."""
    name = choose(rng, image_oracle.READABLE)
    _, height, width = random_image_size(rng)
    x = image_oracle.random_components(rng, name, 1, height, width)
    samples = "<u2" if name in image_oracle.TEN_BIT else "u1"
    first, *others = (rearranged(rng, plane[0].view(samples)) for plane in image_oracle.planes(x, name, spare=77))
    others = [Guarded(plane, choose(rng, ("start", "end"))).holding(plane) for plane in others]

    @functools.wraps(tp.unpack)
    def unpack(plane, *arguments, **options):
        return tp.unpack((plane, *others), *arguments, **options)

    region = random_region(rng, x.shape)
    expected = image_oracle.to_rgb(x, name)[region].transpose(0, 2, 3, 1)
    return Call(unpack, first, (tp.ImageLayout(name, height, width),), expected, {"region": region, "axes": "NHWC"})


def random_rows(rng, name):
    """How many rows, and how many blocks in each."""
    return random_shape(rng, 2, max(element_budget(rng) // ggml.traits(name).blck_size, 1))


def dequantizing(rng):
    name, dtype = choose(rng, ggml_cases.QUANTIZED), choose(rng, (np.dtype("f4"), np.dtype("f2"), BF16))
    data = ggml_cases.random_blocks(rng, name, *random_rows(rng, name))
    expected = cast(ggml_cases.expected_values(data, name), dtype)
    return Call(ggml.dequantize, odd_plain_array(rng, data), (name,), expected, {"dtype": dtype}, any_nan=True)


def quantizing(rng):
    """A search has no oracle, so it must give what the portable tier gives for a dense array."""
    name = choose(rng, ggml_cases.QUANTIZED)
    rows, blocks = random_rows(rng, name)
    x = rng.standard_normal((rows, blocks * ggml.traits(name).blck_size)) * 10 ** rng.uniform(-3, 2)
    x = x.astype(choose(rng, ("f4", "f4", "f2", "f8", BF16)))
    x[x == 0] = 0  # gguf and ggml disagree on -0
    with planning_for("portable", registry.tuning(), {}):
        floats, options = x.astype(np.float32), {"strict": False}  # the smallest values underflow some types' scales
        if name in ggml_cases.NEED_IMPORTANCE or (name in ggml_cases.USE_IMPORTANCE and rng.random() < 0.5):
            options["importance"] = rng.lognormal(0, 3, x.shape[-1])
        is_searched = name not in ggml_cases.SIMPLE or "importance" in options
        expected = ggml.quantize(floats, name, **options) if is_searched else ggml_cases.expected_bytes(floats, name)
        return Call(ggml.quantize, odd_plain_array(rng, x), (name,), expected, options)


def weaving(rng):
    name, rows, width = choose(rng, ggml_cases.INTERLEAVINGS)
    groups, blocks = random_rows(rng, name)
    data = ggml_cases.random_blocks(rng, name, groups * rows, blocks)
    woven = ggml_cases.interleaved(data, name, rows, width)
    verb, source, expected = choose(rng, ((ggml.interleave, data, woven), (ggml.deinterleave, woven, data)))
    return Call(verb, odd_plain_array(rng, source), (name, rows, width), expected)


def takes_out(call):
    return call.verb not in (ggml.interleave, ggml.deinterleave)


def through_a_plan(call):
    def planned(source, *arguments, out, **options):
        example = [source] if call.verb is tp.pack else []
        plan = tp.plan(*example, *arguments, **options)
        if source.dtype.isnative:  # NumPy's pickles lose the byte order of ml_dtypes' types
            plan = pickle.loads(pickle.dumps(plan))
        return plan(source, out=out)

    return planned


def check_sound(rng, call):
    if not takes_out(call):
        guarded = Guarded(call.source, choose(rng, ("start", "end"))).holding(call.source)
        return assert_same(call.verb(guarded, *call.arguments), call.expected)
    verb = through_a_plan(call) if call.verb in (tp.pack, tp.repack) and sometimes(rng) else call.verb
    out_like = odd_plain_array(rng, call.expected) if call.verb is tp.unpack and sometimes(rng) else None
    options = call.options | {"threads": choose(rng, (None, 1, 2, 3, 7)), "out_like": out_like}
    check(verb, call.source, *call.arguments, expected=call.expected, any_nan=call.any_nan, **options)


def odd_buffer(rng, array):
    """`array`'s memory, of another length, shape, type or kind. Nothing here reaches beyond it."""
    raw = array.reshape(-1).view(np.uint8) if array.flags.c_contiguous else array
    views = [
        lambda: array[1:],
        lambda: array[..., :-1],
        lambda: array[::-1],
        lambda: array[None],
        lambda: array[:0],
        lambda: array.T,
        lambda: array.flat[0],
        lambda: array.view(f"{choose(rng, 'iuVS')}{array.itemsize}"),
        lambda: array.view(array.dtype.newbyteorder()),
        lambda: np.lib.stride_tricks.as_strided(array.view(f"u{array.itemsize}"), strides=[0] * array.ndim),
        lambda: np.broadcast_to(array, (2, *array.shape)),
        lambda: raw[1:],
        lambda: memoryview(raw.view(f"u{raw.itemsize}")),
        lambda: raw.tobytes(),
        lambda: (ctypes.c_char * raw.size).from_address(raw.ctypes.data) if raw is not array else None,
        lambda: (array, array),
        lambda: choose(rng, ODD_VALUES),
    ]
    return choose(rng, views)()


def damaged(rng, call):
    """One of the source, `out`, an argument or an option is changed."""
    part = choose(rng, ("source", "argument", *(("out", "option", "option") if takes_out(call) else ())))
    if part == "source":
        return replace(call, source=odd_buffer(rng, call.source))
    if part == "argument":
        arguments = list(call.arguments)
        arguments[rng.integers(len(arguments))] = choose(rng, ODD_VALUES)
        return replace(call, arguments=tuple(arguments))
    if part == "out":
        out = odd_buffer(rng, call.options["out"]) if sometimes(rng, 0.9) else call.source
        return replace(call, options=call.options | {"out": out.copy() if is_shared_constant(out) else out})
    name = choose(rng, [name for name in inspect.unwrap(call.verb).__kwdefaults__ if name != "out"])
    return replace(call, options=call.options | {name: choose(rng, ODD_VALUES)})


def is_shared_constant(value):
    return isinstance(value, np.ndarray) and any(value is odd for odd in ODD_VALUES)


def outcome(call, out):
    """The bytes of `out` and of a new result; or the class of the error, which must leave `out` alone."""
    out.array.view(np.uint8)[...] = GARBAGE
    try:
        result = call.verb(call.source, *call.arguments, **call.options)
    except tp.TensorpackError as error:
        assert (out.array.view(np.uint8) == GARBAGE).all(), "out was written"
        return type(error)
    return out.array.tobytes(), result.tobytes() if isinstance(result, np.ndarray) else None


def check_damaged(rng, call):
    """No oracle knows what a damaged call means. But it must not stray, nor be mistaken for the cached sound one."""
    side = choose(rng, ("start", "end"))
    source, out = Guarded(call.source, side), Guarded(np.ascontiguousarray(call.expected), side)
    options = call.options | ({"out": out.array} if takes_out(call) else {})
    call = replace(call, source=source.holding(call.source), options=options)
    for _ in range(4):
        outcome(call, out)
        odd = damaged(rng, call)
        cached = outcome(odd, out)
        cache.clear()
        assert outcome(odd, out) == cached, odd
        out.assert_nothing_else_written()


@contextlib.contextmanager
def planning_for(tier, tuning, policy):
    before = tp.isa(), registry.tuning(), swap_policy(**policy)
    registry.select_tier(tier)
    registry.select_tuning(tuning)
    cache.clear()
    try:
        yield
    finally:
        registry.select_tier(before[0])
        registry.select_tuning(before[1])
        swap_policy(**before[2])
        cache.clear()


KINDS = [packing, unpacking, repacking] * 3 + [encoding_an_image, recoding_an_image, decoding_planes]
KINDS += [scaling_blocks, unscaling_blocks, dequantizing, quantizing, weaving]


def native_calls(random):
    rng = np.random.default_rng(random.getrandbits(64))
    with np.errstate(all="ignore"):
        call = choose(rng, KINDS)(rng)
    # Or only large targets would reach the kernels for them.
    sizes = {limit: 0 for limit in ("large_from", "huge_from") if sometimes(rng)}
    name = choose(rng, registry.supported_tiers()) if sometimes(rng) else tp.isa()
    with planning_for(name, choose(rng, registry.tunings()), sizes):
        check_sound(rng, call)
        if sometimes(rng):
            check_damaged(rng, call)
