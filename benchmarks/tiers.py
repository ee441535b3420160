"""The suites' cases on the two strongest tiers that this CPU runs, in the same rounds, as a multiple of memcpy."""

import argparse
from functools import partial
from statistics import geometric_mean, median

import tensorpack as tp
from cases import SUITES, Case
from tensorpack import _cache as cache
from tensorpack._native.kernels import registry
from timing import machine, times_memcpy
from workload import Workload


def plan_on(tier: str, work: Workload) -> tp.Plan:
    """A plan keeps the tier that it was made on."""
    registry.select_tier(tier)
    cache.clear()
    return work.plan(threads=1)


def measure(case: Case, tiers: tuple[str, ...]) -> dict[str, float]:
    work = Workload(case)
    source = work.source[..., ::-1] if case.verb == "frame" else work.source
    calls = {tier: partial(plan_on(tier, work), source, out=work.out) for tier in tiers}
    return times_memcpy(calls, work.bytes_moved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="a figure is the median of so many, on fresh buffers")
    runs, tiers = parser.parse_args().runs, registry.supported_tiers()[-2:]
    print(
        f"{machine()}. * runs the same kernels on both, and so shows the noise.\n{'':56}", *map("{:>8}".format, tiers)
    )
    for name, cases in SUITES.items():
        rows = []
        for case in cases:
            samples = [measure(case, tiers) for _ in range(runs)]
            rows.append([median(sample[tier] for sample in samples) for tier in tiers])
            shared = len({plan_on(tier, Workload(case)).explain() for tier in tiers}) == 1
            print(f"{case!s:56}", *map("{:8.2f}".format, rows[-1]), "*" * shared)
        print(
            f"{name + ', geometric mean':56}", *(f"{geometric_mean(column):8.2f}" for column in zip(*rows, strict=True))
        )


if __name__ == "__main__":
    main()
