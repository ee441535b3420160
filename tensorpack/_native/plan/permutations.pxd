# cython: infer_types=True
# A box of many short loops gives no kernel room for its vectors. A list of its elements' places then stands for them.
from libc.stdint cimport INT16_MAX, int16_t

from tensorpack._native.kernels.kernel cimport TP_PERMUTE, TP_SMALL, tp_loop
from tensorpack._native.kernels.registry cimport cycles, takes
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport magnitude
from tensorpack._native.plan.boxes cimport turns
from tensorpack._native.plan.draft cimport Draft, inner_loops, once, place_constant, step_of
from tensorpack._native.plan.program cimport CONSTANTS, Loops, Operand, Step
from tensorpack._native.plan.views cimport fixed_operand


cdef enum:
    MOST_PLACES = 256
    LEAST_LOOPS = 4  # fewer are the kernels' own three


cdef inline Index listable_loops(Loops loops, Index element) noexcept nogil:
    """How many of the first loops make one run of the target, out of elements that lie close enough to be listed."""
    cdef Index count = 1, reach = 0
    for position in range(loops.count):
        loop = loops[position]
        if loop.target != count * element or loop.times > <Index>MOST_PLACES // count:
            return position
        reach += (loop.times - 1) * min(magnitude(loop.source), <Index>INT16_MAX + 1)
        if reach > INT16_MAX:
            return position
        count *= loop.times
    return loops.count


cdef inline Operand list_places(Draft* draft, Loops loops) noexcept nogil:
    cdef int16_t[<int>MOST_PLACES] places
    cdef Index count = 1
    places[0] = 0
    for loop in loops:
        for index in range(count, count * loop.times):
            places[index] = places[index - count] + loop.source
        count *= loop.times
    return fixed_operand(CONSTANTS, place_constant(draft, places, count * sizeof(int16_t)))


cdef inline void permute_if_faster(Draft* draft, Step* step, Loops loops) noexcept nogil:
    """`loops` are all of the step's, in the target's order."""
    listed = listable_loops(loops, step.box.element)
    if listed < LEAST_LOOPS:
        return
    others, run = loops, tp_loop(turns(loops.first(listed)), step.box.element, 0, 0, 0)
    for _ in range(listed):
        others = others.without(0)
    box = inner_loops(others[0] if others.count else once(), run, step.box.element, step.box.padding)
    if not takes(TP_PERMUTE, TP_SMALL, &box):
        return
    trial = step_of(TP_PERMUTE, box, others.without(0) if others.count else others, step.operands[0])
    if turns(trial.around) * cycles(TP_PERMUTE, &trial.box) < turns(step.around) * cycles(step.kernel, &step.box):
        trial.operands[1], trial.operands[2] = step.operands[1], list_places(draft, loops.first(listed))
        step[0] = trial
