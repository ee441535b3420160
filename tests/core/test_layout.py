"""A layout's sizes and offsets, and the rules that it enforces."""

import copy
import enum
import math
import pickle

import numpy as np
import pytest

import tensorpack as tp
from support.checks import refused
from support.layouts import VENDOR_DTYPES, VENDOR_FORMATS, VOLUME_FORMATS, vendor_array
from support.numerics import BF16, E8M0, FP4, FP8, INT4
from support.samples import choose, shape_for

DLA_ONLY = {"CHW16": "float16", "DLA_LINEAR": "int8", "DLA_HWC4": "int8"}
DLA_OPTIONAL = {"LINEAR": "int8", "CHW4": "int8", "CHW32": "int8"}


@pytest.mark.parametrize("name", VENDOR_FORMATS)
def test_sizes_and_offsets_follow_the_vendors_array(name, rng):
    for _ in range(30):
        shape, dtype = shape_for(rng, [name], 4000), np.dtype(choose(rng, VENDOR_DTYPES[name]))
        dimensions, subscripts = vendor_array(name, shape, dtype.itemsize)
        layout = tp.Layout(name, shape, dtype)
        assert (layout.shape, layout.dtype, layout.storage_shape) == (shape, dtype, dimensions)
        assert layout.nbytes == math.prod(dimensions) * dtype.itemsize
        offsets = np.ravel_multi_index(subscripts, dimensions) * dtype.itemsize
        for index in (tuple(size - 1 for size in shape), tuple(rng.integers(shape).tolist())):
            assert layout.offset(index) == offsets[index]


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "dla", "nbytes"),
    [
        ("DLA_LINEAR", "int8", (1, 64, 32, 60), None, 131_072),
        ("DLA_LINEAR", "int8", (1, 1, 1, 20), "xavier", 64),
        ("CHW16", "float16", (1, 3, 672, 672), None, 14_450_688),
        ("HWC8", "float16", (16, 3, 224, 224), None, 12_845_056),
        ("CHW32", "float32", (13, 2, 1), None, 256),
        ("DLA_HWC4", "int8", (1, 3, 1, 1080), None, 4352),
        ("DLA_HWC4", "int8", (1, 3, 1, 1080), "orin", 4352),
        ("DLA_HWC4", "int8", (1, 3, 1, 1080), "xavier", 4320),
        ("DLA_HWC4", "int8", (1, 3, 300, 300), None, 364_800),
        ("CHW4", "int8", (1, 3, 300, 300), None, 360_000),
        ("CHW4", "int8", (1, 3, 300, 300), "orin", 364_800),
        ("CHW4", "int8", (1, 3, 1, 1080), "xavier", 4320),
    ],
)
def test_sizes_that_users_got_wrong(name, dtype, shape, dla, nbytes):
    assert tp.Layout(name, shape, dtype, dla=dla).nbytes == nbytes
    assert tp.pack(np.ones(shape, dtype), name, dla=dla).nbytes == nbytes


def test_offsets_that_users_got_wrong():
    assert tp.Layout("dla_linear", (1, 64, 32, 60), "int8").offset((0, 1, 2, 3)) == 2179
    ncnn = tp.Layout(tp.Format("CHW", align={"C": 16}), (2, 195, 195), "float32")
    assert ncnn.offset((1, 0, 0)) == 38_028 * 4


@pytest.mark.parametrize("channels", [3, 8, 12, 16])
def test_hwc8_is_nhwc_only_when_8_divides_c(channels):
    x = np.arange(channels * 6, dtype=np.float16).reshape(1, channels, 2, 3)
    assert (tp.pack(x, "hwc8").tobytes() == x.transpose(0, 2, 3, 1).tobytes()) == (channels % 8 == 0)


@pytest.mark.parametrize("index", [(0, 3, 0, 0), (1, 0, 0, 0), (0, 0, 0), (0, 0, 0, 0, 0), (0, 0, 0, 0.5), None])
def test_an_index_outside_the_shape_is_refused(index):
    with refused():
        tp.Layout("chw32", (1, 3, 4, 5), "int8").offset(index)


@pytest.mark.parametrize("name", VENDOR_FORMATS[1:])
@pytest.mark.parametrize("dtype", [*VENDOR_DTYPES["LINEAR"], "float64", "int16", E8M0.name])
def test_strict_enforces_the_vendors_dtypes(name, dtype):
    shape = (3, 3, 4, 5)
    assert tp.Layout(name, shape, dtype, strict=False).dtype == np.dtype(dtype)
    if dtype in VENDOR_DTYPES[name]:
        assert tp.Layout(name, shape, dtype).dtype == np.dtype(dtype)
    else:
        with refused(f"(?s){name}.*{dtype}.*strict=False"):
            tp.Layout(name, shape, dtype)


