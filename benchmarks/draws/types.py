"""Every pair of number types, cast or converted with options for all channels or for each."""

import math
import random

import ml_dtypes
import numpy as np

import tensorpack as tp
from timing import placed

from .trial import KIB, MIB, Draw, Trial, band, log_uniform, spelled, trial_of

FLOATS = ("float8_e4m3fn", "float16", "bfloat16", "float32", "float64")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
FORMATS = ("linear", "linear", "hwc", "hwc", "hwc8", "chw4", "chw16", "chw32")


def dtype_named(name: str) -> np.dtype:
    return np.dtype(getattr(ml_dtypes, name, name))


def small_numbers(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """Such as every type can hold. Floats are not whole, or they would all be ties for some scale."""
    return placed(np.resize(np.random.default_rng(0).uniform(0, 100, 100_003).astype(dtype_named(dtype)), shape), 16)


def options_for(source: str, target: str, value: object) -> dict[str, object]:
    quantized = (*INTEGERS, "float8_e4m3fn")
    reading = {"source_scale": value} if source in quantized else {"mean": value}
    return reading | ({"scale": value} if target in quantized else {} if source in quantized else {"std": value})


def draw(rng: random.Random) -> Draw:
    source, target = rng.choice(("bool", *FLOATS, *FLOATS, *INTEGERS)), rng.choice((*FLOATS, *FLOATS, *INTEGERS))
    needs_scale = source in FLOATS and target in INTEGERS
    how = rng.choice(["one value", "per channel"] + ([] if needs_scale else ["cast", "cast"]))
    format, packs = rng.choice(FORMATS), rng.random() < 0.5
    channels = rng.choice([3, log_uniform(rng, 1, 512), 2 ** rng.randrange(9)])
    widest = max(dtype_named(source).itemsize, dtype_named(target).itemsize)
    side = max(math.isqrt(log_uniform(rng, 256 * KIB, 32 * MIB) // widest // channels), 7)
    shape = (1, channels, side, side + rng.randrange(2))
    names = ("linear", format) if packs else (format, "linear")
    layouts = [tp.Layout(name, shape, dtype, strict=False) for name, dtype in zip(names, (source, target), strict=True)]

    def prepare() -> Trial:
        value = np.linspace(0.9, 1.3, channels, dtype=np.float32) if how == "per channel" else 1.1234
        options = {} if how == "cast" else options_for(source, target, value)
        return trial_of(small_numbers(layouts[0].storage_shape, source), *layouts, **options)

    kinds = {"source": source, "target": target, "options": how, "formats": ">".join(names)}
    kinds["channels"] = band(channels, (1, 5, 16, 64))
    label = f"{'>'.join(names)} {source}>{target} {spelled(shape)} {how}"
    return Draw(label, kinds, max(layout.nbytes for layout in layouts), prepare)
