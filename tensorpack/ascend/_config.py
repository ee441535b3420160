"""`AippConfig`: one `aipp_op` block, and the vendor's rules for it."""

import dataclasses
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._checks import whole_number
from .._errors import LayoutError
from .._image_formats import STANDARDS
from ._input_formats import INPUT_FORMATS, LONGEST_SIDE, InputFormat, check_side, find_input_format

MODES = ("undefined", "static", "dynamic")
MATRIX_FIELDS = tuple(f"matrix_r{row}c{column}" for row in range(3) for column in range(3))
PADDING_FIELDS = tuple(f"{side}_padding_size" for side in ("top", "bottom", "left", "right"))
# The default matrices, both BT.601 narrow.
YUV_TO_BGR = tuple(element for row in reversed(STANDARDS["bt601"].to_rgb) for element in row)
RGB_TO_YUV = tuple(element for row in STANDARDS["bt601"].to_yuv for element in row)

_RESERVED = ("resize", "support_rotation", "single_line_mode")
_LARGEST_HALF = 65504
_MOST_PADDING = 32


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class AippConfig:
    """One `aipp_op` block, with the file's field names. Immutable, and checked when it is made.

    An omitted field holds the vendor's default. A matrix element stays None only while `csc_switch` is off.

        >>> AippConfig(aipp_mode="static", input_format="YUV420SP_U8", csc_switch=True).matrix_r0c1
        516
    """

    aipp_mode: str = "undefined"
    input_format: str | None = None
    related_input_name: str = ""
    related_input_rank: int = 0
    input_edge_idx: tuple[int, ...] = ()
    max_src_image_size: int = 0
    src_image_size_w: int = 0
    src_image_size_h: int = 0

    ax_swap_switch: bool = False
    rbuv_swap_switch: bool = False

    crop: bool = False
    load_start_pos_w: int = 0
    load_start_pos_h: int = 0
    crop_size_w: int = 0
    crop_size_h: int = 0

    csc_switch: bool = False
    matrix_r0c0: int | None = None
    matrix_r0c1: int | None = None
    matrix_r0c2: int | None = None
    matrix_r1c0: int | None = None
    matrix_r1c1: int | None = None
    matrix_r1c2: int | None = None
    matrix_r2c0: int | None = None
    matrix_r2c1: int | None = None
    matrix_r2c2: int | None = None
    input_bias_0: int = 16
    input_bias_1: int = 128
    input_bias_2: int = 128
    output_bias_0: int = 16
    output_bias_1: int = 128
    output_bias_2: int = 128

    mean_chn_0: int = 0
    mean_chn_1: int = 0
    mean_chn_2: int = 0
    mean_chn_3: int = 0
    min_chn_0: float = 0.0
    min_chn_1: float = 0.0
    min_chn_2: float = 0.0
    min_chn_3: float = 0.0
    var_reci_chn_0: float = 1.0
    var_reci_chn_1: float = 1.0
    var_reci_chn_2: float = 1.0
    var_reci_chn_3: float = 1.0

    padding: bool = False
    left_padding_size: int = 0
    right_padding_size: int = 0
    top_padding_size: int = 0
    bottom_padding_size: int = 0
    padding_value: float = 0.0

    # Files may hold these, but they change nothing here.
    cpadding_value: float = 0.0
    raw_rgbir_to_f16_n: int = 0
    support_rotation: bool = False
    single_line_mode: bool = False
    resize: bool = False
    resize_output_w: int = 0
    resize_output_h: int = 0

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _typed(field, getattr(self, field.name)))
        for name, default in self._default_matrix().items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, default)
        _check_mode(self)
        if self.aipp_mode == "static":
            _check_geometry(self)
            _check_arithmetic(self)

    def _default_matrix(self) -> dict[str, int]:
        matrix = YUV_TO_BGR if self.input_format == "YUV420SP_U8" else RGB_TO_YUV
        return dict(zip(MATRIX_FIELDS, matrix, strict=True)) if self.csc_switch else {}

    @property
    def _format(self) -> InputFormat:
        """Only a static block is sure to have one."""
        return INPUT_FORMATS[str(self.input_format)]

    @property
    def _matrix(self) -> tuple[int, ...]:
        """The nine elements, row by row."""
        return tuple(getattr(self, name) or 0 for name in MATRIX_FIELDS)

    @property
    def _matrix_rows(self) -> tuple[tuple[int, ...], ...]:
        return tuple(self._matrix[start : start + 3] for start in (0, 3, 6))

    @property
    def _gives_grey(self) -> bool:
        """The vendor's recipe for a model of one channel is a matrix whose last two rows are zero."""
        return self.csc_switch and not any(self._matrix[3:])

    @property
    def _padding(self) -> tuple[int, ...]:
        """Top, bottom, left and right; zeros while the switch is off."""
        return tuple(getattr(self, name) if self.padding else 0 for name in PADDING_FIELDS)

    def _channels(self, prefix: str) -> tuple[Any, ...]:
        """The values of `prefix_0` to `prefix_2`, as in `_channels("mean_chn")`."""
        return tuple(getattr(self, f"{prefix}_{channel}") for channel in range(3))

    def __repr__(self) -> str:
        defaults = {field.name: field.default for field in dataclasses.fields(self)} | self._default_matrix()
        given = (f"{name}={getattr(self, name)!r}" for name in defaults if getattr(self, name) != defaults[name])
        return f"AippConfig({', '.join(given)})"


