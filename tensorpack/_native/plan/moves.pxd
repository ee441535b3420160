# cython: infer_types=True
# Finds the roles of a box's loops, and a kernel that takes them.
#
# Every moving kernel means the same: for each turn of three loops, copy one element, and after each run of the last
# loop write `padding` zeros. They differ in the strides that they accept, and so in how they can use vectors.
from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.kernel cimport tp_box, tp_kernel_id, tp_loop
from tensorpack._native.kernels.registry cimport leaves_to_transpose, takes, takes_elements
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport ascending, magnitude
from tensorpack._native.plan.boxes cimport Box, Boxes, box_at, flip, normalise, split
from tensorpack._native.plan.draft cimport Tile, inner_loops, nested, once, pop, step_of
from tensorpack._native.plan.permutations cimport permute_if_faster
from tensorpack._native.plan.program cimport TARGET, Loops, Shape
from tensorpack._native.plan.views cimport View, fixed_operand, operand_at, space_of


cdef enum:
    NO_LOOP = -1
    SHORT_LOOP = 8  # turns, below which an inner loop does not pay for itself

# A normalised box of `element` bytes each, and the positions of its kernel's two inner loops.
cdef struct Move:
    Box box
    Index element
    tp_kernel_id kernel
    Index middle, inner


cdef inline tp_loop loop_at(Loops loops, Index position) noexcept nogil:
    return once() if position == NO_LOOP else loops[position]


cdef inline Loops other_loops(Loops loops, Index first, Index second) noexcept nogil:
    cdef Loops others
    for position in range(loops.count):
        if position != first and position != second:
            others.add(loops[position])
    return others


cdef inline Index contiguous_loop(Box box, Index element) noexcept nogil:
    """The one that is contiguous in the target."""
    return 0 if box.loops.count and box.loops[0].target == element else NO_LOOP


cdef inline void add_fill(Tile* tile, Box where, View target, Index size) noexcept nogil:
    """Zeroes `size` bytes at each point of the box."""
    cdef Loops loops
    for loop in where.loops:
        if loop.times > 1:
            loops.add(tp_loop(loop.times, loop.target, 0, 0, 0))
    box = normalise(box_at(where.offsets[0], loops))
    if contiguous_loop(box, size) != NO_LOOP:
        size, box.loops = size * box.loops[0].times, box.loops.without(0)
    loops = nested(box.loops)
    runs = inner_loops(pop(&loops), once(), 0, size)
    cdef tp_kernel_id kernel = k.TP_FILL_NIBBLES if tile.draft.writes_nibbles and target.memory == TARGET else k.TP_FILL
    tile.steps.add(step_of(kernel, runs, loops, operand_at(target, box.offsets[0])))


cdef inline void add_fills(Tile* tile, Boxes boxes, View target) noexcept nogil:
    for box in boxes:
        add_fill(tile, box, target, target.itemsize)


cdef inline void add_padding(Tile* tile, Box box, View target) noexcept nogil:
    """Zeroes any padding attached to a box whose kernel does not. The box must not have been flipped."""
    cdef Loops outside_run
    if box.padding:
        for loop in box.loops:
            if magnitude(loop.target) >= box.run:
                outside_run.add(loop)
        add_fill(tile, box_at(box.offsets[0] + box.run, outside_run), target, box.padding)


cdef inline tp_box loops_of(Move* move) noexcept nogil:
    middle, inner = loop_at(move.box.loops, move.middle), loop_at(move.box.loops, move.inner)
    return inner_loops(middle, inner, move.element, move.box.padding)


cdef inline tp_box propose(Move* move, tp_kernel_id kernel, Index middle, Index inner) noexcept nogil:
    move.kernel, move.middle, move.inner = kernel, middle, inner
    return loops_of(move)


cdef inline bint offer(Move* move, tp_kernel_id kernel, Index middle, Index inner) noexcept nogil:
    box = propose(move, kernel, middle, inner)
    return takes(kernel, k.TP_SMALL, &box)


cdef inline bint to_dense_pixels(Move* move) noexcept nogil:
    """From other pixels, or from planes."""
    channels = contiguous_loop(move.box, move.element)
    size = loop_at(move.box.loops, channels).times * move.element + move.box.padding
    for pixels in range(channels + 1, move.box.loops.count):
        if move.box.loops[pixels].target == size:
            return offer(move, k.TP_REGROUP, pixels, channels) or offer(move, k.TP_INTERLEAVE, pixels, channels)
    return False


