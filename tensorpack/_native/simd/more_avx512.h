// Weighted sums of bytes on AVX-512. more_avx2.h documents the names, and builds the rest from these.
#pragma once

#include "vec_avx512.h"

namespace {

TP_INLINE Ints dot_pairs(Bytes a, Ints b) { return {_mm512_madd_epi16(a.raw, b.raw)}; }
TP_INLINE Ints lanes_to_u16(Ints a, Ints b) { return {_mm512_packus_epi32(a.raw, b.raw)}; }
template <int Bits>
TP_INLINE Ints shift_u16_right(Ints a) { return {_mm512_srli_epi16(a.raw, Bits)}; }

}  // namespace

#include "more_avx2.h"
