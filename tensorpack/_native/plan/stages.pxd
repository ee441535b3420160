# cython: infer_types=True
# Stages change each element on its own, whatever its place. For some boxes one kernel converts and moves at once.
from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.kernel cimport tp_box, tp_kernel_id, tp_loop, tp_size, tp_type
from tensorpack._native.kernels.registry cimport fusion_of, takes
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport magnitude
from tensorpack._native.plan.boxes cimport Box, Boxes, normalise, split
from tensorpack._native.plan.draft cimport Tile, inner_loops, nested, once, size_for, step_of
from tensorpack._native.plan.moves cimport NO_LOOP, add_fills, add_padding, contiguous_loop, loop_at, other_loops
from tensorpack._native.plan.program cimport STATUS, TABLE, TABLE_HEADER, Loops, Operand, Shape, Step
from tensorpack._native.plan.views cimport View, fixed_operand, operand_at, space_of, space_with, uniform_view


cdef struct Stage:
    Index number
    tp_kernel_id kernel
    Index itemsize  # of its result; 0 if it has none
    tp_type source_type, target_type
    bint has_options
    Index table, header  # which of the pipeline's tables it reads, and where that starts

ctypedef List[Stage] Stages

# A normalised box on its way through a stage, and the kernel and inner loops that were last proposed for it.
cdef struct Passage:
    Stage stage
    Box box
    Index source_size, target_size
    tp_size size
    tp_kernel_id kernel
    tp_box loops
    Loops others


cdef inline void propose_loops(Passage* passage, Index middle, Index inner, tp_loop missing) noexcept nogil:
    loops, stage = passage.box.loops, passage.stage
    box = inner_loops(loop_at(loops, middle), missing if inner == NO_LOOP else loops[inner], passage.source_size, 0)
    box.source_type, box.target_type, box.has_options = stage.source_type, stage.target_type, stage.has_options
    passage.loops, passage.others = box, other_loops(loops, middle, inner)


cdef inline bint is_fused(Passage* passage, k.tp_fusion fusion) noexcept nogil:
    """Whether such a kernel takes the proposed pixels and channels. It has one set of option values per channel."""
    for kernel in range(0 if passage.loops.middle.second else <int>k.TP_KERNELS):
        passage.kernel = <tp_kernel_id>kernel
        if fusion_of(passage.kernel) == fusion and takes(passage.kernel, passage.size, &passage.loops):
            return True
    return False


cdef inline bint fuses_to_pixels(Passage* passage) noexcept nogil:
    """Pixels that follow each other in the target, padding and all."""
    box, channels = passage.box, contiguous_loop(passage.box, passage.target_size)
    if box.loops.count <= channels + 1:
        return False
    size = loop_at(box.loops, channels).times * passage.target_size
    if (box.padding and box.run != size) or box.loops[channels + 1].target != size + box.padding:
        return False
    propose_loops(passage, channels + 1, channels, tp_loop(1, passage.target_size, 0, 0, 0))
    passage.loops.padding = box.padding
    return is_fused(passage, k.TP_TO_PIXELS)


cdef inline bint fuses_to_planes(Passage* passage) noexcept nogil:
    """Any other loop may be the channels, or there may be just one."""
    count = passage.box.loops.count
    for channels in range(1, count + 1 if contiguous_loop(passage.box, passage.target_size) != NO_LOOP else 0):
        propose_loops(passage, 0, channels if channels < count else NO_LOOP, tp_loop(1, passage.target_size, 0, 0, 0))
        if is_fused(passage, k.TP_TO_PLANES):
            return True
    return False


cdef inline Step fused_step(Passage* passage, Operand target) noexcept nogil:
    step = step_of(passage.kernel, passage.loops, passage.others, target)
    for loop in passage.others:
        if loop.second:  # the kernel reads its option values once, so the executor runs the loops that change them
            step.around, step.box.outer = nested(passage.others), once()
    return step


cdef inline Step plain_step(Passage* passage, Operand target) noexcept nogil:
    """Its inner run is contiguous on both sides, and in the table if it moves there at all."""
    loops = passage.box.loops
    inner = contiguous_loop(passage.box, passage.target_size)
    if inner != NO_LOOP and loops[0].source != passage.source_size:
        inner = NO_LOOP
    if inner != NO_LOOP and magnitude(loops[0].second) > <Index>sizeof(float):
        inner = NO_LOOP
    propose_loops(passage, inner + 1 if inner + 1 < loops.count else NO_LOOP, inner, once())
    return step_of(passage.stage.kernel, passage.loops, passage.others, target)


cdef inline void add_stage(Tile* tile, Stage stage, Shape shape, View target, View source, View table) noexcept nogil:
    """Steps that run `stage` on every element, and zero the target's padding."""
    cdef Boxes fills
    cdef Passage passage
    cdef bint fused
    passage.stage, passage.source_size, passage.target_size = stage, source.itemsize, target.itemsize
    passage.size = size_for(tile.draft, target.memory)
    if not stage.has_options:
        table = uniform_view(TABLE, TABLE_HEADER, table.itemsize, shape.count)
    for whole in split(space_with(space_of(shape, target, source), table), &fills):
        box = passage.box = normalise(whole)
        fused = stage.kernel == k.TP_CONVERT and (fuses_to_pixels(&passage) or fuses_to_planes(&passage))
        written = operand_at(target, box.offsets[0])
        step = fused_step(&passage, written) if fused else plain_step(&passage, written)
        step.operands[1] = operand_at(source, box.offsets[1])
        step.operands[2] = operand_at(table, box.offsets[2])
        step.operands[3] = fixed_operand(TABLE if stage.itemsize else STATUS, stage.header)
        step.stage = stage.number
        tile.steps.add(step)
        if not step.box.padding:
            add_padding(tile, whole, target)
    add_fills(tile, fills, target)
