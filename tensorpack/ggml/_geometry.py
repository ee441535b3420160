"""A tensor's `ne` and `nb`: extents in values and strides in bytes, innermost first, always four of each."""

from collections.abc import Iterable
from typing import Any

from .. import _checks
from .._errors import LayoutError
from ._types import BlockType, row_bytes

MAX_DIMS = 4
Dims = tuple[int, ...]


def whole_number(value: Any, role: str) -> int:
    """One that ggml's 64-bit fields could hold."""
    number = _checks.whole_number(value)
    if number is None or not 0 <= number < 2**63:
        raise LayoutError(f"{role} is {value!r}. Pass a whole number from 0 up, below 2**63.")
    return number


def whole_numbers(values: Any, role: str) -> Dims:
    """A lone number counts as a sequence of one."""
    listed = values if isinstance(values, Iterable) else [values]
    return tuple(whole_number(value, f"An entry of {role}") for value in listed)


def padded_extents(ne: Dims) -> Dims:
    if not 1 <= len(ne) <= MAX_DIMS:
        raise LayoutError(f"ne is {ne}, but a ggml tensor has 1 to {MAX_DIMS} axes. Merge some, or pass at least one.")
    return ne + (1,) * (MAX_DIMS - len(ne))


def strides(kind: BlockType, ne: Dims, given: Dims = ()) -> Dims:
    """The strides from nb[1] on are those given, and then dense."""
    row = row_bytes(kind, ne[0])
    nb = [kind.type_size, *(given or [row])]
    while len(nb) < MAX_DIMS:
        nb.append(nb[-1] * ne[len(nb) - 1])
    whole_number(max(*nb, span(kind, ne, tuple(nb))), f"The size in bytes of a tensor with ne {ne}")
    return tuple(nb)


def in_blocks(kind: BlockType, ne: Dims) -> Dims:
    return (ne[0] // kind.blck_size, *ne[1:])


def span(kind: BlockType, ne: Dims, nb: Dims) -> int:
    """ggml_nbytes: from the first byte to the last, with any gaps."""
    if 0 in ne:
        return 0
    return kind.type_size + sum((count - 1) * step for count, step in zip(in_blocks(kind, ne), nb, strict=True))


def is_contiguous(kind: BlockType, ne: Dims, nb: Dims) -> bool:
    axes = zip(in_blocks(kind, ne), nb, strides(kind, ne), strict=True)
    return all(count == 1 or step == dense for count, step, dense in axes)
