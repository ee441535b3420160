"""How a picture must be encoded for an AIPP block to decode it correctly."""

from .._catalog.image_layout import ImageLayout
from .._errors import LayoutError
from .._image_formats import STANDARDS
from ._config import AippConfig
from ._input_formats import check_even


def _check_size(aipp: AippConfig, height: int, width: int) -> None:
    """An ImageLayout takes odd sizes, but AIPP does not."""
    check_even(aipp._format, "h", height, "The frame's height")
    check_even(aipp._format, "w", width, "The frame's width")


def stored_frames(aipp: AippConfig, height: int, width: int, batch: int) -> ImageLayout:
    """As `input_format` names them, before any swap."""
    _check_size(aipp, height, width)
    return ImageLayout(aipp.input_format, height, width, batch=batch)


def frame_layout(aipp: AippConfig, height: int, width: int, batch: int = 1, standard: str | None = None) -> ImageLayout:
    """For a static block. `standard` overrides the one that its matrix decodes."""
    _check_size(aipp, height, width)
    return ImageLayout(_memory_order(aipp), height, width, batch=batch, standard=standard or _standard(aipp))


def _memory_order(aipp: AippConfig) -> str:
    """The image format whose bytes the swaps put right.

    Only a matrix needs U before V. Without one the swap is how a model gets YVU, as on RGB it is how one gets BGR.
    """
    name = aipp._format.name
    if aipp.rbuv_swap_switch and aipp.csc_switch and aipp._format.is_yuv and aipp._format.channels > 1:
        if name != "YUV420SP_U8":
            raise LayoutError(
                f"With rbuv_swap_switch, AIPP reads {name} with V before U, and no ImageLayout has that order. "
                "Turn the switch off, or supply the frame's bytes yourself."
            )
        return "NV21"
    return "ARGB8888_U8" if aipp.ax_swap_switch and name == "XRGB8888_U8" else name


def _standard(aipp: AippConfig) -> str:
    """The colour standard that the matrix decodes, to RGB or to BGR."""
    rows = set(aipp._matrix_rows) if aipp.csc_switch else None
    return next((name for name, standard in STANDARDS.items() if set(standard.to_rgb) == rows), "bt601")
