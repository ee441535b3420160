"""Looks for cliffs: times seeded random cases on one thread against memcpy and NumPy, and sums up by kind of case.

A case keeps its number whatever the filters, so `--case N` repeats one and shows its plan.
"""

import argparse
import bisect
import math
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import tensorpack as tp
from by_hand import with_numpy
from cases import IMAGENET, Case
from timing import machine, times_memcpy, write_json
from workload import Workload

KIB, MIB, GIB = 2**10, 2**20, 2**30
GOAL = 2.5  # times memcpy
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


def log_uniform(rng: random.Random, low: float, high: float) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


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


def band(value: int, starts: tuple[int, ...], unit: str = "") -> str:
    index = bisect.bisect(starts, value) - 1
    return f"{starts[index]}{f' to <{starts[index + 1]}' if index + 1 < len(starts) else ' up'}{unit}"


def kinds_of(case: Case) -> dict[str, str]:
    height, width = case.shape[-2:]
    alignment = "misaligned elements" if case.plain_offset % np.dtype(case.plain_dtype or case.dtype).itemsize else None
    return {
        "call": f"{case.verb} {case.format}",
        "dtype": "/".join(filter(None, (case.plain_dtype, case.dtype))),
        "channels": band(case.shape[1], (1, 2, 5, 16, 64, 512)),
        "plane": f"{'odd' if width % 2 else 'power of two'}, {band(height * width, (1, 256, 16384), ' pixels')}",
        "size": band(size_of(case) // MIB, (0, 1, 8, 64), " MiB"),
        "plain array": "none" if case.verb == "repack" else "cropped" if case.cropped else alignment or "whole",
    }


def measure(case: Case) -> dict[str, float]:
    work = Workload(case)
    calls = {"tensorpack": work.ours(), "NumPy": with_numpy(work)}
    work.verify(calls["NumPy"])
    return times_memcpy(calls, work.bytes_moved, rounds=5 if work.bytes_moved < 64 * MIB else 2)


def print_summary(label: str, rows: list[dict]) -> None:
    ratios = [row["tensorpack"] for row in rows]
    within = sum(ratio <= GOAL for ratio in ratios) / len(rows)
    lost = sum(row["tensorpack"] > row["NumPy"] for row in rows)
    print(f"  {label:40}{len(rows):6}{geometric_mean(ratios):7.2f}{max(ratios):7.2f}{within:12.0%}{lost:19}")


def summarise(rows: list[dict]) -> None:
    for facet in rows[0]["kinds"]:
        groups = defaultdict(list)
        for row in rows:
            groups[row["kinds"][facet]].append(row)
        print(f"\n{f'By {facet}':42} cases   mean  worst  within {GOAL}  slower than NumPy")
        for kind in sorted(groups, key=lambda kind: -geometric_mean(row["tensorpack"] for row in groups[kind])):
            print_summary(kind, groups[kind])
    print("\nThe slowest")
    for row in sorted(rows, key=lambda row: -row["tensorpack"])[:10]:
        print(f"  {row['number']:4} {row['case']:66}{row['tensorpack']:7.2f}")
    print()
    print_summary("All", rows)
    if growth := [row["tenfold"] / row["tensorpack"] for row in rows if "tenfold" in row]:
        print(f"  At ten times the size, the multiple of memcpy changes by {geometric_mean(growth):.2f} in the mean,")
        print(f"  and by {max(growth):.2f} at worst ({len(growth)} cases).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=400, help="cases to draw, before the filters")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-mib", type=float, default=1024, help="leave out cases with a larger buffer")
    parser.add_argument("--only", default="", help="keep the cases whose label contains this")
    parser.add_argument("--case", type=int, nargs="+", help="run these cases alone, and show their plans")
    parser.add_argument("--convert", action="store_true", help="cast, normalise or quantize as well")
    parser.add_argument("--tenfold", action="store_true", help="also time each case ten times as large, where it fits")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()

    print(f"{machine()}\n{'time as a multiple of memcpy':73}{'MiB':>7}   ours  NumPy{'  tenfold' * arguments.tenfold}")
    rows, most = [], arguments.max_mib * MIB
    for number in arguments.case or range(arguments.count):
        case = random_case(random.Random(f"{arguments.seed} {number}"), arguments.convert)
        if size_of(case) > most or arguments.only not in str(case):
            continue
        row = {"number": number, "case": str(case), "kinds": kinds_of(case), **measure(case)}
        line = f"  {number:4} {case!s:66}{size_of(case) / MIB:7.1f}{row['tensorpack']:7.2f}{row['NumPy']:7.1f}"
        if arguments.tenfold and 10 * size_of(case) <= most:
            axis = 0 if number % 2 else len(case.shape) - 2  # more items, or taller ones
            shape = tuple(size * 10 if index == axis else size for index, size in enumerate(case.shape))
            row["tenfold"] = measure(replace(case, shape=shape))["tensorpack"]
            line += f"{row['tenfold']:9.2f}"
        print(line, flush=True)
        if arguments.case and not (case.cropped and case.verb == "unpack"):  # a Plan cannot write to a crop
            print(Workload(case).plan().explain())
        rows.append(row)
    if not rows:
        parser.error("the filters leave no case")
    if not arguments.case:
        summarise(rows)
    write_json(arguments.json, rows)


if __name__ == "__main__":
    main()
