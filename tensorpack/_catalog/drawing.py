"""Draws a layout's memory map as SVG: memory runs left to right, then down, with one cell per element.

Long runs are shortened to their ends and to the places where the padding starts, so any tensor makes a small picture.
"""

import html
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from .._checks import Shape
from .._dtypes import DType, is_four_bit

Level: TypeAlias = tuple[int, int, int, int]  # axis, block, extent, stride

_COLOURS = ("#f6b3ab", "#b5e0b0", "#aecdf2", "#f7dc96", "#d5bdea", "#a5e0dc", "#f5c3dd", "#d9d2a6")
_PADDING, _INK, _FAINT = "#eceef1", "#1f2328", "#656d76"
_LETTER, _CELL_HEIGHT, _MARGIN, _GAP = 6.7, 22, 14, 6  # pixels
_MOST_ROWS, _MOST_COLUMNS = 16, 16


class MemoryMap(NamedTuple):
    title: str
    shape: Shape
    dtype: DType
    nbytes: int
    levels: Mapping[str, Level]  # by subscript, outermost first
    colour_axis: int


class _Place(NamedTuple):
    """Some levels' share of a cell: its offset, and what it adds to the logical index."""

    offset: int
    coordinates: Shape
    is_gap: bool = False  # bytes that a stride skips
    starts_group: bool = False


def _sum(first: _Place, second: _Place) -> _Place:
    index = tuple(map(int.__add__, first.coordinates, second.coordinates))
    return _Place(first.offset + second.offset, index, first.is_gap or second.is_gap, second.starts_group)


def _shown_steps(slots: int, filled: int, most: int) -> list[int | None]:
    """Which of `slots` to draw when padding starts at `filled`. None stands for those left out."""
    if slots <= most:
        return list(range(slots))
    if most == 1:
        return [0, None]
    landmarks = dict.fromkeys(step for step in (0, slots - 1, filled - 1, filled, *range(most)) if 0 <= step < slots)
    kept = sorted(list(landmarks)[:most])
    shown: list[int | None] = []
    for previous, step in zip([-1, *kept], kept, strict=False):
        shown += [step] if step == previous + 1 else [None, step]
    return shown


def _budgets(slots: Sequence[int], most: int) -> list[int]:
    """Shares `most` cells among nested levels, by trimming the longest."""
    budgets = [min(count, most) for count in slots]
    while math.prod(budgets) > most:
        longest = budgets.index(max(budgets))
        budgets[longest] -= 1
    return budgets


