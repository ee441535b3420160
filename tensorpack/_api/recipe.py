"""`Recipe`: a validated source and target, which makes their pipeline and binds option values to it."""

import math
from collections.abc import Hashable
from typing import NoReturn

import numpy as np

from .._checks import Shape
from .._dtypes import DType, integer_limits, name_of, native
from .._errors import LayoutError
from .._native.description import Pipeline, Scales, Source, Target
from .._native.fingerprint import fingerprint
from .._native.run.call import Call
from .._native.run.pool import DefaultFloatMode
from .._native.run.table import ELEMENTS_PER_TRIAL, build_table
from .blocks import Blocks
from .cache import MOST_ENTRIES, remember, tables
from .conversion import (
    Conversion,
    Options,
    as_plain,
    check_types,
    checked_options,
    required_range,
    with_zero_points_in_blocks,
)
from .mistakes import check_pixel_options
from .scale_tables import Part, scale_table
from .sides import in_pairs
from .stages import casting_stages, computing_stages, converted_types, scanning_stages

_MOST_TABLE_BYTES = 16 << 20  # in tables of any one size
_MOST_CALLS = 64  # of a recipe: block scales need one for each place of a region in their blocks
_NO_OPTIONS = build_table([None] * len(Options._fields), 1, "uint8", "uint8", False)


class Recipe:
    """Everything about a call but its operands: the buffers, a region's origin and the values of the options."""

    __slots__ = ("_calls", "_conversion", "_source", "_strict", "_table_kind", "_target", "fixed")

    def __init__(
        self, verb: str, source: Source, target: Target, channel_axis: int | None, has_options: bool, strict: bool
    ) -> None:
        self._source, self._target, self._strict = source, target, strict
        self._conversion = Conversion(verb, native(source.dtype), native(target.dtype), source.shape, channel_axis)
        check_types(self._conversion, has_options)
        self.fixed = None if has_options else (self._casting(), _NO_OPTIONS)
        if has_options:
            self._calls: dict[Hashable, Call] = {}
            # All that a table and its checks depend on, besides the values. Other shapes share it.
            types = name_of(source.dtype), name_of(target.dtype)
            channels = None if channel_axis is None else source.shape[channel_axis]
            self._table_kind = str((verb, types, not strict, channels, self._has_many(1), self._has_many(channels)))

    def bind(self, options: tuple[object, ...], origin: Shape | None = None) -> tuple[Call, bytes]:
        """`options` are the fields of `Options`. A recipe without any has its call and table `fixed`."""
        key = fingerprint(None, self._table_kind, options)
        if key is None:
            if any(isinstance(value, Blocks) for value in options):
                return self._bind_blocks(Options(*options), origin)
            options = tuple(map(as_plain, options))  # another library's tensors
            key = fingerprint(None, self._table_kind, options)
        found = tables.get(key)
        if found is None:
            found = self._table(Options(*options))
            remember(tables, key, found, min(_MOST_TABLE_BYTES // len(found[0]) + 1, MOST_ENTRIES))
        table, per_channel = found
        call = self._calls.get(per_channel) or self._calls.setdefault(per_channel, self._computing(per_channel))
        return call, table

    def _bind_blocks(self, options: Options, origin: Shape | None) -> tuple[Call, bytes]:
        """Block scales follow the other options in the table. Copying them costs less than looking them up would."""
        source, conversion, options = self._source, self._conversion, with_zero_points_in_blocks(options)
        table, per_channel = self._table(options)
        pieces = [memoryview(table)]
        sides = {
            "source_scale": (conversion.source, Part(source.whole or source.shape, source.shape, origin, source.steps)),
            "scale": (conversion.target, Part(source.shape, source.shape)),
        }
        scales: dict[str, Scales | None] = dict.fromkeys(sides)
        with DefaultFloatMode():
            for field, (dtype, part) in sides.items():
                if isinstance(blocks := getattr(options, field), Blocks):
                    offset = sum(piece.nbytes for piece in pieces)
                    name = conversion.word(field)
                    scales[field], more = scale_table(name, blocks, dtype, part, offset, divides=field == "scale")
                    pieces += more
        has_others = any(value is not None and not isinstance(value, Blocks) for value in options)
        key = per_channel, has_others, scales["source_scale"], scales["scale"]
        return self._calls.get(key) or remember(self._calls, key, self._computing(*key), _MOST_CALLS), b"".join(pieces)

    def _has_many(self, channels: int | None) -> bool:
        return math.prod(self._source.shape) >= ELEMENTS_PER_TRIAL * (channels or 1)

    def _table(self, options: Options) -> tuple[bytes, bool]:
        """The table, and whether it has a column for each channel."""
        blocks = isinstance(options.source_scale, Blocks), isinstance(options.scale, Blocks)
        with DefaultFloatMode():
            values = checked_options(self._conversion, options)
            if self._strict and not any(blocks):
                check_pixel_options(self._conversion, values)
        per_channel = any(value is not None and value.ndim for value in values)
        channels = self._source.shape[self._conversion.channel_axis or 0] if per_channel else 1
        have, want = converted_types(self._source, self._target, *blocks)
        return build_table(values, channels, name_of(have), name_of(want), self._has_many(channels)), per_channel

    def _computing(
        self, per_channel: bool, has_options: bool = True, read: Scales | None = None, written: Scales | None = None
    ) -> Call:
        stages = computing_stages(self._source, self._target, has_options, read, written)
        return Call(
            Pipeline(self._source, stages, self._target, self._conversion.channel_axis if per_channel else None)
        )

    def _casting(self) -> Call:
        have, want, scan = self._conversion.source, self._conversion.target, None
        if have != want and (allowed := required_range(have, want)):
            scan = Pipeline(self._source, scanning_stages(self._source), None), *allowed, _Refusal(have, want)
        source, target = in_pairs(self._source, self._target)
        return Call(Pipeline(source, casting_stages(source, target), target), scan)


class _Refusal:
    """Raises for the integer that a scan found."""

    def __init__(self, source: DType, target: DType) -> None:
        self.source, self.target = source, target

    def __call__(self, misfit: int) -> NoReturn:
        value = misfit % (1 << 64) if self.source == np.uint64 else misfit
        least, most = integer_limits(self.target) or (0, 0)
        raise LayoutError(
            f"The {self.source} value {value} does not fit dtype {self.target}, which holds {least} to {most}. "
            "Pick a wider dtype, or pass scale (and zero_point) to quantize."
        )
