import gc

import ml_dtypes
import numpy as np
import pytest

import tensorpack as tp
from support.capsules import IS_COPY, READ_ONLY, Producer
from support.checks import assert_same, refused
from support.layouts import vendor_pack
from tensorpack._interop.arrays import as_array

X = np.arange(3 * 4 * 5, dtype=np.int8).reshape(3, 4, 5)
CODES = {"int8": 0, "int64": 0, "uint16": 1, "float16": 2, "float64": 2, "complex64": 5, "bool": 6}
CODES |= {ml_dtypes.bfloat16: 4, ml_dtypes.float8_e4m3fn: 10, ml_dtypes.float8_e5m2: 12, ml_dtypes.float8_e8m0fnu: 14}


@pytest.mark.parametrize("version", [None, 1])
@pytest.mark.parametrize("dtype", CODES)
def test_every_type_is_read_in_place(dtype, version):
    x = X.astype(dtype)[::-1, :, ::2]
    producer = Producer(x, CODES[dtype], version=version)
    assert_same(tp.pack(producer, "chw32", strict=False), vendor_pack(x, "CHW32"))
    assert producer.is_settled() and producer.deleted == 1
    assert as_array(producer).ctypes.data == x.ctypes.data


def test_missing_strides_mean_c_order_and_the_offset_counts():
    producer = Producer(X, 0, strides=None, data=X.ctypes.data - 7, byte_offset=7)
    assert_same(tp.pack(producer, "linear"), X)


def test_scalars_and_empty_tensors_need_no_pointers():
    assert tp.pack(Producer(np.array(7, np.int8), 0, shape=None, strides=None), "linear") == 7
    assert tp.pack(Producer(X[:0], 0, data=None), "linear").shape == (0, 4, 5)


def test_the_deleter_waits_for_the_last_view():
    producer = Producer(X, 0)
    view = as_array(producer)[1:]
    gc.collect()
    assert producer.deleted == 0
    del view
    assert producer.deleted == 1


@pytest.mark.parametrize("version", [None, 1])
def test_a_producer_can_be_out(version):
    memory = np.full((1, 4, 5, 4), -1, np.int8)
    out = Producer(memory, 0, version=version)
    assert tp.pack(X, "chw4", out=out) is out
    assert_same(memory, vendor_pack(X, "CHW4"))
    assert out.is_settled()


@pytest.mark.parametrize(("flags", "message"), [(READ_ONLY, "read-only"), (IS_COPY, "only a copy")])
def test_flagged_memory_is_read_but_never_written(flags, message):
    assert_same(tp.pack(Producer(X, 0, flags=flags), "linear"), X)
    memory = np.empty_like(X)
    with refused(message, out=memory):
        tp.pack(X, "linear", out=Producer(memory, 0, flags=flags))
    with refused(message, out=memory):
        tp.unpack(X, "linear", X.shape, out=Producer(memory, 0, flags=flags))


@pytest.mark.parametrize("device_type", [3, 11, 13])
def test_pinned_and_managed_memory_is_host_memory(device_type):
    assert_same(tp.pack(Producer(X, 0, device_type=device_type), "linear"), X)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 2}, "DLPack 2.0"),
        ({"device_type": 2}, r"CUDA memory.*\.cpu\(\)"),
        ({"device_type": -5}, "device -5"),
        ({"ndim": -1}, "-1 axes"),
        ({"ndim": 1000}, "1000 axes"),
        ({"shape": None}, "no shape"),
        ({"shape": (3, -4, 5)}, "its shape"),
        ({"shape": (2**62, 2**62, 0)}, "its shape"),
        ({"data": None}, "no data"),
        ({"strides": (2**62, 5, 1)}, "address space"),
        ({"strides": (-(2**56), 5, 1)}, "address space"),
        ({"byte_offset": 2**64 - 1}, "address space"),
        ({"lanes": 4}, "4 x 8 bits"),
        ({"bits": 4}, "1 x 4 bits"),
    ],
)
def test_a_bad_tensor_is_refused_and_still_released_once(fields, message):
    producer = Producer(X, 0, **fields)
    with pytest.raises(tp.LayoutError, match=message):
        tp.pack(producer, "linear")
    gc.collect()
    assert producer.is_settled() and producer.deleted == 1


def test_a_used_capsule_and_a_non_capsule_are_refused():
    producer = Producer(X, 0)
    tp.pack(producer, "linear")
    for capsule in (producer.capsules[0], None):
        stale = type("Stale", (), {"__dlpack__": lambda self, capsule=capsule, **options: capsule})
        with refused("new DLPack capsule"):
            tp.pack(stale(), "linear")
    assert producer.deleted == 1


def test_only_the_capsule_is_asked_where_the_memory_is():
    producer = Producer(X, 0)
    producer.__dlpack_device__ = lambda: pytest.fail("PyTorch would call CUDA here, which a forked child cannot")
    assert_same(tp.pack(producer, "linear"), X)


def test_an_array_with_only_cudas_interface_is_refused():
    with refused("CUDA memory"):
        tp.pack(type("DeviceArray", (), {"__cuda_array_interface__": {}})(), "linear")


def test_numpys_own_capsules():
    wrapper = type("Wrapper", (), {"__dlpack__": lambda self, **options: X.T.__dlpack__(**options)})
    assert_same(tp.pack(wrapper(), "linear"), X.T)
