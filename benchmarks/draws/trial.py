"""What every suite draws: a cheap description of a case, and the way to make its buffers and its call."""

import bisect
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import tensorpack as tp
from timing import Call, placed

KIB, MIB, GIB = 2**10, 2**20, 2**30


@dataclass
class Trial:
    call: Callable[[], np.ndarray]
    bytes_moved: int
    explain: Callable[[], str]
    by_numpy: Call | None = None  # which has been checked to give the same bytes


@dataclass
class Draw:
    label: str
    kinds: dict[str, str]  # by facet, for the summary
    nbytes: int  # of the larger buffer, roughly
    prepare: Callable[[], Trial]
    tenfold: Callable[[], Trial] | None = None  # the same at ten times the size


def log_uniform(rng: random.Random, low: float, high: float) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def band(value: int, starts: tuple[int, ...], unit: str = "") -> str:
    index = bisect.bisect(starts, value) - 1
    return f"{starts[index]}{f' to <{starts[index + 1]}' if index + 1 < len(starts) else ' up'}{unit}"


def spelled(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def trial_of(source: np.ndarray, layout: object, target: object, crops: object = None, **options: object) -> Trial:
    """A repack from `layout`, or without one a pack."""
    options |= {"threads": 1, "strict": False}
    verb = partial(tp.repack, source, layout) if layout else partial(tp.pack, source)
    call = partial(verb, target, **options, **({} if crops is None else {"crops": crops}))
    out = placed(call())
    return Trial(
        partial(call, out=out),
        source.nbytes + out.nbytes,
        lambda: tp.plan(layout or source, target, **options).explain(),
    )
