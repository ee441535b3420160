# cython: infer_types=True
# Shares a call's bands among threads, and gives each thread its memory.
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from libc.stdint cimport uint8_t, uintptr_t
from libc.string cimport memcmp, memset

from tensorpack._native.kernels.kernel cimport TP_LINE
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport ENDLESS, capped_product, divide_up
from tensorpack._native.resample.bands cimport Resampling, bands_per_item, run_shares, zero_gaps
from tensorpack._native.resample.taps cimport Filter, most_taps
from tensorpack._native.resample.worker cimport BAND_SCRATCH, Picture, Sizes, Worker, lay_out, make_room
from tensorpack._native.run cimport pool


cdef enum:
    SHARES_PER_WORKER = 4  # a worker filters the first rows of each share again, so they are few
    MOST_BANDS_PER_SHARE = 256
    MOST_KEPT_BYTES = 16 << 20

# The workers' memory. All zeros is an empty one.
cdef struct Workspace:
    void* block
    uint8_t* start
    Index capacity, workers, worker_bytes
    Sizes sizes


cdef inline void discard(Workspace* workspace) noexcept:
    PyMem_RawFree(workspace.block)
    memset(workspace, 0, sizeof(Workspace))


cdef inline int prepare(Workspace* workspace, const Sizes* sizes, Index workers) except -1:
    """Workers that already have these sizes keep the taps that they last made."""
    cdef Index each = lay_out(NULL, sizes), needed = capped_product(workers, each)
    if needed > workspace.capacity:
        discard(workspace)
        workspace.block = PyMem_RawCalloc(needed + TP_LINE, 1)
        if not workspace.block:
            raise MemoryError(f"No memory for {needed} bytes of rows and taps.")
        workspace.start = <uint8_t*>workspace.block + -<uintptr_t>workspace.block % <uintptr_t>TP_LINE
        workspace.capacity = needed
    if workers > workspace.workers or memcmp(sizes, &workspace.sizes, sizeof(Sizes)):
        workspace.sizes, workspace.workers, workspace.worker_bytes = sizes[0], workers, each
        for seat in range(workers):
            lay_out(workspace.start + seat * each, sizes)
    for seat in range(workers):
        (<Worker*>(workspace.start + seat * each)).picture = NULL
    return 0


cdef inline Index cost_of(const Picture* picture, Filter filter, Index channels) noexcept:
    """As the bytes that a copy moves in that time. Two multiplications take about as long as one byte."""
    down, across = most_taps(filter, picture.down), most_taps(filter, picture.across)
    rows = min(picture.down.source, picture.down.count * down)
    per_row = picture.across.source + picture.across.count * across // 2
    return min(channels * (rows * per_row + picture.down.count * picture.across.count * down // 2), ENDLESS >> 16)


cdef inline int run_bands(Resampling* job, Index cost, threads, Workspace* spare) except -1:
    """`cost` is that of their ordinary steps. The `spare` workspace is taken, and one is left there for later calls."""
    cdef Sizes sizes
    memset(&sizes, 0, sizeof(sizes))
    for index in range(job.count):
        make_room(&sizes, &job.pictures[index], job.filter, job.channels)
        cost = min(cost + cost_of(&job.pictures[index], job.filter, job.channels), ENDLESS)
    sizes.of[<int>BAND_SCRATCH] = job.program.scratch_bytes
    job.bands = divide_up(job.items, job.program.bands.items) * bands_per_item(job)
    cdef int workers = min(pool.thread_count(threads, cost), job.bands)
    job.bands_per_share = min(divide_up(job.bands, SHARES_PER_WORKER * workers), MOST_BANDS_PER_SHARE)

    cdef Workspace workspace = spare[0]
    memset(spare, 0, sizeof(Workspace))
    try:
        prepare(&workspace, &sizes, workers)
        job.workers, job.worker_bytes = workspace.start, workspace.worker_bytes
        zero_gaps(job)
        pool.run(run_shares, job, divide_up(job.bands, job.bands_per_share), cost, workers)
    finally:
        if workspace.capacity > MOST_KEPT_BYTES:
            discard(&workspace)
        discard(spare)  # another thread's call may have left one meanwhile
        spare[0] = workspace
    return 0
