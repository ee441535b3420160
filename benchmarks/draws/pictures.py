"""Frames of every image format, decoded, encoded or resized, into the tensors that models take."""

import random

import numpy as np

import tensorpack as tp
from cases import IMAGENET
from tensorpack._image_formats import IMAGE_ROWS
from timing import placed

from .trial import Draw, Trial, band, log_uniform, spelled, trial_of

FILTERS = (
    *("opencv-linear", "opencv-nearest", "pillow-bilinear", "pillow-bicubic", "pillow-lanczos"),
    *("torch-bilinear", "torch-bicubic"),
)
FITS = ("stretch", "letterbox", "letterbox-corner", "crop", "crop-floor", "text-line")
# Format, type and options.
TENSORS = (
    ("hwc", "uint8", {}),
    ("linear", "uint8", {}),
    ("linear", "float32", IMAGENET),
    ("linear", "float16", IMAGENET),
    ("hwc8", "float16", IMAGENET),
    ("chw2", "float16", IMAGENET),
    ("dla_hwc4", "float16", {"std": 255}),
    ("chw4", "int8", IMAGENET | {"scale": 0.0208}),
)


def frame_size(rng: random.Random) -> tuple[int, int]:
    height = log_uniform(rng, 120, 2200)
    any_size = (height, log_uniform(rng, height / 2, height * 2))
    return rng.choice([(480, 640), (720, 1280), (1080, 1920), any_size, any_size])


def noise(shape: tuple[int, ...]) -> np.ndarray:
    return placed(np.resize(np.random.default_rng(0).integers(0, 256, 100_003, np.uint8), shape), 16)


def model_input(rng: random.Random, shape: tuple[int, ...]) -> tuple[tp.Layout, dict[str, object], str]:
    format, dtype, options = rng.choice(TENSORS)
    options = options if shape[1] == 3 else {name: np.mean(value) for name, value in options.items()}
    return tp.Layout(format, shape, dtype, strict=False), options, f"{format} {dtype}"


def draw_image(rng: random.Random) -> Draw:
    size, format = frame_size(rng), rng.choice(IMAGE_ROWS)
    frame, name = tp.ImageLayout(format, *size), format.name.lower()
    verb = rng.choice(["decode", "decode", "encode"]) if format._sample_bytes == 1 else "decode"
    source, (target, options, other) = frame, model_input(rng, frame.shape)
    if verb == "encode":
        source = tp.Layout(rng.choice(["hwc", "hwc", "linear"]), frame.shape, "uint8", strict=False)
        target, options, other = frame, {}, f"{source.format.name.lower()} uint8"

    def prepare() -> Trial:
        return trial_of(noise((source.nbytes,)), source, target, **options)

    kinds = {"call": f"{verb} {name}", "tensor": other, "frame": "odd" if (size[0] | size[1]) % 2 else "even"}
    return Draw(f"{verb} {name} {spelled(size)} {other}", kinds, max(source.nbytes, target.nbytes), prepare)


def draw_resize(rng: random.Random) -> Draw:
    size, filter, fit = frame_size(rng), rng.choice(FILTERS), rng.choice(FITS)
    name = rng.choice(["bgr", "bgr", "bgr", "rgb", "rgba", "gray", "nv12", "yuyv"])
    frame, batch = tp.ImageLayout(name, *size), rng.choice([1, 1, 1, 16])
    side = log_uniform(rng, 32, 1024 if batch == 1 else 256)
    target, options, tensor = model_input(rng, (batch, frame.shape[1], side, side * (6 if fit == "text-line" else 1)))
    corners = np.array([(rng.randrange(size[1] // 2), rng.randrange(size[0] // 2)) for _ in range(batch)])
    crops = np.hstack([corners, corners + np.array(size[::-1]) // 4]) if batch > 1 else None

    def prepare() -> Trial:
        return trial_of(noise((frame.nbytes,)), frame, target, crops, resize=tp.Resize(filter, fit=fit), **options)

    kinds = {"filter": filter, "fit": fit, "source": name, "tensor": tensor, "crops": str(batch)}
    kinds["shrinking"] = band(size[0] // (4 if batch > 1 else 1) // side, (0, 1, 2, 4, 8), " times")
    label = f"{name} {spelled(size)} {filter} {fit} {tensor} {spelled(target.shape)}"
    return Draw(label, kinds, max(frame.nbytes, target.nbytes), prepare)
