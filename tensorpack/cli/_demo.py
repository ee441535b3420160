"""`tensorpack demo`."""

import contextlib
import math
import platform
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._api import pack
from .._catalog.layout import Layout
from .._interop.arrays import Array, aligned_empty
from .._native.kernels.registry import isa
from .._resize import Resize
from ._report import report, table

SUMMARY = (
    "Pack a camera frame and real-sized tensors, check the bytes against plain NumPy, and time both beside memcpy."
)
EXAMPLES = """
  tensorpack demo
  TENSORPACK_ISA=portable tensorpack demo
"""
_MEAN, _STD = np.array([123.675, 116.28, 103.53], "float32"), np.array([58.395, 57.12, 57.375], "float32")
_SCALE = np.float32(0.0208)
_SIDE, _GREY = 416, 114  # at 640, the filter would only pick every third pixel
_ROUNDS, _SECONDS_PER_TURN = 5, 0.01


class _Case(NamedTuple):
    title: str
    source: Array
    layout: Layout
    options: dict[str, Any]
    by_numpy: Callable[[Array], Array]  # gives the packed array, or a view that one copy turns into it


def add_arguments(parser: ArgumentParser) -> None:
    """It has none of its own."""


def _blocked(x: Array, lanes: int) -> Array:
    batch, channels, height, width = x.shape
    padded = np.pad(x, [(0, 0), (0, -channels % lanes), (0, 0), (0, 0)]) if channels % lanes else x
    return padded.reshape(batch, -1, lanes, height, width).transpose(0, 1, 3, 4, 2)


def _normalised_hwc4(frame: Array) -> Array:
    steps = np.rint((frame.astype(np.float32) - _MEAN) / _STD / _SCALE)
    return np.pad(steps.clip(-128, 127).astype(np.int8), [(0, 0), (0, 0), (0, 1)])[None]


def _neighbours(length: int, scaled: int) -> tuple[Array, Array]:
    """For each result of OpenCV's shrinking: the first of its two sources, and the second's share in 2048ths."""
    share, first = np.modf(((np.arange(scaled) + 0.5) * (length / scaled) - 0.5).astype(np.float32))
    return first.astype(np.intp), np.rint(share * 2048).astype(np.int32)


def _letterboxed(frame: Array) -> Array:
    """For a frame that is wider than it is high, and larger than the result."""
    height = round(len(frame) * _SIDE / frame.shape[1])
    (y, lower), (x, right) = _neighbours(len(frame), height), _neighbours(frame.shape[1], _SIDE)
    total = np.full((height, _SIDE, 3), 2, np.int32)
    for rows, share in (frame[y], 2048 - lower), (frame[y + 1], lower):
        across = rows[:, x] * (2048 - right[:, None]) + rows[:, x + 1] * right[:, None]
        total += (across >> 4) * share[:, None, None] >> 16
    top = (_SIDE - height) // 2
    return np.pad((total >> 2).astype(np.uint8), [(top, _SIDE - height - top), (0, 0), (0, 0)], constant_values=_GREY)


def _cases() -> Iterator[_Case]:
    random = np.random.default_rng(0)
    frame = random.integers(0, 256, (1080, 1920, 3), np.uint8)[..., ::-1]
    options = {"axes": "HWC", "mean": _MEAN, "std": _STD, "scale": _SCALE}
    yield _Case(
        f"1080p BGR, letterboxed to {_SIDE}, to int8 DLA_HWC4",
        frame,
        Layout("dla_hwc4", (1, 3, _SIDE, _SIDE), "int8"),
        options | {"resize": Resize("opencv-linear", fit="letterbox", fill=_GREY)},
        lambda x: _normalised_hwc4(_letterboxed(x)),
    )
    layout = Layout("dla_hwc4", (1, 3, 1080, 1920), "int8")
    yield _Case("1080p BGR to normalised int8 DLA_HWC4", frame, layout, options, _normalised_hwc4)
    heads = random.integers(-128, 128, (1, 255, 80, 80), np.int8)
    yield _Case("int8 1x255x80x80 to CHW32", heads, Layout("chw32", heads.shape, "int8"), {}, lambda x: _blocked(x, 32))
    maps = random.standard_normal((1, 64, 160, 160), np.float32).astype(np.float16)
    yield _Case("fp16 1x64x160x160 to CHW16", maps, Layout("chw16", maps.shape, "fp16"), {}, lambda x: _blocked(x, 16))


def _best_seconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, so that a slow spell of the machine hits all alike."""
    best = dict.fromkeys(calls, math.inf)
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            deadline = time.perf_counter() + _SECONDS_PER_TURN
            while (start := time.perf_counter()) < deadline:
                call()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def _measure(case: _Case) -> dict[str, Any]:
    ours, theirs = case.layout.empty(), case.layout.empty()
    half = (case.source.nbytes + case.layout.nbytes) // 2
    source, target = (aligned_empty((half,), np.dtype(np.uint8)) for _ in range(2))
    source.fill(1)
    seconds = _best_seconds(
        {
            "memcpy": lambda: np.copyto(target, source),
            "tensorpack": lambda: pack(case.source, case.layout, out=ours, threads=1, **case.options),
            "numpy": lambda: np.copyto(theirs, case.by_numpy(case.source)),
        }
    )
    return {"case": case.title, "same_bytes": ours.tobytes() == theirs.tobytes(), "seconds": seconds}


def _cpu() -> str:
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def run(arguments: Namespace) -> int:
    results = [_measure(case) for case in _cases()]
    rows = [["", "memcpy", "tensorpack", "NumPy", "bytes"]]
    for result in results:
        floor, *others = result["seconds"].values()
        times = [f"{seconds * 1e3:.2f} ms ({seconds / floor:.1f}x)" for seconds in others]
        rows.append([result["case"], f"{floor * 1e3:.2f} ms", *times, "same" if result["same_bytes"] else "DIFFER"])
    heading = f"{_cpu()}, {isa()} tier, one thread. In brackets: times memcpy of as many bytes."
    report(arguments, {"cpu": _cpu(), "tier": isa(), "results": results}, [heading, *table(rows)])
    return 0 if all(result["same_bytes"] for result in results) else 1
