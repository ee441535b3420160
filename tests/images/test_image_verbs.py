"""Images through the three verbs and `plan`, against NumPy and OpenCV."""

import pickle

import image_oracle as oracle
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_fast, assert_same, check, refused
from support.guards import Guarded
from support.layouts import Notation, join_nibbles, vendor_pack
from support.numerics import INT4, encode

MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
every_format = pytest.mark.parametrize("name", oracle.READABLE)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_size(rng):
    width = pick(rng, (1, 3, 16, 33, 65, 130, 260, 1100, 4200, 8400)) + int(rng.integers(2))
    return pick(rng, (1, 1, 2)), int(rng.integers(1, 8 if width > 200 else 40)), width


def random_layout(rng, name, size, standard=None):
    """A layout, and its padding as `oracle.stored` takes it."""
    batch, height, width = size
    padding, standard = oracle.random_padding(rng, name, height, width), standard or pick(rng, list(oracle.MATRICES))
    return tp.ImageLayout(name, height, width, batch=batch, standard=standard, **padding), padding, standard


def random_image(rng, name):
    """A buffer with garbage in its padding, its layout, and its RGB."""
    size = random_size(rng)
    layout, padding, standard = random_layout(rng, name, size)
    x = oracle.random_components(rng, name, *size)
    return oracle.stored(x, name, spare=77, **padding), layout, oracle.to_rgb(x, name, standard)


def random_region(rng, shape):
    region = []
    for size in shape:
        low, high = sorted(rng.integers(0, size, 2).tolist())
        step = pick(rng, (1, 1, 1, -1, 2, 3, -2, 7))
        part = slice(low, high + 1, step) if step > 0 else slice(high, low - 1 if low else None, step)
        region.append(pick(rng, (part, part, slice(None))))
    return tuple(region)


@every_format
def test_decoding_any_region(name, tier, rng):
    for turn in range(8):
        buffer, layout, rgb = random_image(rng, name)
        region = random_region(rng, rgb.shape) if turn > 1 else ...
        axes, order = (("NCHW", (0, 1, 2, 3)), ("NHWC", (0, 2, 3, 1)))[turn % 2]
        check(tp.unpack, buffer, layout, region=region, axes=axes, expected=rgb[region].transpose(order))


@pytest.mark.parametrize("name", oracle.FORMATS)
def test_encoding(name, tier, rng):
    for turn in range(8):
        size = random_size(rng)
        layout, padding, standard = random_layout(rng, name, size)
        rgb = rng.integers(-60, 316, layout.shape).clip(0, 255).astype(np.uint8)  # the corners of the cube saturate
        expected = oracle.stored(oracle.from_rgb(rgb, name, standard), name, **padding)
        if turn % 4 == 0:
            check(tp.pack, rgb, layout, expected=expected)
        elif turn % 4 < 3:
            pixels = np.empty((*size, layout.shape[1] + turn % 2), np.uint8)[..., : layout.shape[1]]
            pixels = pixels[:, :: pick(rng, (1, -1)), :, :: pick(rng, (1, -1))]
            pixels[...] = rgb.transpose(0, 2, 3, 1)
            check(tp.pack, pixels, layout, axes="NHWC", expected=expected)
        else:
            source = tp.Layout("chw2", rgb.shape, "float16")
            check(tp.repack, vendor_pack(rgb.astype("f2") / 4, "CHW2"), source, layout, scale=0.25, expected=expected)


@pytest.mark.parametrize("to", oracle.FORMATS[:-1])
def test_image_to_image(to, tier, rng):
    """Random YUV lies mostly outside RGB's range, so a detour through RGB would show."""
    for name in oracle.READABLE[:-1]:
        batch, height, width = *random_size(rng)[:2], pick(rng, (1, 2, 7, 70, 135, 264))
        source, source_padding, standard = random_layout(rng, name, (batch, height + 2, width + 2))
        layout, padding, new_standard = random_layout(rng, to, (batch, height, width), pick(rng, (standard, None)))
        x = oracle.random_components(rng, name, batch, height + 2, width + 2)
        region = (..., *(pick(rng, (np.s_[2:], np.s_[:-2], np.s_[1:-1], np.s_[:1:-1])) for _ in "HW"))
        seen = x[region]
        if not (name in oracle.CELLS and to in oracle.CELLS and standard == new_standard):
            seen = oracle.from_rgb(oracle.to_rgb(seen, name, standard), to, new_standard)
        seen = oracle.eight_bits(seen)
        buffer = oracle.stored(x, name, spare=77, **source_padding)
        check(tp.repack, buffer, source, layout, region=region, expected=oracle.stored(seen, to, **padding))


