// What the block codecs need beyond the vector layer, on AVX2. Every tier offers these names with these meanings.
#pragma once

#include "vec_avx2.h"

namespace {

TP_INLINE float half_to_float(uint16_t bits) { return _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(bits))); }
TP_INLINE uint16_t float_to_half(float value) {
  return uint16_t(_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(value), _MM_FROUND_TO_NEAREST_INT)));
}

// The same bits, as the other type.
TP_INLINE Bytes as_bytes(Ints a) { return {a.raw}; }
TP_INLINE Ints as_ints(Bytes a) { return {a.raw}; }

#ifndef TP_WIDER_THAN_AVX2
// shift_right, for a count that is only known once a loop is unrolled.
TP_INLINE Ints operator>>(Ints a, int bits) { return {_mm256_srli_epi32(a.raw, bits)}; }
#endif

}  // namespace
