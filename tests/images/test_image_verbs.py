"""Images through the three verbs and `plan`, against NumPy and OpenCV."""

import pickle

import image_oracle as oracle
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_fast, assert_same, check
from support.guards import Guarded
from support.layouts import Notation, join_nibbles, vendor_pack
from support.numerics import INT4, encode

MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
every_format = pytest.mark.parametrize("name", oracle.FORMATS)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_size(rng, name):
    down, across = oracle.CELLS.get(name, (1, 1))
    width = pick(rng, (1, 3, 16, 33, 67, 130, 1100, 2100))
    return pick(rng, (1, 1, 2)), down * int(rng.integers(1, 4 if width > 200 else 20)), across * width


def random_layout(rng, name, size, standard=None):
    """A layout, and the alignments as `oracle.stored` takes them."""
    batch, height, width = size
    align = {"align_height": pick(rng, (1, 2, 16)), "align_width": pick(rng, (1, 16, 128))}
    standard = standard or pick(rng, list(oracle.MATRICES))
    return tp.ImageLayout(name, height, width, batch=batch, standard=standard, **align), align, standard


def random_image(rng, name):
    """A buffer with garbage in its padding, its layout, and its RGB."""
    size = random_size(rng, name)
    layout, align, standard = random_layout(rng, name, size)
    x = oracle.random_components(rng, name, *size)
    return oracle.stored(x, name, spare=77, **align), layout, oracle.to_rgb(x, name, standard)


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


@every_format
def test_encoding(name, tier, rng):
    for turn in range(6):
        size = random_size(rng, name)
        layout, align, standard = random_layout(rng, name, size)
        rgb = rng.integers(0, 256, layout.shape, np.uint8)
        expected = oracle.stored(oracle.from_rgb(rgb, name, standard), name, **align)
        if turn % 3 == 0:
            check(tp.pack, rgb, layout, expected=expected)
        elif turn % 3 == 1:
            bgr = np.ascontiguousarray(rgb[:, ::-1].transpose(0, 2, 3, 1))
            check(tp.pack, bgr[..., ::-1], layout, axes="NHWC", expected=expected)
        else:
            source = tp.Layout("chw2", rgb.shape, "float16")
            check(tp.repack, vendor_pack(rgb.astype("f2") / 4, "CHW2"), source, layout, scale=0.25, expected=expected)


@pytest.mark.parametrize("to", oracle.FORMATS[:-1])
def test_image_to_image(to, tier, rng):
    """Random YUV lies mostly outside RGB's range, so a detour through RGB would show."""
    for name in oracle.FORMATS[:-1]:
        batch, height, width = random_size(rng, "nv12")
        source, source_align, standard = random_layout(rng, name, (batch, height + 2, width + 2))
        layout, align, new_standard = random_layout(rng, to, (batch, height, width), pick(rng, (standard, None)))
        x = oracle.random_components(rng, name, batch, height + 2, width + 2)
        region = (..., *(pick(rng, (np.s_[2:], np.s_[:-2], np.s_[1:-1], np.s_[:1:-1])) for _ in "HW"))
        seen = x[region]
        if not (name in oracle.CELLS and to in oracle.CELLS and standard == new_standard):
            seen = oracle.from_rgb(oracle.to_rgb(seen, name, standard), to, new_standard)
        buffer = oracle.stored(x, name, spare=77, **source_align)
        check(tp.repack, buffer, source, layout, region=region, expected=oracle.stored(seen, to, **align))


@pytest.mark.parametrize(
    ("to", "dtype"),
    [("LINEAR", "f2"), ("LINEAR", "f4"), ("HWC8", "f2"), ("DLA_HWC4", "f2"), ("DLA_HWC4", "i1"), ("CHW32", "i1"),
     ("DLA_LINEAR", "f2"), ("CHW2", "f2"), ("HWC", "f4")],
)  # fmt: skip
def test_normalising_into_a_format(to, dtype, tier, rng):
    options = {"mean": MEAN, "std": STD} | ({"scale": 0.0208} if dtype == "i1" else {})
    for name in ("nv12", "nv12", "i420", "yuyv", "bgrx"):
        buffer, layout, rgb = random_image(rng, name)
        region = pick(rng, (..., (slice(None), slice(None, None, -1), *random_region(rng, rgb.shape[2:]))))
        expected = vendor_pack(encode(rgb[region], dtype, **options), to)
        check(tp.repack, buffer, layout, to, region=region, dtype=dtype, expected=expected, **options)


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
def test_separate_planes_with_any_strides(name, tier, rng):
    _, height, width = random_size(rng, name)
    layout, x = tp.ImageLayout(name, height, width), oracle.random_components(rng, name, 1, height, width)
    rgb, prepared = oracle.to_rgb(x, name), tp.plan(layout, "hwc", region=np.s_[..., ::-1])
    for down, across in ((1, 1), (-1, 1), (2, -2)):
        planes = []
        for (plane,) in oracle.planes(x, name, spare=77):
            room = np.empty((2 * len(plane), 2 * plane.shape[1] + int(rng.integers(9))), np.uint8)
            like = room[::down, ::across][: len(plane), : plane.shape[1]]
            planes.append(Guarded(like, pick(rng, ("start", "end"))).holding(plane))
        assert_same(tp.unpack(tuple(planes), layout), rgb)
        assert_same(prepared(tuple(planes)), rgb[..., ::-1].transpose(0, 2, 3, 1))
        assert_same(tp.repack(tuple(planes), layout, layout).ravel(), oracle.stored(x, name))


@pytest.mark.parametrize(
    ("yuv", "rgb"), [((235, 128, 128), (255, 255, 255)), ((81, 90, 240), (255, 0, 0)), ((0, 0, 0), (0, 135, 0))]
)
def test_known_colours(yuv, rgb, tier):
    buffer = bytes(yuv[:1]) * 128 + bytes(yuv[1:]) * 32
    assert (tp.unpack(buffer, tp.ImageLayout("nv12", 2, 64), axes="HWC") == rgb).all()


@pytest.mark.parametrize(("name", "code"), [("nv12", "NV12"), ("nv21", "NV21"), ("i420", "I420"), ("yuyv", "YUYV")])
def test_opencv_agrees_within_one_level(name, code, rng):
    cv2 = pytest.importorskip("cv2")
    x = oracle.random_components(rng, name, 1, 240, 320)
    x[:, 0] = np.maximum(x[:, 0], 16)
    frame = oracle.stored(x, name).reshape((240, 320, 2) if name == "yuyv" else (360, 320))
    theirs = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{code}"))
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
    assert_fast(tp.plan(np.empty((1080, 1920, channels), np.uint8), layout, axes="HWC"))
    if channels == 3:
        assert_fast(tp.plan(layout, tp.ImageLayout("nv12", 1080, 1920)))
