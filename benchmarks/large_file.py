"""Times `tensorpack pack` on a large int8 file (C = 256) to CHW32, beside `cp`, and watches its memory. Linux only.

    python benchmarks/large_file.py [--gib 2] [--folder DIR]

Both are whole processes, start-up included. The input is in the page cache, and neither waits for the disk.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import timing

CHANNELS, SIDE = 256, 1024


def write_input(path: Path, batch: int) -> None:
    planes = np.random.default_rng(0).integers(-128, 128, (8, SIDE, SIDE), np.int8)
    with path.open("wb") as file:
        header = {"descr": "|i1", "fortran_order": False, "shape": (batch, CHANNELS, SIDE, SIDE)}
        np.lib.format.write_array_header_1_0(file, header)
        for group in range(batch * CHANNELS // len(planes)):
            file.write(planes ^ np.int8(group % 128))


def run(command: list[object], folder: Path) -> tuple[float, float]:
    """The seconds that it takes, and its peak anonymous memory in MiB, sampled every 5 ms."""
    start, peak_kib = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak_kib = max(peak_kib, int(found[1]))
        time.sleep(0.005)
    if process.returncode:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - start, peak_kib / 1024


def check(source: Path, packed: Path) -> None:
    """One row in 97 of every plane."""
    blocks = np.load(source, mmap_mode="r").reshape(-1, 32, SIDE, SIDE)
    stored = np.memmap(packed, np.int8, "r").reshape(-1, SIDE, SIDE, 32)
    np.testing.assert_array_equal(stored[:, ::97], blocks[:, :, ::97].transpose(0, 2, 3, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gib", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--folder", help="where the files go; it needs room for two")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        folder = Path(name).resolve()
        source, target = folder / "x.npy", folder / "x.bin"
        write_input(source, batch=4 * arguments.gib)
        commands = {
            "cp": ["cp", "--reflink=never", source, target],
            "tensorpack": [sys.executable, "-m", "tensorpack", "pack", source, "-f", "chw32", "-o", target],
        }
        runs = {name: [] for name in commands}
        for _ in range(arguments.runs):
            for name, command in commands.items():
                target.unlink(missing_ok=True)
                runs[name].append(run(command, folder))
        check(source, target)

    print(f"{timing.machine()}; {arguments.gib} GiB; the median of {arguments.runs} runs")
    seconds = {name: statistics.median(took for took, _ in results) for name, results in runs.items()}
    for name, results in runs.items():
        ratio, memory = seconds[name] / seconds["cp"], max(peak for _, peak in results)
        each = ", ".join(f"{took:.2f}" for took, _ in results)
        print(f"{name:11}{seconds[name]:5.2f} s  {ratio:4.2f} times cp  {memory:3.0f} MiB anonymous  ({each})")


if __name__ == "__main__":
    main()
