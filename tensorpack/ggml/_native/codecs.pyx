"""Converts an array from one ggml type to another, a strip at a time, by way of float32.

Quantizing starts from a float type and dequantizing ends in one, so both are this one loop.
"""

cimport numpy as cnp
from libc.stdint cimport uint8_t, uintptr_t
from libc.string cimport memcpy, memset
from libcpp.atomic cimport atomic

from tensorpack._native.run cimport pool
from tensorpack._native.kernels.registry cimport isa
from tensorpack.ggml._native cimport fp4, grid_packing, grid_types, low_bit, q8_k
from tensorpack.ggml._native.scalar cimport first_extreme, isinf, read_half
from tensorpack.ggml._native.source cimport Source, fetch, source_of
from tensorpack.ggml._native.table cimport TpCodec, TpDecode, TpEncode, TpGgmlKernels, TpGridCodes

cnp.import_array()


cdef extern from "simd/tiers.h":
    const TpGgmlKernels* tp_ggml_kernels(const char* tier)

cdef enum:
    STRIP = 2048  # values: a whole number of every type's blocks, and of the encoders' batches
    STRIP_BYTES = 8 * STRIP  # in the widest type
    MAX_HALVES = 2
    STRIP_GRID_BLOCKS = 8

cdef struct Type:
    TpCodec codec
    grid_packing.Encoder grid
    Py_ssize_t block_values, block_bytes
    bint is_float32

# What the target type can take: see _types.Limits.
cdef struct Limits:
    bint apply
    float surely_fits, least, greatest
    int half_count
    int[MAX_HALVES] halves

cdef struct Recoding:
    const TpGgmlKernels* kernels
    Source source
    Source importance  # float32, one for each value; its data is NULL if there is none
    Type source_type, target_type
    Limits limits
    uint8_t* target  # NULL only checks
    Py_ssize_t count  # of values
    bint same_type
    atomic[Py_ssize_t]* first_unfit  # `count` while there is none


cdef const TpGgmlKernels* kernels() except NULL:
    return tp_ggml_kernels(isa().encode())


cdef class ScalarCodec:
    """A codec that is the same on every tier, as an object that a dict can hold."""
    cdef TpCodec codec


cdef ScalarCodec scalar(TpDecode decode, TpEncode encode):
    cdef ScalarCodec holder = ScalarCodec()
    holder.codec = TpCodec(decode, encode, NULL)
    return holder


cdef dict SCALAR_CODECS = {
    "q8_K": scalar(q8_k.decode_q8_k, q8_k.encode_q8_k),
    "q1_0": scalar(low_bit.decode_q1_0, low_bit.encode_q1_0),
    "q2_0": scalar(low_bit.decode_q2_0, low_bit.encode_q2_0),
    "tq1_0": scalar(low_bit.decode_tq1_0, low_bit.encode_tq1_0),
    "tq2_0": scalar(low_bit.decode_tq2_0, low_bit.encode_tq2_0),
    "mxfp4": scalar(fp4.decode_mxfp4, fp4.encode_mxfp4),
    "nvfp4": scalar(fp4.decode_nvfp4, fp4.encode_nvfp4),
    "iq1_s": scalar(grid_types.decode_iq1_s, NULL),
    "iq1_m": scalar(grid_types.decode_iq1_m, NULL),
    "iq2_xxs": scalar(grid_types.decode_iq2_xxs, NULL),
    "iq2_xs": scalar(grid_types.decode_iq2_xs, NULL),
    "iq2_s": scalar(grid_types.decode_iq2_s, NULL),
    "iq3_xxs": scalar(grid_types.decode_iq3_xxs, NULL),
    "iq3_s": scalar(grid_types.decode_iq3_s, NULL),
}


cdef TpCodec find_codec(str name) except *:
    cdef ScalarCodec found = SCALAR_CODECS.get(name)
    return kernels().codec(name.encode()) if found is None else found.codec


cdef Type describe(traits) except *:
    cdef str name = traits.type_name
    return Type(find_codec(name), grid_packing.find_encoder(name), traits.blck_size, traits.type_size, name == "f32")


cdef Limits describe_limits(given) except *:
    cdef Limits limits
    limits.apply = given is not None
    if limits.apply:
        limits.surely_fits, limits.least, limits.greatest = given.surely_fits, given.least, given.greatest
        limits.half_count = min(len(given.halves), MAX_HALVES)
        for i in range(limits.half_count):
            limits.halves[i] = given.halves[i]
    return limits


cdef inline Py_ssize_t bytes_for(const Type* type, Py_ssize_t values) noexcept nogil:
    return values // type.block_values * type.block_bytes


cdef inline bint holds_floats(const Type* type, const uint8_t* address) noexcept nogil:
    return type.is_float32 and <uintptr_t>address % sizeof(float) == 0


cdef void encode(
    const Recoding* work, const float* values, Py_ssize_t first, Py_ssize_t count, uint8_t* target
) noexcept nogil:
    """Encodes the whole blocks among `count` values of a strip, which begins at value `first` of the array."""
    cdef float[STRIP] gathered
    cdef TpGridCodes[STRIP_GRID_BLOCKS] codes
    cdef const Type* type = &work.target_type
    cdef const float* importance = NULL
    cdef Py_ssize_t block, blocks = count // type.block_values
    if work.importance.data:
        importance = <const float*>fetch(
            &work.importance, first * sizeof(float), count * sizeof(float), <uint8_t*>gathered
        )
    if type.grid.pack:
        work.kernels.search_grid(&type.grid.type, values, importance, codes, blocks)
        memset(target, 0, blocks * type.block_bytes)
        for block in range(blocks):
            type.grid.pack(&codes[block], target + block * type.block_bytes)
    elif type.codec.search and (importance or not type.codec.encode):
        type.codec.search(values, importance, target, blocks)
    else:
        type.codec.encode(values, target, blocks)


