"""An image as one end of a pipeline: its format's row, turned into planes, mixes and repeats."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from .._catalog.image_layout import ImageLayout
from .._catalog.image_planes import in_memory_order
from .._errors import LayoutError
from .._image_formats import FILLERS, STANDARDS, ImageFormat
from .._native.description import C, Encoding, Gap, H, Mix, N, Part, Plane, Repeat, Source, Target, W
from .._native.run.call import Port
from .image_ports import ImagePort
from .ports import PlainPort
from .sides import Geometry, Window


class _Rows(NamedTuple):
    """One plane of a format, as images of rows of samples."""

    buffer: int
    offset: int
    image_stride: int
    row_stride: int
    sample_stride: int


def mixes(
    matrix: Sequence[Sequence[int]], input_bias: Sequence[int] = (0, 0, 0), output_bias: Sequence[int] = (0, 0, 0)
) -> tuple[Mix, ...]:
    """The channels of clamp(((matrix . (x - input_bias) + 128) >> 8) + output_bias, 0, 255)."""
    return tuple(
        Mix(tuple(row), 128 + 256 * bias - sum(weight * taken for weight, taken in zip(row, input_bias, strict=True)))
        for row, bias in zip(matrix, output_bias, strict=True)
    )


@functools.cache
def _to_rgb(standard: str) -> tuple[Mix, ...]:
    return mixes(STANDARDS[standard].to_rgb, input_bias=STANDARDS[standard].bias)


@functools.cache
def _to_yuv(standard: str) -> tuple[Mix, ...]:
    return mixes(STANDARDS[standard].to_yuv, output_bias=STANDARDS[standard].bias)


def _stored_rows(layout: ImageLayout) -> list[_Rows]:
    image_bytes = layout.nbytes // layout.shape[N]
    return [
        _Rows(0, plane.offset, image_bytes, plane.row_bytes, layout.format._sample_bytes) for plane in layout._planes
    ]


def _separate_rows(layout: ImageLayout, buffer: int, plane: Geometry) -> _Rows:
    row_stride, item_stride = plane.strides
    return _Rows(buffer, 0, 0, row_stride, item_stride * layout.format._sample_bytes // plane.dtype.itemsize)


def _samples(layout: ImageLayout, rows: _Rows, first: int, spacing: int, cell: tuple[int, int]) -> Plane:
    """Every `spacing`-th sample of each row from the `first`, each of which serves a cell of pixels."""
    levels = [(N, 1, layout.shape[N], rows.image_stride)]
    for axis, sharers, stride in (H, cell[0], rows.row_stride), (W, cell[1], spacing * rows.sample_stride):
        levels.append((axis, sharers, -(-layout.shape[axis] // sharers), stride))
        if sharers > 1:
            levels.append((axis, 1, sharers, 0))
    return Plane(levels, rows.offset + first * rows.sample_stride, rows.buffer)


def _component(layout: ImageLayout, format: ImageFormat, planes: Sequence[_Rows], letter: str) -> Plane:
    letters, rows = next(pair for pair in zip(format._planes, planes, strict=True) if letter in pair[0])
    return _samples(layout, rows, letters.index(letter), len(letters) // letters.count(letter), format._cell(letter))


def read_image(
    layout: ImageLayout,
    window: Window | None,
    planes: Sequence[Geometry] | None,
    channels: tuple[Mix, ...] = (),
    spelling: ImageFormat | None = None,
) -> Source:
    """The image's components, or the `channels` mixed from them. `spelling` overrides the order of its bytes."""
    format, (shape, steps) = spelling or layout.format, window or (layout.shape, None)
    ports: tuple[Port, ...] = (ImagePort(layout, "buffer"),)
    rows = _stored_rows(layout)
    if planes:
        ports = tuple(PlainPort(plane.shape, plane.dtype, plane.strides) for plane in planes)
        rows = [_separate_rows(layout, buffer, plane) for buffer, plane in enumerate(planes)]
    components = [_component(layout, format, rows, letter) for letter in format._components]
    if not channels:  # RGB formats keep their components evenly spaced
        first = components[0]
        spacing = components[1].offset - first.offset if components[1:] else 1
        components = [first._replace(levels=[*first.levels, (C, 1, len(components), spacing)])]
    return Source(shape, steps, layout.dtype, ports, tuple(components), channels, ten_bits_at=format._ten_bits_at)


