"""`Recipe`: a validated source and target, which makes their pipeline and binds option values to it."""

import math
from typing import NoReturn

import numpy as np

from .._dtypes import DType, integer_limits, is_four_bit, is_swapped, name_of, native
from .._errors import LayoutError
from .._native.description import Pipeline, Source, Stage, Target
from .._native.fingerprint import fingerprint
from .._native.run.call import Call
from .._native.run.pool import DefaultFloatMode
from .._native.run.table import ELEMENTS_PER_TRIAL, build_table
from .cache import MOST_ENTRIES, remember, tables
from .conversion import Conversion, Options, as_plain, check_types, checked_options, required_range
from .mistakes import check_pixel_options

_MOST_TABLE_BYTES = 16 << 20  # in tables of any one size
_NO_OPTIONS = build_table([None] * len(Options._fields), 1, "uint8", "uint8", False)


def _swap_stages(dtype: DType) -> list[Stage]:
    if not is_swapped(dtype) or dtype.itemsize == 1:  # the one-byte types of ml_dtypes can claim a byte order
        return []
    unit = {"c": dtype.itemsize // 2, "U": 4}.get(dtype.kind, dtype.itemsize)
    return [Stage("swap_bytes", dtype.itemsize, (f"uint{8 * unit}",) * 2)]


def _reading_stages(source: Source) -> list[Stage]:
    return [Stage("split_nibbles", 1, reads_source=True)] if source.nibbles else _swap_stages(source.dtype)


def _writing_stages(target: Target) -> list[Stage]:
    return [Stage("join_nibbles", 1, writes_target=True)] if target.nibbles else _swap_stages(target.dtype)


def _keeps_bits(source: DType, target: DType) -> bool:
    """Integers of one size do, once the scan has shown that they fit."""
    if source == target:
        return True
    integers = all(integer_limits(dtype) and not is_four_bit(dtype) for dtype in (source, target))
    return integers and source.itemsize == target.itemsize


class Recipe:
    """Everything about a call but its operands: the buffers, a region's origin and the values of the options."""

    __slots__ = ("_calls", "_conversion", "_source", "_strict", "_table_kind", "_target", "fixed")

    def __init__(
        self, verb: str, source: Source, target: Target, channel_axis: int | None, has_options: bool, strict: bool
    ) -> None:
        self._source, self._target, self._strict = source, target, strict
        self._conversion = Conversion(verb, native(source.dtype), native(target.dtype), source.shape, channel_axis)
        check_types(self._conversion, has_options)
        self.fixed = None if has_options else (self._call(False, False), _NO_OPTIONS)
        if has_options:
            self._calls: dict[bool, Call] = {}
            # All that a table and its checks depend on, besides the values. Other shapes share it.
            types = name_of(source.dtype), name_of(target.dtype)
            channels = None if channel_axis is None else source.shape[channel_axis]
            self._table_kind = str((verb, types, not strict, channels, self._has_many(1), self._has_many(channels)))

    def bind(self, options: tuple[object, ...]) -> tuple[Call, bytes]:
        """`options` are the fields of `Options`. A recipe without any has its call and table `fixed`."""
        key = fingerprint(None, self._table_kind, options)
        if key is None:  # another library's tensors
            options = tuple(map(as_plain, options))
            key = fingerprint(None, self._table_kind, options)
        found = tables.get(key)
        if found is None:
            found = self._table(Options(*options))
            remember(tables, key, found, min(_MOST_TABLE_BYTES // len(found[0]) + 1, MOST_ENTRIES))
        table, per_channel = found
        call = self._calls.get(per_channel) or self._calls.setdefault(per_channel, self._call(True, per_channel))
        return call, table

    def _has_many(self, channels: int | None) -> bool:
        return math.prod(self._source.shape) >= ELEMENTS_PER_TRIAL * (channels or 1)

    def _table(self, options: Options) -> tuple[bytes, bool]:
        """The table, and whether it has a column for each channel."""
        _, source, target, shape, channel_axis = self._conversion
        with DefaultFloatMode():
            values = checked_options(self._conversion, options)
            if self._strict:
                check_pixel_options(self._conversion, values)
        per_channel = any(value is not None and value.ndim for value in values)
        channels = shape[channel_axis or 0] if per_channel else 1
        return build_table(values, channels, name_of(source), name_of(target), self._has_many(channels)), per_channel

    def _call(self, has_options: bool, per_channel: bool) -> Call:
        _, source, target, _, channel_axis = self._conversion
        reading, converting, scan = _reading_stages(self._source), [], None
        if has_options or not _keeps_bits(source, target):
            converting.append(Stage("convert", target.itemsize, (name_of(source), name_of(target)), has_options))
        if not has_options and source != target and (allowed := required_range(source, target)):
            looking = Pipeline(self._source, [*reading, Stage("scan", 0, (name_of(source),) * 2)], None)
            scan = looking, *allowed, _Refusal(source, target)
        stages = [*reading, *converting, *_writing_stages(self._target)]
        return Call(Pipeline(self._source, stages, self._target, channel_axis if per_channel else None), scan)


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
