"""layout_of on a stand-in for an engine, and layout_from_cudla."""

import enum
import math
from types import SimpleNamespace

import numpy as np
import pytest

import tensorpack as tp
from support.checks import refused
from support.layouts import VECTOR_MAJOR, VECTOR_MINOR, VENDOR_DTYPES, channel_axis_of, vendor_array
from tensorpack.tensorrt import layout_from_cudla, layout_of

DataType = enum.Enum("DataType", "FLOAT HALF INT8 INT32 BOOL UINT8 FP8 BF16 INT64 INT4", start=0)
TensorFormat = enum.Enum("TensorFormat", [*VENDOR_DTYPES, "FUTURE"], start=0)
TensorIOMode = enum.Enum("TensorIOMode", "NONE INPUT OUTPUT", start=0)
TYPES = {"float32": "FLOAT", "float16": "HALF", "int8": "INT8"}


def context(format, dtype, shape, strides, vector_axis=-1, lanes=-1):
    engine = SimpleNamespace(
        num_io_tensors=2,
        get_tensor_name=["images", "x"].__getitem__,
        get_tensor_mode=lambda name: TensorIOMode.INPUT if name == "images" else TensorIOMode.OUTPUT,
        get_tensor_format=lambda name: TensorFormat[format],
        get_tensor_dtype=lambda name: DataType[dtype],
        get_tensor_vectorized_dim=lambda name: vector_axis,
        get_tensor_components_per_element=lambda name: lanes,
    )
    return SimpleNamespace(engine=engine, get_tensor_shape=lambda name: shape, get_tensor_strides=lambda name: strides)


