# cython: infer_types=True
# Runs the bands of a program: each is resampled into scratch, gets its border, and then takes its ordinary steps.
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport divide_up
from tensorpack._native.plan.program cimport MEMORIES, SCRATCH, Bands, Program
from tensorpack._native.resample.placement cimport Size
from tensorpack._native.resample.taps cimport Filter
from tensorpack._native.resample.worker cimport BAND_SCRATCH, Picture, Worker, resample_row, slice_width, turn_to
from tensorpack._native.run.executor cimport run_tile


cdef struct Resampling:
    Program* program
    uint8_t** memories
    Filter filter
    Index channels
    Size size
    const uint8_t* fill  # a byte for each channel
    const uint8_t* converted_fill  # an element of the target's type for each, or NULL
    Picture* pictures
    Index count  # of the pictures
    Index items  # that have bands: any past the pictures are blank
    Index bands, bands_per_share
    uint8_t* workers
    Index worker_bytes

# Some rows of one picture in scratch.
cdef struct Canvas:
    uint8_t* planes
    Index plane_bytes, itemsize
    Index top, rows


cdef inline bint any_set(const uint8_t* value, Index size) noexcept nogil:
    for position in range(size):
        if value[position]:
            return True
    return False


cdef inline void paint(Resampling* job, Canvas canvas, Index first, Index end, const uint8_t* colour) noexcept nogil:
    """Pixels from `first` to `end`, counted through all the rows."""
    for channel in range(job.channels if first < end else 0):
        start, value = canvas.planes + channel * canvas.plane_bytes, colour + channel * canvas.itemsize
        if canvas.itemsize == 1 or not any_set(value, canvas.itemsize):
            memset(start + first * canvas.itemsize, value[0], (end - first) * canvas.itemsize)
            continue
        for pixel in range(first, end):
            memcpy(start + pixel * canvas.itemsize, value, canvas.itemsize)


cdef inline Index clamped(Index number, Index most) noexcept nogil:
    return min(max(number, 0), most)


cdef inline void paint_border(Resampling* job, Canvas canvas, Picture* picture, const uint8_t* colour) noexcept nogil:
    """What follows one row of the picture runs on into what precedes the next."""
    cdef Index top = picture.top - canvas.top, done = 0
    for row in range(clamped(top, canvas.rows), clamped(top + picture.down.count, canvas.rows)):
        start = row * job.size.width + picture.left
        paint(job, canvas, done, start, colour)
        done = start + picture.across.count
    paint(job, canvas, done, canvas.rows * job.size.width, colour)


cdef inline void draw(Resampling* job, Worker* worker, Canvas canvas, Picture* picture) noexcept nogil:
    """A row spills over into what follows it. So the last slice comes first, rows go down, and the border is last."""
    cdef Index top = picture.top - canvas.top, width = slice_width(picture, job.filter, job.channels)
    cdef Index first_row = clamped(top, canvas.rows), end_row = clamped(top + picture.down.count, canvas.rows)
    for number in reversed(range(divide_up(picture.across.count, width) if first_row < end_row else 0)):
        first, count = number * width, min(width, picture.across.count - number * width)
        turn_to(worker, picture, first, count, job.filter, job.channels, canvas.plane_bytes)
        for row in range(first_row, end_row):
            resample_row(worker, row - top, canvas.planes + row * job.size.width + picture.left + first)
    paint_border(job, canvas, picture, job.fill)


cdef inline Index bands_per_item(Resampling* job) noexcept nogil:
    return divide_up(job.size.height, job.program.bands.rows)


cdef inline void run_band(Resampling* job, Worker* worker, Index number, uint8_t** memories) noexcept nogil:
    cdef Bands* bands = &job.program.bands
    cdef Index group = number // bands_per_item(job), band = number % bands_per_item(job)
    cdef Index first = group * bands.items, end = min(first + bands.items, job.items), top = band * bands.rows
    cdef Index tile = group * bands.item_pace + band * bands.row_pace
    cdef Index rows = min(bands.rows, job.size.height - top)
    cdef Canvas canvas = Canvas(memories[<int>SCRATCH], bands.plane_pixels, 1, top, rows)
    for item in range(first, min(end, job.count)):
        draw(job, worker, canvas, &job.pictures[item])
        canvas.planes += job.channels * canvas.plane_bytes
    run_tile(&job.program.sweeps[bands.first_sweep], tile, memories)
    if not bands.has_blanks:
        return

    canvas.planes, canvas.itemsize = memories[<int>SCRATCH] + bands.converted_offset, bands.converted_itemsize
    canvas.plane_bytes *= canvas.itemsize
    for item in range(first, end):
        if item >= job.count:
            memset(canvas.planes, 0, job.channels * canvas.plane_bytes)
        elif job.converted_fill:
            paint_border(job, canvas, &job.pictures[item], job.converted_fill)
        canvas.planes += job.channels * canvas.plane_bytes
    run_tile(&job.program.sweeps[bands.first_sweep + 1], tile, memories)


cdef inline void zero_gaps(Resampling* job) noexcept nogil:
    """That is all that the sweeps before the bands do."""
    for position in range(job.program.bands.first_sweep):
        for tile in range(job.program.sweeps[position].tiles):
            run_tile(&job.program.sweeps[position], tile, job.memories)


cdef inline void run_shares(void* context, Py_ssize_t first, Py_ssize_t last, int seat) noexcept nogil:
    cdef Resampling* job = <Resampling*>context
    cdef Worker* worker = <Worker*>(job.workers + seat * job.worker_bytes)
    cdef uint8_t* memories[<int>MEMORIES]
    memcpy(memories, job.memories, sizeof(memories))
    memories[<int>SCRATCH] = worker.parts[<int>BAND_SCRATCH]
    for number in range(first * job.bands_per_share, min(last * job.bands_per_share, job.bands)):
        run_band(job, worker, number, memories)
