# cython: infer_types=True
# The steps that write a tile into an image's planes. A cell at the picture's edge may lack a row or a column.
from libc.stdint cimport uint8_t
from libc.string cimport memset

from tensorpack._native.kernels.kernel cimport TP_AVERAGE, TP_ENCODE, TP_LANE, tp_loop
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport divide_up
from tensorpack._native.plan.colour cimport (
    C, H, W, Mixes, add_rows, as_planes, channel, channels_of, four, has_dense_rows, is_pixels, move_pixels, row_box,
    scratch_planes, stack
)
from tensorpack._native.plan.decode cimport in_eight_bits
from tensorpack._native.plan.draft cimport Tile, inner_loops, once, place_constant
from tensorpack._native.plan.program cimport CONSTANTS, Shape
from tensorpack._native.plan.views cimport (
    View, Views, is_plain, plain_axis, sliced, stride_of, uniform_view, with_axis
)


cdef enum:
    FILLER = -1

# The rows and columns of pixels that share one sample: at most 2 x 2.
cdef struct Cell:
    Index rows, columns

# One byte of a plane's repeat: a component, from one of the columns that the repeat covers; or FILLER, and its value.
cdef struct Part:
    Index component, column
    uint8_t value

# The bytes that repeat along a plane's rows, once for each cell of pixels.
cdef struct Repeat:
    Cell cell
    List[Part] parts

cdef struct Encoding:
    List[Repeat] repeats  # one for each plane of the target, if that is an image
    Mixes mixes  # its components, unless they are the channels themselves
    Cell chroma  # over which the second and third of those are averaged


cdef inline View one_per_cell(View view, Cell cell) noexcept nogil:
    return sliced(sliced(view, H, 0, cell.rows), W, 0, cell.columns)


cdef inline Shape in_cells(Shape shape, Cell cell, Index channels) noexcept nogil:
    shape = shape.replaced(C, channels)
    shape[H], shape[W] = divide_up(shape[H], cell.rows), divide_up(shape[W], cell.columns)
    return shape


