"""`Input`: one input of a model, with its dynamic axes and the AIPP block in front of it."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._catalog.notation import Format
from .._catalog.rows import LINEAR
from .._checks import Shape, either, whole_number
from .._dtypes import resolve_dtype
from .._errors import LayoutError
from . import _formats
from ._config import AippConfig
from ._frames import frame_layout, stored_frames

DYNAMIC = -1
_FEWEST_GEARS, _MOST_GEARS = 2, 100
# The dims of these are in the order of their letters. Those of a blocked format are its logical shape.
_PLAIN = {"nd": LINEAR, "nchw": LINEAR, **{name: Format(name.upper()) for name in ("nhwc", "ncdhw", "ndhwc")}}

# A batch size, or (height, width).
Gear: TypeAlias = int | tuple[int, ...]
# Sizes by the letter of their axis.
Sizes: TypeAlias = Mapping[str, int]


@dataclasses.dataclass(frozen=True, init=False)
class Input:
    """One input as the network sees it, behind any AIPP. Immutable, and checked when it is made.

    `dims` is in the order of `format`: "nchw", "nhwc", "ncdhw", "ndhwc" or "nd", or the logical shape for an Ascend
    format. -1 marks a dynamic batch, or a dynamic height and width; `gears` lists the sizes that they may take.
    For a type of four bytes or more, an Ascend format needs its block size: `ascend.format(name, c0=...)`.

        >>> Input("images", (1, 3, -1, -1), "float16", gears=[(416, 416), (608, 608)]).gears
        ((416, 416), (608, 608))
    """

    name: str
    dims: Shape
    dtype: Any
    format: str | Format
    aipp: AippConfig | None
    gears: tuple[Gear, ...] | None

    def __init__(
        self,
        name: str,
        dims: Iterable[int],
        dtype: object,
        format: str | Format = "nchw",
        aipp: AippConfig | None = None,
        gears: Iterable[int | Iterable[int]] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise LayoutError(f"The name of an input is {name!r}. Pass a string that is not empty.")
        try:
            checked = name, _checked_dims(dims), resolve_dtype(dtype), _checked_format(format), _checked_aipp(aipp)
            vars(self).update(zip(("name", "dims", "dtype", "format", "aipp"), checked, strict=True))
            self._check_axes()
            vars(self)["gears"] = self._checked_gears(gears)
            self._tensor_layout(dict.fromkeys(self._dynamic, 1))
            # Without gears, a dynamic image size can be checked only when `layout` is given one.
            for run in self._runs() or ([{"N": 1}] if self._dynamic == "N" else []):
                self._check_run(run)
        except LayoutError as error:
            raise LayoutError(f"Input {name!r}: {error}") from None
        if mismatch := self._aipp_mismatch():
            warnings.warn(f"Input {name!r}: {mismatch}", stacklevel=2)

    @property
    def _letters(self) -> str:
        """The letter of each of the dims. Without named axes, the first is the batch."""
        if isinstance(self.format, str):
            return self.format.upper() if self.format != "nd" else "N".ljust(len(self.dims), "_")[: len(self.dims)]
        return self.format._axes if self.format._axes[0] == "N" else "N".ljust(len(self.dims), "_")

    @property
    def _sizes(self) -> Sizes:
        return dict(zip(self._letters, self.dims, strict=True))

    @property
    def _dynamic(self) -> str:
        """The letters of the dynamic axes: none, "N" or "HW"."""
        return "".join(letter for letter, size in zip(self._letters, self.dims, strict=True) if size == DYNAMIC)

    @property
    def _static_aipp(self) -> AippConfig | None:
        return self.aipp if self.aipp and self.aipp.aipp_mode == "static" else None

    def _check_axes(self) -> None:
        if len(self._letters) != len(self.dims):
            raise LayoutError(
                f"dims {self.dims} has {len(self.dims)} axes, but the format has {', '.join(self._letters)}. "
                'Pass one size for each, or format="nd" for a tensor of any rank.'
            )
        if self._dynamic not in ("", "N", "HW"):
            raise LayoutError(
                f"dims is {self.dims}, but -1 marks either the batch, or the height and width together; never both, "
                "nor any other axis. Give the others their sizes."
            )
        if self.aipp and sorted(self._letters) != sorted("NCHW"):
            raise LayoutError('AIPP feeds images only. Pass four dims, and format="nchw" or "nhwc".')
        if self._dynamic == "HW" and (aipp := self._static_aipp) and (aipp.crop or aipp.padding):
            raise LayoutError(
                "With a dynamic image size, the vendor allows neither crop nor padding. Turn both off and set "
                "src_image_size_w and src_image_size_h to 0, or give the height and width in dims."
            )

    def _checked_gears(self, gears: Any) -> tuple[Gear, ...] | None:
        if gears is None:
            return None
        if not self._dynamic:
            raise LayoutError(f"gears are given, but dims {self.dims} has no -1. Mark the dynamic axes, or drop them.")
        if not isinstance(gears, Iterable) or isinstance(gears, str | bytes):
            raise LayoutError(f"gears is {gears!r}. Pass a list of batch sizes, or of (height, width) pairs.")
        checked = tuple(_checked_gear(self._dynamic, gear, "A gear") for gear in gears)
        if not _FEWEST_GEARS <= len(checked) <= _MOST_GEARS:
            raise LayoutError(f"A model lists {_FEWEST_GEARS} to {_MOST_GEARS} gears, but got {len(checked)}.")
        if twice := [gear for gear in checked if checked.count(gear) > 1]:
            raise LayoutError(f"The gear {twice[0]} is listed twice. List each once.")
        return checked

    def _check_run(self, run: Sizes) -> None:
        self._tensor_layout(run)
        if aipp := self._static_aipp:
            height, width = self._frame(aipp, run)
            try:
                dataclasses.replace(aipp, src_image_size_h=height, src_image_size_w=width)  # runs the block's rules
            except LayoutError as error:
                raise LayoutError(f"AIPP's frame takes its size from the model's. {error}") from None

    def _aipp_mismatch(self) -> str | None:
        aipp = self._static_aipp
        if aipp is None:
            return None
        if self._dynamic == "HW":
            is_fixed = aipp.src_image_size_h or aipp.src_image_size_w
            return "the image size is dynamic, so src_image_size is ignored. Set it to 0." if is_fixed else None
        model = self._sizes["H"], self._sizes["W"]
        kept = (aipp.crop_size_h, aipp.crop_size_w) if aipp.crop else self._frame(aipp, {})
        given = tuple(
            pixels + padding if pixels else wanted
            for pixels, padding, wanted in zip(kept, _padding_totals(aipp), model, strict=True)
        )
        return None if given == model else f"AIPP gives a (height, width) of {given}, but the model takes {model}."

    def _runs(self) -> list[Sizes]:
        """The sizes of the dynamic axes in each run that the model allows."""
        return [_sizes_of(self._dynamic, gear) for gear in self.gears or ()] if self._dynamic else [{}]

    def _batch(self, run: Sizes) -> int:
        return run.get("N", self._sizes["N"])

    def _frame(self, aipp: AippConfig, run: Sizes) -> tuple[int, int]:
        """The height and width of the image that AIPP reads, before cropping."""
        sizes = {**self._sizes, **run}
        if sizes["H"] == DYNAMIC:
            return DYNAMIC, DYNAMIC
        height, width = (0, 0) if self._dynamic == "HW" else (aipp.src_image_size_h, aipp.src_image_size_w)
        rows, columns = _padding_totals(aipp)
        return height or sizes["H"] - rows, width or sizes["W"] - columns

    def _reported_dims(self, *, as_stored: bool) -> Shape:
        aipp = self._static_aipp
        if aipp is None:
            return self.dims
        height, width = self._frame(aipp, {})
        if not as_stored:
            return self._sizes["N"], height, width, aipp._format.channels
        rows = DYNAMIC if height == DYNAMIC else height * aipp._format.rows_per_pair // 2
        return self._sizes["N"], rows, width, aipp._format.stored_channels

    def _nbytes(self) -> int:
        if self.aipp and self.aipp.aipp_mode == "dynamic":
            return self.aipp.max_src_image_size
        aipp = self._static_aipp
        if aipp is None:
            return max((self._tensor_layout(run).nbytes for run in self._runs()), default=0)
        frames = (stored_frames(aipp, *self._frame(aipp, run), self._batch(run)) for run in self._runs())
        return max((layout.nbytes for layout in frames), default=0)

    def _layout(self, batch: object, size: object) -> Layout | ImageLayout:
        run = {**self._chosen("N", "batch", batch), **self._chosen("HW", "size", size)}
        self._check_run(run)
        if self.aipp is None:
            return self._tensor_layout(run)
        if self.aipp.aipp_mode == "dynamic":
            raise LayoutError("Dynamic AIPP learns the image format only at run time. Make an ImageLayout for it.")
        return frame_layout(self.aipp, *self._frame(self.aipp, run), batch=self._batch(run))

    def _chosen(self, letters: str, option: str, value: object) -> Sizes:
        """What `batch=` or `size=` sets the axes to, which must be a gear, or their size if they are fixed."""
        is_dynamic = self._dynamic == letters
        gears = f"one of the gears {either(map(str, self.gears))}" if self.gears else "the one of this run"
        if value is None:
            if is_dynamic:
                raise LayoutError(f"Its {option} is dynamic. Pass {option}= with {gears}.")
            return {}
        gear = _checked_gear(letters, value, option)
        sizes = _sizes_of(letters, gear)
        if not is_dynamic and not sizes.items() <= self._sizes.items():
            raise LayoutError(f"{option} is {gear}, but dims {self.dims} fixes it. Leave {option} out.")
        if is_dynamic and self.gears and gear not in self.gears:
            raise LayoutError(f"{option} is {gear}, but a run must match a gear exactly. Pass {gears}.")
        return sizes

    def _tensor_layout(self, run: Sizes) -> Layout:
        format = _PLAIN[self.format] if isinstance(self.format, str) else self.format
        shape = [run.get(letter, size) for letter, size in zip(self._letters, self.dims, strict=True)]
        if "C" in self._letters:
            shape.insert(1, shape.pop(self._letters.index("C")))  # logical shapes have their channels second
        return Layout(format, shape, self.dtype)


def _padding_totals(aipp: AippConfig) -> tuple[int, int]:
    top, bottom, left, right = aipp._padding
    return top + bottom, left + right


def _sizes_of(letters: str, gear: Gear) -> Sizes:
    return dict(zip(letters, gear if isinstance(gear, tuple) else [gear], strict=True))


def _whole_numbers(values: Any) -> Shape | None:
    if isinstance(values, str | bytes | set | dict):
        return None
    try:
        numbers = [whole_number(value) for value in values]
    except TypeError:
        return None
    return None if None in numbers else tuple(number or 0 for number in numbers)


def _checked_gear(letters: str, gear: object, what: str) -> Gear:
    sizes = _whole_numbers([gear] if letters == "N" else gear)
    if sizes is None or len(sizes) != len(letters) or min(sizes) < 1:
        wanted = "a batch size" if letters == "N" else "a (height, width) pair"
        raise LayoutError(f"{what} is {gear!r}, but must be {wanted}, in whole numbers from 1 up.")
    return sizes[0] if letters == "N" else sizes


def _checked_dims(dims: object) -> Shape:
    sizes = _whole_numbers(dims)
    if sizes is None or any(size < 1 and size != DYNAMIC for size in sizes):
        raise LayoutError(f"dims is {dims!r}. Pass whole numbers from 1 up, or -1 for a dynamic axis.")
    return sizes


def _checked_format(format: str | Format) -> str | Format:
    word = str(getattr(format, "name", format)).strip()
    if word.lower() in _PLAIN and isinstance(format, str):
        return word.lower()
    if word.upper() not in _formats.NAMES:
        raise LayoutError(f"format is {format!r}. Pass {either([*_PLAIN, *_formats.NAMES])}, by name.")
    return _formats.format(format)


def _checked_aipp(aipp: object) -> AippConfig | None:
    if aipp is None or isinstance(aipp, AippConfig):
        return aipp
    raise LayoutError(f"aipp is a {type(aipp).__name__}, not an AippConfig. Pass one block, as in read_aipp(path)[0].")
