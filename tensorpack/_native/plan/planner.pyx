# cython: infer_types=True
"""Plans a pipeline when it is first run, and again only for an origin that lies otherwise in the source's blocks."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize

from tensorpack._native.kernels cimport registry
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.draft cimport AS_ESTIMATED, BULK_IF_HUGE, BY_PIXEL_ROWS, NEVER, Policy
from tensorpack._native.plan.nibbles cimport joins_nibbles, splits_nibbles
from tensorpack._native.plan.origins cimport at_phases, split_origin
from tensorpack._native.plan.pipeline cimport Pipeline, program_of
from tensorpack._native.plan.program cimport MOST_AXES, MOST_PLANES, OPERANDS, Program, Step, Steps, Sweep
from tensorpack._native.plan.reader cimport read_pipeline


cdef enum:
    WORKING_BYTES = 48 << 10  # most plans need no more
    KEPT_BYTES = 1 << 10
    MOST_PHASES = 64

# Calling through these turns a C++ exception into Python's.
ctypedef int (*Reading)(Planner, object) except +*
ctypedef void (*Planning)(Executable, Pipeline*, const Index*) except +

DETOURS = {"as estimated": AS_ESTIMATED, "never": NEVER, "bulk if huge": BULK_IF_HUGE, "by pixel rows": BY_PIXEL_ROWS}

cdef Policy _policy = Policy(1 << 20, 16 << 20, 128 << 10, 48 << 10, AS_ESTIMATED)
cdef Py_ssize_t _plans_made = 0


def swap_policy(**changes):
    """For tests: changes fields of the `Policy` for later plans, and returns all as they were."""
    global _policy
    before = <dict>_policy
    if not changes.keys() <= before.keys():
        raise KeyError(f"The policy has only {list(before)}.")
    _policy = before | changes
    return before


def plans_made():
    return _plans_made


cdef Steps _kept_steps(Steps steps) noexcept:
    steps = steps.copy()
    for position in range(steps.count):
        step = &steps[position]
        step.around = step.around.copy()
        for operand in range(OPERANDS):
            step.operands[operand].tile_strides = step.operands[operand].tile_strides.copy()
    return steps


cdef Program _kept(Program program) noexcept:
    """A copy in the current arena, without all that planning left behind."""
    program.sweeps, program.constants = program.sweeps.copy(), program.constants.copy()
    for position in range(program.sweeps.count):
        sweep = &program.sweeps[position]
        sweep.grid, sweep.ragged, sweep.variants = sweep.grid.copy(), sweep.ragged.copy(), sweep.variants.copy()
        for variant in range(sweep.variants.count):
            sweep.variants[variant] = _kept_steps(sweep.variants[variant])
    return program


cdef void _plan_into(Executable executable, Pipeline* pipeline, const Index* phases) noexcept:
    placed = at_phases(pipeline[0], phases)
    program = program_of(&placed, _policy)
    executable.arena.enter(KEPT_BYTES)
    executable.program = _kept(program)


cdef int _read_into(Planner planner, description) except -1:
    cdef List[Pipeline] room
    cdef Pipeline blank
    room.add(blank)
    planner.pipeline = room.begin()
    read_pipeline(room.begin(), description, planner.buffers)
    planner.source_units, planner.target_units = 1 + splits_nibbles(room[0].stages), 1 + joins_nibbles(room[0].stages)
    return 0


cdef tuple _describe_step(Step* step):
    times = [loop.times for loop in step.around] + [step.box.outer.times, step.box.middle.times, step.box.inner.times]
    names = (<bytes>step.choice.name).decode(), (<bytes>step.choice.tier).decode()
    read, written = step.operands[1].memory, step.operands[0].memory
    return *names, times, step.box.element, step.box.padding, step.stage, read, written


cdef list _describe_sweep(Sweep* sweep):
    described = []
    for variant in range(sweep.variants.count):
        steps, tiles = sweep.variants[variant], 1
        for axis in range(sweep.grid.count):
            tiles *= 1 if variant & sweep.ragged[axis] else sweep.grid[axis] - (sweep.ragged[axis] != 0)
        described.append((tiles, [_describe_step(&steps[position]) for position in range(steps.count)]))
    return described


@cython.final
@cython.auto_pickle(False)
cdef class Executable:
    """Owns a program, whose kernels were picked for the tier in use."""


@cython.final
@cython.auto_pickle(False)
cdef class Planner:
    """It trusts the description, and each origin, to stay inside the buffers."""

    def __cinit__(self, description):
        cdef Reading read = <Reading>_read_into
        registry.prepare()
        self.arena.enter(2 * KEPT_BYTES)
        try:
            read(self, description)
        finally:
            self.arena.leave()

    cdef Executable executable_at(self, tuple origin, Index* shifts):
        cdef Index[MOST_AXES] firsts, phases
        cdef Index rank = (<Pipeline*>self.pipeline).shape.count, position
        cdef bint is_aligned = True
        for position in range(MOST_PLANES):
            shifts[position] = 0
        if origin is None and self.aligned is not None:
            return self.aligned
        if origin is not None and len(origin) != rank:
            raise ValueError("Need one index per axis.")
        for position in range(rank):
            firsts[position] = 0 if origin is None else origin[position]
        split_origin(<Pipeline*>self.pipeline, firsts, phases, shifts)
        for position in range(rank):
            is_aligned &= phases[position] == 0
        if is_aligned:
            if self.aligned is None:
                self.aligned = self._plan(phases)
            return self.aligned

        if self.by_phases is None or len(self.by_phases) > MOST_PHASES:
            self.by_phases = {}
        key = PyBytes_FromStringAndSize(<char*>phases, rank * sizeof(Index))
        found = self.by_phases.get(key)
        if found is None:
            found = self.by_phases[key] = self._plan(phases)
        return found

    cdef Executable _plan(self, const Index* phases):
        global _plans_made
        cdef Executable executable = Executable.__new__(Executable)
        cdef Planning plan = <Planning>_plan_into
        cdef Arena working
        working.enter(WORKING_BYTES)
        try:
            plan(executable, <Pipeline*>self.pipeline, phases)
        finally:
            working.leave()  # and with it the executable's
        _plans_made += 1
        return executable

    def prepare(self, tuple origin):
        """Plans now, and so for the tier now in use."""
        cdef Index[MOST_PLANES] shifts
        self.executable_at(origin, shifts)

    def describe(self, tuple origin):
        """Each kind of tile: how many there are, and their steps, as explain.py reads them."""
        cdef Index[MOST_PLANES] shifts
        cdef Executable executable = self.executable_at(origin, shifts)
        sweeps = executable.program.sweeps
        return [kind for position in range(sweeps.count) for kind in _describe_sweep(&sweeps[position])]