def assert_obeys_the_strides(layout, strides, vector_axis, lanes):
    """TensorRT's formula, for every element."""
    index = list(np.indices(layout.shape, sparse=True))
    extents, lane = list(layout.shape), 0
    if vector_axis >= 0:
        index[vector_axis], lane = np.divmod(index[vector_axis], lanes)
        extents[vector_axis] = -(-extents[vector_axis] // lanes)
    x = (np.arange(math.prod(layout.shape)) % 125 + 1).astype(layout.dtype).reshape(layout.shape)
    expected = np.zeros(lanes * max(np.multiply(extents, strides)), layout.dtype)
    expected[lanes * sum(i * stride for i, stride in zip(index, strides, strict=True)) + lane] = x
    assert tp.pack(x, layout).tobytes() == expected.tobytes()


def test_the_strides_of_real_engines():
    real = context("CHW4", "INT8", (1, 144, 128, 128), (589824, 16384, 128, 1), 1, 4)
    assert layout_of(real, "x") == tp.Layout("chw4", (1, 144, 128, 128), "int8")
    real = context("DLA_HWC4", "INT8", (1, 3, 352, 640), (225280, 1, 640, 1), 1, 4)
    assert layout_of(real, "x") == tp.Layout("dla_hwc4", (1, 3, 352, 640), "int8")


@pytest.mark.parametrize("strides", [(91200, 1, 304, 1), (91200, 91200, 304, 1)])
def test_strides_outrank_a_reported_chw4(strides):
    layout = layout_of(context("CHW4", "INT8", (1, 3, 300, 300), strides, 1, 4), "x")
    assert layout.nbytes == 364_800
    assert_obeys_the_strides(layout, strides, 1, 4)


@pytest.mark.parametrize("name", VENDOR_DTYPES)
def test_every_format_is_recovered_from_its_strides(name, rng):
    dtype = np.dtype(VENDOR_DTYPES[name][0])
    for _ in range(25):
        channels = rng.choice([1, 3, 4] if name == "DLA_HWC4" else [1, 3, 8, 33, 70])
        shape = tuple(map(int, (rng.integers(1, 3), channels, *rng.choice([1, 2, 5], -channel_axis_of(name) - 1))))
        dla = rng.choice(["orin", "xavier"]).item() if name == "DLA_HWC4" else None
        dimensions, _ = vendor_array(name, shape, dtype.itemsize, dla)
        lanes = dimensions[-1] if name == "DLA_HWC4" else {**VECTOR_MAJOR, **VECTOR_MINOR}.get(name, 1)
        steps = [math.prod(dimensions[axis + 1 :]) // lanes for axis in range(len(dimensions))]
        strides = (steps[0], 1, *steps[1:-1]) if name in (*VECTOR_MINOR, "DLA_HWC4") else tuple(steps[: len(shape)])
        vector_axis = 1 if lanes > 1 else -1
        layout = layout_of(context(name, TYPES[dtype.name], shape, strides, vector_axis, lanes), "x")
        assert layout.format.name == name
        assert layout.nbytes == math.prod(dimensions) * dtype.itemsize
        assert_obeys_the_strides(layout, strides, vector_axis, lanes)


@pytest.mark.parametrize(
    ("format", "dtype", "shape", "strides", "vector_axis", "lanes"),
    [
        ("LINEAR", "FLOAT", (2, 3, 4, 5), (200, 40, 8, 1), -1, 1),
        ("LINEAR", "FLOAT", (1, 1, 1, 5), (64, 64, 64, 1), -1, 1),
        ("LINEAR", "FLOAT", (2, 3, 4, 5), (60, 1, 15, 3), -1, 1),
        ("LINEAR", "INT8", (4, 6), (1, 4), -1, 1),
        ("CHW4", "HALF", (1, 6, 4, 5), (40, 20, 5, 1), 1, 4),
        ("CHW32", "INT8", (2, 40, 3, 5), (100, 32, 8, 1), 1, 32),
        ("HWC8", "HALF", (1, 9, 3, 5), (48, 1, 16, 3), 1, 8),
        ("FUTURE", "HALF", (2, 9, 3, 5), (30, 15, 5, 1), 1, 8),
        ("FUTURE", "HALF", (2, 9, 3, 5), (45, 1, 15, 3), 1, 4),
    ],
)
def test_unusual_strides_and_old_dtypes_are_followed(format, dtype, shape, strides, vector_axis, lanes):
    layout = layout_of(context(format, dtype, shape, strides, vector_axis, lanes), "x")
    assert_obeys_the_strides(layout, strides, vector_axis, lanes)


def test_scalars_empty_tensors_and_four_bits():
    assert layout_of(context("LINEAR", "INT64", (), ()), "x").nbytes == 8
    assert layout_of(context("LINEAR", "BF16", (0, 4), (4, 1)), "x").nbytes == 0
    assert layout_of(context("LINEAR", "INT4", (3, 3), (3, 1)), "x").nbytes == 5


def test_the_active_profile_gives_the_format_too():
    expected = tp.Layout("chw32", (1, 40, 3, 5), "int8")
    active = context("CHW32", "INT8", expected.shape, (30, 15, 5, 1), 1, 32)
    active.active_optimization_profile = 1
    assert layout_of(active, "x") == expected  # as 8.5, which takes no profile
    active.engine.get_tensor_format = lambda name, profile=0: TensorFormat[("LINEAR", "CHW32")[profile]]
    active.engine.get_tensor_vectorized_dim = lambda name, profile=0: (-1, 1)[profile]
    active.engine.get_tensor_components_per_element = lambda name, profile=0: (-1, 32)[profile]
    assert layout_of(active, "x") == expected


def test_a_shape_that_depends_on_the_data():
    detector = context("LINEAR", "FLOAT", (), (4, 1))
    detector.get_tensor_shape = {"images": (1, 3, 8, 8), "x": (-1, 4)}.__getitem__
    with refused(r"depends on the data.*notify_shape.*Layout\('LINEAR', shape, 'float32'\)") as caught:
        layout_of(detector, "x")
    assert "set_input_shape" not in str(caught.value)


def test_mistakes_with_an_engine():
    plain = context("LINEAR", "FLOAT", (2, 3), (3, 1))
    with refused("no input or output 'image'. Pass 'images' or 'x'"):
        layout_of(plain, "image")
    with refused("create_execution_context"):
        layout_of(plain.engine, "x")
    with refused("set_input_shape for 'images' first"):
        layout_of(context("LINEAR", "FLOAT", (-1, 3), (3, 1)), "x")
    for strides in [(), (2, 1), (0, 0), (-3, 1)]:
        with refused("No layout gives"):
            layout_of(context("LINEAR", "FLOAT", (2, 3), strides), "x")


IMAGE = {"n": 1, "c": 4, "h": 512, "w": 960, "dataFormat": 2, "dataType": 4, "size": 1966080, "stride": [1, 3840, 0, 0]}
PLANES = IMAGE | {"c": 64, "h": 32, "w": 60, "dataFormat": 1, "size": 131072, "stride": [1, 64, 2048, 2048]}


def test_real_cudla_descriptors():
    assert layout_from_cudla(IMAGE) == tp.Layout("dla_hwc4", (1, 4, 512, 960), "int8")
    layout = layout_from_cudla(SimpleNamespace(**PLANES))
    assert layout == tp.Layout("dla_linear", (1, 64, 32, 60), "int8") and layout.offset((0, 1, 2, 3)) == 2179


def test_the_descriptor_of_cuda_bindings():
    stride = np.uint32([1, 64, 2048, 2048, 0, 0, 0, 0])
    descriptor = SimpleNamespace(n=1, c=64, h=32, w=60, data_format=1, data_type=4, size_=131072, stride=stride)
    assert layout_from_cudla(descriptor) == tp.Layout("dla_linear", (1, 64, 32, 60), "int8")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"n": 2, "size": 262144}, tp.Layout("dla_linear", (2, 64, 32, 60), "int8")),
        (
            {"size": 262144, "stride": [1, 128, 4096]},
            tp.Layout("dla_linear", (1, 64, 32, 60), "int8", pitch={"H": 128}),
        ),
        ({"dataFormat": 3, "size": 122880, "stride": [32, 1920, 61440]}, tp.Layout("chw32", (1, 64, 32, 60), "int8")),
        (
            {"dataFormat": 3, "dataType": 2, "size": 245760, "stride": [0] * 8},
            tp.Layout("chw16", (1, 64, 32, 60), "f2"),
        ),
        (
            {"dataFormat": 2, "c": 3, "h": 1, "w": 1080, "size": 4320, "stride": [1, 4320, 0]},
            tp.Layout("dla_hwc4", (1, 3, 1, 1080), "int8", dla="xavier"),
        ),
    ],
)
def test_other_cudla_descriptors(changes, expected):
    assert layout_from_cudla(PLANES | changes) == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 122880}, "size is 122880.*131072 bytes"),
        ({"stride": [1, 8, 2048]}, "fit no layout"),
        ({"stride": 64}, "three numbers"),
        ({"dataFormat": 0}, r"1 \(NCHW\)"),
        ({"dataType": 9}, "dataType is 9"),
        ({"dataFormat": 3, "dataType": 1}, "8-bit or 16-bit"),
        ({"h": None}, "has no h"),
        ({"w": "60"}, "whole number"),
    ],
)
def test_bad_cudla_descriptors(changes, message):
    with refused(message):
        layout_from_cudla(PLANES | changes)
