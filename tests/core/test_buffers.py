"""Packed buffers, results and `out`: what is taken, what is refused, and that a refusal writes nothing."""

import mmap
import re

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.layouts import vendor_pack

X = np.arange(2 * 3 * 4 * 5, dtype=np.float16).reshape(2, 3, 4, 5)
PACKED = vendor_pack(X, "HWC8")


@pytest.fixture
def layout():
    return tp.Layout("hwc8", X.shape, X.dtype)


def mapped(data):
    memory = mmap.mmap(-1, len(data))
    memory[:] = data
    return memory


WRITABLE = {
    "bytearray": bytearray,
    "mmap": mapped,
    "memoryview": lambda data: memoryview(bytearray(data)),
    "uint8": lambda data: np.frombuffer(bytearray(data), np.uint8),
    "uint8 rows": lambda data: np.frombuffer(bytearray(data), np.uint8).reshape(4, -1),
    "typed, any shape": lambda data: np.frombuffer(bytearray(data), np.float16).reshape(5, -1),
}


@pytest.mark.parametrize("kind", [*WRITABLE, "bytes"])
def test_what_a_packed_input_may_be(kind, layout):
    buffer = WRITABLE.get(kind, bytes)(PACKED.tobytes())
    assert_same(tp.unpack(buffer, layout), X)
    assert_same(tp.repack(buffer, layout, "chw2"), vendor_pack(X, "CHW2"))


@pytest.mark.parametrize("kind", WRITABLE)
def test_what_a_packed_out_may_be(kind, layout):
    for call in (
        lambda out: tp.pack(X, "hwc8", out=out),
        lambda out: tp.repack(X, tp.Layout("linear", X.shape, X.dtype), layout, out=out),
    ):
        out = WRITABLE[kind](b"\xff" * layout.nbytes)
        assert call(out) is out
        assert bytes(out) == PACKED.tobytes()


def test_a_call_lets_go_of_its_buffers(layout):
    buffer = bytearray(layout.nbytes)
    tp.unpack(tp.pack(X, layout, out=buffer), layout)
    buffer.clear()  # raises while a view is held
    assert not buffer


@pytest.mark.parametrize("kind", ["bytearray", "mmap", "uint8"])
def test_raw_bytes_need_a_layout(kind):
    with refused("Layout"):
        tp.unpack(WRITABLE[kind](bytes(60)), "hwc", (3, 4, 5))


def test_a_shaped_uint8_array_carries_its_type():
    x = X.astype(np.uint8)
    assert_same(tp.unpack(vendor_pack(x, "HWC"), "hwc", x.shape), x)


def test_a_format_as_source_needs_a_shape_and_only_unpack_takes_one():
    with refused("shape"):
        tp.unpack(PACKED, "hwc8")
    with refused("Layout"):
        tp.repack(PACKED, "hwc8", "chw2")


def test_arguments_that_contradict_a_layout_are_refused(layout):
    with refused("shape"):
        tp.unpack(PACKED, layout, (2, 3, 5, 4))
    with refused("dtype"):
        tp.pack(X, layout, dtype="float32")
    with refused("dtype"):
        tp.repack(PACKED, layout, layout, dtype="bf16")
    with refused("shape"):
        tp.repack(PACKED, layout, tp.Layout("chw2", (2, 3, 5, 4), "float16"))
    xavier = tp.Layout("dla_hwc4", X.shape, X.dtype, dla="xavier")
    narrow = tp.Layout("dla_hwc4", (2, 3, 4, 3), X.dtype, dla="xavier")
    with refused("dla"):
        tp.pack(X[..., :3], narrow, dla="orin")
    with refused("dla"):
        tp.unpack(narrow.empty(), narrow, dla="orin")
    assert_same(tp.pack(X, xavier, dla="xavier", dtype="fp16"), vendor_pack(X, "DLA_HWC4", "xavier"))


def test_dla_and_strict_go_to_the_layout_that_repack_builds(layout):
    assert_same(tp.repack(PACKED, layout, "chw4", dla="orin", strict=False), vendor_pack(X, "CHW4", "orin"))
    with refused("strict=False"):
        tp.repack(PACKED, layout, "chw4")


def test_a_result_is_always_new_and_aligned():
    linear = tp.Layout("linear", X.shape, X.dtype)
    for _ in range(5):
        results = [tp.pack(X, linear), tp.unpack(X, linear), tp.repack(X, linear, linear), tp.plan(X, linear)(X)]
        for result in (*results, tp.unpack(X, linear, axes="NHWC"), tp.unpack(X, linear, region=np.s_[:1, :, :, :])):
            assert type(result) is np.ndarray
            assert result.flags.c_contiguous and result.flags.writeable
            assert result.ctypes.data % 256 == 0
            assert not np.shares_memory(result, X)


def test_the_wrong_dtype_error_offers_both_ways_out():
    with refused(r'(?s)CHW16.*float16.*float32.*dtype="float16".*strict=False'):
        tp.pack(X.astype(np.float32), "chw16")


def test_the_size_error_explains_missing_row_padding():
    with refused(r"(?s)131072.*int8 DLA_LINEAR \(1, 64, 32, 60\).*122880.*padding", error=tp.BufferSizeError):
        tp.unpack(bytes(122_880), tp.Layout("dla_linear", (1, 64, 32, 60), "int8"))


