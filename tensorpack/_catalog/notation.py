"""`Format`: a rule for ordering memory, and the notation that writes one."""

import enum
import functools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._advice import phrase
from .._checks import MAX_BYTES, Shape, whole_number
from .._dtypes import DType
from .._errors import LayoutError

VENDOR_ORDER = "NCDHW"


def channels_last(rank: int) -> str:
    """The usual letters for an array that has its channels last, for advice."""
    return ("NDHWC" if rank > 4 else "NHWC")[-rank:]


class TensorFormat(enum.IntEnum):
    """TensorRT's formats, with its names and values."""

    LINEAR = 0
    CHW2 = 1
    HWC8 = 2
    CHW4 = 3
    CHW16 = 4
    CHW32 = 5
    DHWC8 = 6
    CDHW32 = 7
    HWC = 8
    DLA_LINEAR = 9
    DLA_HWC4 = 10
    HWC16 = 11
    DHWC = 12


class Term(NamedTuple):
    """One term of an order: `C` is ("C", None), and `16c` is ("C", 16)."""

    letter: str
    size: int | None
    block: int = 0  # how many indices one of its steps spans; 0 for all that the terms after it hold


class Arrangement(NamedTuple):
    """What a format asks of one tensor."""

    terms: tuple[Term, ...]
    multiple: Mapping[str, int]
    align: Mapping[str, int]


_TERM = r"([A-Z])|([1-9][0-9]{0,8})([a-z])"
_MAX_TERMS = 24


@functools.lru_cache(maxsize=64)
def parse_order(order: str) -> tuple[Term, ...]:
    if not re.fullmatch(f"(?:{_TERM}){{0,{_MAX_TERMS}}}", order):
        raise LayoutError(
            f"Cannot read the order {order!r}. Write capitals for axes, outermost first, and a positive size with a "
            f'small letter for an inner block, as in "NCHW16c"; at most {_MAX_TERMS} terms.'
        )
    terms: list[Term] = []
    for capital, size, small in re.findall(_TERM, order):
        letter = capital or small.upper()
        if capital and Term(letter, None) in terms:
            raise LayoutError(f"The order {order!r} has {letter} twice. Write an inner block as in 4{letter.lower()}.")
        if small and Term(letter, None) not in terms:
            raise LayoutError(f"The order {order!r} has a block {size}{small} but no {letter} before it. Add the axis.")
        terms.append(Term(letter, int(size) if size else None))
    return tuple(terms)


def _logical_order(order: str, axes: object) -> str:
    letters = {term.letter for term in parse_order(order)}
    if axes is None:
        if others := letters - set(VENDOR_ORDER):
            raise LayoutError(
                f"The order {order!r} has {', '.join(sorted(others))}, outside {VENDOR_ORDER}. "
                + phrase("Pass axes= with every letter in the order of the logical shape.", "Use those letters.")
            )
        return "".join(letter for letter in VENDOR_ORDER if letter in letters)
    if not isinstance(axes, str) or sorted(axes) != sorted(letters):
        raise LayoutError(f"axes is {axes!r}, but it must hold each capital of the order {order!r} exactly once.")
    return axes


def _per_axis(option: str, values: object, axes: str) -> dict[str, int]:
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise LayoutError(f'{option} is {values!r}. Pass a mapping from axis to number, such as {{"{axes[0]}": 8}}.')
    checked = {}
    for letter, value in values.items():
        if letter not in tuple(axes):
            raise LayoutError(f"{option} names the axis {letter!r}, but this format's axes are {', '.join(axes)}.")
        number = whole_number(value)
        if number is None or not 1 <= number <= MAX_BYTES:
            raise LayoutError(f"{option}[{letter!r}] is {value!r}. Pass a whole number from 1 up.")
        checked[letter] = number
    return dict(sorted(checked.items()))


class Format:
    """A rule for ordering memory, in TVM's notation.

    Capitals in `order` are axes, outermost first, and `16c` is an inner block of 16 along C. `axes` is the order of
    the logical shape. `multiple` pads axes, in elements; `align` rounds their strides up, in bytes.

        Format("NCHW8c")                    # oneDNN's nChw8c
        Format("CHW4c", align={"C": 16})    # ncnn
    """

    __slots__ = ("_align", "_axes", "_identity", "_multiple", "_order")

    def __init__(
        self,
        order: str,
        *,
        axes: str | None = None,
        multiple: Mapping[str, int] | None = None,
        align: Mapping[str, int] | None = None,
    ) -> None:
        if not isinstance(order, str) or not order:
            raise LayoutError(f'The order is {order!r}. Pass a string such as "NCHW16c".')
        self._order = order
        self._axes = _logical_order(order, axes)
        self._multiple = _per_axis("multiple", multiple, self._axes)
        self._align = _per_axis("align", align, self._axes)
        self._identity: object = (order, self._axes, *(tuple(d.items()) for d in (self._multiple, self._align)))

    @property
    def name(self) -> str:
        """The vendor's name for a built-in format, and the order for any other."""
        return self._order

    def _for_dtype(self, dtype: DType) -> "Format":
        """The format that a layout of this type has."""
        return self

    def _arrangement(self, shape: Shape, dtype: DType, dla: str | None) -> Arrangement:
        return Arrangement(parse_order(self._order), self._multiple, self._align)

    def _options(self) -> dict[str, Any]:
        axes = None if self._axes == "".join(a for a in VENDOR_ORDER if a in self._axes) else self._axes
        options = {"axes": axes, "multiple": self._multiple, "align": self._align}
        return {option: value for option, value in options.items() if value}

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Format):
            return self._identity == other._identity
        return self._identity is other if isinstance(other, TensorFormat) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Format, **self._options()), (self._order,)

    def __repr__(self) -> str:
        return f"Format({self._order!r}{''.join(f', {key}={value!r}' for key, value in self._options().items())})"