@pytest.mark.parametrize("name", VENDOR_FORMATS[1:])
@pytest.mark.parametrize("strict", [True, False])
def test_rank_is_a_structural_rule(name, strict):
    least, dtype = 4 if name in VOLUME_FORMATS else 3, VENDOR_DTYPES[name][0]
    assert tp.Layout(name, (3,) * least, dtype, strict=strict).shape == (3,) * least
    with refused(name) as caught:
        tp.Layout(name, (3,) * (least - 1), dtype, strict=strict)
    assert "strict=False" not in str(caught.value)


@pytest.mark.parametrize("channels", [2, 5, 8])
@pytest.mark.parametrize("strict", [True, False])
def test_dla_hwc4_takes_1_3_or_4_channels(channels, strict):
    with refused(str(channels)) as caught:
        tp.Layout("dla_hwc4", (1, channels, 7, 7), "int8", strict=strict)
    assert "strict=False" not in str(caught.value)


@pytest.mark.parametrize(("name", "dtype"), {**DLA_ONLY, **DLA_OPTIONAL}.items())
@pytest.mark.parametrize("shape", [(1, 3, 8193, 1), (1, 3, 1, 8193), (1, 3, 0, 1), (4097, 3, 1, 1), (64, 65, 3, 1, 1)])
def test_dla_size_limits(name, dtype, shape):
    with refused("strict=False"):
        tp.Layout(name, shape, dtype, dla=None if name in DLA_ONLY else "orin")
    assert tp.Layout(name, shape, dtype, dla="orin", strict=False).shape == shape
    assert tp.Layout(name, (4096, 3, 8192, 8192), dtype, dla="xavier").shape[0] == 4096
    if name in DLA_OPTIONAL:
        assert tp.Layout(name, shape, dtype).shape == shape


@pytest.mark.parametrize(
    ("name", "dtype", "channels"),
    [("CHW16", "float16", 8193), ("DLA_LINEAR", "int8", 8193), ("CHW4", "int8", 5), ("CHW32", "float16", 3)],
)
def test_dla_channel_and_dtype_limits(name, dtype, channels):
    with refused():
        tp.Layout(name, (1, channels, 2, 2), dtype, dla="orin")


@pytest.mark.parametrize("name", [name for name in VENDOR_FORMATS if name not in {**DLA_ONLY, **DLA_OPTIONAL}])
def test_dla_takes_no_other_format(name):
    with refused("(?i)dla"):
        tp.Layout(name, (1, 3, 4, 5), VENDOR_DTYPES[name][0], dla="orin")


@pytest.mark.parametrize("dla", ["thor", "", True, 64, ["orin"]], ids=repr)
def test_an_unknown_dla_is_refused(dla):
    with refused("orin"):
        tp.Layout("dla_hwc4", (1, 3, 4, 5), "int8", dla=dla)


@pytest.mark.parametrize(
    "shape",
    [(-1, 3, 4, 5), (1, 3, -4, 5), (1, 3, 4.0, 5), (1, None, 4, 5), "1345", None, (2**32, 2**32, 1), (1, 1, 2**63)],
    ids=repr,
)
def test_a_bad_shape_is_refused(shape):
    with refused():
        tp.Layout("chw32", shape, "int8", strict=False)


def test_a_size_that_overflows_only_through_padding_is_refused():
    with refused():
        tp.Layout("chw32", (1, 2**30, 2**29), "int8")
    with refused():
        tp.Layout("hwc", (1, 4, 1), "uint8", pitch={"H": 2**62})


def test_a_shape_may_be_any_sequence_of_integers():
    for shape in ([1, 3, 4, 5], np.array([1, 3, 4, 5], np.int8), (np.int64(1), 3, 4, 5)):
        layout = tp.Layout("chw32", shape, "int8")
        assert (layout.shape, layout.nbytes) == ((1, 3, 4, 5), 640)
        assert {type(size) for size in layout.shape} == {int}


@pytest.mark.parametrize("dtype", [object, "complex128", "S3", "i4,O", "float17", None, 3.5], ids=repr)
def test_a_dtype_that_cannot_be_stored_is_refused(dtype):
    with refused():
        tp.Layout("linear", (2, 3), dtype, strict=False)


@pytest.mark.parametrize(
    ("word", "member", "dtype"),
    [
        ("fp32", "FLOAT", np.float32),
        ("fp16", "HALF", np.float16),
        ("int8", "INT8", np.int8),
        ("int32", "INT32", np.int32),
        ("bool", "BOOL", np.bool_),
        ("uint8", "UINT8", np.uint8),
        ("fp8", "FP8", FP8),
        ("bf16", "BF16", BF16),
        ("int64", "INT64", np.int64),
        ("int4", "INT4", INT4),
        ("fp4", "FP4", FP4),
        ("e8m0", "E8M0", E8M0),
    ],
)
def test_linear_takes_every_tensorrt_type_by_any_name(word, member, dtype):
    foreign = enum.Enum("DataType", [member])[member]
    for spelling in (word, foreign, dtype, np.dtype(dtype).name):
        found = tp.Layout("linear", (2, 3), spelling).dtype
        assert isinstance(found, np.dtype)
        assert found == dtype


