# cython: infer_types=True
# The two ends of a route for 4-bit numbers. Between them each has a byte to itself, and takes the ordinary kernels.
#
# A packed side's offsets and strides count half bytes, and so does the address that a call gives for it.
from libc.stdint cimport uint8_t

from tensorpack._native.kernels.kernel cimport (
    TP_DEQUANTIZE, TP_JOIN_NIBBLES, TP_LANE, TP_LOOK_UP_NIBBLES, TP_SMALL, TP_SPLIT_NIBBLES, tp_loop
)
from tensorpack._native.kernels.registry cimport takes
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.boxes cimport Box, Boxes, normalise, split
from tensorpack._native.plan.draft cimport Tile, place_constant
from tensorpack._native.plan.moves cimport add_fills, add_padding
from tensorpack._native.plan.program cimport CONSTANTS, Shape
from tensorpack._native.plan.stages cimport Passage, Stage, Stages, add_stage, plain_step
from tensorpack._native.plan.views cimport Space, View, fixed_operand, operand_at, space_of


cdef inline bint splits_nibbles(Stages stages) noexcept nogil:
    return stages.count > 0 and stages[0].kernel == TP_SPLIT_NIBBLES


cdef inline bint joins_nibbles(Stages stages) noexcept nogil:
    return stages.count > 0 and stages.last().kernel == TP_JOIN_NIBBLES


cdef inline Box in_words(Box box, uint8_t* order) noexcept nogil:
    """Loops that only rearrange a word of up to a lane become one run. `order` gets where each element comes from."""
    cdef Index[<int>TP_LANE] places
    cdef Index word = 1, seen
    places[0] = 0
    for position in range(box.loops.count):
        loop = box.loops[position]
        if loop.target != word or <Index>TP_LANE // word % loop.times or not 0 < loop.source < TP_LANE:
            break
        seen = 0
        for element in range(word * loop.times):
            places[element] = places[element % word] + element // word * loop.source
            seen |= 1 << min(places[element], <Index>TP_LANE)
        word *= loop.times
        if position and seen == (1 << word) - 1:
            for element in range(<int>TP_LANE):
                order[element] = element // word * word + places[element % word]
            for _ in range(position):
                box.loops = box.loops.without(0)
            box.loops[0] = tp_loop(word, 1, 1, 0, 0)
            return normalise(box)
    for element in range(<int>TP_LANE):
        order[element] = element
    return box


cdef inline void add_nibble_stage(Tile* tile, Stage stage, Shape shape, View target, View source) noexcept nogil:
    cdef Boxes fills
    cdef Passage passage
    cdef uint8_t[<int>TP_LANE] order
    passage.stage, passage.source_size, passage.target_size = stage, 1, 1
    for whole in split(space_of(shape, target, source), &fills):
        passage.box = in_words(normalise(whole), order)
        step = plain_step(&passage, operand_at(target, passage.box.offsets[0]))
        step.operands[1] = operand_at(source, passage.box.offsets[1])
        step.operands[2] = fixed_operand(CONSTANTS, place_constant(tile.draft, order, TP_LANE))
        step.stage = stage.number
        tile.steps.add(step)
        add_padding(tile, whole, target)
    add_fills(tile, fills, target)


cdef inline bint add_look_up(Tile* tile, Stages stages, Space space) noexcept nogil:
    """Splits and dequantizes at once. False if there is more to do, or the kernel does not take every box."""
    if stages.count != 2 or stages[1].kernel != TP_DEQUANTIZE:
        return False
    trial, stage = tile[0], stages[1]
    stage.kernel, stage.source_type = TP_LOOK_UP_NIBBLES, stages[0].source_type
    add_stage(&trial, stage, space.shape, space.views[0], space.views[1], space.views[2 + stage.table])
    for position in range(tile.steps.count, trial.steps.count):
        step = &trial.steps[position]
        if step.kernel == stage.kernel and not takes(step.kernel, TP_SMALL, &step.box):
            return False
    tile[0] = trial
    return True
