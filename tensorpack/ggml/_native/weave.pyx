"""Interleaves groups of rows of blocks, or undoes that, one field after another over a strip of records."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tensorpack._native.run cimport pool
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

cdef struct Interleaving:
    Source source
    uint8_t* target
    Py_ssize_t rows, columns, block_size
    bint undo
    int field_count
    Field[MAX_FIELDS] fields


cdef void weave_strip(const Interleaving* work, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """Does `count` records of one group of rows."""
    cdef uint8_t[STRIP_BYTES] gathered
    cdef Py_ssize_t row_stride = work.columns * work.block_size, row_piece = count * work.block_size, row
    cdef Py_ssize_t records_at = first * work.rows * work.block_size
    cdef Py_ssize_t rows_at = first // work.columns * work.rows * row_stride + first % work.columns * work.block_size
    cdef uint8_t* rows = work.target + rows_at
    cdef uint8_t* records = work.target + records_at
    if work.undo:
        records = <uint8_t*>fetch(&work.source, records_at, work.rows * row_piece, gathered)
    elif work.source.dense:
        rows = <uint8_t*>work.source.data + rows_at
    else:
        for row in range(work.rows):
            fetch(&work.source, rows_at + row * row_stride, row_piece, &gathered[row * row_piece])
        rows, row_stride = gathered, row_piece

    cdef TpWeaving weaving
    cdef int i
    for i in range(work.field_count):
        field = work.fields[i]
        weaving = TpWeaving(
            rows + field.in_block, records + field.in_record, row_stride, work.block_size, field.size, count, field.flip
        )
        field.weave(&weaving)


cdef void weave_records(void* context, Py_ssize_t first, Py_ssize_t last, int _worker) noexcept nogil:
    cdef const Interleaving* work = <const Interleaving*>context
    cdef Py_ssize_t count, per_strip = STRIP_BYTES // (work.rows * work.block_size)
    while first < last:
        count = min(per_strip, last - first, work.columns - first % work.columns)
        weave_strip(work, first, count)
        first += count


def weave(cnp.ndarray source not None, cnp.ndarray target not None, tuple fields, int rows, bint undo):
    """Fills `target`, a new array like `source`: whole groups of rows of whole blocks. `fields` are in record order."""
    cdef const TpGgmlKernels* table = kernels()
    cdef Interleaving work
    cdef int i, offset, size, width, flip
    work.source = source_of(source)
    work.target = <uint8_t*>cnp.PyArray_DATA(target)
    work.rows, work.undo = rows, undo
    work.block_size, work.field_count = 0, min(len(fields), MAX_FIELDS)
    # The last field runs first. It is long, and so pulls the strip into the cache in order.
    for i in range(work.field_count):
        offset, size, width, flip = <tuple>fields[i]
        weaver = table.weaver(rows, width, size, undo)
        if not weaver:
            raise ValueError(f"There is no kernel for {fields[i]} of {rows} rows.")
        work.fields[work.field_count - 1 - i] = Field(weaver, offset, rows * work.block_size, size, flip)
        work.block_size += size
    work.columns = work.source.shape[work.source.rank - 1] // work.block_size

    cdef Py_ssize_t nbytes = cnp.PyArray_NBYTES(source), cost = 2 * nbytes
    pool.run(weave_records, &work, nbytes // (rows * work.block_size), cost, pool.thread_count(None, cost))
