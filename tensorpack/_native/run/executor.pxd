# cython: infer_types=True
# Runs a program: every loop above one kernel call, on as many threads as pay.
from libc.stdint cimport uint8_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from tensorpack._native.kernels.kernel cimport TP_LINE, Status, tp_loop
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.program cimport (
    CONSTANTS, MEMORIES, MOST_AXES, OPERANDS, SCRATCH, STATUS, Operand, Program, Step, Sweep
)
from tensorpack._native.run cimport pool


cdef struct Execution:
    Program* program
    uint8_t** memories
    # Each worker has `private_bytes` of this: a line for its status, then its scratch.
    uint8_t* private
    Index private_bytes


cdef inline void run_loops(Step* step, Index depth, uint8_t** start) noexcept nogil:
    cdef tp_loop loop = step.around[depth]
    cdef uint8_t* at[OPERANDS]
    memcpy(at, start, sizeof(at))
    for _ in range(loop.times):
        if depth + 1 < step.around.count:
            run_loops(step, depth + 1, at)
        else:
            step.choice.run(&step.box, at[0], at[1], at[2], at[3])
        at[0], at[1], at[2], at[3] = at[0] + loop.target, at[1] + loop.source, at[2] + loop.second, at[3] + loop.third


cdef inline void run_tile(Sweep* sweep, Index number, uint8_t** memories) noexcept nogil:
    cdef Index[MOST_AXES] index
    cdef uint8_t* at[OPERANDS]
    cdef Index variant = 0
    cdef Operand* operand
    for axis in reversed(range(sweep.grid.count)):
        number, index[axis] = number // sweep.grid[axis], number % sweep.grid[axis]
        if index[axis] == sweep.grid[axis] - 1:
            variant += sweep.ragged[axis]
    steps = sweep.variants[variant]
    for position in range(steps.count):
        step = &steps[position]
        for place in range(<int>OPERANDS):
            operand = &step.operands[place]
            at[place] = memories[<int>operand.memory] + operand.offset
            for axis in range(operand.tile_strides.count):
                at[place] += index[axis] * operand.tile_strides[axis]
        if step.around.count:
            run_loops(step, 0, at)
        else:
            step.choice.run(&step.box, at[0], at[1], at[2], at[3])


cdef inline void run_tiles(void* context, Py_ssize_t first, Py_ssize_t last, int worker) noexcept nogil:
    cdef Execution* execution = <Execution*>context
    cdef Sweep* sweep = execution.program.sweeps.begin()
    cdef Index earlier = 0
    cdef uint8_t* memories[<int>MEMORIES]
    memcpy(memories, execution.memories, sizeof(memories))
    if execution.private:
        memories[<int>STATUS] = execution.private + worker * execution.private_bytes
        memories[<int>SCRATCH] = memories[<int>STATUS] + <int>TP_LINE
    for number in range(first, last):
        while number - earlier >= sweep.tiles:
            earlier += sweep.tiles
            sweep += 1
        run_tile(sweep, number - earlier, memories)


cdef inline int execute(Program* program, uint8_t** memories, object threads, Status* status) except -1:
    """`status` is for a scan, and NULL otherwise."""
    cdef int workers = pool.thread_count(threads, program.traffic)
    cdef Execution execution = Execution(program, memories, NULL, TP_LINE + program.scratch_bytes)
    cdef void* block = NULL
    memories[<int>CONSTANTS] = program.constants.begin()
    if program.scratch_bytes or status:
        block = malloc(workers * execution.private_bytes + TP_LINE)
        if not block:
            raise MemoryError(f"No memory for {workers * execution.private_bytes} bytes of scratch.")
        execution.private = <uint8_t*>block + -<uintptr_t>block % <uintptr_t>TP_LINE
    for worker in range(workers if status else 0):
        memcpy(execution.private + worker * execution.private_bytes, status, sizeof(Status))
    try:
        pool.run(run_tiles, &execution, program.tiles, program.traffic, workers)
        for worker in range(workers if status else 0):
            found = <Status*>(execution.private + worker * execution.private_bytes)
            if found.found and not status.found:
                status[0] = found[0]
    finally:
        free(block)
    return 0