def _whole(name: str, value: object) -> int:
    number = whole_number(value)
    if number is None:
        raise LayoutError(f"{name} is {value!r}, but must be a whole number.")
    return number


def _mode(value: object) -> str:
    for number, mode in enumerate(MODES):
        if mode == value or number == whole_number(value):
            return mode
    raise LayoutError(f"aipp_mode is {value!r}, which is no mode. Write static (1) or dynamic (2).")


def _typed(field: "dataclasses.Field[Any]", value: Any) -> object:
    """`value` as the plain Python type of its field."""
    if value is None and field.default is None:
        return None
    if field.name == "aipp_mode":
        return _mode(value)
    if field.name == "input_format":
        return find_input_format(value).name
    if field.type in (int, int | None):
        return _whole(field.name, value)
    if field.type is float and isinstance(value, numbers.Real):
        return float(value)
    if field.type is bool and isinstance(value, int | np.bool_) and value in (False, True):
        return bool(value)
    if field.type is str and isinstance(value, str):
        return str(value)
    if field.type == tuple[int, ...] and isinstance(value, Iterable):
        return tuple(_whole(field.name, item) for item in value)
    raise LayoutError(f"{field.name} is {value!r}, but must be a {type(field.default).__name__}.")


def _check_range(config: AippConfig, names: Iterable[str], least: int, most: int, hint: str = "") -> None:
    for name in names:
        if not least <= getattr(config, name) <= most:
            raise LayoutError(f"{name} is {getattr(config, name)}, but must be from {least} to {most}.{hint}")


def _check_mode(config: AippConfig) -> None:
    if config.aipp_mode == "undefined":
        raise LayoutError("aipp_mode is missing. Set it to static or dynamic.")
    if config.aipp_mode == "static" and config.input_format is None:
        raise LayoutError("input_format is missing, and static mode needs it. Set it, as to YUV420SP_U8 for NV12.")
    if config.aipp_mode == "dynamic" and config.max_src_image_size <= 0:
        raise LayoutError(
            "max_src_image_size is missing, and dynamic mode needs it. Set it to the bytes of the largest image."
        )
    _check_range(config, ["related_input_rank"], 0, 2**32 - 1)
    for name in _RESERVED:
        if getattr(config, name):
            raise LayoutError(f"{name} is on, but the vendor reserves it and AIPP does not do it. Set it to false.")


def _check_geometry(config: AippConfig) -> None:
    for side in "wh":
        check_side(config._format, side, getattr(config, f"src_image_size_{side}"), f"src_image_size_{side}")
        if config.crop:
            _check_crop(config, side)
    if config.padding:
        _check_range(config, PADDING_FIELDS, 0, _MOST_PADDING)
        _check_range(config, ["padding_value"], -_LARGEST_HALF, _LARGEST_HALF)
    if (config.crop or config.padding) and not (config.src_image_size_w and config.src_image_size_h):
        raise LayoutError(
            f"src_image_size_{'h' if config.src_image_size_w else 'w'} is 0 or missing, which the vendor allows only "
            "with crop and padding off. Set src_image_size_w and src_image_size_h to the size of the frames."
        )


def _check_crop(config: AippConfig, side: str) -> None:
    start, size, frame = (
        getattr(config, f"{name}_{side}") for name in ("load_start_pos", "crop_size", "src_image_size")
    )
    _check_range(config, [f"load_start_pos_{side}", f"crop_size_{side}"], 0, LONGEST_SIDE)
    if config.input_format == "YUV420SP_U8":
        check_side(config._format, side, start, f"load_start_pos_{side}")
    if frame and start + max(size, 1) > frame:
        raise LayoutError(
            f"The crop leaves the frame: load_start_pos_{side} is {start} and crop_size_{side} is {size}, "
            f"but src_image_size_{side} is {frame}. Move the crop or shrink it."
        )


def _check_arithmetic(config: AippConfig) -> None:
    if config.csc_switch:
        _check_range(config, MATRIX_FIELDS, -(2**15), 2**15 - 1)
        _check_range(config, (f"{end}_bias_{channel}" for end in ("input", "output") for channel in range(3)), 0, 255)
    _check_range(config, (f"mean_chn_{channel}" for channel in range(4)), 0, 255)
    halves = (f"{name}_chn_{channel}" for name in ("min", "var_reci") for channel in range(4))
    _check_range(config, halves, -_LARGEST_HALF, _LARGEST_HALF, " AIPP holds it as float16.")
