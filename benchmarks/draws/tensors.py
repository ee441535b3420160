"""Tensors in TensorRT's formats and their usual types, moved or converted, beside NumPy."""

import math
import random
from dataclasses import replace
from functools import partial

import numpy as np

import tensorpack as tp
from by_hand import with_numpy
from cases import IMAGENET, Case
from workload import Workload

from .trial import GIB, KIB, Draw, Trial, band, log_uniform

DTYPES = {
    "linear": ("int8", "float16", "float32"),
    "chw2": ("float16",),
    "hwc8": ("float16",),
    "chw4": ("int8",),
    "chw16": ("float16",),
    "chw32": ("int8", "float16", "float32"),
    "dhwc8": ("float16",),
    "cdhw32": ("int8", "float16"),
    "hwc": ("uint8", "float32"),
    "dla_linear": ("int8", "float16"),
    "dla_hwc4": ("int8", "float16"),
    "hwc16": ("int8", "float16"),
    "dhwc": ("float32",),
}
VOLUMES = ("dhwc8", "cdhw32", "dhwc")


def size_of(case: Case) -> int:
    """Bytes in the larger buffer."""
    formats = filter(None, (case.format, case.source_format))
    packed = max(tp.Layout(format, case.shape, case.dtype, strict=False).nbytes for format in formats)
    return max(packed, math.prod(case.shape) * np.dtype(case.plain_dtype or case.dtype).itemsize)


def with_conversion(case: Case, rng: random.Random) -> Case:
    if case.verb == "repack" or case.dtype == "uint8":
        return case
    scale = {"scale": 0.03} if case.dtype == "int8" else {}
    if case.format not in VOLUMES and (case.dtype == "float32" or rng.random() < 0.2):
        shape = (1, 3, *case.shape[2:])
        return replace(case, verb="frame", shape=shape, plain_dtype="uint8", options=IMAGENET | scale, cropped=False)
    return replace(case, plain_dtype="float32", options=scale)


def random_case(rng: random.Random, convert: bool) -> Case:
    """Draws a size from 64 KiB to 1 GiB and one batch item that fits it; the batch makes up the rest."""
    size, format = log_uniform(rng, 64 * KIB, GIB), rng.choice(list(DTYPES))
    verb, dtype = rng.choice(["pack", "pack", "unpack", "unpack", "repack"]), rng.choice(DTYPES[format])
    if verb == "repack":
        alike = [other for other in DTYPES if dtype in DTYPES[other] and (other in VOLUMES) == (format in VOLUMES)]
        details = {"source_format": rng.choice(alike)}
    else:
        details = {"plain_offset": rng.choice([0, 16, 16, 16, 1, 36]), "cropped": rng.random() < 0.2}
    while True:
        channels = rng.choice([log_uniform(rng, 1, 2048), 2 ** rng.randrange(12)])
        if "dla_hwc4" in (format, details.get("source_format")):
            channels = rng.choice([1, 3, 3, 4])
        side = log_uniform(rng, 5, 2048)
        plane = rng.choice([(2 ** round(math.log2(side)),) * 2, (side | 1, log_uniform(rng, side / 2, side * 2) | 1)])
        depth = [log_uniform(rng, 2, 64)] if format in VOLUMES else []
        case = Case(verb, format, dtype, (1, channels, *depth, *plane), **details)
        case = with_conversion(case, rng) if convert else case
        batch = size // size_of(case)
        if 1 <= batch <= 4096 and batch * size_of(case) >= 64 * KIB:
            return replace(case, shape=(batch, *case.shape[1:]))
        size = max(size, 80 * KIB)


def kinds_of(case: Case) -> dict[str, str]:
    height, width = case.shape[-2:]
    alignment = "misaligned elements" if case.plain_offset % np.dtype(case.plain_dtype or case.dtype).itemsize else None
    return {
        "call": f"{case.verb} {case.format}",
        "dtype": "/".join(filter(None, (case.plain_dtype, case.dtype))),
        "channels": band(case.shape[1], (1, 2, 5, 16, 64, 512)),
        "plane": f"{'odd' if width % 2 else 'power of two'}, {band(height * width, (1, 256, 16384), ' pixels')}",
        "plain array": "none" if case.verb == "repack" else "cropped" if case.cropped else alignment or "whole",
    }


def prepare(case: Case) -> Trial:
    work = Workload(case)
    by_numpy = with_numpy(work)
    work.verify(by_numpy)
    return Trial(work.ours(), work.bytes_moved, lambda: work.plan().explain(), by_numpy)


def draw(rng: random.Random, convert: bool) -> Draw:
    case = random_case(rng, convert)
    axis = rng.choice([0, len(case.shape) - 2])  # more items, or taller ones
    larger = replace(case, shape=tuple(size * 10 if index == axis else size for index, size in enumerate(case.shape)))
    return Draw(str(case), kinds_of(case), size_of(case), partial(prepare, case), partial(prepare, larger))
