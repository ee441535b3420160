"""`Decoder`: a layout as pictures to resize. Its rows are decoded one at a time, by ordinary programs."""

import itertools
import math
from typing import Any

import numpy as np

from .._cache import remember
from .._checks import Shape
from .._native.description import Source
from .._native.plan.planner import Planner
from .._native.resample.call import Strips
from .pictures import PictureAxes
from .recipe import Recipe
from .sides import Geometry, plain_target

_PART_WIDTH = 256  # a narrow crop has only the parts of a row that it touches decoded
_MOST_ORIGINS = 32


class Decoder:
    def __init__(self, source: Source, axes: PictureAxes) -> None:
        self._source, self._axes, self._strips = source, axes, dict[Any, list[Strips]]()
        self._steps = source.steps or (1,) * len(source.shape)
        self.channels = 1 if axes.channel is None else source.shape[axes.channel]
        width = source.shape[-1]
        self._whole = self._planner(width)
        self._part = self._planner(_PART_WIDTH) if width > _PART_WIDTH else self._whole

    def _planner(self, width: int) -> Planner:
        """For so many pixels of one row."""
        source, channel = self._source, self._axes.channel
        shape = (*(self.channels if axis == channel else 1 for axis in range(len(source.shape) - 1)), width)
        steps = tuple(step if extent > 1 else 1 for step, extent in zip(self._steps, shape, strict=True))
        strides = (*(Strips.plane_bytes(source.shape[-1]) * (axis == channel) for axis in range(len(shape) - 1)), 1)
        planes = plain_target(Geometry(shape, strides, np.dtype(np.uint8)), range(len(shape)))
        recipe = Recipe("unpack", source._replace(shape=shape, steps=steps), planes, None, False, False)
        assert recipe.fixed
        return recipe.fixed[0].planner

    def pictures(self, buffer: Any, origin: Shape | None) -> list[tuple[Strips, tuple[Any, ...]]]:
        strips = self._strips.get(origin or ())
        if strips is None:
            items = itertools.product(*(range(self._source.shape[axis]) for axis in self._axes.items))
            strips = [self._strips_of(item, origin or (0,) * len(self._steps)) for item in items]
            remember(self._strips, origin or (), strips, _MOST_ORIGINS)
        buffers = buffer if len(self._source.ports) > 1 else (buffer,)
        return [(each, buffers) for each in strips]

    def _strips_of(self, item: Shape, origin: Shape) -> Strips:
        shape, corner = self._source.shape, list(origin)

        def least(axis: int, first: int, count: int = 1) -> int:
            """The least index in the layout of some of the region's."""
            step = self._steps[axis]
            return origin[axis] + (first if step > 0 else shape[axis] - first - count) * abs(step)

        for axis, index in zip(self._axes.items, item, strict=True):
            corner[axis] = least(axis, index)
        height, width = shape[-2:]
        part = min(width, _PART_WIDTH)
        firsts = [min(first, width - part) for first in range(0, width, part)]
        columns = [(self._whole, origin[-1], 0), *((self._part, least(-1, first, part), first) for first in firsts)]
        blocks = (level[1] for plane in self._source.planes for level in plane.levels if level[0] == len(shape) - 2)
        period = min(math.lcm(*blocks), height)
        starts = [(*corner[:-2], least(-2, row)) for row in range(min(period + 1, height))]
        rows = [[(planner, (*start, x), first) for planner, x, first in columns] for start in starts[:period]]
        next_period = (*starts[period], origin[-1]) if period < height else None
        return Strips((self.channels, height, width), self._source.ports, rows, next_period, part)
