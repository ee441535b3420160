# cython: infer_types=True
# A program while it is being planned, and the steps of one of its tiles.
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memset

from tensorpack._native.kernels.kernel cimport TP_SMALL, tp_box, tp_kernel_id, tp_loop, tp_size
from tensorpack._native.kernels.registry cimport cycles
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport ascending, magnitude, volume
from tensorpack._native.plan.boxes cimport turns
from tensorpack._native.plan.program cimport (
    NO_STAGE, OPERANDS, TARGET, Loops, Memory, Operand, Shape, Step, Steps, Sweep
)


cdef enum Detour:
    AS_ESTIMATED, NEVER, BULK_IF_HUGE, BY_PIXEL_ROWS

# What tests change, to send small tensors down the paths of rare or huge ones.
cdef struct Policy:
    Index large_from, huge_from  # bytes read and written, from which kernels prefetch more, and write past the caches
    Index bulk_tile_bytes, most_strip_bytes
    Detour detour

cdef struct Draft:
    Policy policy
    tp_size size
    List[uint8_t] constants
    bint writes_nibbles  # offsets in the target count half bytes

cdef struct Tile:
    Draft* draft
    Steps steps
    Index scratch_bytes

# A sweep, and the most scratch that one of its tiles needs.
cdef struct Pass:
    Sweep sweep
    Index scratch_bytes


cdef inline Tile empty_tile(Draft* draft) noexcept nogil:
    cdef Tile tile
    tile.draft, tile.scratch_bytes = draft, 0
    return tile


cdef inline Pass empty_pass(Shape grid, List[Index] ragged) noexcept nogil:
    cdef Pass result
    result.sweep.grid, result.sweep.ragged, result.sweep.tiles, result.scratch_bytes = grid, ragged, volume(grid), 0
    return result


cdef inline void add_variant(Pass* result, Tile tile) noexcept nogil:
    result.sweep.variants.add(tile.steps)
    result.scratch_bytes = max(result.scratch_bytes, tile.scratch_bytes)


cdef inline Pass lone_tile(Tile tile) noexcept nogil:
    cdef Shape grid
    cdef Pass result = empty_pass(grid, grid)
    add_variant(&result, tile)
    return result


cdef inline tp_size size_for(const Draft* draft, Memory written) noexcept nogil:
    """Scratch stays in the caches, however large the call."""
    return draft.size if written == TARGET else TP_SMALL


cdef inline Index place_constant(Draft* draft, const void* value, Index size) noexcept nogil:
    """Where these bytes lie among the program's constants."""
    for offset in range(draft.constants.count - size + 1 if size else 0):
        if not memcmp(&draft.constants[offset], value, size):
            return offset
    for offset in range(size):
        draft.constants.add((<const uint8_t*>value)[offset])
    return draft.constants.count - size


cdef inline tp_loop once() noexcept nogil:
    return tp_loop(1, 0, 0, 0, 0)


cdef inline tp_box inner_loops(tp_loop middle, tp_loop inner, Index element, Index padding) noexcept nogil:
    cdef tp_box box
    memset(&box, 0, sizeof(box))
    box.outer, box.middle, box.inner, box.element, box.padding = once(), middle, inner, element, padding
    return box


cdef inline Loops nested(Loops loops) noexcept nogil:
    """The longest strides first."""
    cdef List[Index] keys
    cdef Loops in_order
    for loop in loops:
        keys.add(-magnitude(loop.target) - magnitude(loop.source))
    for position in ascending(keys):
        in_order.add(loops[position])
    return in_order


cdef inline tp_loop pop(Loops* loops) noexcept nogil:
    if not loops.count:
        return once()
    loops.count -= 1
    return loops[0][loops.count]


cdef inline Step step_of(tp_kernel_id kernel, tp_box box, Loops others, Operand target) noexcept nogil:
    """The innermost of the `others` becomes the kernel's outer loop. Every operand is the target, until it is set."""
    cdef Step step
    step.kernel, step.box, step.around, step.stage = kernel, box, nested(others), NO_STAGE
    step.box.outer = pop(&step.around)
    for position in range(OPERANDS):
        step.operands[position] = target
    return step


cdef inline double estimate(Steps steps) noexcept nogil:
    """Roughly how many cycles they take."""
    cdef double total = 0
    for position in range(steps.count):
        total += turns(steps[position].around) * cycles(steps[position].kernel, &steps[position].box)
    return total
