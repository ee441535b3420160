"""`Recipe`: a validated source and target, which makes their pipeline and binds option values to it."""

import math
from collections.abc import Hashable, Sequence

from .._cache import MOST_ENTRIES, remember, tables
from .._checks import Shape, is_strict
from .._dtypes import name_of
from .._native.description import Pipeline, Scales, Source, Stage, Target
from .._native.fingerprint import fingerprint
from .._native.run.call import Call
from .._native.run.pool import DefaultFloatMode
from .._native.run.table import ELEMENTS_PER_TRIAL, build_table
from .blocks import Blocks
from .conversion import (
    Conversion,
    Options,
    as_plain,
    checked_options,
    with_zero_points_in_blocks,
)
from .crossing import crossing_of
from .mistakes import check_pixel_options
from .scale_tables import Part, scale_table
from .sides import in_pairs
from .stages import computing_stages, converted_types

_MOST_TABLE_BYTES = 16 << 20  # in tables of any one size
_MOST_CALLS = 64  # of a recipe: block scales need one for each place of a region in their blocks
_NO_OPTIONS = build_table([None] * len(Options._fields), 1, "uint8", "uint8", False)


class Recipe:
    """Everything about a call but its operands: the buffers, a region's origin and the values of the options."""

    __slots__ = ("_calls", "_channel_axis", "_crossing", "_source", "_strict", "_table_kind", "_target", "fixed")

    def __init__(
        self, verb: str, source: Source, target: Target, channel_axis: int | None, has_options: bool, strict: bool
    ) -> None:
        self._source, self._target, self._strict = source, target, is_strict(strict)
        self._crossing = crossing_of(verb, source.dtype, source.nibbles, target.dtype, target.nibbles, has_options)
        self._channel_axis = channel_axis
        self.fixed = None if has_options else (self._casting(), _NO_OPTIONS)
        if has_options:
            self._calls: dict[Hashable, Call] = {}
            # All that a table and its checks depend on, besides the values. Other shapes share it.
            channels = None if channel_axis is None else source.shape[channel_axis]
            trials = math.prod(source.shape) // ELEMENTS_PER_TRIAL
            has_many = trials > 0, trials >= (channels or 1)
            self._table_kind = f"{self._crossing.name} {self._strict} {channels} {has_many}"

    @property
    def _conversion(self) -> Conversion:
        verb, have, want = self._crossing[:3]
        return Conversion(verb, have, want, self._source.shape, self._channel_axis)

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
        call = self._calls.get(per_channel)
        if call is None:
            call = self._calls[per_channel] = self._computing(per_channel, self._crossing.stages)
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
        key = per_channel, has_others, *scales.values()
        call = self._calls.get(key)
        if call is None:
            stages = computing_stages(*self._crossing.elements, has_others, *scales.values())
            call = remember(self._calls, key, self._computing(per_channel, stages), _MOST_CALLS)
        return call, b"".join(pieces)

    def _table(self, options: Options) -> tuple[bytes, bool]:
        """The table, and whether it has a column for each channel."""
        blocks = isinstance(options.source_scale, Blocks), isinstance(options.scale, Blocks)
        with DefaultFloatMode():
            values = checked_options(self._conversion, options)
            if self._strict and not any(blocks):
                check_pixel_options(self._conversion, values)
        per_channel = any(value is not None and value.ndim for value in values)
        channels = self._source.shape[self._channel_axis or 0] if per_channel else 1
        have, want = converted_types(*self._crossing.elements, *blocks)
        has_many = math.prod(self._source.shape) >= ELEMENTS_PER_TRIAL * (channels or 1)
        return build_table(values, channels, name_of(have), name_of(want), has_many), per_channel

    def _computing(self, per_channel: bool, stages: Sequence[Stage]) -> Call:
        return Call(Pipeline(self._source, stages, self._target, self._channel_axis if per_channel else None))

    def _casting(self) -> Call:
        if pairs := self._source.nibbles and in_pairs(self._source, self._target):
            return Call(Pipeline(pairs[0], (), pairs[1]))
        scan = self._crossing.scan
        looking = scan and (Pipeline(self._source, scan.stages, None), scan.least, scan.most, scan.refuse)
        return Call(Pipeline(self._source, self._crossing.stages, self._target), looking)
