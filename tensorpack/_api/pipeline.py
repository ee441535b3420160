"""A validated pair of sides, which plans itself and binds option values."""

import math
from collections.abc import Hashable
from typing import NoReturn

import numpy as np

from .._dtypes import DType, integer_limits, is_four_bit, is_swapped, name_of, native
from .._errors import LayoutError
from .._native.call import Call
from .._native.executor import Executable, is_offered
from .._native.fingerprint import fingerprint
from .._native.pool import DefaultFloatMode
from .._native.table import HEADER_BYTES, build_table
from .._planning.images import plan_image
from .._planning.planner import plan_program, plan_scan
from .._planning.program import Memory, Program
from .._planning.stages import TABLE_ENTRY, Stage
from .._planning.views import View, strided_view, with_end
from .cache import remember
from .conversion import Conversion, Floats, Options, check_types, checked_options, required_range
from .mistakes import check_pixel_options
from .sides import Side

_MOST_BOUND_CALLS = 32
_MOST_BOUND_BYTES = 256 << 10  # of tables, per job


def _swap_stages(dtype: DType) -> list[Stage]:
    if not is_swapped(dtype) or dtype.itemsize == 1:  # the one-byte types of ml_dtypes can claim a byte order
        return []
    unit = {"c": dtype.itemsize // 2, "U": 4}.get(dtype.kind, dtype.itemsize)
    return [Stage("swap_bytes", dtype.itemsize, (f"uint{8 * unit}",) * 2)]


def _reading_stages(source: Side) -> list[Stage]:
    return [Stage("split_nibbles", 1, reads_source=True)] if source.nibbles else _swap_stages(source.dtype)


def _writing_stages(target: Side) -> list[Stage]:
    return [Stage("join_nibbles", 1, writes_target=True)] if target.nibbles else _swap_stages(target.dtype)


def _keeps_bits(source: DType, target: DType) -> bool:
    """Integers of one size do, once the scan has shown that they fit."""
    integers = all(integer_limits(dtype) and not is_four_bit(dtype) for dtype in (source, target))
    return source == target or (integers and source.itemsize == target.itemsize)


def table_view(rank: int, channel_axis: int | None) -> View:
    """Where each element finds its option values. With no axis, all find the same."""
    strides = [TABLE_ENTRY * (axis == channel_axis) for axis in range(rank)]
    return strided_view(Memory.TABLE, strides, TABLE_ENTRY, HEADER_BYTES)


def _program(source: Side, target: Side, stages: list[Stage], table: View) -> Program:
    decoder, encoder = source.decoder, target.encoder
    if not (decoder or encoder) or 0 in source.shape:
        return plan_program(source.shape, target.view, source.view, stages, table, target.packed_size, is_offered)
    if decoder and encoder and source.standard and source.standard == target.standard and not stages:
        decoder, encoder = decoder._replace(channels=()), encoder._replace(mixes=())  # YUV stays YUV
    pixels = decoder or with_end(source.view, source.shape)
    return plan_image(source.shape, encoder or target.view, pixels, stages, table, target.packed_size)


class Job:
    """Everything about a call but the values of its conversion options, which change without a new plan."""

    def __init__(
        self, verb: str, source: Side, target: Side, channel_axis: int | None, has_options: bool, strict: bool
    ) -> None:
        self.source, self.target = source, target
        self.conversion = Conversion(verb, native(source.dtype), native(target.dtype), source.shape, channel_axis)
        check_types(self.conversion, has_options)
        self._has_options, self._strict = has_options, strict
        self._executables: dict[bool, Executable] = {}
        self._calls: dict[Hashable, Call] = {}
        self.only_call = None if has_options else self._bind(None, Options())

    def call(self, options: tuple[object, ...]) -> Call:
        """`options` are the fields of `Options`. A job without any has its `only_call`."""
        key = fingerprint(None, options)
        return self._calls.get(key) or self._bind(key, Options(*options))

    def _bind(self, key: Hashable | None, options: Options) -> Call:
        _, source, target, shape, channel_axis = self.conversion
        values = self._values(options) if self._has_options else [None] * len(options)
        per_channel = any(value is not None and value.ndim for value in values)
        table = b""
        if self._converts():
            channels = shape[channel_axis or 0] if per_channel else 1
            table = build_table(values, channels, name_of(source), name_of(target), math.prod(shape))
        if per_channel not in self._executables:
            self._executables[per_channel] = self._plan(per_channel)
        call = Call(self._executables[per_channel], self.source.ports, self.target.port, table, self._scan())
        most = min(_MOST_BOUND_CALLS, _MOST_BOUND_BYTES // (len(table) + 1))
        return remember(self._calls, key, call, max(most, 1))

    def _values(self, options: Options) -> list[Floats | None]:
        with DefaultFloatMode():
            values = checked_options(self.conversion, options)
            if self._strict:
                check_pixel_options(self.conversion, values)
        return values

    def _converts(self) -> bool:
        return self._has_options or not _keeps_bits(self.conversion.source, self.conversion.target)

    def _plan(self, per_channel: bool) -> Executable:
        _, source, target, shape, channel_axis = self.conversion
        stages = _reading_stages(self.source)
        if self._converts():
            types = name_of(source), name_of(target)
            stages.append(Stage("convert", target.itemsize, types, has_options=self._has_options))
        stages += _writing_stages(self.target)
        table = table_view(len(shape), channel_axis if per_channel else None)
        return Executable(_program(self.source, self.target, stages, table))

    def _scan(self) -> "tuple[Executable, int, int, _Refusal] | None":
        _, source, target, shape, _ = self.conversion
        allowed = None if self._has_options else required_range(source, target)
        if allowed is None:
            return None
        stages = [*_reading_stages(self.source), Stage("scan", 0, (name_of(source),) * 2)]
        view, decoder = self.source.view, self.source.decoder
        program = plan_image(shape, view, decoder, stages) if decoder and all(shape) else plan_scan(shape, view, stages)
        return Executable(program), *allowed, _Refusal(source, target)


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
