"""Which code runs a kernel: the tiers that the CPU and the OS support, capped by TENSORPACK_ISA, and their tuning."""

import os

from tensorpack._errors import TensorpackError

from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.portable cimport blocks, images, moves, resampling, stages  # no-cython-lint: in list.h


# setup.py gives the .cpp files under this folder to the module that includes its tiers.h.
cdef extern from "tiers.h" nogil:
    ctypedef struct tp_tier:
        const char* name
        bint runs()

    const tp_tier* tp_tiers
    const int TP_TIERS
    const char* tp_kind_of_cpu()

cdef extern from "tuning.h" nogil:
    ctypedef struct tp_tuning:
        const char* name

    const tp_tuning* tp_tunings
    const int TP_TUNINGS
    tp_tuning tp_tuned

cdef extern from "registry.h" nogil:
    ctypedef struct tp_choice:
        tp_kernel run
        const char* name
        const char* tier

    ctypedef struct tp_entry:
        const char** names
        tp_fusion fusion
        bint optional
        double cycles(const tp_box&) nogil
        bint takes(const tp_box&) nogil
        bint thrashes(const tp_box&) nogil
        bint streams_well(const tp_box&) nogil
        bint reads_in_order(const tp_box&) nogil
        bint reads_few_streams(const tp_box&) nogil

    const tp_entry* tp_entries
    tp_kernel portable_kernel "TP_PORTABLE_KERNEL"(tp_kernel_id)
    tp_choice tp_choose(int tier, tp_kernel_id, tp_size, const tp_box&)
    tp_choice tp_own_streaming(int tier, tp_kernel_id, const tp_box&)
    bint regroups_elements "RegroupLimits::takes_elements"(const tp_box&)
    bint suits_transpose "DeinterleaveLimits::leaves_to_transpose"(const tp_box&)

# Each architecture's tiers, from the weakest to the strongest.
_LADDERS = (("portable", "avx2", "avx512"), ("portable", "neon"))

cdef dict _KERNELS = {tp_entries[<int>kernel].names[0].decode(): kernel for kernel in range(<int>k.TP_KERNELS)}
cdef dict _TYPES = {
    "bool": k.TP_BOOL, "float16": k.TP_FLOAT16, "float32": k.TP_FLOAT32, "float64": k.TP_FLOAT64,
    "bfloat16": k.TP_BFLOAT16, "float8_e4m3fn": k.TP_FP8, "float8_e8m0fnu": k.TP_E8M0, "float4_e2m1fn": k.TP_FP4,
    "int4": k.TP_INT4, "int8": k.TP_INT8, "int16": k.TP_INT16, "int32": k.TP_INT32, "int64": k.TP_INT64,
    "uint4": k.TP_UINT4, "uint8": k.TP_UINT8, "uint16": k.TP_UINT16, "uint32": k.TP_UINT32, "uint64": k.TP_UINT64,
}
cdef tuple _SUPPORTED = tuple([tp_tiers[tier].name.decode() for tier in range(TP_TIERS) if tp_tiers[tier].runs()])

# The strongest tier in use. A tier runs only if all before it do, so this is its place in both lists.
cdef int _tier = -1


def supported_tiers():
    """The tiers that this build can run here, weakest first."""
    return _SUPPORTED


def select_tier(cap):
    """Use the strongest supported tier up to `cap`; an empty cap means the default. Cached plans keep their tier."""
    global _tier
    name = cap.strip().lower()
    allowed = _SUPPORTED
    if name:
        ladders = [ladder for ladder in _LADDERS if name in ladder]
        if not ladders:
            raise TensorpackError(
                f"TENSORPACK_ISA is {cap!r}. Set it to portable, avx2, avx512 or neon, or unset it."
            )
        allowed = [tier for tier in _SUPPORTED if tier in ladders[0][: ladders[0].index(name) + 1]]
    _tier = len(allowed) - 1


cdef int prepare() except -1:
    if _tier < 0:
        select_tier(os.environ.get("TENSORPACK_ISA", ""))
    return 0


cpdef str isa():
    """The SIMD tier in use: "portable", "avx2", "avx512" or "neon"."""
    prepare()
    return _SUPPORTED[_tier]


def tunings():
    """The kinds of CPU that the kernels are tuned for."""
    return tuple([tp_tunings[row].name.decode() for row in range(TP_TUNINGS)])


def select_tuning(name):
    """For tests: behave as on that kind of CPU; an empty name means this one. Cached plans keep their kernels."""
    global tp_tuned
    name = name or tp_kind_of_cpu().decode()
    if name not in tunings():
        raise TensorpackError(f"There is no tuning {name!r}. Choose from {', '.join(tunings())}.")
    tp_tuned = tp_tunings[<int>tunings().index(name)]


def tuning():
    """The one in use."""
    return tp_tuned.name.decode()


select_tuning("")


cdef tp_kernel_id kernel_named(str name) except *:
    if name not in _KERNELS:
        raise ValueError(f"There is no kernel {name!r}.")
    return _KERNELS[name]


cdef tp_type type_named(str name) except *:
    return _TYPES[name]


cdef Choice choose(tp_kernel_id kernel, tp_size size, const tp_box* box) noexcept nogil:
    cdef tp_choice found = tp_choose(_tier, kernel, size, box[0])
    cdef Choice choice
    choice.run = found.run if found.run else portable_kernel(kernel)
    choice.name, choice.tier = found.name, found.tier
    return choice


cdef bint takes(tp_kernel_id kernel, tp_size size, const tp_box* box) noexcept nogil:
    if not tp_entries[<int>kernel].takes(box[0]):
        return False
    return not tp_entries[<int>kernel].optional or tp_choose(_tier, kernel, size, box[0]).run != NULL


cdef bint takes_elements(const tp_box* box) noexcept nogil:
    return regroups_elements(box[0])


cdef bint leaves_to_transpose(const tp_box* box) noexcept nogil:
    return suits_transpose(box[0])


cdef tp_fusion fusion_of(tp_kernel_id kernel) noexcept nogil:
    return tp_entries[<int>kernel].fusion


cdef double cycles(tp_kernel_id kernel, const tp_box* box) noexcept nogil:
    return tp_entries[<int>kernel].cycles(box[0])


cdef bint thrashes(tp_kernel_id kernel, const tp_box* box) noexcept nogil:
    return tp_entries[<int>kernel].thrashes(box[0])


cdef bint keeps_up_with_memory(tp_kernel_id kernel, const tp_box* box) noexcept nogil:
    return tp_entries[<int>kernel].streams_well(box[0]) or tp_own_streaming(_tier, kernel, box[0]).run != NULL


cdef bint reads_in_order(tp_kernel_id kernel, const tp_box* box) noexcept nogil:
    return tp_entries[<int>kernel].reads_in_order(box[0])


cdef bint reads_few_streams(tp_kernel_id kernel, const tp_box* box) noexcept nogil:
    return tp_entries[<int>kernel].reads_few_streams(box[0])
