"""The seven filters and the fits in NumPy, for where their libraries cannot run. Nothing here uses the package.

Pictures are (H, W, C) uint8. test_filters.py holds this to the libraries themselves.
"""

import math
from fractions import Fraction

import numpy as np

FILTERS = ("opencv-linear", "opencv-nearest", "pillow-bilinear", "pillow-bicubic", "pillow-lanczos", "torch-bilinear",
           "torch-bicubic")  # fmt: skip
FITS = ("stretch", "letterbox", "letterbox-corner", "crop", "crop-floor", "text-line", "pad")


def _neighbours(x, axis, size):
    """OpenCV's two products along an axis."""
    centres = np.float32((np.arange(size) + 0.5) * (1 / (size / x.shape[axis])) - 0.5)
    if axis == 1:
        centres = centres.clip(0, x.shape[1] - 1)
    before = np.floor(centres)
    for offset, share in enumerate((1 - (centres - before), centres - before)):
        weights = np.rint(share * 2048).astype(int).reshape(-1, *[1] * (2 - axis))
        yield x.take(before.astype(int) + offset, axis, mode="clip") * weights


def _curve(name, t):
    if name == "lanczos":
        sinc = np.vectorize(lambda u: math.sin(u * math.pi) / (u * math.pi) if u else 1.0)
        return np.where((t >= -3) & (t < 3), sinc(t) * sinc(t / 3), 0)
    t = abs(t)
    if name == "bilinear":
        return (1 - t).clip(0)
    return np.select([t < 1, t < 2], [(1.5 * t - 2.5) * t * t + 1, (((t - 5) * t + 8) * t - 4) * -0.5])


def _antialiased(x, size, library, name):
    """Along the first axis."""
    if size == len(x):
        return x
    step = len(x) / size
    reach = {"bilinear": 1, "bicubic": 2, "lanczos": 3}[name] * max(step, 1)
    centres = (np.arange(size)[:, None] + 0.5) * step
    starts, ends = ((centres + side + 0.5).astype(int).clip(0, len(x)) for side in (-reach, reach))
    places = starts + np.arange((ends - starts).max())
    shares = _curve(name, (places - centres + 0.5) * (1 / max(step, 1))) * (places < ends)
    shares /= shares.cumsum(1)[:, -1:]
    bits = 22
    while library == "torch" and int(shares.max() * 2**bits + 0.5) >= 2**15:
        bits -= 1
    weights = (shares * 2**bits + np.where(shares < 0, -0.5, 0.5)).astype(int)
    total = np.einsum("dk,dk...->d...", weights, x.take(places, 0, mode="clip"))
    return ((total + 2 ** (bits - 1)) >> bits).clip(0, 255)


def scaled(picture, height, width, filter):
    x, (library, name) = picture.astype(int), filter.split("-")
    if name == "nearest":
        for axis, size in enumerate((height, width)):
            x = x.take((np.arange(size) * (1 / (size / x.shape[axis]))).astype(int), axis, mode="clip")
    elif name == "linear":
        rows = sum(_neighbours(x, 1, width)) >> 4
        x = (sum(product >> 16 for product in _neighbours(rows, 0, height)) + 2) >> 2
    else:
        x = _antialiased(_antialiased(x.swapaxes(0, 1), width, library, name).swapaxes(0, 1), height, library, name)
    return x.astype(np.uint8)


