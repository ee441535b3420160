"""What `Model` reports about inputs, and the layouts that it gives."""

import base64
import math
import pickle
import re
import zlib

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from tensorpack import ascend
from tensorpack.ascend import AippConfig, Input, Model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def static(input_format="YUV420SP_U8", size=(0, 0), **fields):
    fields = {"src_image_size_h": size[0], "src_image_size_w": size[1], **fields}
    return AippConfig(aipp_mode="static", input_format=input_format, **fields)


def model_of(dims, dtype="float16", **options):
    return Model([Input("x", dims, dtype, **options)])


@pytest.mark.parametrize(
    ("input_format", "dims", "dims_v2"),
    [
        ("YUV420SP_U8", (2, 416, 320, 3), (2, 624, 320, 1)),
        ("XRGB8888_U8", (2, 416, 320, 4), (2, 416, 320, 4)),
        ("RGB888_U8", (2, 416, 320, 3), (2, 416, 320, 3)),
        ("YUV400_U8", (2, 416, 320, 1), (2, 416, 320, 1)),
        ("ARGB8888_U8", (2, 416, 320, 4), (2, 416, 320, 4)),
        ("YUYV_U8", (2, 416, 320, 3), (2, 416, 320, 2)),
        ("YUV422SP_U8", (2, 416, 320, 3), (2, 832, 320, 1)),
        ("AYUV444_U8", (2, 416, 320, 4), (2, 416, 320, 4)),
    ],
)
def test_dims_of_every_image_format(input_format, dims, dims_v2):
    for model in (
        model_of((2, 3, 416, 320), aipp=static(input_format)),
        model_of((2, 416, 320, 3), format="NHWC", aipp=static(input_format)),
    ):
        assert (model.input_dims(0).dims, model.input_dims_v2(0).dims) == (dims, dims_v2)
        assert model.input_size(0) == math.prod(dims_v2)
        assert model.layout(0) == tp.ImageLayout(input_format, 416, 320, batch=2)


def test_sizes_that_users_got_wrong():
    assert model_of((1, 3, 416, 416), aipp=static()).input_size(0) == 259_584
    model = model_of((1, 3, 224, 224), aipp=static("RGB888_U8"))
    assert model.input_size(0) == 150_528
    with refused("batch of 32", error=tp.BufferSizeError):
        tp.unpack(bytes(4_816_896), model.layout(0))


def test_dims_are_those_before_cropping_and_padding():
    aipp = static(src_image_size_h=800, src_image_size_w=1344, crop=True, crop_size_h=800, crop_size_w=1333)
    assert model_of((1, 3, 800, 1333), aipp=aipp).input_dims(0).dims == (1, 800, 1344, 3)
    aipp = static(size=(58, 56), padding=True, top_padding_size=2, bottom_padding_size=4, left_padding_size=8)
    assert model_of((1, 3, 64, 64), aipp=aipp).input_dims(0).dims == (1, 58, 56, 3)


@pytest.mark.parametrize(
    ("format", "dims", "order"),
    [
        ("nchw", (2, 3, 4, 5), (0, 1, 2, 3)),
        ("nhwc", (2, 4, 5, 3), (0, 2, 3, 1)),
        ("ncdhw", (2, 3, 4, 5, 6), (0, 1, 2, 3, 4)),
        ("ndhwc", (2, 4, 5, 6, 3), (0, 2, 3, 4, 1)),
        ("nd", (2, 3, 4), (0, 1, 2)),
    ],
)
def test_a_plain_input_packs_in_the_order_of_its_dims(rng, format, dims, order):
    model = model_of(dims, format=format)
    assert model.input_dims(0) == model.input_dims_v2(0) == ("x", dims)
    x = rng.normal(size=(2, 3, 4, 5, 6)[: len(dims)]).astype("float16")
    assert_same(tp.pack(x, model.layout(0)), x.transpose(order))
    assert model.input_size(0) == x.nbytes


def test_a_blocked_input_counts_its_padding():
    assert model_of((1, 3, 8, 8), format="nc1hwc0").input_size(0) == 16 * 64 * 2
    narrow = ascend.format("fractal_nz", c0=8)
    assert model_of((-1, 20, 9), format=narrow).layout(0, batch=2) == tp.Layout(narrow, (2, 20, 9), "float16")


