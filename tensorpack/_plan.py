"""`plan` and `Plan`: a call prepared once."""

import copy
import operator
from typing import Any, NamedTuple, overload

import numpy as np
from numpy import ndarray  # a small call would notice the lookup in `np`

from ._api import pack, repack
from ._api.arguments import LAYOUTS, pack_recipe, repack_recipe
from ._api.axes import checked_region
from ._api.blocks import Blocks
from ._api.conversion import Options, plain_numbers
from ._api.image_ports import has_planes
from ._api.pictures import is_list
from ._api.resizing import decoder_for, resizer_for
from ._api.sides import Geometry
from ._api.signatures import Boxes, Out
from ._catalog.image_layout import ImageLayout
from ._catalog.layout import Layout
from ._catalog.rows import resolve_format
from ._checks import either
from ._dtypes import DType, is_swapped, native, resolve_dtype
from ._errors import LayoutError
from ._interop.arrays import Array, as_array
from ._native.plan.explain import explain
from ._native.resample.call import ResamplingCall
from ._native.run.pool import DefaultFloatMode, checked_threads

_PICKLE_VERSION = 2
_SHARED = ("resize", "dtype", "mean", "std", "scale", "zero_point", "channel_axis", "threads", "dla", "strict")
_OF_PACK = ("axes", *_SHARED)
_OF_REPACK = ("region", "source_scale", "source_zero_point", *_SHARED)


class _Swapped(NamedTuple):
    """Unpickles as `dtype` in the other byte order, which a pickle of an ml_dtypes type would lose."""

    dtype: DType

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.methodcaller("newbyteorder", "S"), (self.dtype,)


def _picklable(value: object) -> object:
    return _Swapped(native(value)) if isinstance(value, np.dtype) and is_swapped(value) else value


def _snapshot(value: object) -> object:
    return copy.deepcopy(value) if isinstance(value, Blocks) else plain_numbers(value).tolist()


def _as_it_stands(source: Any, to: object, options: dict[str, Any]) -> tuple[object, dict[str, Any]]:
    """A plan of the first release may be one that is now taken for a mistake. This says that it is meant."""
    options = {**options, "strict": False}
    if (region := options.get("region")) is not None:
        parts = region if isinstance(region, tuple) else (region,)
        options["region"] = parts if ... in parts else (*parts, ...)
    if not (isinstance(source, LAYOUTS) or isinstance(to, LAYOUTS) or "axes" in options):
        shape, _, dtype = source
        to = Layout(to, shape, options.get("dtype", native(dtype)), dla=options.get("dla"), strict=False)
    return to, options


