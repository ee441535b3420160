"""Each filter gives its library's bytes, whatever the size, strides, fit and box."""

import platform

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check
from support.resizing import (
    FILTERS,
    batch_of,
    random_boxes,
    random_how,
    random_picture,
    random_side,
    scaled,
)


def by_opencv(picture, height, width, name):
    cv2 = pytest.importorskip("cv2")
    if platform.machine() != "x86_64":
        pytest.skip("OpenCV's own bytes are others on this CPU")
    return cv2.resize(picture, (width, height), interpolation=getattr(cv2, f"INTER_{name.upper()}"))


def by_pillow(picture, height, width, name):
    """Across first, which its newest releases do not always choose by themselves."""
    image = pytest.importorskip("PIL.Image")
    planes = [image.fromarray(picture[..., channel]) for channel in range(picture.shape[2])]
    for size in (width, len(picture)), (width, height):
        planes = [plane.resize(size, image.Resampling[name.upper()]) for plane in planes]
    return np.stack(planes, -1)


def by_torch(picture, height, width, name):
    torch = pytest.importorskip("torch")
    batch = torch.from_numpy(picture.copy())[None].movedim(-1, 1)
    return torch.nn.functional.interpolate(batch, (height, width), mode=name, antialias=True)[0].movedim(0, -1).numpy()


def by_library(picture, height, width, filter):
    library, name = filter.split("-")
    result = globals()[f"by_{library}"](np.ascontiguousarray(picture), height, width, name)
    return result.reshape(height, width, -1)


def check_resize(picture, size, how, boxes=None, windows=(np.s_[:],), scale=scaled):
    shape = (len(windows), picture.shape[2], *size)
    expected = batch_of([picture[window] for window in windows], shape, how, scale=scale)
    layout = tp.Layout("linear", shape, "uint8")
    check(tp.pack, picture, layout, axes="HWC", resize=tp.Resize(**how), crops=boxes, expected=expected)


def check_random_case(rng, filter, scale):
    source, target = ((random_side(rng, 90), random_side(rng, most)) for most in (400, 150))
    picture = random_picture(rng, *source, (1, 3, 3, 4)[rng.integers(4)])
    boxes, windows = random_boxes(rng, source, 3) if rng.integers(3) == 0 else (None, [np.s_[:]])
    how = random_how(rng, [picture[window].shape[:2] for window in windows], target, picture.shape[2], filter)
    check_resize(picture, target, how, boxes, windows, scale)


@pytest.mark.native
@pytest.mark.parametrize("filter", FILTERS)
def test_the_bytes_are_the_librarys_own(tier, filter, rng):
    for _ in range(40):
        check_random_case(rng, filter, by_library)


@pytest.mark.native
@pytest.mark.parametrize("filter", FILTERS)
def test_so_are_those_of_the_oracle(filter, rng):
    for _ in range(15):
        picture = random_picture(rng, random_side(rng, 80), random_side(rng, 80), 3)
        size = random_side(rng, 80), random_side(rng, 80)
        assert_same(scaled(picture, *size, filter), by_library(picture, *size, filter))


@pytest.mark.parametrize("filter", FILTERS)
def test_random_cases_without_the_libraries(tier, filter, rng):
    for _ in range(6):
        check_random_case(rng, filter, scaled)


@pytest.mark.parametrize("filter", ["opencv-linear", "pillow-bicubic", "torch-bilinear"])
def test_ratios_at_which_fewer_results_share_a_shuffle(tier, filter, rng):
    for ratio in (0.3, 1, 2, 3, 4.1, 4.2, 4.6, 4.8, 8.5, 8.7, 11.9, 12.2, 18.5, 19, 40):
        check_resize(random_picture(rng, 3, int(70 * ratio), 3), (2, 70), {"filter": filter})


@pytest.mark.native
@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize(
    ("source", "target"),
    [((1, 1), (1, 1)), ((1, 1), (3, 16384)), ((2, 1), (16384, 2)), ((3, 16384), (1, 1)), ((16384, 3), (1, 2)),
     ((2, 16384), (3, 16383)), ((16384, 1), (3, 200))],
)  # fmt: skip
def test_extreme_sizes_and_ratios(filter, source, target, rng):
    check_resize(random_picture(rng, *source, 3), target, {"filter": filter}, scale=by_library)


@pytest.mark.native
@pytest.mark.parametrize("filter", FILTERS)
def test_a_camera_frame(tier, filter, rng):
    picture = rng.integers(0, 256, (720, 1280, 3), np.uint8)[..., ::-1]
    how = {"filter": filter, "fit": "letterbox", "fill": 114}
    result = tp.pack(picture, tp.Layout("linear", (1, 3, 416, 416), "uint8"), axes="HWC", resize=tp.Resize(**how))
    assert_same(result, batch_of([picture], result.shape, how, scale=by_library))


@pytest.mark.native
def test_a_filter_so_tall_that_rows_are_done_in_slices(tier, rng):
    how = {"filter": "pillow-lanczos", "fit": (2, 397, 1, 2), "fill": 9}
    check_resize(rng.integers(0, 256, (6000, 20, 4), np.uint8), (4, 400), how, scale=by_library)


def test_taps_that_were_kept_serve_only_the_same_scaling(tier, rng):
    """A call leaves its taps for the next. Most of these differ from the one before in just one respect."""
    picture = rng.integers(0, 256, (20, 90, 3), np.uint8)
    for source, filter, fit in [
        (picture, "pillow-bicubic", (12, 50, 0, 0)),
        (picture, "torch-bicubic", (12, 50, 0, 0)),
        (picture[:, ::-1], "torch-bicubic", (12, 50, 0, 0)),
        (picture[:, ::-1], "torch-bicubic", (12, 50, -1, -1)),
        (picture[:, ::-1], "torch-bicubic", (13, 51, -1, -1)),
        (picture, "opencv-linear", (12, 50, 0, 0)),
        (picture[..., ::-1], "opencv-linear", (12, 50, 0, 0)),
        (np.dstack([picture, picture[..., 0]])[..., :3], "opencv-linear", (12, 50, 0, 0)),
        (np.asfortranarray(picture), "opencv-linear", (12, 50, 0, 0)),
        (picture[:, ::-1], "torch-bicubic", (13, 51, -1, -1)),
        (picture[1:, :0:-1], "torch-bicubic", (13, 51, -1, -1)),
    ]:
        check_resize(source, (8, 40), {"filter": filter, "fit": fit})