def test_dynamic_batch():
    model = model_of((-1, 3, 8, 6), gears=np.array([1, 8, 4]))
    assert model.input_dims(0).dims == (-1, 3, 8, 6)
    assert model.input_size(0) == 8 * 3 * 8 * 6 * 2
    assert model.layout(0, batch=4, size=(8, 6)).shape == (4, 3, 8, 6)
    model = model_of((-1, 3, 8, 6), gears=[1, 8], aipp=static())
    assert (model.input_dims(0).dims, model.input_dims_v2(0).dims) == ((-1, 8, 6, 3), (-1, 12, 6, 1))
    assert model.input_size(0) == model.layout(0, batch=8).nbytes == 8 * 12 * 6


def test_dynamic_image_size():
    gears = [(100, 10), [40, 40], (10, 120)]
    model = model_of((1, -1, -1, 3), format="nhwc", gears=gears)
    assert model.input_size(0) == 40 * 40 * 3 * 2
    assert model.layout(0, size=[10, 120]).storage_shape == (1, 10, 120, 3)
    model = model_of((1, 3, -1, -1), gears=gears, aipp=static())
    assert (model.input_dims(0).dims, model.input_dims_v2(0).dims) == ((1, -1, -1, 3), (1, -1, -1, 1))
    assert model.input_size(0) == 2400
    assert model.layout(0, size=(100, 10)) == tp.ImageLayout("nv12", 100, 10)


def test_without_gears_the_size_is_zero_and_any_run_goes():
    model = model_of((1, 3, -1, -1), aipp=static())
    assert model.input_size(0) == 0
    assert model.layout(0, size=(14, 6)) == tp.ImageLayout("nv12", 14, 6)
    with refused("must be even"):
        model.layout(0, size=(14, 7))


def test_dynamic_aipp():
    model = model_of((1, 3, 8, 8), aipp=AippConfig(aipp_mode="dynamic", max_src_image_size=260000))
    assert (model.input_dims_v2(0).dims, model.input_size(0)) == ((1, 3, 8, 8), 260000)
    with refused("only at run time"):
        model.layout(0)


def test_the_layout_is_what_the_block_decodes():
    def layout(*arguments, **fields):
        return model_of((1, 3, 4, 4), aipp=static(*arguments, **fields)).layout(0)

    jpeg = {f"matrix_r{i // 3}c{i % 3}": n for i, n in enumerate((256, 454, 0, 256, -88, -183, 256, 0, 359))}
    assert layout(csc_switch=True, **jpeg) == tp.ImageLayout("nv12", 4, 4, standard="bt601-full")
    assert layout(csc_switch=True, rbuv_swap_switch=True) == tp.ImageLayout("nv21", 4, 4)
    assert layout(rbuv_swap_switch=True) == tp.ImageLayout("nv12", 4, 4)
    assert layout("YUYV_U8", rbuv_swap_switch=True) == tp.ImageLayout("yuyv", 4, 4)
    assert layout("RGB888_U8", rbuv_swap_switch=True) == tp.ImageLayout("RGB888_U8", 4, 4)
    assert layout("XRGB8888_U8", ax_swap_switch=True) == tp.ImageLayout("ARGB8888_U8", 4, 4)
    with refused("V before U"):
        layout("YUYV_U8", csc_switch=True, rbuv_swap_switch=True)


@pytest.mark.parametrize(
    "aipp",
    [
        static(csc_switch=True),
        static(size=(4, 4), csc_switch=True, rbuv_swap_switch=True, padding=True, top_padding_size=2),
        static("RGB888_U8", rbuv_swap_switch=True),
        static("XRGB8888_U8", ax_swap_switch=True, rbuv_swap_switch=True),
    ],
)
def test_a_colour_packed_into_the_layout_reaches_the_model(aipp):
    layout = model_of((1, 3, 6, 4), aipp=aipp).layout(0)
    frame = tp.pack(np.full((*layout.shape[2:], 3), (200, 90, 30), "uint8"), layout, axes="HWC")
    seen = ascend.preprocess(frame, aipp, to="linear", size=(6, 4))
    assert seen[0, :, -1, -1].tolist() == pytest.approx([30, 90, 200], abs=2)


def named(*names, **options):
    return Model([Input(name, (1,), "int8", format="nd") for name in names], **options)


