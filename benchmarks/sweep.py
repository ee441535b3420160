"""Looks for cliffs: times seeded random cases on one thread against memcpy, and sums up by kind of case.

A case keeps its number whatever the filters, so `--case N` repeats one and shows its plan. Each result is first held to
NumPy's, or where no NumPy version exists to the portable tier's. "First" is what a call takes beyond a repeated one
when nothing is cached.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

import tensorpack as tp
from draws import SUITES
from draws.trial import MIB, Draw, Trial, band
from tensorpack import _cache as cache
from tensorpack._native.kernels.registry import select_tier
from timing import OURS, best_seconds, machine, memcpy, seconds_per_call, write_json

GOAL = 2.5  # times memcpy


def result_on(tier: str, trial: Trial) -> bytes:
    select_tier(tier)
    cache.clear()
    return trial.call().tobytes()


def first_call_seconds(trial: Trial) -> float:
    cache.clear()
    return seconds_per_call(trial.call) - seconds_per_call(trial.call)


def measure(drawn: Draw, trial: Trial) -> dict[str, float]:
    tier = tp.isa()
    if not trial.by_numpy and result_on("portable", trial) != result_on(tier, trial):
        raise SystemExit(f"The {tier} tier's result differs from the portable one's: {drawn.label}")
    calls = {"memcpy": memcpy(trial.bytes_moved), OURS: trial.call} | (
        {"NumPy": trial.by_numpy} if trial.by_numpy else {}
    )
    seconds = best_seconds(calls, rounds=3 if trial.bytes_moved < 64 * MIB else 2)
    figures = {name: seconds[name] / seconds["memcpy"] for name in calls if name != "memcpy"}
    if seconds[OURS] < 1e-3:  # a longer call varies by more than planning takes
        figures["first"] = 1e6 * median(first_call_seconds(trial) for _ in range(3))
    return figures


def print_summary(label: str, rows: list[dict]) -> None:
    ratios, firsts = [row[OURS] for row in rows], [row["first"] for row in rows if "first" in row]
    within = sum(ratio <= GOAL for ratio in ratios) / len(rows)
    line = f"  {label:40}{len(rows):6}{geometric_mean(ratios):7.2f}{max(ratios):7.2f}{within:12.0%}"
    line += f"{median(firsts):11.0f}{max(firsts):7.0f}" if firsts else " " * 18
    print(line + (f"{sum(row[OURS] > row['NumPy'] for row in rows):19}" if "NumPy" in rows[0] else ""))


def summarise(rows: list[dict]) -> None:
    columns = f"cases   mean  worst  within {GOAL}  first, us  worst" + "  slower than NumPy" * ("NumPy" in rows[0])
    for facet in rows[0]["kinds"]:
        groups = defaultdict(list)
        for row in rows:
            groups[row["kinds"][facet]].append(row)
        print(f"\n{f'By {facet}':42} {columns}")
        for kind in sorted(groups, key=lambda kind: -geometric_mean(row[OURS] for row in groups[kind])):
            print_summary(kind, groups[kind])
    print("\nThe slowest")
    for row in sorted(rows, key=lambda row: -row[OURS])[:10]:
        print(f"  {row['number']:4} {row['case']:76}{row[OURS]:7.2f}")
    print()
    print_summary("All", rows)
    if growth := [row["tenfold"] / row[OURS] for row in rows if "tenfold" in row]:
        print(f"  At ten times the size, the multiple of memcpy changes by {geometric_mean(growth):.2f} in the mean,")
        print(f"  and by {max(growth):.2f} at worst ({len(growth)} cases).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default="layout", choices=SUITES)
    parser.add_argument("--count", type=int, default=400, help="cases to draw, before the filters")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-mib", type=float, default=1024, help="leave out cases with a larger buffer")
    parser.add_argument("--only", default="", help="keep the cases whose label contains this")
    parser.add_argument("--case", type=int, nargs="+", help="run these cases alone, and show their plans")
    parser.add_argument(
        "--tenfold", action="store_true", help="also time each tensor ten times as large, where it fits"
    )
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()

    print(f"{machine()}\n{'time as a multiple of memcpy':83}{'MiB':>7}   ours  first, us  NumPy")
    rows = []
    for number in arguments.case or range(arguments.count):
        drawn = SUITES[arguments.suite](random.Random(f"{arguments.seed} {number}"))
        if drawn.nbytes > arguments.max_mib * MIB or arguments.only not in drawn.label:
            continue
        trial, kinds = drawn.prepare(), drawn.kinds | {"size": band(drawn.nbytes // MIB, (0, 1, 8, 64), " MiB")}
        rows.append(row := {"number": number, "case": drawn.label, "kinds": kinds, **measure(drawn, trial)})
        first = f"{row['first']:.0f}" if "first" in row else ""
        peer = f"{row['NumPy']:7.1f}" if "NumPy" in row else ""
        print(f"  {number:4} {drawn.label:76}{drawn.nbytes / MIB:7.1f}{row[OURS]:7.2f}{first:>11}{peer}", flush=True)
        if arguments.tenfold and drawn.tenfold and 10 * drawn.nbytes <= arguments.max_mib * MIB:
            row["tenfold"] = measure(drawn, drawn.tenfold())[OURS]
        if arguments.case:
            print(trial.explain())
    if not rows:
        parser.error("the filters leave no case")
    if not arguments.case:
        summarise(rows)
    write_json(arguments.json, rows)


if __name__ == "__main__":
    main()
