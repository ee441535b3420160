"""`preprocess` against a NumPy statement of AIPP."""

import dataclasses
from pathlib import Path

import image_oracle as oracle
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check, refused
from tensorpack.ascend import AippConfig, preprocess, read_aipp

NAMES = {"YUV420SP_U8": "nv12", "YUV422SP_U8": "nv16", "YUYV_U8": "yuyv"}
FORMATS = (*NAMES, "XRGB8888_U8", "RGB888_U8", "YUV400_U8", "ARGB8888_U8", "AYUV444_U8")
FILES = Path(__file__).parents[3] / "shared" / "data" / "aipp"


def static(input_format="YUV420SP_U8", **fields):
    return AippConfig(aipp_mode="static", input_format=input_format, **fields)


def sized(**fields):
    return static(src_image_size_h=4, src_image_size_w=4, **fields)


def random_config(rng, format):
    def whole(low, high):
        return int(rng.integers(low, high))

    fields = {switch: bool(whole(0, 2)) for switch in ("crop", "padding", "rbuv_swap_switch", "csc_switch")}
    fields["csc_switch"] &= format != "YUV400_U8"
    for side, most in (("h", 20), ("w", 150)):
        frame = fields[f"src_image_size_{side}"] = 2 * whole(1, most)
        start = whole(0, frame)
        start = fields[f"load_start_pos_{side}"] = start - start % 2 * (format == "YUV420SP_U8")
        fields[f"crop_size_{side}"] = whole(0, frame - start) + 1
    reach = (600, 32768)[whole(0, 2)]
    for i in range(3):
        fields |= {f"matrix_r{i}c{j}": whole(-reach, reach) for j in range(3)}
        fields |= {f"{name}_{i}": whole(0, 256) for name in ("input_bias", "output_bias", "mean_chn")}
        fields |= {f"min_chn_{i}": rng.uniform(0, 255), f"var_reci_chn_{i}": rng.uniform(-1, 1) * 10.0 ** whole(-6, 4)}
    fields |= {f"{side}_padding_size": whole(0, 2) * whole(0, 33) for side in ("top", "bottom", "left", "right")}
    return static(format, padding_value=whole(0, 128), **fields)


def frames_for(rng, config, batch, height, width):
    """A batch as AIPP reads it, and its components after the swap."""
    name = NAMES.get(config.input_format, config.input_format)
    x = oracle.random_components(rng, name, batch, height, width)
    shape = tp.ImageLayout(name, height, width, batch=batch).storage_shape
    swapped = x[:, [0, 2, 1]] if name in oracle.CELLS else x[:, ::-1]
    return oracle.stored(x, name, spare=77).reshape(shape), swapped if config.rbuv_swap_switch else x


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8"])
@pytest.mark.parametrize("format", FORMATS)
def test_random_configurations(format, dtype, tier, rng):
    for batch in (1, 1, 2):
        config = random_config(rng, format)
        buffer, x = frames_for(rng, config, batch, config.src_image_size_h, config.src_image_size_w)
        expected = oracle.aipp(x, config, dtype)
        check(preprocess, buffer, config, dtype=dtype, expected=oracle.nc1hwc0(expected))
        for to in ("linear", "dla_linear", "fractal_nz"):
            layout = tp.Layout(to, expected.shape, dtype, strict=False)
            check(preprocess, buffer.ravel(), config, to=layout, expected=tp.pack(expected, layout))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["crlf-comments", "csc-off", "default-matrix", "odd-crop", "rgb-no-size", "dynamic"])
def test_real_files(name, rng):
    if not FILES.exists():
        pytest.skip("The sample files are not here.")
    for config in read_aipp(FILES / f"{name}.cfg"):
        if config.aipp_mode == "dynamic":
            with refused("aipp_mode is dynamic"):
                preprocess(bytes(6), config)
            continue
        height, width = config.src_image_size_h or 224, config.src_image_size_w or 224
        buffer, x = frames_for(rng, config, 1, height, width)
        expected = oracle.aipp(x, config, "float16")
        assert_same(preprocess(buffer.tobytes(), config, size=expected.shape[2:]), oracle.nc1hwc0(expected))


def test_the_default_matrix_gives_bgr_and_planes_are_taken():
    red = np.full((2, 2), 81, np.uint8), np.array([[90, 240]], np.uint8)
    seen = preprocess(red, static(csc_switch=True), size=(2, 2), to="hwc", dtype="uint8")
    assert (seen == (0, 0, 255)).all()


