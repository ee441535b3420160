// Weighted sums of bytes on NEON. more_avx2.h documents the names.
#pragma once

#include "vec_neon.h"

namespace {

struct BytePairs {
  int16x8_t first, second;

  explicit TP_INLINE BytePairs(Bytes v)
      : first((int16x8_t)vtrn1q_u8(v.raw, vdupq_n_u8(0))), second((int16x8_t)vtrn2q_u8(v.raw, vdupq_n_u8(0))) {}
};

struct Sums {
  int32x4_t low, high;

  static TP_INLINE Sums all(int32_t value) { return {vdupq_n_s32(value), vdupq_n_s32(value)}; }
  TP_INLINE Sums plus(int16x8_t x, int16_t weight) const {
    return {vmlal_n_s16(low, vget_low_s16(x), weight), vmlal_high_n_s16(high, x, weight)};
  }
  TP_INLINE uint8x16_t to_u16() const { return (uint8x16_t)vqmovun_high_s32(vqmovun_s32(low), high); }
};

TP_INLINE Sums add_first(Sums s, BytePairs p, int16_t weight) { return s.plus(p.first, weight); }
TP_INLINE Sums add_second(Sums s, BytePairs p, int16_t weight) { return s.plus(p.second, weight); }
TP_INLINE Sums add_both(Sums s, BytePairs p, int16_t first, int16_t second) {
  return s.plus(p.first, first).plus(p.second, second);
}

TP_INLINE Bytes scaled_down(Sums first, Sums second) { return {vtrn2q_u8(first.to_u16(), second.to_u16())}; }

}  // namespace
