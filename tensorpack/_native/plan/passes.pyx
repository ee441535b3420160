# cython: infer_types=True
"""The planner's passes, one by one, for the tests. They take and give tuples:

axis   (((block, stride), ...), start, step, padding)
view   (offset, itemsize, axes)
space  (shape, views)
box    (offsets, ((times, stride, stride, stride), ...), padding, run)
"""

from tensorpack._native.kernels.kernel cimport tp_loop
from tensorpack._native.plan cimport boxes, gaps, simplify, tiles
from tensorpack._native.plan.arena cimport Arena, Index, List
from tensorpack._native.plan.arithmetic cimport ENDLESS
from tensorpack._native.plan.boxes cimport Box, Boxes
from tensorpack._native.plan.program cimport TARGET, Loops, Shape
from tensorpack._native.plan.views cimport Axes, Axis, Digit, Space, view_of


cdef class Workspace:
    """The passes are its methods, inside `with Workspace() as passes:`."""

    cdef Arena arena

    def __enter__(self):
        self.arena.enter(1 << 16)
        return self

    def __exit__(self, kind, error, traceback):
        self.arena.leave()

    def period(self, axes):
        return boxes.period(_read_axes(axes))

    def cut(self, axes, first, size):
        return _show_boxes(boxes.cut(_read_axes(axes), first, size))

    def simplify(self, space):
        return _show_space(simplify.simplify(_read_space(space)))

    def absorb_gaps(self, space, nbytes):
        """The space, and each gap's (offset, size, loops)."""
        cdef List[gaps.Gap] found
        absorbed = _show_space(gaps.absorb_gaps(_read_space(space), nbytes, &found))
        return absorbed, [(gap.offset, gap.size, _show_loops(gap.loops)) for gap in found]

    def split(self, space):
        """The boxes of data, and those of padding."""
        cdef Boxes fills
        data = _show_boxes(boxes.split(_read_space(space), &fills))
        return data, _show_boxes(fills)

    def normalise(self, box):
        cdef Box read
        offsets, loops, read.padding, read.run = box
        read.offsets = offsets
        for times, target, source, second in loops:
            read.loops.add(tp_loop(times, target, source, second, 0))
        return _show_box(boxes.normalise(read))

    def unblocked(self, space, position):
        cdef List[Space] parts = tiles.unblocked(_read_space(space), position)
        return [_show_space(part) for part in parts]

    def choose_tile(self, space, elements):
        return _show_numbers(tiles.choose_tile(_read_space(space), elements, ENDLESS))

    def tiling(self, space, tile):
        """The grid, what each of its axes adds to a last tile's variant, the variants, and each view's tile strides."""
        cdef tiles.Tiling tiling = tiles.tiling_of(_read_space(space), _read_numbers(tile))
        cdef Space whole = tiling.variants[0]
        variants = [_show_space(variant) for variant in tiling.variants]
        strides = [_show_numbers(view.tile_strides) for view in whole.views]
        return _show_numbers(tiling.grid), _show_numbers(tiling.ragged), variants, strides


cdef Shape _read_numbers(numbers):
    cdef Shape read
    for number in numbers:
        read.add(number)
    return read


cdef Axis _read_axis(axis):
    cdef Axis read
    digits, read.start, read.step, read.padding = axis
    for block, stride in digits:
        read.digits.add(Digit(block, stride))
    return read


cdef Axes _read_axes(axes):
    cdef Axes read
    for axis in axes:
        read.add(_read_axis(axis))
    return read


cdef Space _read_space(space):
    cdef Space read
    read.shape = _read_numbers(space[0])
    for offset, itemsize, axes in space[1]:
        read.views.add(view_of(TARGET, offset, itemsize, _read_axes(axes)))
    return read


cdef tuple _show_numbers(List[Index] numbers):
    return tuple([number for number in numbers])


cdef tuple _show_axis(Axis axis):
    return tuple([(digit.block, digit.stride) for digit in axis.digits]), axis.start, axis.step, axis.padding


cdef tuple _show_space(Space space):
    views = [(view.offset, view.itemsize, tuple([_show_axis(axis) for axis in view.axes])) for view in space.views]
    return _show_numbers(space.shape), tuple(views)


cdef tuple _show_loops(Loops loops):
    return tuple([(loop.times, loop.target, loop.source, loop.second) for loop in loops])


cdef tuple _show_box(Box box):
    return tuple(box.offsets), _show_loops(box.loops), box.padding, box.run


cdef list _show_boxes(Boxes found):
    return [_show_box(box) for box in found]