def _is_yuv(layout: object) -> bool:
    return isinstance(layout, ImageLayout) and layout.format._components == "YUV"


def image_source(layout: ImageLayout, window: Window | None, planes: Sequence[Geometry] | None) -> Source:
    return read_image(layout, window, planes, _to_rgb(layout._standard) if _is_yuv(layout) else ())


def gives_luma(source: object, target: object, window: Window | None) -> bool:
    """Of two formats: YUV to grey does, unless a region picks one of R, G and B."""
    if not (isinstance(source, ImageFormat) and isinstance(target, ImageFormat)):
        return False
    return (source._components, target._components) == ("YUV", "Y") and (window is None or window[0][C] == 3)


def luma_source(layout: ImageLayout, window: Window | None, planes: Sequence[Geometry] | None) -> Source:
    """Y as the only channel. Ten bits are rounded to eight."""
    shape, steps = window or (layout.shape, (1, 1, 1, 1))
    # Whichever way a region orders the three channels, it starts at the first.
    window = (shape[N], 1, *shape[H:]), (steps[N], 1, *steps[H:])
    source = read_image(layout, window, planes, mixes([(256, 0, 0)], output_bias=[0]))
    return source if source.ten_bits_at is not None else source._replace(planes=source.planes[:1], mixes=())


def _parts(format: ImageFormat, letters: str) -> tuple[Part | int, ...]:
    return tuple(
        FILLERS[letter]
        if letter in FILLERS
        else Part(format._components.index(letter), letters[:position].count(letter))
        for position, letter in enumerate(letters)
    )


def _padding(layout: ImageLayout) -> tuple[Gap, ...]:
    images = layout.shape[N], layout.nbytes // layout.shape[N]
    gaps, end = [], 0
    shown = {plane.letters: plane for plane in layout._unpadded_planes()}
    for letters, offset, _, row_bytes in in_memory_order(layout._planes):
        _, _, rows, used = shown[letters]
        gaps.append(Gap(end, offset - end, (images,)))
        gaps.append(Gap(offset + used, row_bytes - used, (images, (rows, row_bytes))))
        end = offset + rows * row_bytes
    gaps.append(Gap(end, images[1] - end, (images,)))
    return tuple(gap for gap in gaps if gap.size)


def image_target(layout: ImageLayout) -> Target:
    format, planes, repeats = layout.format, [], []
    if format._ten_bits_at is not None:
        raise LayoutError(f"{format.name} has ten bits, and can only be read. Write NV12 or I420, which have eight.")
    for letters, rows in zip(format._planes, _stored_rows(layout), strict=True):
        planes.append(_samples(layout, rows, 0, len(letters), format._cell(letters)))
        repeats.append(Repeat(format._cell(letters), _parts(format, letters)))
    to_yuv = _to_yuv(layout._standard) if _is_yuv(layout) else ()
    encoding = Encoding(tuple(repeats), to_yuv, format._chroma, _padding(layout))
    return Target(layout.dtype, ImagePort(layout, "out"), tuple(planes), layout.nbytes, encoding)


def shares_components(source: object, target: object) -> bool:
    """Whether both are YUV by one standard, so that no colour need be converted."""
    if not (isinstance(source, ImageLayout) and isinstance(target, ImageLayout)):
        return False
    return _is_yuv(source) and _is_yuv(target) and source._standard == target._standard


def without_mixes(source: Source, target: Target) -> tuple[Source, Target]:
    assert target.encoding
    return source._replace(mixes=()), target._replace(encoding=target.encoding._replace(mixes=()))
