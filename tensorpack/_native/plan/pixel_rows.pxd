# cython: infer_types=True
# Moves short rows of narrow pixels by way of scratch, where they join up into long ones.
#
# The pixels keep their unused channels there, so a row crosses as one run instead of being shuffled by itself.
from tensorpack._native.kernels.kernel cimport TP_COPY, TP_LANE
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport ascending, magnitude
from tensorpack._native.plan.draft cimport Tile
from tensorpack._native.plan.moves cimport add_moves
from tensorpack._native.plan.program cimport Shape
from tensorpack._native.plan.scratch cimport dense_scratch
from tensorpack._native.plan.views cimport Space, View, is_plain, stride_of, with_padding


cdef struct Pixel:
    Index axis  # of the channels
    Index slots  # how many channels would fit; 0 unless the pixels are narrow and have room to spare


cdef inline Pixel roomy_pixel(View view, Shape shape) noexcept nogil:
    cdef List[Index] strides
    for axis in view.axes:
        if not is_plain(axis):
            return Pixel(0, 0)
        strides.add(magnitude(stride_of(axis)))
    order = ascending(strides)
    if order.count < 3 or stride_of(view.axes[order[0]]) != view.itemsize:
        return Pixel(0, 0)
    size = strides[order[1]]
    cdef bint suits = size <= TP_LANE and size % view.itemsize == 0 and shape[order[0]] < size // view.itemsize
    return Pixel(order[0], size // view.itemsize if suits else 0)


cdef inline void copy_pixels(Tile* tile, Shape shape, Pixel pixel, View target, View source) noexcept nogil:
    """Takes each pixel as one element, so that the padding behind a row goes with that row."""
    target.itemsize = source.itemsize = pixel.slots * source.itemsize
    add_moves(tile, shape.replaced(pixel.axis, 1), with_padding(target, pixel.axis, 0), source)


cdef inline bint add_from_pixel_rows(Tile* tile, Space space) noexcept nogil:
    """False if the space does not suit, and the tile is then of no use."""
    target, source, first = space.views[0], space.views[1], tile.steps.count
    pixel = roomy_pixel(source, space.shape)
    if not pixel.slots:
        return False
    joined = dense_scratch(tile, space.shape.replaced(pixel.axis, pixel.slots), source.axes, source.itemsize)
    copy_pixels(tile, space.shape, pixel, joined, source)
    for position in range(first, tile.steps.count):
        if tile.steps[position].kernel != TP_COPY:
            return False
        # The source may end with the last channel of a row's last pixel.
        tile.steps[position].box.element -= (pixel.slots - space.shape[pixel.axis]) * source.itemsize
    add_moves(tile, space.shape, target, joined)
    return True


cdef inline bint add_to_pixel_rows(Tile* tile, Space space) noexcept nogil:
    target, source = space.views[0], space.views[1]
    pixel = roomy_pixel(target, space.shape)
    # Without padding, the rest of a pixel is not ours to write.
    if not pixel.slots or space.shape[pixel.axis] + target.axes[pixel.axis].padding != pixel.slots:
        return False
    joined = dense_scratch(tile, space.shape.replaced(pixel.axis, pixel.slots), target.axes, target.itemsize)
    add_moves(tile, space.shape, with_padding(joined, pixel.axis, target.axes[pixel.axis].padding), source)
    copy_pixels(tile, space.shape, pixel, target, joined)
    return True
