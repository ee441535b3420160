"""Draws the figures of suite.py and resize.py: a panel for each file, a row for each library, a dot for each case."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt

from cases import SUITES
from timing import OURS, best_peer

TITLES = {"layout": "Change the layout", "convert": "Also cast, normalise or quantize"}
RESIZE_TITLE = "Resize a frame too, against the filter's library and then pack"
BLUE, DARK, GREY = "#0b62c4", "#444b53", "#8a929b"
TICKS = [2**power for power in range(-1, 12)]


def title_of(results: dict) -> str:
    titles = (TITLES[name] for name, cases in SUITES.items() if results.keys() <= set(map(str, cases)))
    return f"{next(titles, RESIZE_TITLE)} ({len(results)} cases)"


def rows_of(results: dict) -> dict[str, tuple[list[float], str]]:
    """Each row's label, figures and colour. A library that cannot do every case says how many it did."""
    cases = list(results.values())
    rows = {OURS: ([case[OURS] for case in cases], BLUE), "best peer per case": (list(map(best_peer, cases)), DARK)}
    for name in dict.fromkeys(name for case in cases for name in case if name != OURS):
        ratios = [case[name] for case in cases if name in case]
        rows[name if len(ratios) == len(cases) else f"{name} ({len(ratios)} cases)"] = (ratios, GREY)
    return rows


def draw_panel(axes: plt.Axes, results: dict) -> None:
    rows = rows_of(results)
    for y, (ratios, colour) in enumerate(rows.values()):
        mean = geometric_mean(ratios)
        axes.plot(ratios, [y] * len(ratios), "o", color=colour, alpha=0.35, markersize=5, markeredgewidth=0)
        axes.plot(mean, y, "|", color=colour, markersize=13, markeredgewidth=2.5)
        beside = axes.get_yaxis_transform()
        axes.text(1.07, y, f"{mean:.1f}", transform=beside, color=colour, weight="bold", ha="right", va="center")
    axes.axvline(1, color=DARK, linewidth=0.7, zorder=0)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_title(title_of(results), loc="left", fontsize=10, weight="bold")
    axes.grid(axis="x", color="#e6e9ec")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, nargs="+", help="files from suite.py --json or resize.py --json")
    parser.add_argument("--output", type=Path, default=Path("speed.svg"))
    arguments = parser.parse_args()
    reports = [json.loads(path.read_text()) for path in arguments.reports]
    if len({report["machine"] for report in reports}) > 1:
        parser.error("the reports come from different machines or tiers")

    # Text stays text and ids stay put, which keeps the file and its diffs small.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart", "font.size": 9})
    plt.rcParams["font.sans-serif"] = ["DejaVu Sans", "Verdana"]
    size = (7.5, 0.4 + 1.65 * len(reports))
    figure, panels = plt.subplots(len(reports), sharex=True, squeeze=False, figsize=size, layout="constrained")
    for axes, report in zip(panels.flat, reports, strict=True):
        axes.set_xscale("log")
        draw_panel(axes, report["results"])
    low, high = axes.get_xlim()
    ticks = [tick for tick in TICKS if low <= tick <= high]
    axes.set_xticks(ticks, ["memcpy" if tick == 1 else f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    caption = "Time as a multiple of memcpy; lower is better. Dots are cases, bars and figures geometric means."
    axes.set_xlabel(f"{caption}\nOne thread, {reports[0]['machine']}", fontsize=8, color=DARK)
    figure.savefig(arguments.output, metadata={"Date": None} if arguments.output.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