@pytest.mark.parametrize(
    ("to", "dtype"),
    [("LINEAR", "f2"), ("LINEAR", "f4"), ("HWC8", "f2"), ("DLA_HWC4", "f2"), ("DLA_HWC4", "i1"), ("CHW32", "i1"),
     ("DLA_LINEAR", "f2"), ("CHW2", "f2"), ("HWC", "f4")],
)  # fmt: skip
def test_normalising_into_a_format(to, dtype, tier, rng):
    options = {"mean": MEAN, "std": STD} | ({"scale": 0.0208} if dtype == "i1" else {})
    for name in ("nv12", "p010", "i420", "yuyv", "bgrx"):
        buffer, layout, rgb = random_image(rng, name)
        region = pick(rng, (..., (slice(None), slice(None, None, -1), *random_region(rng, rgb.shape[2:]))))
        expected = vendor_pack(encode(rgb[region], dtype, **options), to)
        check(tp.repack, buffer, layout, to, region=region, dtype=dtype, strict=False, expected=expected, **options)


@pytest.mark.parametrize(
    ("to", "pitch"),
    [("fractal_z", None), ("fractal_nz", None), (tp.Format("NCHW4h8w"), None), (tp.Format("WHC"), None),
     ("linear", {"W": 3}), ("hwc", {"W": 5, "H": 1001}), ("linear", {"H": 200}), ("linear", {"C": 5000})],
)  # fmt: skip
def test_unusual_layouts_agree_with_two_calls(to, pitch, rng):
    image, layout = tp.ImageLayout("nv12", 18, 70, batch=2), tp.Layout(to, (2, 3, 18, 70), "uint8", pitch=pitch)
    x = oracle.random_components(rng, "nv12", 2, 18, 70)
    rgb = oracle.to_rgb(x, "nv12")
    packed = tp.pack(rgb, layout)
    check(tp.repack, oracle.stored(x, "nv12"), image, layout, expected=packed)
    check(tp.repack, packed, layout, image, expected=oracle.stored(oracle.from_rgb(rgb, "nv12"), "nv12"))


def test_an_axis_of_length_one_between_two_blocks(rng):
    x = oracle.random_components(rng, "yuyv", 1, 1, 200)
    expected = Notation("WNH4wC16w", "NCHW").pack(oracle.to_rgb(x, "yuyv"))
    buffer, image = oracle.stored(x, "yuyv"), tp.ImageLayout("yuyv", 1, 200)
    check(tp.repack, buffer, image, tp.Format("WNH4wC16w"), expected=expected)


def test_an_odd_count_of_nibbles_and_an_empty_region(rng):
    x = oracle.random_components(rng, "nv12", 1, 6, 40)
    buffer, layout, region = oracle.stored(x, "nv12"), tp.ImageLayout("nv12", 6, 40), np.s_[..., 1:, 1:]
    expected = join_nibbles(encode(oracle.to_rgb(x, "nv12")[region], INT4, mean=128, scale=16))
    check(tp.repack, buffer, layout, "linear", region=region, dtype="int4", mean=128, scale=16, expected=expected)
    assert tp.unpack(buffer, layout, region=np.s_[:, :0], dtype="int8").shape == (1, 0, 6, 40)


@every_format
def test_bytes_into_pixels_of_four(name, tier, rng):
    buffer, layout, rgb = random_image(rng, name)
    region = np.s_[:, :: pick(rng, (1, -1)), :, int(rng.integers(min(rgb.shape[3], 2))) :]
    rgb, channels = rgb[region], rgb.shape[1]
    check(tp.repack, buffer, layout, "chw4", region=region, strict=False, expected=vendor_pack(rgb, "CHW4"))
    rgba = np.empty((len(rgb), *rgb.shape[2:], 4), np.uint8)[..., :channels]  # the fourth byte is not ours
    check(tp.unpack, buffer, layout, region=region, axes="NHWC", out_like=rgba, expected=rgb.transpose(0, 2, 3, 1))


