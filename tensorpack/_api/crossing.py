"""`Crossing`: all of a recipe that depends only on its verb and its types. It is checked once for every shape."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from .._dtypes import DType, integer_limits, name_of, native
from .._errors import LayoutError
from .._native.description import Stage
from .conversion import check_types, required_range
from .stages import Element, casting_stages, computing_stages, scanning_stages


class Scan(NamedTuple):
    """A pass before an exact cast between integers, which looks for one that does not fit."""

    stages: Sequence[Stage]
    least: int
    most: int
    source: DType
    target: DType

    def refuse(self, misfit: int) -> NoReturn:
        value = misfit % (1 << 64) if self.source == np.uint64 else misfit
        least, most = integer_limits(self.target) or (0, 0)
        raise LayoutError(
            f"The {self.source} value {value} does not fit dtype {self.target}, which holds {least} to {most}. "
            "Pick a wider dtype, or pass scale (and zero_point) to quantize."
        )


class Crossing(NamedTuple):
    verb: str
    have: DType  # in this machine's byte order, as is the next
    want: DType
    name: str
    elements: tuple[Element, Element]
    stages: Sequence[Stage]  # unless there are block scales
    scan: Scan | None


@functools.lru_cache(maxsize=256)
def crossing_of(
    verb: str, source: DType, reads_nibbles: bool, target: DType, writes_nibbles: bool, has_options: bool
) -> Crossing:
    have, want, scan = native(source), native(target), None
    check_types(verb, have, want, has_options)
    read, written = Element(source, reads_nibbles), Element(target, writes_nibbles)
    stages = computing_stages(read, written, True, None, None) if has_options else casting_stages(read, written)
    if not has_options and have != want and (allowed := required_range(have, want)):
        scan = Scan(scanning_stages(read), *allowed, have, want)
    return Crossing(verb, have, want, f"{verb} {name_of(have)} {name_of(want)}", (read, written), stages, scan)
