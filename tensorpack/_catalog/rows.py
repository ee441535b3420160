"""Every named format, one row each, and the lookup of a format by name or number."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._advice import phrase
from .._checks import Shape, either, nearest, whole_number
from .._dtypes import DType, is_four_bit
from .._errors import LayoutError
from .._image_formats import find_image_format
from .notation import Arrangement, Format, TensorFormat, parse_order

DLA_ROW_BYTES = {"orin": 64, "xavier": 32}

# (shape, dtype, dla) to (multiple, align), for formats whose padding is not fixed. Of the shape,
# it may ask only whether there is one channel: the answer is kept for other shapes.
Padding: TypeAlias = Callable[[Shape, DType, str | None], tuple[Mapping[str, int], Mapping[str, int]]]


class Dla(NamedTuple):
    """How DLA takes a format."""

    always: bool = False  # only DLA has the format, so its limits hold without `dla=`
    dtypes: tuple[str, ...] = ()
    most_channels: int = 8192


class Row(NamedTuple):
    name: str
    order: str  # {c0} stands for Ascend's block size
    axes: str
    dtypes: tuple[str, ...] = ()  # the vendor's rule; empty for any
    padding: Padding = lambda shape, dtype, dla: ({}, {})
    dla: Dla | None = None
    channels: tuple[int, ...] = ()  # the only values that C can have
    leading_axes: bool = True
    merged_axes: int = 1  # how many of the first storage axes the vendor writes as one
    channel_letter: str | None = "C"  # the default axis of per-channel values
    blocks: tuple[int, ...] = ()  # of each inner term, where an axis's do not lie in their order of significance
    is_matrix_of_words: bool = False  # it has no padding, and the vendor writes all but its rows as one axis


def _vector(scalars: int) -> Padding:
    return lambda shape, dtype, dla: ({"C": scalars}, {})


def _rows_of_64_bytes(shape: Shape, dtype: DType, dla: str | None) -> tuple[dict[str, int], dict[str, int]]:
    return {}, {"H": 64}


def _rows_on_dla(shape: Shape, dtype: DType, dla: str | None) -> tuple[dict[str, int], dict[str, int]]:
    return {}, {"H": DLA_ROW_BYTES[dla]} if dla else {}


def _dla_image(shape: Shape, dtype: DType, dla: str | None) -> tuple[dict[str, int], dict[str, int]]:
    return {"C": 1 if shape[-3] == 1 else 4}, {"H": DLA_ROW_BYTES[dla or "orin"]}


_F32, _F16, _BF16, _FP8, _I8, _U8 = "float32", "float16", "bfloat16", "float8_e4m3fn", "int8", "uint8"
_CODES, _SCALES = ("uint4", "int4", "float4_e2m1fn"), (_FP8, "float8_e8m0fnu", _U8)


def _checkpoint(name: str, order: str, *blocks: int) -> Row:
    return Row(name, order, "NK", _CODES, channel_letter=None, blocks=blocks, is_matrix_of_words=True)


ROWS = (
    Row("LINEAR", "", "", dla=Dla()),
    Row("CHW2", "CHW2c", "CHW", (_F16, _BF16)),
    Row("HWC8", "HWC", "CHW", (_F16, _BF16), _vector(8)),
    Row("CHW4", "CHW4c", "CHW", (_I8,), _rows_on_dla, Dla(most_channels=4)),
    Row("CHW16", "CHW16c", "CHW", (_F16,), dla=Dla(always=True)),
    Row("CHW32", "CHW32c", "CHW", (_I8, _F16, _F32), dla=Dla(dtypes=(_I8,))),
    Row("DHWC8", "DHWC", "CDHW", (_F16, _BF16), _vector(8)),
    Row("CDHW32", "CDHW32c", "CDHW", (_F16, _I8)),
    Row("HWC", "HWC", "CHW", (_F32, _U8)),
    Row("DLA_LINEAR", "CHW", "CHW", (_F16, _I8), _rows_of_64_bytes, Dla(always=True)),
    Row("DLA_HWC4", "HWC", "CHW", (_F16, _I8), _dla_image, Dla(always=True), channels=(1, 3, 4)),
    Row("HWC16", "HWC", "CHW", (_F16, _I8, _FP8), _vector(16)),
    Row("DHWC", "DHWC", "CDHW", (_F32,)),
    Row("NC1HWC0", "NCHW{c0}c", "NCHW", leading_axes=False),
    Row("NC1HWC0_C04", "NCHW4c", "NCHW", leading_axes=False),
    Row("NDC1HWC0", "NDCHW{c0}c", "NCDHW", leading_axes=False),
    Row("FRACTAL_Z", "CHWN16n{c0}c", "NCHW", leading_axes=False, merged_axes=3, channel_letter=None),
    Row("FRACTAL_Z_3D", "DCHWN16n{c0}c", "NCDHW", leading_axes=False, merged_axes=4, channel_letter=None),
    Row("FRACTAL_NZ", "KM16m{c0}k", "MK", channel_letter=None),
    _checkpoint("GPTQ", "KN8k"),
    _checkpoint("AWQ", "KN2n4n", 1, 2),
    _checkpoint("MARLIN", "KN8n4k4n2k2n2k", 1, 2, 16, 1, 8, 8),
    Row("SWIZZLE_128X4", "NK32n4n4k", "NK", _SCALES, channel_letter=None, blocks=(1, 32, 1)),
)
_ALIASES = {"CHW": "LINEAR", "HWC4": "DLA_HWC4"}
_PLAIN_ORDERS = ("NCHW", "NHWC", "NCDHW", "NDHWC")
# Other libraries' words for these orders, as in kNHWC. By spelling alone, they are nearest to blocked formats.
_GUESSES = {"NCHW": "LINEAR", "NCDHW": "LINEAR", "ND": "LINEAR", "NHWC": "HWC", "NDHWC": "DHWC", "NZ": "FRACTAL_NZ"}


class NamedFormat(Format):
    """A row of the catalog. `c0` overrides the block size of a row that has one."""

    __slots__ = ("_c0", "_row")

    def __init__(self, row: Row, c0: int | None = None) -> None:
        self._row, self._c0 = row, c0
        self._order, self._axes = row.order, row.axes
        self._identity = TensorFormat.__members__.get(row.name, (row.name, c0))

    @property
    def name(self) -> str:
        return self._row.name

    def _lacks_c0(self, dtype: DType) -> bool:
        """Huawei has two rules, 16 elements and 32 bytes, and for wide types both are in use."""
        return dtype.itemsize >= 4 and self._c0 is None and "{c0}" in self._order

    def _arrangement(self, shape: Shape, dtype: DType, dla: str | None) -> Arrangement:
        if self._lacks_c0(dtype):
            raise LayoutError(
                f"{self.name} of {dtype} needs c0, since chips differ: 32 bytes on Atlas A2 and A3, and 16 elements "
                f"elsewhere. Pass ascend.format({self.name!r}, c0={32 // dtype.itemsize}) or "
                f"ascend.format({self.name!r}, c0=16) as the format."
            )
        terms = parse_order(self._order.format(c0=self._c0 or (64 if is_four_bit(dtype) else 32 // dtype.itemsize)))
        if blocks := self._row.blocks:
            inner = (term._replace(block=block) for term, block in zip(terms[-len(blocks) :], blocks, strict=True))
            terms = (*terms[: -len(blocks)], *inner)
        return Arrangement(terms, *self._row.padding(shape, dtype, dla))

    def __reduce__(self) -> tuple[Any, ...]:
        return named_format, (self.name, self._c0 or 0)

    def __repr__(self) -> str:
        return f"<Format {self.name}{f' with C0 = {self._c0}' if self._c0 else ''}>"


class FirstReleaseFormat(NamedFormat):
    """From a pickle of the first release, in which C0 was 16 for wide types too.

    It equals the catalog's format, but its own type keeps the two apart in the cache of calls.
    """

    __slots__ = ()

    def _for_dtype(self, dtype: DType) -> Format:
        return named_format(self.name, 16 if self._lacks_c0(dtype) else 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return named_format, (self.name, None)


FORMATS = {row.name: NamedFormat(row) for row in ROWS}
LINEAR = FORMATS["LINEAR"]


def named_format(name: str, c0: int | None = 0) -> NamedFormat:
    """Pickles refer to this function: keep its name and its place.

    A `c0` of 0 leaves it to the dtype. None is what the first release's pickles pass for that.
    """
    word = name.strip().upper()
    word = word if word in FORMATS else word.removeprefix("K")
    found = FORMATS.get(_ALIASES.get(word, word))
    if find_image_format(name):
        raise LayoutError(
            f"{name!r} is an image format, which needs a size. Pass ImageLayout({name!r}, height, width)."
        )
    if found is None:
        close = [_GUESSES[word]] if word in _GUESSES else nearest(word, FORMATS, most=3, cutoff=0.5)
        advice = (
            f"Did you mean {either(close)}?"
            if close
            else f"Pass {either([*FORMATS, phrase('a Format', 'an order such as NCHW8c')])}."
        )
        raise LayoutError(f"Unknown format {name!r}. {advice}")
    if c0 is None and "{c0}" in found._order:
        return FirstReleaseFormat(found._row)
    return NamedFormat(found._row, c0) if c0 else found


def is_first_release_layout(format: object, shape: object, dtype: object) -> bool:
    """Whether these arguments of `Layout` come from a pickle of the first release. Later ones hold a `Format`.

    Such a pickle is a bare call, so only its objects tell it from a program's. Unpickling makes a copy of the
    catalog's name and a copy of NumPy's dtype, whereas a literal name and an ordinary dtype are the originals.
    """
    if type(format) is not str or format not in FORMATS or format is FORMATS[format].name:
        return False
    return type(shape) is tuple and isinstance(dtype, np.dtype) and not dtype.isbuiltin


@functools.lru_cache(maxsize=256)
def _spelt_format(spelling: str) -> Format:
    """A name, a plain order in any case, or notation that ends in a block. Any other word is a misspelt name."""
    word = spelling.strip()
    if word.upper() in _PLAIN_ORDERS:
        return Format(word.upper())
    if typed := re.fullmatch(r"(\w+):(\w+)", word):
        raise LayoutError(f'{word!r} is a type and a format. Pass "{typed[2]}", and "{typed[1]}" as the dtype.')
    try:
        return named_format(spelling)
    except LayoutError:
        if not re.fullmatch(r"[A-Z]\w*[0-9][a-z]", word):
            raise
    return Format(word)


def resolve_format(spec: object) -> Format:
    if isinstance(spec, Format):
        return spec
    # Another library's enum may number its members differently, so the name wins over the value.
    name = getattr(spec, "name", spec)
    if isinstance(name, str):
        return _spelt_format(name)
    number = whole_number(spec)
    if number is None or not 0 <= number < len(TensorFormat):
        raise LayoutError(
            f'{spec!r} is not a format. Pass a name such as "chw32", a Format, '
            f"or a TensorFormat or its number (0 to {len(TensorFormat) - 1})."
        )
    return FORMATS[TensorFormat(number).name]


def row_of(format: Format) -> Row:
    """The rules of a format. One that the user defined has only its rank."""
    return format._row if isinstance(format, NamedFormat) else Row(format.name, format._order, format._axes)