cdef inline bint from_narrow_pixels(Move* move) noexcept nogil:
    cdef List[Index] strides
    if contiguous_loop(move.box, move.element) == NO_LOOP:
        return False
    for position in range(1, move.box.loops.count):
        strides.add(magnitude(move.box.loops[position].source))
    for index in ascending(strides):
        box = propose(move, k.TP_DEINTERLEAVE, index + 1, 0)
        if leaves_to_transpose(&box):
            return False
        if takes(k.TP_DEINTERLEAVE, k.TP_SMALL, &box):
            return True
    return offer(move, k.TP_DEINTERLEAVE, NO_LOOP, 0)  # one channel alone


cdef inline bint regroups_elements(Move* move) noexcept nogil:
    """Reversed or repeated elements, and pixels that lose their padding."""
    if contiguous_loop(move.box, move.element) == NO_LOOP:
        return False
    box = propose(move, k.TP_REGROUP, 0, NO_LOOP)
    return takes_elements(&box)


cdef inline bint transposes(Move* move) noexcept nogil:
    rows, unflipped = contiguous_loop(move.box, move.element), move.box
    for columns in range(rows + 1, move.box.loops.count):
        if magnitude(move.box.loops[columns].source) == move.element:
            if move.box.loops[columns].source < 0:
                move.box = flip(move.box, columns)
            if offer(move, k.TP_TRANSPOSE, columns, rows):
                return True
            move.box = unflipped
            return False
    return offer(move, k.TP_TRANSPOSE, NO_LOOP, rows)  # one channel out of wide pixels is a single column


cdef inline bint shuffles(Move* move) noexcept nogil:
    return to_dense_pixels(move) or from_narrow_pixels(move) or regroups_elements(move) or transposes(move)


cdef inline void copy_runs(Move* move, tp_kernel_id kernel) noexcept nogil:
    """They go in the target's order, unless that makes the innermost loop too short."""
    loops = move.box.loops
    cdef bint longer_outside = loops.count > 1 and loops[0].times < min(SHORT_LOOP, loops[1].times)
    propose(move, kernel, 1 if longer_outside else 0 if loops.count else NO_LOOP, NO_LOOP)


cdef inline Move choose_move(Box whole, Index itemsize) noexcept nogil:
    """The result's box has lost its padding if the kernel does not write that."""
    cdef Move padded = Move(normalise(whole), itemsize, k.TP_COPY, NO_LOOP, NO_LOOP)
    loops = padded.box.loops
    if loops.count and loops[0].target == loops[0].source == itemsize:  # a run on both sides is one wider element
        padded.box.loops, padded.element = loops.without(0), itemsize * loops[0].times
    cdef Move bare = padded
    bare.box.padding = 0

    # Unzipping narrow pixels beats transposing them, even if the padding then takes a step of its own.
    if whole.run > k.TP_LANE and from_narrow_pixels(&bare):
        return bare
    if whole.padding:
        channels = loop_at(padded.box.loops, contiguous_loop(padded.box, padded.element))
        if whole.run == padded.element * channels.times and shuffles(&padded):
            return padded
        if whole.run == padded.element:
            copy_runs(&padded, k.TP_COPY)
            return padded
    if not shuffles(&bare):
        copy_runs(&bare, k.TP_STRIDED if bare.element == itemsize and bare.box.loops.count else k.TP_COPY)
    return bare


cdef inline void add_moves(Tile* tile, Shape shape, View target, View source) noexcept nogil:
    """Steps that move every element unchanged, and zero the target's padding."""
    cdef Boxes fills
    for whole in split(space_of(shape, target, source), &fills):
        move = choose_move(whole, source.itemsize)
        others = other_loops(move.box.loops, move.middle, move.inner)
        step = step_of(move.kernel, loops_of(&move), others, operand_at(target, move.box.offsets[0]))
        step.operands[1] = operand_at(source, move.box.offsets[1])
        step.operands[2] = fixed_operand(source.memory, source.end)
        permute_if_faster(tile.draft, &step, move.box.loops)
        tile.steps.add(step)
        if not move.box.padding:
            add_padding(tile, whole, target)
    add_fills(tile, fills, target)
