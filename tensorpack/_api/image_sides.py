"""An image as one end of a call: its format's row, turned into the planner's views."""

from collections.abc import Sequence

from .._catalog.image_layout import ImageLayout
from .._image_formats import FILLERS, STANDARDS, ImageFormat
from .._native.call import Port
from .._planning.colour import C, H, Mix, N, W, mixes, shared_axis, sliced, stacked
from .._planning.images import Decoder, Encoder, Part, Plane
from .._planning.program import Loop, Memory
from .._planning.simplify import Gap
from .._planning.views import View, strided_view, with_end
from .image_ports import ImagePort
from .ports import PlainPort
from .sides import Geometry, Side

_PLANE_MEMORIES = (Memory.SOURCE, Memory.SECOND_SOURCE, Memory.THIRD_SOURCE)


def _stored_planes(layout: ImageLayout, memory: Memory) -> list[View]:
    """Each plane of one buffer, as images of rows of bytes."""
    image_bytes = layout.nbytes // layout.shape[N]
    return [
        strided_view(memory, (image_bytes, 0, plane.row_bytes, 1), 1, plane.offset)._replace(end=layout.nbytes)
        for plane in layout._planes()
    ]


def _separate_planes(planes: Sequence[Geometry]) -> list[View]:
    return [
        with_end(strided_view(memory, (0, 0, *plane.strides), 1), (1, 1, *plane.shape))
        for plane, memory in zip(planes, _PLANE_MEMORIES, strict=False)
    ]


def _samples(plane: View, first: int, spacing: int, cell: tuple[int, int]) -> View:
    """Every `spacing`-th byte of each row from the `first`, each of which serves a cell of pixels."""
    row, byte = plane.axes[H].stride(), plane.axes[W].stride()
    axes = plane.axes[N], plane.axes[C], shared_axis(row, cell[0]), shared_axis(spacing * byte, cell[1])
    return plane._replace(offset=plane.offset + first * byte, axes=axes)


def _component(format: ImageFormat, planes: Sequence[View], letter: str) -> View:
    letters, plane = next(pair for pair in zip(format._planes, planes, strict=True) if letter in pair[0])
    return _samples(plane, letters.index(letter), len(letters) // letters.count(letter), format._cell(letter))


def read_image(
    layout: ImageLayout,
    region: Sequence[range],
    planes: Sequence[Geometry] | None,
    channels: Sequence[Mix] = (),
    spelling: ImageFormat | None = None,
) -> Side:
    """The image's components, or the `channels` mixed from them. `spelling` overrides the order of its bytes."""
    format = spelling or layout.format
    views = _separate_planes(planes) if planes else _stored_planes(layout, Memory.SOURCE)
    components = [_component(format, views, letter) for letter in format._components]
    for axis in (N, H, W):
        components = [sliced(view, axis, region[axis].start, region[axis].step) for view in components]
    ports: list[Port] = [PlainPort(shape, dtype, strides) for shape, strides, dtype in planes or ()]
    first, *others = ports or [ImagePort(layout, "buffer")]
    side = Side(tuple(map(len, region)), layout.dtype, components[0], first, further_ports=tuple(others))
    if channels:
        return side._replace(decoder=Decoder(tuple(components), tuple(channels[index] for index in region[C])))
    pixels = stacked(components)
    assert pixels, "RGB formats keep their components evenly spaced"
    return side._replace(view=sliced(pixels, C, region[C].start, region[C].step))


def image_source(layout: ImageLayout, region: Sequence[range], planes: Sequence[Geometry] | None) -> Side:
    if layout.format._components != "YUV":
        return read_image(layout, region, planes)
    standard = STANDARDS[layout._standard]
    side = read_image(layout, region, planes, mixes(standard.to_rgb, input_bias=standard.bias))
    return side._replace(standard=layout._standard if region[C] == range(3) else None)


def _parts(format: ImageFormat, letters: str) -> tuple[Part | bytes, ...]:
    return tuple(
        bytes([FILLERS[letter]])
        if letter in FILLERS
        else Part(format._components.index(letter), letters[:position].count(letter))
        for position, letter in enumerate(letters)
    )


def _padding(layout: ImageLayout) -> tuple[Gap, ...]:
    batch, _, height, width = layout.shape
    images = Loop(batch, layout.nbytes // batch)
    gaps = []
    for letters, offset, stored_rows, row_bytes in layout._planes():
        down, across = layout.format._cell(letters)
        rows, used = height // down, width // across * len(letters)
        gaps.append(Gap(offset + used, row_bytes - used, (images, Loop(rows, row_bytes))))
        gaps.append(Gap(offset + rows * row_bytes, (stored_rows - rows) * row_bytes, (images,)))
    return tuple(gap for gap in gaps if gap.size)


def image_target(layout: ImageLayout) -> Side:
    format, standard = layout.format, STANDARDS[layout._standard]
    planes = []
    for letters, view in zip(format._planes, _stored_planes(layout, Memory.TARGET), strict=True):
        cell = format._cell(letters)
        planes.append(Plane(_samples(view, 0, len(letters), cell), cell, _parts(format, letters)))
    is_yuv = format._components == "YUV"
    to_yuv = mixes(standard.to_yuv, output_bias=standard.bias) if is_yuv else ()
    return Side(
        layout.shape,
        layout.dtype,
        planes[0].view,
        ImagePort(layout, "out"),
        layout.nbytes,
        encoder=Encoder(tuple(planes), to_yuv, format._chroma, _padding(layout)),
        standard=layout._standard if is_yuv else None,
    )
