"""Ascend's fractal formats on the weights of real models, on one thread, as a multiple of memcpy."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

import tensorpack as tp
import timing

TARGET = 2.5
WEIGHTS = {
    "FRACTAL_NZ": {
        "BERT-base attention": (768, 768),
        "BERT-base feed-forward": (3072, 768),
        "ResNet-50 classifier": (1000, 2048),
        "Llama-7B attention": (4096, 4096),
        "Llama-7B down projection": (4096, 11008),
    },
    "FRACTAL_Z": {
        "ResNet-50 stem": (64, 3, 7, 7),
        "ResNet-50 stage 2, 3 x 3": (128, 128, 3, 3),
        "ResNet-50 stage 3, 3 x 3": (256, 256, 3, 3),
        "ResNet-50 stage 4, 3 x 3": (512, 512, 3, 3),
        "ResNet-50 stage 4, 1 x 1": (2048, 512, 1, 1),
        "YOLOv3 head": (255, 1024, 1, 1),
        "AlexNet 5 x 5": (192, 64, 5, 5),
        "ViT-B/16 patches": (768, 3, 16, 16),
    },
}
DTYPES = ("float16", "int8")


def measure(layout: tp.Layout) -> dict[str, float]:
    values = np.random.default_rng(0).integers(-100, 100, layout.shape, np.int8)
    weights = timing.placed(values.astype(layout.dtype))
    packed, unpacked = tp.pack(weights, layout), timing.placed(np.zeros_like(weights))
    calls = {
        "pack": partial(tp.pack, weights, layout, out=packed, threads=1),
        "unpack": partial(tp.unpack, packed, layout, out=unpacked, threads=1),
    }
    ratios = timing.times_memcpy(calls, weights.nbytes + layout.nbytes)
    if unpacked.tobytes() != weights.tobytes():
        raise SystemExit(f"{layout} did not come back as it went in.")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the cases whose line contains this text")
    parser.add_argument("--json", type=Path, help="also save the results here")
    arguments = parser.parse_args()

    print(f"{timing.machine()}. Times memcpy; * is over the target of {TARGET}.")
    print(f"{'':64}  pack   unpack")
    results = {}
    for format, shapes in WEIGHTS.items():
        for name, shape in shapes.items():
            for dtype in DTYPES:
                case = f"{format:11}{dtype:8}{name:26}{shape!s:19}"
                if arguments.only in case:
                    ratios = results[" ".join(case.split())] = measure(tp.Layout(format, shape, dtype))
                    print(case, *(f"{ratio:5.2f}{'*' if ratio > TARGET else ' '}  " for ratio in ratios.values()))
    timing.write_json(arguments.json, results)


if __name__ == "__main__":
    main()
