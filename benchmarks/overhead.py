"""Times what does not grow with the tensor: a call on a tiny one, the import, and reading a small region."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

import tensorpack as tp
from cases import IMAGENET
from timing import Call, best_seconds, machine, write_json
from workload import sample

TIME_THE_IMPORT = "import numpy, time; t = time.perf_counter(); import tensorpack; print(time.perf_counter() - t)"


def against_first(calls: dict[str, Call]) -> dict[str, float]:
    seconds = best_seconds(calls, rounds=25)
    unit, *others = seconds
    return {name: seconds[name] / seconds[unit] for name in others}


def tiny_calls() -> dict[str, float]:
    x, layout = sample((1, 3, 4, 4), "float32"), tp.Layout("chw32", (1, 3, 4, 4), "float32")
    plain, packed, plan = x.copy(), tp.pack(x, layout), tp.plan(x, layout)
    return against_first(
        {
            "np.copyto": lambda: np.copyto(plain, x),
            "pack, to a format": lambda: tp.pack(x, "chw32", out=packed),
            "pack, to a Layout": lambda: tp.pack(x, layout, out=packed),
            "pack, to a new array": lambda: tp.pack(x, "chw32"),
            "unpack": lambda: tp.unpack(packed, layout, out=plain),
            "Plan": lambda: plan(x, out=packed),
        }
    )


def tiny_calls_with_options() -> dict[str, float]:
    pixels = sample((1, 3, 4, 4), "uint8")
    q, floats, out = pixels.view(np.int8), pixels.astype(np.float32), np.empty((1, 1, 4, 4, 4), np.int8)
    mean, std = IMAGENET["mean"], IMAGENET["std"]
    means, stds = np.float32(mean), np.float32(std)
    return against_first(
        {
            "none": lambda: tp.pack(q, "chw4", out=out),
            "scale": lambda: tp.pack(floats, "chw4", dtype="int8", scale=0.03, out=out),
            "mean, std as tuples": lambda: tp.pack(pixels, "chw4", dtype="int8", mean=mean, std=std, scale=2, out=out),
            "mean, std as arrays": lambda: tp.pack(pixels, "chw4", dtype="i1", mean=means, std=stds, scale=2, out=out),
        }
    )


def regions() -> dict[str, float]:
    layout = tp.Layout("chw32", (16, 255, 80, 80), "int8")
    packed = sample(layout.storage_shape, "int8")

    def read(region: tuple[slice, ...] | None) -> Call:
        out = tp.unpack(packed, layout, region=region)
        return lambda: tp.unpack(packed, layout, region=region, out=out, threads=1)

    parts = {
        "whole": None,
        "one batch item (0.063 of the elements)": np.s_[3:4, :, :, :],
        "a 20 x 20 crop (0.063)": np.s_[:, :, 30:50, 30:50],
        "16 channels (0.063)": np.s_[:, 40:56, :, :],
        "every 85th channel (0.012)": np.s_[:, 4::85, :, :],
    }
    return against_first({name: read(region) for name, region in parts.items()})


def import_milliseconds() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as elsewhere:  # the checkout would shadow the installed package
        times = [subprocess.check_output([sys.executable, "-c", TIME_THE_IMPORT], cwd=elsewhere) for _ in range(9)]
    return {"import tensorpack": 1000 * median(map(float, times))}


SECTIONS = {
    "A repeated call on 48 elements, as a multiple of np.copyto": tiny_calls,
    "The same with options, as a multiple of pack without": tiny_calls_with_options,
    "A region of int8 CHW32 (16, 255, 80, 80), as a fraction of the time for the whole": regions,
    "Milliseconds once NumPy is imported": import_milliseconds,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    print(machine())
    results = {}
    for title, measure in SECTIONS.items():
        results[title] = measure()
        print(f"\n{title}", *(f"  {name:42}{figure:7.3f}" for name, figure in results[title].items()), sep="\n")
    write_json(arguments.json, results)


if __name__ == "__main__":
    main()