@every_format
def test_separate_planes_with_any_strides(name, tier, rng):
    _, height, width = random_size(rng)
    layout, x = tp.ImageLayout(name, height, width), oracle.random_components(rng, name, 1, height, width)
    rgb, prepared = oracle.to_rgb(x, name), tp.plan(layout, "hwc", region=np.s_[..., ::-1])
    for down, across in ((1, 1), (-1, 1), (2, -2)):
        planes = []
        for (plane,) in oracle.planes(x, name, spare=77):
            plane = plane.view("<u2") if name in oracle.TEN_BIT and down > 0 else plane
            room = np.empty((2 * len(plane), 2 * plane.shape[1] + int(rng.integers(9))), plane.dtype)
            like = room[::down, ::across][: len(plane), : plane.shape[1]]
            planes.append(Guarded(like, pick(rng, ("start", "end"))).holding(plane))
        assert_same(tp.unpack(tuple(planes), layout), rgb)
        assert_same(prepared(tuple(planes)), rgb[..., ::-1].transpose(0, 2, 3, 1))
        to = "nv12" if name in oracle.TEN_BIT else name
        again = tp.repack(tuple(planes), layout, tp.ImageLayout(to, height, width))
        assert_same(again.ravel(), oracle.stored(oracle.eight_bits(x), to))


@pytest.mark.parametrize("name", oracle.CELLS)
def test_yuv_to_grey_is_luma(name, tier, rng):
    for turn in range(4):
        size = random_size(rng)
        (layout, padding, standard), x = random_layout(rng, name, size), oracle.random_components(rng, name, *size)
        buffer, rows_and_columns = oracle.stored(x, name, spare=77, **padding), random_region(rng, size[1:])
        region = (slice(None), np.s_[:, ::-1, :, 1:2][turn], *rows_and_columns) if turn else ...
        grey = oracle.eight_bits(x)[region][:, -1:] if turn == 1 else oracle.eight_bits(x)[region][:, :1]
        grey = oracle.to_rgb(x, name, standard)[region] if turn == 3 else grey  # one of R, G and B stays that
        to, options = tp.ImageLayout("gray", *grey.shape[2:], batch=size[0]), {"scale": 2} if turn == 2 else {}
        expected = encode(grey, "u1", **options).ravel()
        check(tp.repack, buffer, layout, to, region=region, expected=expected, **options)


def test_reversed_channels_of_yuv_pass_through_rgb(rng):
    x, layout = oracle.random_components(rng, "nv12", 1, 6, 70), tp.ImageLayout("nv12", 6, 70)
    expected = oracle.stored(oracle.from_rgb(oracle.to_rgb(x, "nv12")[:, ::-1], "nv12"), "nv12")
    check(tp.repack, oracle.stored(x, "nv12"), layout, layout, region=np.s_[:, ::-1], expected=expected)


def test_ten_bits_are_checked_for_a_narrower_type(rng):
    x, layout = oracle.random_components(rng, "p010", 1, 5, 71), tp.ImageLayout("p010", 5, 71)
    x[:, 0], x[:, 1:] = x[:, 0] // 4, 512
    buffer = oracle.stored(x, "p010").view("<u2")
    check(tp.unpack, buffer, layout, dtype="int8", expected=oracle.to_rgb(x, "p010").view(np.int8))
    buffer[5 * 71 - 1] = 0xFFC0
    with refused("255 does not fit"):
        tp.unpack(buffer, layout, dtype="int8")


