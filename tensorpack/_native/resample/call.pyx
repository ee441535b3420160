# cython: infer_types=True
"""One prepared call that resamples. Its pictures and boxes are checked, and placed, each time."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport int64_t, uint8_t, uintptr_t
from libc.string cimport memset
from libcpp.vector cimport vector

from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.planner cimport Executable, Planner
from tensorpack._native.plan.program cimport CONSTANTS, MEMORIES, MOST_PLANES, TABLE, TARGET
from tensorpack._native.resample.bands cimport Resampling
from tensorpack._native.resample.placement cimport AS_GIVEN, PAD, Fit, Place, Rule, Size, place_of
from tensorpack._native.resample.rows cimport Decoding, Pixels, Strip, padded
from tensorpack._native.resample.taps cimport Filter, Scaling
from tensorpack._native.resample.threads cimport Workspace, run_bands
from tensorpack._native.resample.worker cimport Picture
from tensorpack._native.run cimport pool

from tensorpack._advice import option
from tensorpack._errors import LayoutError
from tensorpack._native.description import FILTERS, FITS, MOST_PIXELS, MOST_SCALED_PIXELS
from tensorpack._native.run.pool import DefaultFloatMode

cnp.import_array()

cdef Index _most_pixels = MOST_PIXELS, _most_scaled = MOST_SCALED_PIXELS
cdef Workspace _spare


cdef Fit _read_fit(fit, short_side) except *:
    cdef Fit result = Fit(AS_GIVEN, short_side or 0, Place(1, 1, 0, 0))
    if isinstance(fit, str):
        result.rule = <Rule><int>FITS.index(fit)
    else:
        result.given.height, result.given.width, result.given.top, result.given.left = fit
    if min(result.given.height, result.given.width) < 1 or not 0 <= result.short_side <= _most_pixels:
        raise ValueError("Need sizes from 1 up.")
    if max(result.given.top, result.given.left, -result.given.top, -result.given.left) > _most_scaled:
        raise ValueError("The picture is too far from the target.")
    return result


cdef int _check_size(Size size, str what) except -1:
    if not (1 <= size.height <= _most_pixels and 1 <= size.width <= _most_pixels):
        raise LayoutError(
            f"{what} is {size.width} x {size.height} (width x height), but resizing takes sides of 1 to "
            f"{_most_pixels:,} pixels."
        )
    return 0


cdef Place _checked_place(Size source, Size target, Fit fit) except *:
    place = place_of(source, target, fit)
    if fit.rule == PAD and (source.height > target.height or source.width > target.width):
        raise LayoutError(
            f"A picture of {source.width} x {source.height} (width x height) is too large for the target's "
            f"{target.width} x {target.height}, and {option(fit='pad')} does not scale. "
            f"Pass {option(fit='letterbox-corner')}, or a larger target."
        )
    if max(place.height, place.width) > _most_scaled:
        raise LayoutError(
            f"A picture of {source.width} x {source.height} (width x height) would be scaled to {place.width} x "
            f"{place.height}, but the limit is {_most_scaled:,} pixels a side. Crop it first, or pick another fit."
        )
    return place


def place(source, target, fit, short_side):
    """The (height, width, top, left) of a picture in a target. Those two are (height, width)."""
    cdef Size picture, room
    (picture.height, picture.width), (room.height, room.width) = source, target
    _check_size(picture, "The source")
    _check_size(room, "The target")
    cdef Place found = Place(0, 0, 0, 0)
    with DefaultFloatMode():
        found = _checked_place(picture, room, _read_fit(fit, short_side))
    return found.height, found.width, found.top, found.left


@cython.final
@cython.auto_pickle(False)
cdef class Strips:
    """The programs that decode the rows of one picture of a layout. It trusts the origins to stay inside the buffers.

    `rows` has, for each row of the first period, a (planner, origin, column) for all of it and then for each part.
    `next_period` is the origin of the row after those, or None. Every program's planes are `plane_bytes(width)` apart.
    """

    cdef Decoding decoding
    cdef vector[Strip] strips
    cdef list executables
    cdef Planner whole
    cdef tuple ports
    cdef Index channels, height

    def __cinit__(self, tuple shape not None, tuple ports not None, list rows not None, tuple next_period, part_width):
        cdef Strip strip
        cdef Executable executable
        cdef Decoding* decoding = &self.decoding
        self.channels, self.height, decoding.width = shape
        decoding.period, decoding.parts, decoding.part_width = len(rows), len(rows[0]) - 1, part_width
        self.ports, self.executables, self.whole = ports, [], rows[0][0][0]
        for planner, origin, column in [each for row in rows for each in row]:
            executable = (<Planner?>planner).executable_at(origin, strip.shifts)
            strip.program, strip.column = &executable.program, column
            decoding.scratch_bytes = max(decoding.scratch_bytes, executable.program.scratch_bytes)
            self.executables.append(executable)
            self.strips.push_back(strip)
        decoding.strips, decoding.plane_bytes = self.strips.data(), padded(decoding.width)
        if next_period is not None:
            self.whole.executable_at(next_period, decoding.period_shifts)
            for memory in range(<int>MOST_PLANES):
                decoding.period_shifts[memory] -= self.strips[0].shifts[memory]

    @staticmethod
    def plane_bytes(Index width):
        return padded(width)

    cdef Pixels pixels_in(self, buffers, list arrays) except *:
        """`arrays` gets those whose memory is read."""
        cdef Pixels pixels = Pixels([NULL, NULL, NULL], &self.decoding, 0, 0, 0, 0, 0)
        planes = [port.checked(buffer) for port, buffer in zip(self.ports, buffers, strict=True)]
        for memory in range(<int>MOST_PLANES):
            pixels.memories[memory] = <uint8_t*>(<cnp.ndarray?>planes[self.whole.buffers[memory]]).data
        arrays += planes
        return pixels


cdef inline Scaling _kept(Index source, Index scaled, Index start, Index room) noexcept:
    return Scaling(source, scaled, max(-start, 0), max(min(start + scaled, room) - max(start, 0), 0))


@cython.final
@cython.auto_pickle(False)
cdef class ResamplingCall:
    """`item_bytes` is the size of a batch item, if those follow each other in the target, and otherwise 0."""

    cdef readonly object pipeline
    cdef readonly Planner planner
    cdef Planner blanking  # for calls that write elements which no pixel converts to
    cdef Filter filter
    cdef Fit fit
    cdef Size size
    cdef bytes fill
    cdef Index items, channels, item_bytes

    def __cinit__(self, pipeline, Index item_bytes):
        resample = pipeline.resample
        self.items, self.channels, self.size.height, self.size.width = pipeline.source.shape
        _check_size(self.size, "The target")
        self.filter = <Filter><int>FILTERS.index(resample.filter)
        self.fit = _read_fit(resample.fit, resample.short_side)
        self.pipeline, self.planner, self.fill, self.item_bytes = pipeline, Planner(pipeline), resample.fill, item_bytes
        if len(self.fill) != self.channels or not 1 <= self.channels <= 4:
            raise ValueError("Need one to four channels, and a fill for each.")

    def run(self, list sources not None, crops, out, threads, bytes table not None, bytes converted_fill, /):
        """Each source is a uint8 array of C, H and W, or (strips, buffers). `crops` is None, or int64 of (n, 4).

        `converted_fill` has an element of the target's type for each channel, if the border is to be that.
        """
        cdef vector[Picture] pictures
        cdef list arrays = []
        cdef Size size
        cdef Pixels pixels
        sources = sources.copy()  # its strips must outlive the run
        with DefaultFloatMode():
            for source in sources:
                pixels = self._pixels_of(source, &size, arrays)
                if crops is None:
                    pictures.push_back(self._placed(pixels, size))
                else:
                    self._add_crops(&pictures, pixels, size, crops)
        if <Index>pictures.size() > self.items:
            raise LayoutError(
                f"Got {pictures.size()} {'pictures' if crops is None else 'crops'}, but the target's batch holds "
                f"{self.items}. Pass a larger batch, or at most {self.items} at a time."
            )
        if converted_fill is not None and len(converted_fill) != self.channels * self.pipeline.target.dtype.itemsize:
            raise ValueError("Need one element for each channel.")
        result = self.pipeline.target.port.result(out, arrays)
        self._run(pictures, result, threads, table, converted_fill if self._has_border(pictures) else None)
        return result if out is None else out

    cdef Pixels _pixels_of(self, source, Size* size, list arrays) except *:
        cdef Pixels pixels
        cdef cnp.ndarray array
        cdef Strips strips
        cdef Index channels
        if type(source) is tuple:
            strips, buffers = source
            if strips is None:
                raise ValueError("Need strips.")
            channels, size[0] = strips.channels, Size(strips.height, strips.decoding.width)
            pixels = strips.pixels_in(buffers, arrays)
        else:
            array = <cnp.ndarray?>source
            if array is None or array.ndim != 3 or cnp.PyArray_TYPE(array) != cnp.NPY_UINT8:
                raise ValueError("Need uint8 of C, H and W.")
            channels, size[0] = array.shape[0], Size(array.shape[1], array.shape[2])
            pixels = Pixels([<uint8_t*>array.data, NULL, NULL], NULL, 0, 0, 0, 0, 0)
            # NumPy gives no meaning to the stride of an axis that never steps.
            pixels.channel_stride = array.strides[0] if channels > 1 else 0
            pixels.row_stride = array.strides[1] if size.height > 1 else 0
            pixels.column_stride = array.strides[2] if size.width > 1 else 0
            arrays.append(array)
        if channels != self.channels:
            raise ValueError("Need the target's channels.")
        _check_size(size[0], "A picture")
        return pixels

    cdef int _add_crops(self, vector[Picture]* pictures, Pixels pixels, Size size, cnp.ndarray crops) except -1:
        cdef int64_t* box
        is_table = crops.ndim == 2 and crops.shape[1] == 4 and cnp.PyArray_ISCARRAY_RO(crops)
        if not (is_table and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(crops), cnp.NPY_INT64)):
            raise ValueError("Need contiguous int64 of shape (n, 4).")
        for index in range(crops.shape[0]):
            box = <int64_t*>crops.data + 4 * index
            pixels.left, pixels.top = max(box[0], 0), max(box[1], 0)
            right, bottom = min(box[2], size.width), min(box[3], size.height)
            if right <= pixels.left or bottom <= pixels.top:
                cause = "is empty" if box[2] <= box[0] or box[3] <= box[1] else "is empty once clipped to the picture"
                raise LayoutError(
                    f"crops[{index}] is {crops[index].tolist()}, which {cause}. A box is x0, y0, x1, y1 with its ends "
                    f"excluded, and the picture is {size.width} wide and {size.height} high. Leave such boxes out."
                )
            pictures.push_back(self._placed(pixels, Size(bottom - pixels.top, right - pixels.left)))
        return 0

    cdef Picture _placed(self, Pixels pixels, Size size) except *:
        cdef Place place = _checked_place(size, self.size, self.fit)
        cdef Scaling down = _kept(size.height, place.height, place.top, self.size.height)
        cdef Scaling across = _kept(size.width, place.width, place.left, self.size.width)
        if not (down.count and across.count):
            down.count = across.count = 0
        cdef Picture picture
        picture.pixels, picture.down, picture.across = pixels, down, across
        picture.top, picture.left = max(place.top, 0), max(place.left, 0)
        return picture

    cdef bint _has_border(self, vector[Picture]& pictures) noexcept:
        for index in range(pictures.size()):
            if pictures[index].down.count < self.size.height or pictures[index].across.count < self.size.width:
                return True
        return False

    cdef Executable _executable(self, bint has_blanks):
        cdef Index[MOST_PLANES] shifts
        if has_blanks and self.blanking is None:
            self.blanking = Planner(self.pipeline._replace(resample=self.pipeline.resample._replace(has_blanks=True)))
        return (self.blanking if has_blanks else self.planner).executable_at(None, shifts)

    cdef int _run(
        self, vector[Picture]& pictures, cnp.ndarray result, threads, bytes table, bytes converted_fill
    ) except -1:
        cdef Resampling job
        cdef uint8_t* memories[<int>MEMORIES]
        cdef Index count = pictures.size(), items = count if self.item_bytes else self.items
        cdef Executable executable = self._executable(converted_fill is not None or count < items)
        pool.thread_count(threads, 0)  # refuses a wrong one before anything is written
        memset(memories, 0, sizeof(memories))
        memories[<int>TARGET] = <uint8_t*>(<uintptr_t>result.data * self.planner.target_units)
        memories[<int>TABLE] = <uint8_t*>PyBytes_AS_STRING(table)
        memories[<int>CONSTANTS] = executable.program.constants.begin()
        job.program, job.memories, job.filter, job.channels = &executable.program, memories, self.filter, self.channels
        job.size, job.pictures, job.count, job.items = self.size, pictures.data(), count, items
        job.fill = <uint8_t*>PyBytes_AS_STRING(self.fill)
        job.converted_fill = <uint8_t*>NULL if converted_fill is None else <uint8_t*>PyBytes_AS_STRING(converted_fill)
        if items:
            run_bands(&job, job.program.traffic // self.items * items, threads, &_spare)
        cdef Index filled = items * self.item_bytes, size = cnp.PyArray_NBYTES(result)
        if items < self.items or not items:
            with nogil:
                memset(result.data + filled, 0, size - filled)
        return 0