cdef Py_ssize_t find_overflow(
    const Recoding* work, const float* values, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """Encodes the whole blocks on trial. Finds the greatest value of the first with an infinite half, else `count`."""
    cdef uint8_t[STRIP_BYTES] trial
    cdef Py_ssize_t block, size = work.target_type.block_values
    cdef int i
    encode(work, values, first, count, trial)
    for block in range(count // size):
        for i in range(work.limits.half_count):
            if isinf(read_half(&trial[block * work.target_type.block_bytes + work.limits.halves[i]])):
                return block * size + first_extreme(values + block * size, size)
    return count


cdef Py_ssize_t find_unfit(
    const Recoding* work, const float* values, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """The first value that the target type cannot take, or `count`."""
    cdef Py_ssize_t in_range = 0
    if not work.limits.apply or work.kernels.all_within(values, count, work.limits.surely_fits):
        return count
    while in_range < count and work.limits.least <= values[in_range] <= work.limits.greatest:
        in_range += 1
    return find_overflow(work, values, first, in_range) if work.limits.half_count else in_range


cdef void report_unfit(const Recoding* work, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t known = work.first_unfit.load()
    while index < known and not work.first_unfit.compare_exchange_weak(known, index):
        pass


cdef void convert_strip(const Recoding* work, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef uint8_t[STRIP_BYTES] gathered
    cdef float[STRIP] staged
    cdef const Type* source_type = &work.source_type
    cdef const Type* target_type = &work.target_type
    cdef const uint8_t* source = fetch(
        &work.source, bytes_for(source_type, first), bytes_for(source_type, count), gathered
    )
    cdef uint8_t* target = work.target + bytes_for(target_type, first) if work.target else <uint8_t*>NULL
    cdef const float* values = staged

    if target and work.same_type:
        memcpy(target, source, bytes_for(source_type, count))
        return
    if target and holds_floats(target_type, target):
        source_type.codec.decode(source, <float*>target, count // source_type.block_values)
        return
    if holds_floats(source_type, source):
        values = <const float*>source
    else:
        source_type.codec.decode(source, staged, count // source_type.block_values)
    cdef Py_ssize_t unfit = find_unfit(work, values, first, count)
    if unfit < count:
        report_unfit(work, first + unfit)
    elif target:
        encode(work, values, first, count, target)


cdef void convert_strips(void* context, Py_ssize_t first, Py_ssize_t last, int _worker) noexcept nogil:
    cdef const Recoding* work = <const Recoding*>context
    cdef Py_ssize_t strip
    for strip in range(first, last):
        if strip * STRIP > work.first_unfit.load():
            return
        convert_strip(work, strip * STRIP, min(STRIP, work.count - strip * STRIP))


def convert(
    cnp.ndarray source not None, source_type, cnp.ndarray target, target_type, limits, int cost, threads,
    cnp.ndarray importance=None,
):
    """Fills `target`, a C-contiguous array; with None for that, only checks the values.

    Returns the flat index of the first value outside `limits`, or None. `cost` is the pool's, for one value.
    `importance` has a float32 from 0 to 1 for each value, and is usually a broadcast view.
    """
    cdef atomic[Py_ssize_t] first_unfit
    cdef Recoding work
    work.kernels = kernels()
    work.source = source_of(source)
    work.source_type, work.target_type = describe(source_type), describe(target_type)
    work.limits = describe_limits(limits)
    work.same_type = source_type is target_type
    work.target = <uint8_t*>NULL if target is None else <uint8_t*>cnp.PyArray_DATA(target)
    work.count = cnp.PyArray_NBYTES(source) // work.source_type.block_bytes * work.source_type.block_values
    work.first_unfit = &first_unfit
    first_unfit.store(work.count)
    work.importance.data = NULL
    if importance is not None:
        if not cnp.PyArray_ISALIGNED(importance) or importance.dtype != "float32" or importance.size != work.count:
            raise ValueError("The importance is not one aligned float32 for each value.")
        work.importance = source_of(importance)
    if not work.source_type.codec.decode or not work.target_type.codec.decode:
        raise ValueError(f"There is no kernel from {source_type.type_name} to {target_type.type_name}.")
    if target is not None and not (
        cnp.PyArray_IS_C_CONTIGUOUS(target)
        and cnp.PyArray_ISWRITEABLE(target)
        and cnp.PyArray_NBYTES(target) == bytes_for(&work.target_type, work.count)
    ):
        raise ValueError("The target is not a writable run of the right number of bytes.")

    cdef Py_ssize_t total_cost = work.count * cost
    cdef Py_ssize_t strips = (work.count + STRIP - 1) // STRIP
    pool.run(convert_strips, &work, strips, total_cost, pool.thread_count(threads, total_cost))
    return first_unfit.load() if first_unfit.load() < work.count else None