@pytest.mark.parametrize("standard", oracle.MATRICES)
@pytest.mark.parametrize("name", ["i444", *oracle.TEN_BIT])
def test_colours_are_near_the_standards_formula(name, standard, rng):
    red, blue = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}[standard.split("-")[0]]
    black, luma_range, chroma_range = (0, 255, 255) if standard.endswith("full") else (16, 219, 224)
    x, layout = oracle.random_components(rng, name, 1, 200, 200), tp.ImageLayout(name, 200, 200, standard=standard)
    y, u, v = x[0] / (4 if name in oracle.TEN_BIT else 1)
    y, u, v = (y - black) / luma_range, (u - 128) / chroma_range, (v - 128) / chroma_range
    r, b = y + 2 * (1 - red) * v, y + 2 * (1 - blue) * u
    rgb = 255 * np.stack([r, (y - red * r - blue * b) / (1 - red - blue), b])
    assert np.abs(tp.unpack(oracle.stored(x, name), layout)[0] - rgb.clip(0, 255)).max() <= 1.5
    if name == "i444":
        r, g, b = x[0] / 255
        y = red * r + (1 - red - blue) * g + blue * b
        u, v = (b - y) / (2 - 2 * blue), (r - y) / (2 - 2 * red)
        yuv = np.stack([black + luma_range * y, 128 + chroma_range * u, 128 + chroma_range * v])
        assert np.abs(tp.pack(x, layout).reshape(yuv.shape) - yuv).max() <= 2  # AIPP's Y weights add up to 257 in one


@pytest.mark.parametrize(
    ("yuv", "rgb"), [((235, 128, 128), (255, 255, 255)), ((81, 90, 240), (255, 0, 0)), ((0, 0, 0), (0, 135, 0))]
)
def test_known_colours(yuv, rgb, tier):
    buffer = bytes(yuv[:1]) * 128 + bytes(yuv[1:]) * 32
    assert (tp.unpack(buffer, tp.ImageLayout("nv12", 2, 64), axes="HWC") == rgb).all()


@pytest.mark.parametrize("name", ["nv12", "nv21", "i420", "yv12", "yuyv", "uyvy"])
def test_opencv_agrees_within_one_level(name, rng):
    cv2 = pytest.importorskip("cv2")
    x = oracle.random_components(rng, name, 1, 240, 320)
    x[:, 0] = np.maximum(x[:, 0], 16)
    frame = oracle.stored(x, name).reshape((240, 320, 2) if name in ("yuyv", "uyvy") else (360, 320))
    theirs = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{name.upper()}"))
    ours = tp.unpack(frame, tp.ImageLayout(name, 240, 320), axes="HWC")
    assert np.abs(ours.astype(int) - theirs).max() <= 1


@pytest.mark.threads
def test_a_padded_full_hd_frame_on_threads(rng):
    layout = tp.ImageLayout("nv12", 1080, 1920, align_height=16, align_width=128)
    buffer = rng.integers(0, 256, 3_133_440, np.uint8)
    luma, chroma = buffer[: 1920 * 1080].reshape(1, 1080, 1920), buffer[2_088_960:].reshape(544, 960, 2)[:540]
    x = np.concatenate([luma, chroma.transpose(2, 0, 1).repeat(2, 1).repeat(2, 2)])[None]
    assert_same(tp.unpack(buffer, layout, threads=3), oracle.to_rgb(x, "nv12"))


def test_plans_follow_the_verbs_and_pickle(rng):
    buffer, layout, rgb = random_image(rng, "nv12")
    reading = pickle.loads(pickle.dumps(tp.plan(layout, "hwc8", dtype="float16", mean=MEAN, std=STD)))
    assert_same(reading(buffer), vendor_pack(encode(rgb, "f2", mean=MEAN, std=STD), "HWC8"))
    assert_same(pickle.loads(pickle.dumps(tp.plan(rgb, layout)))(rgb), tp.pack(rgb, layout))


@every_format
def test_full_hd_frames_stay_on_simd_kernels(name, simd_tier):
    layout = tp.ImageLayout(name, 1080, 1920, align_height=16, align_width=128)
    channels = layout.shape[1]
    options = {"mean": MEAN[:channels], "std": STD[:channels]}
    for to in ("linear", "hwc8", "dla_hwc4"):
        assert_fast(tp.plan(layout, to, dtype="float16", **options))
    assert_fast(tp.plan(layout, "dla_hwc4", dtype="int8", scale=0.0208, region=np.s_[..., 1:641, 3:643], **options))
    assert_fast(tp.plan(layout, "hwc"))
    assert_fast(tp.plan(tp.ImageLayout(name, 481, 853), "hwc"))
    for size in () if name in oracle.TEN_BIT else ((1080, 1920), (481, 853)):
        assert_fast(tp.plan(np.empty((*size, channels), np.uint8), tp.ImageLayout(name, *size), axes="HWC"))
    if channels == 3:
        assert_fast(tp.plan(layout, tp.ImageLayout("nv12", 1080, 1920)))
