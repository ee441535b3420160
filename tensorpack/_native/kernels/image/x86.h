// What decoding and encoding share on AVX2 and AVX-512.
#pragma once

#include "image/tables.h"

#ifdef TP_TIER_AVX512
#define TP_X86(name) _mm512_##name
#else
#define TP_X86(name) _mm256_##name
#endif

namespace {

TP_INLINE Bytes in_every_pair(int first, int second) { return {TP_X86(set1_epi16)(int16_t(first + second * 256))}; }

// Pairs of the even bytes of a and b, and of the odd ones.
TP_INLINE Bytes even_bytes(Bytes a, Bytes b) {
  return (a & in_every_pair(255, 0)) | Bytes{TP_X86(slli_epi16)(b.raw, 8)};
}
TP_INLINE Bytes odd_bytes(Bytes a, Bytes b) {
  return Bytes{TP_X86(srli_epi16)(a.raw, 8)} | (b & in_every_pair(0, 255));
}

#ifdef TP_TIER_AVX512

TP_INLINE Bytes lanes_from_halves(Bytes v) {
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), v.raw)};
}
// Half a vector from each place. Every lane gets its first half from one, and its second from the other.
TP_INLINE Bytes load_halves_of_lanes(const Byte* first, const Byte* second) {
  return lanes_from_halves(Bytes::join(Bytes32::load(first), Bytes32::load(second)));
}
// The even or the odd lanes of two vectors.
TP_INLINE Bytes load_alternate_lanes(const Byte* from, bool odd) {
  return every_other_lane(odd, Bytes::load(from), Bytes::load(from + Bytes::kSize));
}
// The first halves of all lanes, then the second halves.
TP_INLINE Bytes halves_apart(Bytes v) {
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v.raw)};
}
TP_INLINE void store_halves(Byte* first, Byte* second, Bytes v) { v.half(0).store(first), v.half(1).store(second); }

#else

TP_INLINE Bytes load_halves_of_lanes(const Byte* first, const Byte* second) {
  const auto both = [](const Byte* from) TP_INLINE_LAMBDA { return _mm256_castsi256_pd(Bytes::repeat_lane(from).raw); };
  return {_mm256_castpd_si256(_mm256_shuffle_pd(both(first), both(second), 0b1100))};
}
TP_INLINE Bytes load_alternate_lanes(const Byte* from, bool odd) {
  return Bytes::load_lanes(from + odd * kLane, 2 * kLane);
}
TP_INLINE Bytes halves_apart(Bytes v) { return {_mm256_permute4x64_epi64(v.raw, 0xD8)}; }
TP_INLINE void store_halves(Byte* first, Byte* second, Bytes v) { v.lane(0).store(first), v.lane(1).store(second); }

#endif

}  // namespace
