"""Frames to a model's input in one call, against the filter's own library followed by our `pack`.

One thread. Both routes write into buffers made beforehand, and must give the same bytes. Memcpy moves as many bytes as
the source's pixels and the result have together; a filter that skips rows can beat it.
"""

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image

import tensorpack as tp
import timing

IMAGENET = {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
UNIT, INT8 = {"std": 255}, {"std": 255, "scale": 1 / 127}
LIBRARIES = {"opencv": "OpenCV", "pillow": "Pillow", "torch": "PyTorch"}
GOALS = {"OpenCV": 1.8, "Pillow": 6.5, "PyTorch": 1.8}  # the least geometric mean of our leads
MOST_FOR_CHANGING_BOXES = 1.3
Scaler = Callable[[], np.ndarray]


class Case(NamedTuple):
    source: str  # "bgr" is a plain array
    size: tuple[int, int]
    resize: tp.Resize
    layout: tp.Layout  # a batch above 1 is filled with crops
    options: dict

    def __str__(self) -> str:
        crops, _, height, width = self.layout.shape
        target = f"{f'{crops} crops of ' * (crops > 1)}{width}x{height} {self.layout.dtype} {self.layout.format.name}"
        return f"{self.source} {self.size[1]}x{self.size[0]}, {self.resize.filter} {self.resize.fit}, to {target}"


def model(format: str, dtype: str, height: int, width: int = 0, batch: int = 1) -> tp.Layout:
    return tp.Layout(format, (batch, 3, height, width or height), dtype)


YOLO, STRETCH = tp.Resize("opencv-linear", fit="letterbox", fill=114), tp.Resize("opencv-linear")
TIMM = tp.Resize("pillow-bicubic", fit="crop", short_side=256)
DINO = tp.Resize("torch-bicubic", fit="crop-floor", short_side=256)
CROPS = Case("bgr", (1080, 1920), STRETCH, model("linear", "float16", 256, 128, batch=20), IMAGENET)
CASES = [
    Case("bgr", (1080, 1920), YOLO, model("dla_hwc4", "int8", 640), INT8),
    Case("bgr", (1520, 2688), YOLO, model("linear", "float32", 640), UNIT),
    Case("bgr", (480, 640), YOLO, model("linear", "float16", 960), UNIT),
    Case("bgr", (720, 1280), YOLO, model("hwc8", "float16", 512), UNIT),
    Case("nv12", (1080, 1920), YOLO, model("chw4", "int8", 544, 960), INT8),
    Case("nv12", (2160, 3840), YOLO, model("linear", "float16", 608), UNIT),
    CROPS,
    Case("bgr", (333, 500), TIMM, model("linear", "float32", 224), IMAGENET),
    Case("bgr", (1080, 1920), tp.Resize("pillow-bilinear"), model("chw4", "int8", 512), INT8),
    Case("bgr", (427, 640), tp.Resize("pillow-bilinear"), model("linear", "float32", 800, 1199), IMAGENET),
    Case("bgr", (1536, 2048), tp.Resize("pillow-lanczos"), model("linear", "float16", 384), IMAGENET),
    Case("bgr", (720, 1280), tp.Resize("torch-bilinear"), model("linear", "float32", 224), IMAGENET),
    Case("bgr", (480, 640), DINO, model("linear", "float16", 224), IMAGENET),
    Case("bgr", (1080, 1920), tp.Resize("torch-bicubic"), model("linear", "float16", 448), IMAGENET),
]


def random_boxes(rng: np.random.Generator, case: Case) -> np.ndarray:
    """Shaped like people in a street."""
    sizes = rng.integers((40, 100), (260, 500), (case.layout.shape[0], 2))
    corners = rng.integers(0, case.size[::-1] - sizes)
    return np.hstack([corners, corners + sizes])


def by_library(picture: np.ndarray, resize: tp.Resize, size: tuple[int, ...]) -> Scaler:
    """OpenCV's cases have a border, which is filled beforehand. The others' may be cut."""
    place, (library, name) = resize.placement(picture.shape[:2], size), resize.filter.split("-")
    if library == "opencv":
        canvas = np.full((*size, 3), resize.fill, np.uint8)
        window = canvas[place.top :, place.left :][: place.height, : place.width]
        return lambda: cv2.resize(picture, (place.width, place.height), dst=window).base
    kept = np.s_[-place.top : size[0] - place.top, -place.left : size[1] - place.left]
    if library == "pillow":
        image, filter = Image.fromarray(picture), Image.Resampling[name.upper()]
        return lambda: np.asarray(image.resize((place.width, place.height), filter))[kept]
    batch, scale = torch.from_numpy(picture)[None].movedim(-1, 1), torch.nn.functional.interpolate
    return lambda: scale(batch, (place.height, place.width), mode=name, antialias=True)[0].movedim(0, -1).numpy()[kept]


class Work:
    """Fresh buffers for a case, and the two routes."""

    def __init__(self, case: Case, rng: np.random.Generator) -> None:
        self.case, self.out, self.frame = case, case.layout.empty(), None
        self.bgr = timing.placed(rng.integers(0, 256, (*case.size, 3), np.uint8))
        self.boxes = random_boxes(rng, case) if case.layout.shape[0] > 1 else None
        pictures = [self.bgr] if self.boxes is None else [self.bgr[y0:y1, x0:x1] for x0, y0, x1, y1 in self.boxes]
        self.scalers = [by_library(picture, case.resize, case.layout.shape[2:]) for picture in pictures]
        self.bytes_moved = sum(picture.size for picture in pictures) + self.out.nbytes
        if case.source != "bgr":
            self.camera = tp.ImageLayout(case.source, *case.size)
            self.frame = timing.placed(rng.integers(0, 256, self.camera.nbytes, np.uint8))
            self.bytes_moved = self.frame.nbytes + self.out.nbytes
        self.item = tp.Layout(case.layout.format, case.layout.shape[1:], case.layout.dtype)

    def ours(self, boxes: np.ndarray | None = None) -> None:
        _, _, resize, layout, options = self.case
        options = {"resize": resize, "crops": self.boxes if boxes is None else boxes, "threads": 1, **options}
        if self.frame is None:
            tp.pack(self.bgr[..., ::-1], layout, axes="HWC", out=self.out, **options)
        else:
            tp.repack(self.frame, self.camera, layout, out=self.out, **options)

    def theirs(self) -> None:
        if self.frame is not None:
            tp.unpack(self.frame, self.camera, axes="HWC", region=np.s_[:, ::-1], out=self.bgr, threads=1)
        for scaler, out in zip(self.scalers, self.out, strict=True):
            tp.pack(scaler()[..., ::-1], self.item, axes="HWC", out=out, threads=1, **self.case.options)


def peer_of(case: Case) -> str:
    return LIBRARIES[case.resize.filter.partition("-")[0]]


def measure(case: Case, rng: np.random.Generator) -> dict[str, float]:
    work = Work(case, rng)
    work.theirs()
    expected = work.out.tobytes()
    work.out.view(np.uint8)[...] = 0xA5
    work.ours()
    if work.out.tobytes() != expected:
        raise SystemExit(f"{peer_of(case)} gives other bytes: {case}")
    return timing.times_memcpy({timing.OURS: work.ours, peer_of(case): work.theirs}, work.bytes_moved, rounds=4)


def changing_over_fixed(rng: np.random.Generator) -> float:
    """Both go through the same sets of boxes: one takes a new set for each call, the other repeats each."""
    work, sets = Work(CROPS, rng), [random_boxes(rng, CROPS) for _ in range(8)]
    orders = {"changing": sets * 8, "fixed": list(itertools.chain(*([boxes] * 8 for boxes in sets)))}
    seconds = timing.best_seconds({name: lambda o=order: [*map(work.ours, o)] for name, order in orders.items()}, 5)
    return seconds["changing"] / seconds["fixed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="keep the cases whose label contains this")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--json", type=Path, help="also write the figures here, for chart.py")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    rng, results, leads = np.random.default_rng(0), {}, {}

    print(f"{timing.machine()}\n{'time as a multiple of memcpy':80}{'ours':>7}{'library':>9}{'lead':>7}")
    for case in (case for case in CASES if arguments.only in str(case)):
        runs = [measure(case, rng) for _ in range(arguments.runs)]
        results[str(case)] = {name: median(run[name] for run in runs) for name in runs[0]}
        ours, theirs = results[str(case)].values()
        leads.setdefault(peer_of(case), []).append(theirs / ours)
        print(f"{case!s:80}{ours:7.2f}{theirs:9.2f}{theirs / ours:7.1f}", flush=True)
    for name, found in leads.items():
        print(f"{name}: {geometric_mean(found):.1f} times as fast (goal {GOALS[name]}), and at least {min(found):.1f}")
    print(f"Changing boxes over fixed ones: {changing_over_fixed(rng):.2f} (goal: at most {MOST_FOR_CHANGING_BOXES})")
    timing.write_json(arguments.json, results)


if __name__ == "__main__":
    main()
