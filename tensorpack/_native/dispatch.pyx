"""Which SIMD tier runs: what the CPU and the OS support, capped by TENSORPACK_ISA."""

import os

from tensorpack._errors import TensorpackError


cdef extern from "simd/cpu.h":
    bint tp_runs_avx2()
    bint tp_runs_avx512()
    bint tp_runs_neon()

# Each family from its weakest tier to its strongest.
_FAMILIES = (("portable", "avx2", "avx512"), ("portable", "neon"))

cdef tuple _in_use = None


def supported_tiers():
    """The tiers that this build can run here, weakest first."""
    runs = {"portable": True, "avx2": tp_runs_avx2(), "avx512": tp_runs_avx512(), "neon": tp_runs_neon()}
    return tuple(tier for tier in runs if runs[tier])


def select_tier(cap):
    """Use the strongest supported tier up to `cap`; an empty cap means the default. Cached plans keep their tier."""
    global _in_use
    name = cap.strip().lower()
    allowed = supported_tiers()
    if name:
        family = next((family for family in _FAMILIES if name in family), None)
        if family is None:
            raise TensorpackError(
                f"TENSORPACK_ISA is {cap!r}. Set it to portable, avx2, avx512 or neon, or unset it."
            )
        allowed = [tier for tier in family[: family.index(name) + 1] if tier in supported_tiers()]
    _in_use = tuple(reversed(allowed))


cdef tuple tiers_in_use():
    if _in_use is None:
        select_tier(os.environ.get("TENSORPACK_ISA", ""))
    return _in_use


cpdef str isa():
    """The SIMD tier in use: "portable", "avx2", "avx512" or "neon"."""
    return tiers_in_use()[0]