def test_pitch_sets_a_stride_and_the_outer_ones_follow():
    layout = tp.Layout("hwc", (2, 3, 5, 7), "float32", pitch={"H": 100})
    assert layout.offset((1, 2, 3, 4)) == 500 + 300 + 4 * 12 + 8
    assert layout.nbytes == 1000
    assert layout.storage_shape == (250,)


@pytest.mark.parametrize("pitch", [{"H": 83}, {"H": 80}, {"H": 0}, {"H": -128}, {"H": 128.0}, {"Q": 128}, 128], ids=str)
def test_a_bad_pitch_is_refused(pitch):
    with refused("pitch"):
        tp.Layout("hwc", (2, 3, 5, 7), "float32", pitch=pitch)


@pytest.mark.parametrize("shape", [(1, 70, 8, 8), (1, 1, 1), (0, 3, 4, 5)])
def test_empty_is_aligned_storage(shape):
    layout = tp.Layout("chw32", shape, "float16")
    for array in [layout.empty() for _ in range(8)]:
        assert (array.shape, array.dtype, array.nbytes) == (layout.storage_shape, layout.dtype, layout.nbytes)
        assert array.flags.c_contiguous and array.flags.writeable
        assert array.size == 0 or array.ctypes.data % 256 == 0


def test_layouts_are_equal_when_format_shape_dtype_and_strides_are():
    base = {"format": "dla_hwc4", "shape": (1, 3, 2, 20), "dtype": "int8"}
    layout = tp.Layout(**base)
    for same in ({"format": 10}, {"dtype": np.int8}, {"dla": "orin"}, {"strict": False}, {"pitch": {"H": 128}}):
        assert tp.Layout(**base | same) == layout
        assert hash(tp.Layout(**base | same)) == hash(layout)
    others = ({"dla": "xavier"}, {"shape": (1, 4, 2, 20)}, {"dtype": "uint8", "strict": False}, {"pitch": {"H": 256}})
    for other in (*others, {"format": "chw4", "dla": "orin"}):
        assert tp.Layout(**base | other) != layout
    assert layout != "dla_hwc4"


@pytest.mark.parametrize("attribute", ["format", "shape", "dtype", "nbytes", "storage_shape"])
def test_a_layout_is_immutable(attribute):
    layout = tp.Layout("chw32", (1, 3, 4, 5), "int8")
    with pytest.raises(AttributeError):
        setattr(layout, attribute, getattr(layout, attribute))


@pytest.mark.parametrize(
    "options",
    [
        {"format": "dla_hwc4", "dtype": "fp16", "dla": "xavier"},
        {"format": "chw2", "dtype": "bf16", "pitch": {"H": 256}},
        {"format": "chw16", "dtype": "float64", "strict": False},
        {"format": "linear", "dtype": "int4"},
    ],
    ids=str,
)
def test_a_layout_survives_pickling(options):
    layout = tp.Layout(shape=(2, 3, 4, 5), **options)
    for twin in (pickle.loads(pickle.dumps(layout)), copy.deepcopy(layout)):
        assert (twin, hash(twin), twin.nbytes) == (layout, hash(layout), layout.nbytes)


def test_a_layout_touches_no_data():
    assert tp.Layout("chw32", (2**20, 33, 2**10, 2**10), "int8").nbytes == 2**46


def test_a_layout_takes_nothing_from_the_shapes_before_it():
    """What does not depend on the extents is remembered."""
    shapes = [(1, 3, 2, 8), (1, 1, 2, 8), (1, 4, 2, 17), (1, 1, 3, 65)]
    assert [tp.Layout("dla_hwc4", shape, "int8").nbytes for shape in shapes] == [128, 128, 256, 384]
    assert tp.Layout("chw32", (1, 1, 1, 1), "int8", dla="orin").nbytes == 32
    assert tp.Layout("gptq", (8, 8), "uint4").nbytes == 32
    for format, shape, dtype, dla, cause in [
        ("dla_hwc4", (1, 2, 2, 8), "int8", None, "C = 2"),
        ("dla_hwc4", (1, 3, 2, 9000), "int8", None, "W from 1 to 8192"),
        ("chw32", (1, 1, 9000, 1), "int8", "orin", "H from 1 to 8192"),
        ("gptq", (8, 12), "uint4", None, "multiple of 8"),
    ]:
        with pytest.raises(tp.LayoutError, match=cause):
            tp.Layout(format, shape, dtype, dla=dla)


def test_strict_is_one_truth_value():
    x, flags = np.zeros((3, 2, 2), "int8"), np.array([True, False])
    for to in ("chw4", tp.Layout("chw4", x.shape, "int8")):
        with pytest.raises(tp.LayoutError, match="strict is"):
            tp.pack(x, to, strict=flags)
