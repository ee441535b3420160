"""Times the layout or convert suite on one thread, as multiples of memcpy, beside whichever peers are installed.

The peers are NumPy, PyTorch, OpenCV and, if ONEDNN_LIB is the path of libdnnl, oneDNN. Every result is checked.
Each figure is the median of several runs on fresh buffers, and a run takes the best of interleaved rounds.
"""

# oneDNN may need a newer C++ runtime than the one that NumPy would load.
import onednn  # noqa: F401

# isort: split
import argparse
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from cases import SUITES, Case
from peers import PEERS, peer_calls
from timing import OURS, best_peer, machine, times_memcpy, write_json
from workload import Workload


def measure(case: Case, check: bool) -> dict[str, float]:
    work = Workload(case)
    peers = peer_calls(work)
    if check:
        expected = work.verify(peers["NumPy"]).astype(np.float32)
        # Peers may multiply by a reciprocal, or truncate.
        tolerance = 0 if not case.options else 1 if work.out.dtype == np.int8 else 0.01
        for name, call in peers.items():
            if np.abs(work.result_of(call) - expected).max() > tolerance:
                raise SystemExit(f"{name} is not doing the same work: {case}")
    return times_memcpy({OURS: work.ours(), **peers}, work.bytes_moved, rounds=5)


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:50}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--only", default="", help="keep the cases whose label contains this")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--json", type=Path, help="also write the figures here, for chart.py")
    arguments = parser.parse_args()
    cases = [case for case in SUITES[arguments.suite] if arguments.only in str(case)]
    if not cases:
        parser.error(f"no case contains {arguments.only!r}")

    print(machine())
    columns, results = [OURS, *PEERS], {}
    print_row("time as a multiple of memcpy", columns)
    for case in cases:
        runs = [measure(case, check=run == 0) for run in range(arguments.runs)]
        ratios = results[str(case)] = {name: median(run[name] for run in runs) for name in runs[0]}
        print_row(str(case), [f"{ratios[name]:.2f}" if name in ratios else "-" for name in columns])

    ours, peers = [ratios[OURS] for ratios in results.values()], [best_peer(ratios) for ratios in results.values()]
    print(f"\n{OURS}: geometric mean {geometric_mean(ours):.2f}, worst {max(ours):.2f}")
    print(f"best peer of each case: geometric mean {geometric_mean(peers):.2f}, worst {max(peers):.2f}")
    lead, lost = geometric_mean(peers) / geometric_mean(ours), np.greater(ours, peers).sum()
    print(f"{OURS} is {lead:.1f} times as fast, and slower in {lost} of {len(cases)} cases")
    write_json(arguments.json, results)


if __name__ == "__main__":
    main()
