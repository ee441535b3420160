"""Runs a planner's program: every loop above one kernel call, on as many threads as pay."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport uint8_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from tensorpack._native cimport numbers, pool
from tensorpack._native.dispatch cimport tiers_in_use
from tensorpack._native.kernel cimport tp_box, tp_finder, tp_kernel, tp_loop
from tensorpack._native.portable_images cimport image_kernel
from tensorpack._native.portable_moves cimport move_kernel
from tensorpack._native.portable_stages cimport Status, stage_kernel


cdef extern from "simd/tiers.h":
    tp_finder tp_finder_of(const char* tier)

cdef enum:
    MAX_GRID_RANK = 64
    LINE = 64

cdef struct Job:
    const Code* code
    uint8_t** memories
    # Each worker has `private_bytes` of this: a line for its status, then its scratch.
    uint8_t* private
    Py_ssize_t private_bytes


cdef inline void _advance(uint8_t** at, const tp_loop* loop, Py_ssize_t turns) noexcept nogil:
    at[0] += turns * loop.target
    at[1] += turns * loop.source
    at[2] += turns * loop.second
    at[3] += turns * loop.third


cdef void _run_loops(const Step* step, const tp_loop* loop, Py_ssize_t depth, uint8_t** start) noexcept nogil:
    cdef uint8_t* at[OPERANDS]
    memcpy(at, start, sizeof(at))
    for _ in range(loop.times):
        if depth > 1:
            _run_loops(step, loop + 1, depth - 1, at)
        else:
            step.kernel(&step.box, at[0], at[1], at[2], at[3])
        _advance(at, loop, 1)


cdef void _run_tile(const Code* code, const Sweep* sweep, const Py_ssize_t* index, uint8_t** memories) noexcept nogil:
    cdef const GridAxis* axes = code.axes.const_data() + sweep.first_axis
    cdef Py_ssize_t variant = sweep.first_variant, axis, position, operand
    cdef const Step* step
    cdef const tp_loop* loops
    cdef uint8_t* at[OPERANDS]
    for axis in range(sweep.rank):
        if index[axis] == axes[axis].tiles - 1:
            variant += axes[axis].variant_bit
    for position in range(code.variants[variant], code.variants[variant + 1]):
        step = &code.steps[position]
        loops = code.loops.const_data() + step.first_loop
        for operand in range(OPERANDS):
            at[operand] = memories[step.memory[operand]] + step.offset[operand]
        for axis in range(sweep.rank):
            _advance(at, loops + axis, index[axis])
        if step.own_loops:
            _run_loops(step, loops + sweep.rank, step.own_loops, at)
        else:
            step.kernel(&step.box, at[0], at[1], at[2], at[3])


cdef void _run_tiles(void* context, Py_ssize_t first, Py_ssize_t last, int worker) noexcept nogil:
    cdef const Job* job = <const Job*>context
    cdef const Sweep* sweep = job.code.sweeps.const_data()
    cdef const GridAxis* axes
    cdef Py_ssize_t[MAX_GRID_RANK] index
    cdef Py_ssize_t rest, axis
    cdef uint8_t* memories[<int>MEMORIES]
    memcpy(memories, job.memories, sizeof(memories))
    if job.private:
        memories[<int>STATUS] = job.private + worker * job.private_bytes
        memories[<int>SCRATCH] = memories[<int>STATUS] + LINE
    while first < last:
        while first >= sweep.end_tile:
            sweep += 1
        axes = job.code.axes.const_data() + sweep.first_axis
        rest = first - sweep.first_tile
        for axis in reversed(range(sweep.rank)):
            index[axis] = rest % axes[axis].tiles
            rest //= axes[axis].tiles
        _run_tile(job.code, sweep, index, memories)
        first += 1


cdef tp_loop _loop(values) except *:
    cdef tp_loop loop
    loop.times, loop.target, loop.source, loop.second, loop.third = values
    return loop


cdef tp_box _box(step) except *:
    cdef tp_box box
    *_, outer, middle, inner = step.loops
    source_type, target_type = step.types or ("uint8", "uint8")
    box.outer, box.middle, box.inner = _loop(outer), _loop(middle), _loop(inner)
    box.element, box.padding = step.element, step.padding
    box.source_type, box.target_type = numbers.type_named(source_type), numbers.type_named(target_type)
    return box


cdef tp_kernel _simd_kernel(str tier, str name, const tp_box* box) except? NULL:
    cdef tp_finder finder = tp_finder_of(tier.encode())
    return finder(name.encode(), box) if finder else NULL


def is_offered(step):
    """Whether the strongest tier in use has a SIMD kernel for the step."""
    cdef tp_box box = _box(step)
    return _simd_kernel(tiers_in_use()[0], step.kernel, &box) != NULL


@cython.final
@cython.auto_pickle(False)
cdef class Executable:
    """A program with its kernels picked for the tier in use. It trusts the program to stay inside its memories."""

    def __cinit__(self, program):
        cdef Sweep entry
        self.program, self.tiers = program, []
        self.scratch_bytes, self.serial, self.constants = program.scratch_bytes, program.serial, program.constants
        self.cost = min(program.cost, 1 << 62)
        tiers = tiers_in_use()
        for sweep in program.sweeps:
            if len(sweep.grid) > MAX_GRID_RANK or len(sweep.variants) != 1 << len(sweep.ragged):
                raise ValueError("Malformed sweep.")
            entry = Sweep(self.tiles, 0, self.code.axes.size(), len(sweep.grid), self.code.variants.size())
            tiles = 1
            for axis, count in enumerate(sweep.grid):
                self.code.axes.push_back(GridAxis(count, 1 << sweep.ragged.index(axis) if axis in sweep.ragged else 0))
                tiles *= count
            self.tiles = entry.end_tile = self.tiles + tiles
            self.code.sweeps.push_back(entry)
            for variant in sweep.variants:
                self.code.variants.push_back(self.code.steps.size())
                for step in variant:
                    self._add_step(step, entry.rank, tiers)
        self.code.variants.push_back(self.code.steps.size())

    cdef _add_step(self, step, Py_ssize_t rank, tuple tiers):
        cdef Step entry
        *own_loops, _, _, _ = step.loops
        entry.box = _box(step)
        for tier in tiers:  # the last is the portable one, which has no SIMD kernels
            entry.kernel = _simd_kernel(tier, step.kernel, &entry.box)
            if entry.kernel:
                break
        self.tiers.append(tier)
        if not entry.kernel:
            entry.kernel = stage_kernel(step.kernel)
        if not entry.kernel:
            entry.kernel = image_kernel(step.kernel)
        if not entry.kernel:
            entry.kernel = move_kernel()

        # An operand that the kernel does not use still needs to be a pointer.
        operands = (step.operands + (step.operands[0],) * OPERANDS)[:OPERANDS]
        for position, operand in enumerate(operands):
            entry.memory[position], entry.offset[position] = operand.memory, operand.offset
        entry.first_loop, entry.own_loops = self.code.loops.size(), len(own_loops)
        for axis in range(rank):
            strides = [operand.tile_strides[axis] if operand.tile_strides else 0 for operand in operands]
            self.code.loops.push_back(_loop((1, *strides)))
        for loop in own_loops:
            self.code.loops.push_back(_loop(loop))
        self.code.steps.push_back(entry)

    cdef int run(self, uint8_t** memories, object threads, Status* status) except -1:
        """`status` is for a scan, and NULL otherwise."""
        cdef int workers = pool.thread_count(threads, 0 if self.serial else self.cost), worker
        cdef Job job = Job(&self.code, memories, NULL, LINE + (self.scratch_bytes + LINE - 1) // LINE * LINE)
        cdef void* block = NULL
        cdef Status* found
        memories[<int>CONSTANTS] = <uint8_t*>PyBytes_AS_STRING(self.constants)
        if self.scratch_bytes or status:
            block = malloc(workers * job.private_bytes + LINE)
            if not block:
                raise MemoryError(f"No memory for {workers * job.private_bytes} bytes of scratch.")
            job.private = <uint8_t*>block + -<uintptr_t>block % LINE
        for worker in range(workers if status else 0):
            memcpy(job.private + worker * job.private_bytes, status, sizeof(Status))
        try:
            pool.run(_run_tiles, &job, self.tiles, self.cost, workers)
            for worker in range(workers if status else 0):
                found = <Status*>(job.private + worker * job.private_bytes)
                if found.found and not status.found:
                    status[0] = found[0]
        finally:
            free(block)
        return 0