cdef inline Views stored_components(Views planes, Encoding* encoding) noexcept nogil:
    """Where the planes have each component."""
    cdef Views components
    for wanted in range(3):
        for index in range(planes.count):
            parts = encoding.repeats[index].parts
            for position in range(parts.count):
                if parts[position].component == wanted and not parts[position].column:
                    view = planes[index]
                    view.offset += position
                    if not wanted and not is_plain(view.axes[W]):  # luma, twice in each repeat
                        view = sliced(with_axis(view, W, plain_axis(parts.count // 2, 0)), W, view.axes[W].start, 1)
                    components.add(view)
    return components


cdef inline Views from_row(Views views, Index first, Index step) noexcept nogil:
    cdef Views result
    for view in views:
        result.add(sliced(view, H, first, step))
    return result


cdef inline void add_encoding(Tile* tile, Shape shape, Views stored, View colours, Encoding* encoding) noexcept nogil:
    """All the cells that have all their rows, and then any row that is left."""
    cdef Index rows = encoding.chroma.rows, whole = shape[H] // rows
    operands = four(stored[0], colours, stored[1], stored[2])
    box = row_box(shape[W], operands, encoding.mixes)
    box.colour.channel_step = stride_of(colours.axes[C])
    if whole:
        box.middle = tp_loop(rows, stride_of(stored[0].axes[H]), stride_of(colours.axes[H]), 0, 0)
        add_rows(tile, TP_ENCODE, box, shape.replaced(H, whole), from_row(operands, 0, rows))
    if shape[H] % rows:
        box.middle = once()
        add_rows(tile, TP_ENCODE, box, shape.replaced(H, 1), from_row(operands, shape[H] - 1, 1))


cdef inline View in_whole_cells(Tile* tile, Shape shape, Views components, Cell cell) noexcept nogil:
    """The components as planes. Where the last cells lack a column or a row, they get the one before it twice."""
    if not (shape[H] % cell.rows or shape[W] % cell.columns):
        return as_planes(tile, shape, components)
    shape = shape.replaced(C, components.count)
    cdef Shape whole = shape.copy()
    whole[H], whole[W] = shape[H] + shape[H] % cell.rows, shape[W] + shape[W] % cell.columns
    planes = scratch_planes(tile, whole, 1)
    for index in range(components.count):
        move_pixels(tile, shape.replaced(C, 1), channel(planes, index), components[index])
    for axis in range(H, W + 1):
        if whole[axis] > shape[axis]:
            added, last = sliced(planes, axis, shape[axis], 1), sliced(planes, axis, shape[axis] - 1, 1)
            move_pixels(tile, shape.replaced(axis, 1), added, last)
            shape = shape.replaced(axis, whole[axis])
    return planes


cdef inline Views subsampled(Tile* tile, Shape shape, Views components, Cell cell, Index low_bit) noexcept nogil:
    """Each component's mean over cells, rounded half up."""
    cdef Views samples
    axes, cells = components[0].axes, in_cells(shape, cell, components.count)
    if (cell.rows == 1 or not stride_of(axes[H])) and (cell.columns == 1 or not stride_of(axes[W])):
        for component in components:
            samples.add(in_eight_bits(tile, cells, one_per_cell(component, cell), low_bit))
        return samples
    for component in components:
        samples.add(in_eight_bits(tile, shape, component, low_bit))
    planes = in_whole_cells(tile, shape, samples, cell)
    samples = channels_of(scratch_planes(tile, cells, 1), components.count)
    box = inner_loops(once(), tp_loop(cells[W], 1, 2, 2, 0), 1, 0)
    for index in range(components.count):
        upper = sliced(channel(planes, index), H, 0, cell.rows)
        lower = sliced(channel(planes, index), H, cell.rows - 1, cell.rows)
        add_rows(tile, TP_AVERAGE, box, cells, four(samples[index], upper, lower, lower))
    return samples


cdef inline View constant_byte(Tile* tile, uint8_t value) noexcept nogil:
    """A whole lane has the value, so that kernels can load it."""
    cdef uint8_t[<int>TP_LANE] lane
    memset(lane, value, TP_LANE)
    view = uniform_view(CONSTANTS, place_constant(tile.draft, lane, TP_LANE), 1, 4)
    view.end = view.offset + TP_LANE
    return view


cdef inline void interleave(Tile* tile, Shape shape, View target, Views components) noexcept nogil:
    """Moves the components into the target's channels."""
    cdef View source
    if not stack(&source, components):
        source = as_planes(tile, shape, components)
    move_pixels(tile, shape.replaced(C, components.count), target, source)


cdef inline void write_plane(
    Tile* tile, Shape shape, View plane, Repeat repeat, View luma, Views chroma
) noexcept nogil:
    cdef Views sources, of_last_cell
    cdef Shape cells = in_cells(shape, repeat.cell, 1)
    cdef bint lacks_column = False
    for part in repeat.parts:
        if part.component == FILLER:
            sources.add(constant_byte(tile, part.value))
        elif part.component:
            sources.add(chroma[part.component - 1])
        else:
            sources.add(sliced(luma, W, part.column, repeat.cell.columns))
            lacks_column |= part.column > 0 and shape[W] % repeat.cell.columns > 0
    cdef bint zeros = repeat.parts.last().component == FILLER and not repeat.parts.last().value  # free, as padding
    target = with_axis(one_per_cell(plane, repeat.cell), C, plain_axis(1, zeros))
    if lacks_column:
        cells[W] -= 1
        for index in range(sources.count):
            last = sliced(sources[index], W, cells[W], 1)
            of_last_cell.add(constant_byte(tile, 0) if repeat.parts[index].column else last)
        interleave(tile, cells.replaced(W, 1), sliced(target, W, cells[W], 1), of_last_cell)
    if cells[W]:
        interleave(tile, cells, target, sources.first(sources.count - zeros))


cdef inline void write_components(
    Tile* tile, Shape shape, Views planes, Views components, Encoding* encoding, Index low_bit
) noexcept nogil:
    """Any that is in the target already has a plane to itself."""
    cdef Views chroma
    if components.count > 1:
        chroma = subsampled(tile, shape, components.without(0), encoding.chroma, low_bit)
    luma = in_eight_bits(tile, shape, components[0], low_bit)
    for index in range(planes.count):
        first = encoding.repeats[index].parts[0].component
        if first == FILLER or components[first].memory != planes[index].memory:
            write_plane(tile, shape, planes[index], encoding.repeats[index], luma, chroma)


cdef inline void write_channels(Tile* tile, Shape shape, Views planes, View pixels, Encoding* encoding) noexcept nogil:
    """`pixels` has no blocks."""
    cdef Views components = channels_of(pixels, shape[C])
    if encoding.mixes.count:
        if not (is_pixels(pixels, 3) or is_pixels(pixels, 4)):
            pixels = as_planes(tile, shape, components)
        components = stored_components(planes, encoding)
        if encoding.chroma.columns > 1:
            add_encoding(tile, shape, components, pixels, encoding)
            return
        spare = scratch_planes(tile, shape, 1)
        for index in range(3):  # without shared chroma, the kernel writes only planes
            if not has_dense_rows(components[index]):
                components[index] = channel(spare, index)
        add_encoding(tile, shape, components, pixels, encoding)
    write_components(tile, shape, planes, components, encoding, 0)
