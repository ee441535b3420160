"""Interleaves groups of rows of blocks, or undoes that, one field after another over a strip of records."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tensorpack._native cimport pool
from tensorpack.ggml._native.codecs cimport kernels
from tensorpack.ggml._native.source cimport Source, fetch, source_of
from tensorpack.ggml._native.table cimport TpGgmlKernels, TpWeave, TpWeaving

cnp.import_array()

cdef enum:
    STRIP_BYTES = 8192  # with its source, it stays in L1 from one field to the next
    MAX_FIELDS = 8

cdef struct Field:
    TpWeave weave
    Py_ssize_t in_block, in_record, size
    uint8_t flip

cdef struct Job:
    Source source
    uint8_t* target
    Py_ssize_t rows, columns, block_size
    bint undo
    int field_count
    Field[MAX_FIELDS] fields


cdef void weave_strip(const Job* job, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """Does `count` records of one group of rows."""
    cdef uint8_t[STRIP_BYTES] gathered
    cdef Py_ssize_t row_stride = job.columns * job.block_size, row_piece = count * job.block_size, row
    cdef Py_ssize_t records_at = first * job.rows * job.block_size
    cdef Py_ssize_t rows_at = first // job.columns * job.rows * row_stride + first % job.columns * job.block_size
    cdef uint8_t* rows = job.target + rows_at
    cdef uint8_t* records = job.target + records_at
    if job.undo:
        records = <uint8_t*>fetch(&job.source, records_at, job.rows * row_piece, gathered)
    elif job.source.dense:
        rows = <uint8_t*>job.source.data + rows_at
    else:
        for row in range(job.rows):
            fetch(&job.source, rows_at + row * row_stride, row_piece, &gathered[row * row_piece])
        rows, row_stride = gathered, row_piece

    cdef TpWeaving weaving
    cdef int i
    for i in range(job.field_count):
        field = job.fields[i]
        weaving = TpWeaving(
            rows + field.in_block, records + field.in_record, row_stride, job.block_size, field.size, count, field.flip
        )
        field.weave(&weaving)


cdef void weave_records(void* context, Py_ssize_t first, Py_ssize_t last, int _worker) noexcept nogil:
    cdef const Job* job = <const Job*>context
    cdef Py_ssize_t count, per_strip = STRIP_BYTES // (job.rows * job.block_size)
    while first < last:
        count = min(per_strip, last - first, job.columns - first % job.columns)
        weave_strip(job, first, count)
        first += count


def weave(cnp.ndarray source not None, cnp.ndarray target not None, tuple fields, int rows, bint undo):
    """Fills `target`, a new array like `source`: whole groups of rows of whole blocks. `fields` are in record order."""
    cdef const TpGgmlKernels* table = kernels()
    cdef Job job
    cdef int i, offset, size, width, flip
    job.source = source_of(source)
    job.target = <uint8_t*>cnp.PyArray_DATA(target)
    job.rows, job.undo = rows, undo
    job.block_size, job.field_count = 0, min(len(fields), MAX_FIELDS)
    # The last field runs first. It is long, and so pulls the strip into the cache in order.
    for i in range(job.field_count):
        offset, size, width, flip = <tuple>fields[i]
        weaver = table.weaver(rows, width, size, undo)
        if not weaver:
            raise ValueError(f"There is no kernel for {fields[i]} of {rows} rows.")
        job.fields[job.field_count - 1 - i] = Field(weaver, offset, rows * job.block_size, size, flip)
        job.block_size += size
    job.columns = job.source.shape[job.source.rank - 1] // job.block_size

    cdef Py_ssize_t nbytes = cnp.PyArray_NBYTES(source), cost = 2 * nbytes
    pool.run(weave_records, &job, nbytes // (rows * job.block_size), cost, pool.thread_count(None, cost))