def test_names_are_kept_up_to_127_bytes():
    names = "a" * 127, "a" * 128, "图" * 42, "图" * 43
    model = named(*names, model_id=7)
    reported = [model.input_dims(index).name for index in range(4)]
    assert reported[::2] == list(names[::2])
    assert re.fullmatch(r"acl_modelId_7_input_1_[0-9a-f]{8}", reported[1])
    assert reported[3].startswith("acl_modelId_7_input_3_")
    assert model.input_dims_v2(1).name == reported[1]
    assert tuple(map(model.real_name, reported)) == tuple(map(model.real_name, names)) == names


def test_the_suffix_is_the_same_in_every_run():
    # The first eight digits of: printf 'a%.0s' {1..128} | sha256sum
    assert named("a" * 128).input_dims(0).name == "acl_modelId_1_input_0_6836cf13"


def test_names_map_back_with_or_without_a_suffix():
    model = named("short", "b" * 200)
    assert model.real_name("acl_modelId_1_input_1") == model.real_name("acl_modelId_1_input_1_Xq7") == "b" * 200
    for unknown in ("acl_modelId_1_input_0", "acl_modelId_2_input_1", "acl_modelId_1_input_10", "shrot", 0):
        with refused("No input is named.*'short'"):
            model.real_name(unknown)


def test_a_collision_gets_a_second_suffix():
    taken = named("a" * 200).input_dims(0).name
    model = named("a" * 200, taken)
    second = model.input_dims(0).name
    assert re.fullmatch(rf"{taken}_[0-9a-f]{{8}}", second)
    assert (model.real_name(second), model.real_name(taken)) == ("a" * 200, taken)


def test_a_model_pickles():
    model = pickle.loads(pickle.dumps(model_of((-1, 3, 8, 8), gears=[1, 2], aipp=static())))
    assert model.input_size(0) == 192


# Pickled by the first release: float32 (1, 3, 2, 2) in NC1HWC0 with no c0, with a c0 of 8 and in NC1HWC0_C04; and
# (1, 3, 8, 8) behind an RGB block that pads two rows and has no src_image_size.
STORED_MODEL = """
eNp1Vc9v0zAUbruu69b9KJ1AQyCBxIVdqiabUA9ICHoYEJHDEOJouYlbW0viyHHWbhLSuMAq+Tbzf/IfgO20XdJmPiR53/u+Z/u9Z+em/udro2KGOOIo
SiiLoXfRhYmHIr8LQuqjQIrNL+Z9J49/yh/ytdgCJIpTnqjPMpVxKtUn816q6hEMkRTVqRR1n4RK7VSdDafm1DTZ51ex8m5GaRhfLe07KWqjUzm7/S3P
FX9DVN9K13U//1PDPJwKl0PRGFEWQhXmMLcc4EEOAzqWYlfP7IM5ScXccgfWx++DnnR/qbiiDkkcS1dsjhFkiXTTIW5mi8YtUb2SeC+3VHyAH+Mj/Aw/
d5pajV+4+OWK5LpcIlrzecGgd5rNXaaOl+qm0zTqjsqCfZ8F/GQ9B/hIJdjDExVRPC0pikejEVG52Hmv9jrIjGVptnUCTLWlaCQccuKprJk6LrImts/P
PvT7ffCtL0WHoQByldKMkhW2soYzGF1IpyL2MxP5YwSIP5XHohPCKUiYB0gIFZiQa6SJ7SIEJmUgNiG1fgJj9SDcw3Im2myYXq5gdY/RWPsCCn2gNsY4
iGkyj7sCmrgtrchNnrONf8dLvPv4LZUZRqaA9TzVS3nTKpp23rSKZKtItopku0i2i2TbkOeVGhKYgJ502gXAks5NAbA1sEdTXtQUEGuNY1Q7IYIR8HCk
JZWcaRVNu2ieaHM7JAvpWWU+7kGrDLTLwJMcuH8JGWDII4vA7/6WeqwHPfaDnpOcZyuGvk+isbwVjwI0Uv2S2cvG7TAyxutwm6vmKYI1cTiknNNwjby3
AC5hkKL8Lr2HPB0GJ4CNh4QBTsHIegOi7MSkcUxVWzOqzzKN9BFIVIAAgYBEKDvpM9FgyEw+EwfZF5hX3LT+CqbbX91T+rLSt0H2b1DHWTpV0TBXgLrR
8S5+hY9xj8t02P0PCn9VvA==
"""


def test_a_stored_model_keeps_its_layouts():
    model = pickle.loads(zlib.decompress(base64.b64decode(STORED_MODEL)))
    assert [model.layout(index).storage_shape for index in range(3)] == [(1, 1, 2, 2, c0) for c0 in (16, 8, 4)]
    assert model.layout(3) == tp.ImageLayout("RGB888_U8", 6, 8)


