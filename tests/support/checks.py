"""Comparing to the bit, and running a call under guard."""

import re
from contextlib import contextmanager

import numpy as np
import pytest

import tensorpack as tp

from .guards import GARBAGE, Guarded


def bits(x):
    """The elements as unsigned integers in this machine's byte order."""
    unsigned = np.dtype(f"u{x.itemsize}")
    return x.view(unsigned) if x.dtype.isnative else x.view(unsigned).byteswap()


def assert_same(actual, expected, *, any_nan=False):
    """Same shape, dtype and bits. With `any_nan`, one NaN is as good as another."""
    assert (actual.shape, actual.dtype.name) == (expected.shape, expected.dtype.name)
    wrong = bits(actual) != bits(expected)
    if any_nan and wrong.any():
        with np.errstate(all="ignore"):
            wrong &= (actual == actual) | (expected == expected)
    if wrong.any():
        first = tuple(np.argwhere(wrong)[0].tolist())
        raise AssertionError(
            f"{wrong.sum()} of {wrong.size} differ, first at {first}: {actual[first]!r}, not {expected[first]!r}"
        )


def check(verb, source, *arguments, expected, out_like=None, any_nan=False, **options):
    """`verb(source, *arguments, out=garbage, **options)` must write `expected`, and touch nothing else.

    It runs with both buffers against the guard page before them, against the one after them, and misaligned.
    `out_like` gives `out` other strides than C order.
    """
    out_like = np.empty(expected.shape, expected.dtype) if out_like is None else out_like
    skew = 1 + (source.size + expected.size) % 63
    for side, source_gap, out_gap in (("start", 0, 0), ("end", 0, 0), ("start", skew, 64 - skew)):
        guarded_source, out = Guarded(source, side, source_gap).holding(source), Guarded(out_like, side, out_gap)
        try:
            assert verb(guarded_source, *arguments, out=out.array, **options) is out.array
            assert_same(out.array, expected, any_nan=any_nan)
            out.assert_nothing_else_written()
        except (AssertionError, tp.TensorpackError) as error:
            raise AssertionError(
                f"{error}\n{verb.__name__} of {source.dtype} {source.shape} with strides {source.strides}, "
                f"{arguments}, {options}, into strides {out_like.strides}, {out_gap} bytes from the {side}"
            ) from error


@contextmanager
def refused(match=None, *, out=None, error=tp.LayoutError):
    """The block must raise `error`, and leave `out`, which is filled with garbage first, as it was."""
    if out is not None:
        bits(out)[...] = GARBAGE
    with pytest.raises(error, match=match) as caught:
        yield caught
    assert out is None or (bits(out) == GARBAGE).all(), "out was written"


def assert_fast(plan):
    """Every box of the plan runs on a SIMD kernel that is made for it."""
    text = plan.explain()
    boxes = re.findall(r"^ +(\S+) \[(\w+)\]", text, re.MULTILINE)
    assert boxes, text
    assert not any("strided" in kernel or tier == "portable" for kernel, tier in boxes), text
