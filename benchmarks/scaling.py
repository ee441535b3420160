"""Times threads against one thread, from tiny tensors to large, beside what a second thread gives memcpy."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median

from by_hand import with_numpy
from cases import IMAGENET, Case
from timing import Call, best_seconds, machine, memcpy, write_json
from workload import Workload

# One row of each; the height is set by the size.
KINDS = [
    Case("pack", "chw32", "int8", (1, 64, 1, 56)),
    Case("unpack", "chw16", "float16", (1, 48, 1, 40), "float32"),
    Case("frame", "dla_hwc4", "float16", (1, 3, 1, 640), "uint8", IMAGENET),
]


def parallel_memcpy(bytes_moved: int, helper: ThreadPoolExecutor) -> Call:
    """Half on each of two threads. The handover goes through Python, so small sizes look worse than they are."""
    mine, theirs = memcpy(bytes_moved // 2), memcpy(bytes_moved // 2)

    def run() -> None:
        pending = helper.submit(theirs)
        mine()
        pending.result()

    return run


def speedups(work: Workload, helper: ThreadPoolExecutor) -> dict[str, float]:
    calls = {"one": work.ours(1), "default": work.ours(None), "two": work.ours(2)}
    calls |= {"one memcpy": memcpy(work.bytes_moved), "two memcpys": parallel_memcpy(work.bytes_moved, helper)}
    seconds = best_seconds(calls, rounds=5)
    return {
        "default": seconds["one"] / seconds["default"],
        "two threads": seconds["one"] / seconds["two"],
        "two memcpys": seconds["one memcpy"] / seconds["two memcpys"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-mib", type=float, default=256, help="most bytes read plus written")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()

    print(f"{machine()}\n{'speed as a multiple of one thread':50}{'MiB moved':>10}  default  two threads  two memcpys")
    results = {}
    with ThreadPoolExecutor(1) as helper:
        for kind in KINDS:
            height, row_bytes = 1, Workload(kind).bytes_moved
            while height * row_bytes <= arguments.max_mib * 2**20:
                work = Workload(replace(kind, shape=(*kind.shape[:2], height, kind.shape[3])))
                work.verify(with_numpy(work))
                runs = [speedups(work, helper) for _ in range(arguments.runs)]
                row = results[str(work.case)] = {name: median(run[name] for run in runs) for name in runs[0]}
                cells = "".join(f"{figure:{len(name) + 2}.2f}" for name, figure in row.items())
                print(f"{work.case!s:50}{work.bytes_moved / 2**20:10.2f}{cells}", flush=True)
                height *= 2

    print(f"\nThe default at its worst: {min(row['default'] for row in results.values()):.2f} of one thread's speed")
    if scalable := [row["two threads"] for row in results.values() if row["two memcpys"] >= 1.5]:
        print(f"Two threads, where two memcpys give 1.5: median {median(scalable):.2f}, least {min(scalable):.2f}")
    write_json(arguments.json, results)


if __name__ == "__main__":
    main()