def place(source, target, fit="stretch", short_side=None):
    """(height, width, top, left)."""
    (h, w), (rows, columns) = source, target
    if fit in ("crop", "crop-floor"):
        sides = [side * (short_side or min(target)) // min(source) for side in source]
        halve = round if fit == "crop" else math.floor
        excess = [Fraction(side - room, 2) for side, room in zip(sides, target, strict=True)]
        return *sides, *(-halve(half) if half >= 0 else math.floor(-half) for half in excess)
    gain = min(rows / h, columns / w)
    if fit == "letterbox":
        h, w = round(h * gain) or 1, round(w * gain) or 1
        return h, w, (rows - h) // 2, (columns - w) // 2
    sizes = {
        "stretch": target,
        "letterbox-corner": (int(h * gain) or 1, int(w * gain) or 1),
        "text-line": (rows, min(columns, math.ceil(rows * (w / h)))),
        "pad": source,
    }
    return (*sizes[fit], 0, 0) if isinstance(fit, str) else fit


def fitted(picture, target, filter, fit="stretch", short_side=None, fill=0, scale=scaled):
    """(C, H, W) pixels, and an (H, W) mask of the border."""
    height, width, top, left = place(picture.shape[:2], target, fit, short_side)
    y, x = np.arange(target[0])[:, None] - top, np.arange(target[1]) - left
    border = (y < 0) | (y >= height) | (x < 0) | (x >= width)
    pixels = scale(picture, height, width, filter)[y.clip(0, height - 1), x.clip(0, width - 1)]
    pixels[border] = fill or 0
    return pixels.transpose(2, 0, 1), border


def batch_of(pictures, shape, how, convert=lambda pixels: pixels, zero=0, scale=scaled):
    """An (N, C, H, W) batch. `how` are the arguments of a Resize, and `zero` is the border if its fill is None."""
    batch = np.zeros(shape, convert(np.zeros((1, *shape[1:]), np.uint8)).dtype)
    for item, picture in zip(batch, pictures, strict=False):
        pixels, border = fitted(picture, shape[2:], **how, scale=scale)
        item[...] = convert(pixels[None])[0]
        if how.get("fill", 0) is None:
            item[:, border] = np.reshape(zero, (-1, 1)).astype(np.float32).astype(batch.dtype)
    return batch


def random_side(rng, most):
    return int(rng.integers(1, (4, 40, most, most)[rng.integers(4)] + 1))


def random_how(rng, sizes, target, channels, filter=None):
    """Arguments for a Resize that takes pictures of all these sizes."""
    fit = (*FITS, None)[rng.integers(len(FITS) + 1)]
    how = {"filter": filter or FILTERS[rng.integers(len(FILTERS))], "fit": fit}
    how["fill"] = (0, 114, None, tuple(rng.integers(0, 256, channels).tolist()))[rng.integers(4)]
    if fit is None:
        corner = (int(rng.integers(-side, side + 2)) for side in target)
        how["fit"] = (*(random_side(rng, 2 * side) for side in target), *corner)
    elif fit.startswith("crop") and rng.integers(2):
        how["short_side"] = random_side(rng, min(target) + 20)
    too_large = fit == "pad" and any(h > target[0] or w > target[1] for h, w in sizes)
    too_slow = fit and fit.startswith("crop") and any(max(size) > 12 * min(size) for size in sizes)
    return random_how(rng, sizes, target, channels, filter) if too_large or too_slow else how


def random_boxes(rng, size, count):
    """Boxes that may stick out of the picture, and the slices of it that they stand for."""
    corners = rng.integers(0, size[::-1], (count, 2))
    ends = corners + rng.integers(1, np.add(size[::-1], 3), (count, 2))
    corners[corners < 3] -= 4
    boxes = np.hstack([corners, ends])
    return boxes, [np.s_[max(y0, 0) : y1, max(x0, 0) : x1] for x0, y0, x1, y1 in boxes]


def random_picture(rng, height, width, channels):
    """Noise, or black and white, whose overshoots are clamped. It lies in memory in one of the ways that users' do."""
    arrangements = (
        (lambda x: x, (height, width, channels)),
        (lambda x: x[..., ::-1], (height, width, channels)),
        (lambda x: x[..., :channels], (height, width, 4)),
        (lambda x: x[..., ::-1][..., :channels], (height, width, 4)),
        (lambda x: x[::-1, ::-1], (height, width, channels)),
        (lambda x: x[1::2, 3:-2], (2 * height, width + 5, channels)),
        (lambda x: x[:, ::2], (height, 2 * width, channels)),
        (lambda x: x.transpose(1, 2, 0), (channels, height, width)),
        (lambda x: x.transpose(1, 2, 0)[:, ::-1, ::-1], (channels, height, width)),
        (lambda x: x.swapaxes(0, 1), (width, height, channels)),
    )
    view, shape = arrangements[rng.integers(len(arrangements))]
    stored = rng.integers(0, 256, shape, np.uint8)
    return view(stored if rng.integers(3) else (stored >> 7) * np.uint8(255))