def test_a_wide_type_needs_c0():
    with refused("Input 'x': .*c0"):
        Input("x", (1, 3, 2, 2), "float32", "nc1hwc0")
    assert model_of((1, 3, 2, 2), "float32", format=ascend.format("nc1hwc0", c0=8)).input_size(0) == 4 * 8 * 4


@pytest.mark.parametrize("index", [1, -1, "x", 0.0, True])
@pytest.mark.parametrize("method", ["input_dims", "input_dims_v2", "input_size", "layout"])
def test_an_index_out_of_range(method, index):
    with refused("from 0 to 0") as caught:
        getattr(named("x"), method)(index)
    assert isinstance(caught.value, IndexError)


@pytest.mark.parametrize(
    ("dims", "options", "message"),
    [
        ((-1, 3, -1, -1), {}, "never both"),
        ((1, 3, -1, 8), {}, "height and width together"),
        ((1, -1, 8, 8), {}, "nor any other axis"),
        ((1, 3, 0, 8), {}, "from 1 up"),
        ("1,3,8,8", {}, "whole numbers"),
        ((1, 128), {}, 'format="nd"'),
        ((1, 3, 8, 8), {"format": 3}, "by name"),
        ((40,), {"format": "fractal_nz"}, "at least 2 axes"),
        ((1, 3, 8, 8), {"gears": [1, 2]}, "has no -1"),
        ((-1, 3, 8, 8), {"gears": [1]}, "2 to 100 gears, but got 1"),
        ((-1, 3, 8, 8), {"gears": range(1, 102)}, "2 to 100 gears, but got 101"),
        ((-1, 3, 8, 8), {"gears": [2, 2]}, "listed twice"),
        ((-1, 3, 8, 8), {"gears": "1,2"}, "Pass a list"),
        ((-1, 3, 8, 8), {"gears": [(8, 8), (4, 4)]}, "must be a batch size"),
        ((1, 3, -1, -1), {"gears": [1, 2]}, "must be a .height, width. pair"),
        ((1, 3, -1, -1), {"gears": [(8, 8), (7, 8)], "aipp": static()}, "is 7, but must be even"),
        ((1, 3, 8, 5000), {"aipp": static()}, "at most 4096"),
        ((1, 3, -1, -1), {"aipp": static(size=(8, 8), crop=True)}, "neither crop nor padding"),
        ((1, 3, -1, -1), {"aipp": static(size=(8, 8), padding=True)}, "neither crop nor padding"),
        ((1, 3, 8, 8), {"aipp": [static()]}, r"read_aipp\(path\)\[0\]"),
        ((1, 8), {"format": "nd", "aipp": static()}, "images only"),
    ],
)
def test_a_bad_input(dims, options, message):
    with refused(f"Input 'x': .*{message}"):
        Input("x", dims, "float16", **options)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ({}, "batch= with one of the gears 1, 4 or 8"),
        ({"batch": 2}, "batch is 2, but a run must match a gear exactly"),
        ({"batch": 4.0}, "whole numbers"),
        ({"batch": 4, "size": (6, 8)}, "fixes it"),
    ],
)
def test_a_run_that_is_no_gear(run, message):
    with refused(message):
        model_of((-1, 3, 8, 6), gears=[1, 4, 8]).layout(0, **run)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: named("x", "x"), "Two inputs"),
        (lambda: named(), "one or more"),
        (lambda: named(""), "not empty"),
        (lambda: named("x", model_id=-1), "model_id is -1"),
        (lambda: Model([("x", (1,), "int8")]), "one or more Input"),
    ],
)
def test_a_bad_model(call, message):
    with refused(message):
        call()


def test_what_does_not_fit_together_warns():
    fixed = static(src_image_size_h=16, src_image_size_w=16)
    with pytest.warns(UserWarning, match=r"gives .* \(16, 16\), but the model takes \(8, 8\)"):
        model_of((1, 3, 8, 8), aipp=fixed)
    with pytest.warns(UserWarning, match="src_image_size is ignored"):
        assert model_of((1, 3, -1, -1), aipp=fixed).input_dims(0).dims == (1, -1, -1, 3)
    with pytest.warns(UserWarning, match="one set"):
        Model([Input("a", (-1,), "int8", "nd", gears=[1, 2]), Input("b", (-1,), "int8", "nd", gears=[1, 4])])