class Plan:
    """A prepared `pack` or `repack`, made by `plan`. Threads may share one, and it can be pickled."""

    # Pickles hold the arguments of __init__, so those stay as they are. The first release's lack `version`.
    # A plain array is (shape, strides, dtype).
    __slots__ = ("_arguments", "_call", "_origin", "_resampling", "_table", "_threads")

    def __init__(self, source: Any, to: object, options: dict[str, Any], version: int = 1) -> None:
        if version == 1:
            to, options = _as_it_stands(source, to, options)
        verb, known = ("repack", _OF_REPACK) if isinstance(source, LAYOUTS) else ("pack", _OF_PACK)
        if unknown := [name for name in options if name not in known]:
            fix = (
                "Pass it to each call of the plan." if unknown[0] in ("out", "crops") else f"It takes {either(known)}."
            )
            raise LayoutError(f"A plan that follows {verb} has no option {unknown[0]}. {fix}")
        values = Options(*map(options.get, Options._fields))
        converts = any(value is not None for value in values)
        rest = (
            options.get("dtype"),
            options.get("channel_axis"),
            options.get("dla"),
            options.get("strict", True),
            converts,
        )
        window = self._origin = None
        self._resampling: ResamplingCall | None = None
        if (region := options.get("region")) is not None:
            window, self._origin = checked_region(region, source.shape)
        if (resize := options.get("resize")) is not None:
            resizer = resizer_for(verb, to, resize, options.get("axes"), *rest)
            if isinstance(source, LAYOUTS):
                decoder_for(source, window, None, to, resizer)
            else:
                resizer.arrays.pictures(np.broadcast_to(np.empty((), source[2]), source[0]))
            self._resampling, *_ = resizer.bind(values)
            self._resampling.planner.prepare(None)
        else:
            if isinstance(source, LAYOUTS):
                recipe = repack_recipe(source, to, window, *rest)
            else:
                recipe = pack_recipe(Geometry(*source), to, options.get("axes"), *rest)
            self._call, self._table = recipe.fixed or recipe.bind(values, self._origin)
            self._call.planner.prepare(self._origin)
        self._threads = checked_threads(options.get("threads"))

        # Copies of plain types, so that later changes to the caller's objects do not reach a pickle.
        kept = {name: value for name, value in options.items() if value is not None}
        with DefaultFloatMode():
            kept.update({name: _snapshot(kept[name]) for name in Options._fields if name in kept})
        if "dtype" in kept:
            kept["dtype"] = resolve_dtype(kept["dtype"])
        if isinstance(kept.get("region"), list):
            kept["region"] = tuple(kept["region"])
        self._arguments = source, to if isinstance(to, LAYOUTS) else resolve_format(to), kept

    @overload
    def __call__(self, buffer: Any, out: None = None, crops: Boxes = None) -> Array: ...
    @overload
    def __call__(self, buffer: Any, out: Out, crops: Boxes = None) -> Out: ...
    def __call__(self, buffer: Any, out: Any = None, crops: Boxes = None) -> Any:
        """Runs the plan. Returns a new array, or `out`. One that resizes takes pictures of any size, and `crops`."""
        if self._resampling or crops is not None:
            source, to, options = self._arguments
            if isinstance(source, LAYOUTS):
                return repack(buffer, source, to, crops=crops, out=out, **options)
            return pack(buffer, to, crops=crops, out=out, **options)
        if type(buffer) is not ndarray and isinstance(self._arguments[0], ImageLayout) and has_planes(buffer):
            source, to, options = self._arguments  # only now are the planes' strides known
            return repack(buffer, source, to, out=out, **options)
        return self._call.run(buffer, out, self._threads, self._table, self._origin)

    def explain(self) -> str:
        """Names each box's kernel and tier. The wording is for people, and may change."""
        call, origin = (self._resampling, None) if self._resampling else (self._call, self._origin)
        steps = explain(call.planner, origin, [stage.types for stage in call.pipeline.stages])
        if resample := call.pipeline.resample:
            return f"Each tile is first resampled into scratch, by {resample.filter}.\n{steps}"
        return steps

    def __reduce__(self) -> tuple[Any, ...]:
        source, to, options = self._arguments
        if not isinstance(source, LAYOUTS):
            source = (*source[:2], _picklable(source[2]))
        return Plan, (source, to, {name: _picklable(value) for name, value in options.items()}, _PICKLE_VERSION)

    def __repr__(self) -> str:
        source, to, _ = self._arguments
        return f"<Plan from {source if isinstance(source, LAYOUTS) else f'{source[2]} {source[0]}'} to {to!r}>"


def plan(source: Any, to: object, **options: Any) -> Plan:
    """Prepares a `repack` from a `Layout`, or a `pack` of arrays with the shape, strides and dtype of an example.

    >>> to_engine = plan(np.empty((1, 70, 8, 8), "float32"), "chw32", dtype="int8", scale=0.03)
    >>> to_engine(np.ones((1, 70, 8, 8), "float32")).shape
    (1, 3, 8, 8, 32)
    """
    if not isinstance(source, LAYOUTS):
        example = as_array(source[0] if options.get("resize") and is_list(source) and source else source)
        source = example.shape, example.strides, example.dtype
    return Plan(source, to, options, _PICKLE_VERSION)