@pytest.mark.parametrize("excess", [-640, -1, 1, 256])
def test_a_buffer_of_another_size_is_refused(excess, layout):
    tp.unpack(tp.pack(X, layout), layout)  # a cached plan must check too
    wrong, plain = np.zeros(layout.nbytes + excess, np.uint8), np.empty_like(X)
    message = (
        re.escape(f'np.frombuffer(b, "uint8", {layout.nbytes})') if excess > 0 else f"(?s){layout.nbytes}.*{wrong.size}"
    )
    with refused(message, out=wrong, error=tp.BufferSizeError):
        tp.pack(X, layout, out=wrong)
    with refused(message, out=plain, error=tp.BufferSizeError):
        tp.unpack(wrong, layout, out=plain)
    with refused(message, error=tp.BufferSizeError):
        tp.plan(layout, "chw2")(wrong.tobytes())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (np.asfortranarray, "contiguous"),
        (lambda packed: packed.copy()[::-1], "contiguous"),
        (lambda packed: np.repeat(packed, 2, -1)[..., ::2], "contiguous"),
        (lambda packed: packed.view(np.int16).copy(), "int16"),
        (lambda packed: packed.view(np.float32).copy(), "float32"),
        (lambda packed: packed.astype(packed.dtype.newbyteorder()), None),
    ],
)
def test_a_packed_buffer_is_contiguous_and_of_the_layouts_type(spoil, message, layout):
    tp.unpack(PACKED, layout, out=np.empty_like(X))
    tp.pack(X, layout, out=layout.empty())
    with refused(message, out=(plain := np.empty_like(X))):
        tp.unpack(spoil(PACKED), layout, out=plain)
    with refused(message):
        tp.pack(X, layout, out=(out := spoil(PACKED)))
    assert out.tobytes() == spoil(PACKED).tobytes()


@pytest.mark.parametrize("wrong", [[0] * 320, "x" * 640, 640, np.zeros(80, object)], ids=type)
def test_what_is_no_buffer_is_refused(wrong, layout):
    with refused():
        tp.pack(X, layout, out=wrong)
    with refused():
        tp.unpack(wrong, layout)


def test_a_read_only_out_is_refused(layout):
    for verb, source, out in ((tp.pack, X, layout.empty()), (tp.unpack, PACKED, np.empty_like(X))):
        verb(source, layout, out=out)
        out[...] = 7
        out.flags.writeable = False
        with refused("read-only|writable"):
            verb(source, layout, out=out)
        assert (out == 7).all()
    with refused("read-only|writable"):
        tp.pack(X, layout, out=bytes(layout.nbytes))


@pytest.mark.parametrize(
    ("shape", "dtype"), [((2, 3, 5, 4), "float16"), ((120,), "float16"), ((2, 3, 4, 5), "int16"), ((240,), "uint8")]
)
def test_unpacks_out_has_the_results_shape_and_dtype(shape, dtype, layout):
    with refused(out=(out := np.empty(shape, dtype))):
        tp.unpack(PACKED, layout, out=out)


@pytest.mark.parametrize("start", [201, 319, 320, 500, 639])
@pytest.mark.parametrize("step", [1, -1])
def test_an_out_that_meets_the_input_is_refused(start, step, layout):
    memory = np.zeros(1000, np.float16)
    packed, plain = memory[320:640], memory[start : start + X.size][::step].reshape(X.shape)
    with refused("overlap", out=memory):
        tp.pack(plain, layout, out=packed)
    with refused("overlap", out=memory):
        tp.unpack(packed, layout, out=plain)
    with refused("overlap", out=memory):
        tp.repack(packed, layout, layout, out=packed)


@pytest.mark.parametrize("start", [200, 640])
@pytest.mark.parametrize("step", [1, -1])
def test_an_out_next_to_the_input_is_fine(start, step, layout):
    memory = np.zeros(1000, np.float16)
    packed, plain = memory[320:640], memory[start : start + X.size][::step].reshape(X.shape)
    plain[...] = X
    assert tp.pack(plain, layout, out=packed).tobytes() == PACKED.tobytes()
    assert_same(tp.unpack(packed, layout, out=plain), X)


@pytest.mark.parametrize("strides", [(0, 40, 10, 2), (120, 40, 8, 2), (120, 40, 10, 1), (40, 40, 10, 2)], ids=str)
def test_an_out_whose_elements_share_memory_is_refused(strides, layout):
    memory = np.empty(X.size, np.float16)
    with refused(out=memory):
        tp.unpack(PACKED, layout, out=np.lib.stride_tricks.as_strided(memory, X.shape, strides))


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True, [2]], ids=repr)
def test_a_bad_thread_count_is_refused(threads, layout):
    tp.pack(X, layout, out=(out := layout.empty()), threads=1)
    with refused("threads", out=out):
        tp.pack(X, layout, out=out, threads=threads)


@pytest.mark.native
def test_a_result_too_large_to_allocate_is_an_error():
    with pytest.raises((MemoryError, tp.TensorpackError)):
        tp.pack(np.broadcast_to(np.int8(1), (2**20, 32, 2**17, 2**17)), "chw32")
