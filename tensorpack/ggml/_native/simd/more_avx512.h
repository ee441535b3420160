// What the block codecs need beyond the vector layer, on AVX-512. more_avx2.h documents the names, and supplies most.
#pragma once

// GCC 12 warns about the deliberately undefined vectors in its own AVX-512 header.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include "vec_avx512.h"
// After the wide types, which it then uses.
#include "more_avx2.h"

namespace {

TP_INLINE Ints operator>>(Ints a, int bits) { return {_mm512_srlv_epi32(a.raw, Ints::all(bits).raw)}; }

}  // namespace