@pytest.mark.parametrize(
    ("format", "ax", "rbuv", "expected"),
    [("XRGB8888_U8", 0, 0, [1, 2, 3]), ("XRGB8888_U8", 1, 0, [2, 3, 4]), ("XRGB8888_U8", 1, 1, [4, 3, 2]),
     ("ARGB8888_U8", 1, 0, [2, 3, 4]), ("AYUV444_U8", 1, 1, [2, 4, 3])],
)  # fmt: skip
def test_swaps(format, ax, rbuv, expected):
    config = static(format, ax_swap_switch=ax, rbuv_swap_switch=rbuv)
    assert preprocess(bytes([1, 2, 3, 4]), config, size=(1, 1), to="linear").ravel().tolist() == expected


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8"])
@pytest.mark.parametrize("format", [format for format in FORMATS if format != "YUV400_U8"])
def test_the_recipe_for_grey_fills_one_channel(format, dtype, tier, rng):
    zeros = {f"matrix_r{row}c{column}": 0 for row in (1, 2) for column in range(3)}
    config = dataclasses.replace(random_config(rng, format), csc_switch=True, **zeros)
    buffer, x = frames_for(rng, config, 2, config.src_image_size_h, config.src_image_size_w)
    expected = oracle.aipp(x, config, dtype)[:, :1]
    check(preprocess, buffer, config, to=tp.Layout("linear", expected.shape, dtype), expected=expected)
    check(preprocess, buffer, config, to=tp.Layout("nc1hwc0", expected.shape, dtype), expected=oracle.nc1hwc0(expected))


def test_a_crop_size_of_zero_is_the_models_less_the_padding():
    config = static("YUV400_U8", src_image_size_h=2, src_image_size_w=4, crop=True, load_start_pos_w=1, padding=True,
                    left_padding_size=1, padding_value=9.5)  # fmt: skip
    assert preprocess(bytes(range(8)), config, size=(1, 3), to="linear").ravel().tolist() == [9.5, 1, 2]


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (static(), {}, "src_image_size_h is 0.*Pass size="),
        (static(), {"size": (3, 4)}, "must be even"),
        (static(), {"size": 4}, r"\(height, width\)"),
        (static(), {"size": (4, 4), "dtype": "float32"}, "float16, int8 or uint8"),
        (static(), {"to": tp.Layout("linear", (1, 1, 4, 4), "float16")}, "contradicts"),
        (static(src_image_size_h=4, src_image_size_w=4), {"size": (2, 4)}, "does not resize"),
        (sized(crop=True, load_start_pos_w=2), {"size": (4, 4)}, "crop leaves the frame"),
        (sized(padding=True, top_padding_size=4), {"size": (4, 4)}, "leaves no pixel"),
        (sized(padding=True, top_padding_size=2, padding_value=200), {"size": (6, 4), "dtype": "int8"}, "cannot hold"),
        (static("YUV400_U8", csc_switch=True), {"size": (4, 6)}, "no colour"),
        (static("RGB888_U8", ax_swap_switch=True), {"size": (2, 4)}, "no A or X"),
        ([static()], {}, r"read_aipp\(path\)\[0\]"),
    ],
)
def test_refusals(config, options, message):
    out = np.empty(512, np.uint8)
    with refused(message, out=out):
        preprocess(bytes(24), config, out=out, **options)


def test_the_advice_for_padded_frames(rng):
    padded = rng.integers(256, size=(9, 8), dtype=np.uint8)  # 4 x 4 in 6 rows of 8
    with refused("set src_image_size to the padded size and crop", error=tp.BufferSizeError):
        preprocess(padded.tobytes(), sized())
    config = static(src_image_size_h=6, src_image_size_w=8, crop=True, crop_size_h=4, crop_size_w=4)
    assert_same(preprocess(padded.tobytes(), config), preprocess((padded[:4, :4], padded[6:8, :4]), sized()))


def test_a_batch_in_raw_bytes_is_pointed_out():
    with refused(r"Expected 150528 .* got 4816896.*batch of 32.*\(N, 224, 224, 3\)", error=tp.BufferSizeError):
        preprocess(bytes(4_816_896), static("RGB888_U8"), size=(224, 224))