def _places(shape: Shape, levels: Sequence[Level], span: int, most: int) -> list[_Place | None]:
    """The cells of nested levels that fill `span` bytes, in memory order."""
    spans = [span, *(stride for *_, stride in levels)]
    slots = [-(-outer // stride) for outer, (*_, stride) in zip(spans, levels, strict=False)]
    places: list[_Place | None] = [_Place(0, (0,) * len(shape))]
    for (axis, block, extent, stride), count, budget in zip(levels, slots, _budgets(slots, most), strict=True):
        filled = (-(-shape[axis] // block) - 1) % extent + 1
        steps = _shown_steps(count, filled, budget) if len(places) <= most else [0]
        inner: list[_Place | None] = []
        for outer in places:
            for step in steps if outer else [None]:
                if outer is None or step is None:
                    inner.append(None)
                    continue
                index = tuple(step * block * (each == axis) for each in range(len(shape)))
                starts_group = step == 0 and (count > 1 or outer.starts_group)
                inner.append(_sum(outer, _Place(step * stride, index, step >= extent, starts_group)))
        places = inner
    return places


def _split(memory: MemoryMap) -> tuple[list[_Place | None], list[_Place | None]]:
    """Rows and columns. A row holds the innermost level, and the one outside it if that is the last axis."""
    levels = list(memory.levels.values())
    span = memory.nbytes * (2 if is_four_bit(memory.dtype) else 1)
    has_pixels = len(levels) > 1 and levels[-2][0] == len(memory.shape) - 1
    across = max(len(levels) - 1 - has_pixels, 0)
    row_span = levels[across - 1][3] if across else span
    return (
        _places(memory.shape, levels[:across], span, _MOST_ROWS),
        _places(memory.shape, levels[across:], row_span, _MOST_COLUMNS),
    )


def _text(x: float, y: float, words: str, anchor: str = "start", colour: str = _INK, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}"{style}>{html.escape(words)}</text>'


def _starts(places: Sequence[_Place | None], origin: float, size: float, gap_size: float) -> Iterator[float]:
    """Where each place begins along one direction of the picture, and then where the last ends."""
    for position, place in enumerate(places):
        origin += _GAP if position and place and place.starts_group else 0
        yield origin
        origin += size if place else gap_size
    yield origin


class _Grid:
    def __init__(self, memory: MemoryMap) -> None:
        self.memory = memory
        self.rows, self.columns = _split(memory)
        self.labelled_axes = [axis for axis, size in enumerate(memory.shape) if size > 1][-4:]
        widest = max(len(self.label(tuple(size - 1 for size in memory.shape))), 2)
        self.cell_width = round(widest * _LETTER + 9)

    def label(self, index: Shape) -> str:
        return ",".join(str(index[axis]) for axis in self.labelled_axes) or "0"

    def cell(self, x: float, y: float, place: _Place) -> str:
        is_padding = place.is_gap or any(map(int.__ge__, place.coordinates, self.memory.shape))
        channel = place.coordinates[self.memory.colour_axis] if place.coordinates else 0
        fill = _PADDING if is_padding else _COLOURS[channel % len(_COLOURS)]
        box = f'<rect x="{x:.0f}" y="{y:.0f}" width="{self.cell_width - 1}" height="{_CELL_HEIGHT - 1}" fill="{fill}"/>'
        return (
            box if is_padding else box + _text(x + self.cell_width / 2, y + 15, self.label(place.coordinates), "middle")
        )

    def draw(self, top: float) -> tuple[list[str], float, float]:
        """The elements, and the right and bottom edges."""
        left = _MARGIN + _LETTER * len(str(self.memory.nbytes)) + _GAP
        *xs, right = _starts(self.columns, left, self.cell_width, 18)
        *ys, bottom = _starts(self.rows, top, _CELL_HEIGHT, 14)
        parts = []
        for y, row in zip(ys, self.rows, strict=True):
            if row is None:
                parts.append(_text(left + self.cell_width / 2, y + 9, "…", "middle", _FAINT))
                continue
            offset = row.offset // 2 if is_four_bit(self.memory.dtype) else row.offset
            parts.append(_text(left - _GAP, y + 15, str(offset), "end", _FAINT))
            for x, column in zip(xs, self.columns, strict=True):
                ellipsis = _text(x + 9, y + 14, "…", "middle", _FAINT)
                parts.append(self.cell(x, y, _sum(row, column)) if column else ellipsis)
        return parts, right, bottom

    def legend(self) -> str:
        letters = {level[0]: name.split("/")[0].split("%")[0] for name, level in self.memory.levels.items()}
        index = ",".join(letters[axis] for axis in self.labelled_axes) or "the element"
        return f"Cells show {index}; grey is padding. Left: byte offset."


def draw(memory: MemoryMap) -> str:
    used = math.prod(memory.shape) * memory.dtype.itemsize
    used = (used + 1) // 2 if is_four_bit(memory.dtype) else used
    padding = f", {1 - used / memory.nbytes:.0%} padding" if used < memory.nbytes else ""
    summary = f"{''.join(f'[{name}]' for name in memory.levels)}  {memory.nbytes:,} bytes{padding}".strip()
    parts = [
        _text(_MARGIN, 24, memory.title, style=' font-size="13" font-weight="bold"'),
        _text(_MARGIN, 42, summary, colour=_FAINT),
    ]
    right, bottom, legend = 0.0, 42.0, "The tensor is empty."
    if used:
        grid = _Grid(memory)
        cells, right, bottom = grid.draw(top=54)
        parts, legend = parts + cells, grid.legend()
    parts.append(_text(_MARGIN, bottom + 18, legend, colour=_FAINT))
    longest_line = max(len(memory.title) * 13 / 11, len(summary), len(legend))
    width, height = round(max(right, _MARGIN + longest_line * _LETTER) + _MARGIN), round(bottom + 18 + _MARGIN)
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="Menlo, DejaVu Sans Mono, monospace" font-size="11"><title>{html.escape(memory.title)}</title>'
    )
    return "\n".join([head, '<rect width="100%" height="100%" rx="6" fill="white"/>', *parts, "</svg>\n"])
