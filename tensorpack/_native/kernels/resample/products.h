// What resampling needs beyond the vector layer: sums of products of 16-bit numbers, and shuffles over a window.
//
// A vector is kWindows windows, each of which one shuffle can rearrange. Shorts are `Bytes` read as 16-bit numbers.
#pragma once

#include "resample/taps.h"

namespace {

#if defined(TP_TIER_NEON)

constexpr int kWindows = 1;

TP_INLINE int16x8_t shorts(Bytes v) { return (int16x8_t)v.raw; }

// Byte table[i] of the window at `from + starts[w]`, for each window w.
TP_INLINE Bytes gather(const Byte* from, const int32_t* starts, Bytes table) {
  return shuffle(Bytes::load(from + starts[0]), table);
}
// Likewise for a table whose odd bytes are 0x80, and give zero.
TP_INLINE Bytes gather_shorts(const Byte* row, const int32_t* at, Bytes table) { return gather(row, at, table); }

// Products of shorts, which end up added two by two.
struct PairSums {
  int32x4_t low = vdupq_n_s32(0), high = low;

  TP_INLINE void add(Bytes x, Bytes weights) {
    low = vmlal_s16(low, vget_low_s16(shorts(x)), vget_low_s16(shorts(weights)));
    high = vmlal_high_s16(high, shorts(x), shorts(weights));
  }
  TP_INLINE Ints total() const { return {vpaddq_s32(low, high)}; }
};

// One sum for each short of a row, in the order that `to_shorts` undoes.
struct RowSums {
  Ints low = Ints::all(0), high = low;

  TP_INLINE void add(Bytes upper, Bytes lower, Ints both_weights) {
    const int16x4_t weights = vget_low_s16((int16x8_t)both_weights.raw);
    low.raw = vmlal_lane_s16(low.raw, vget_low_s16(shorts(upper)), weights, 0);
    high.raw = vmlal_high_lane_s16(high.raw, shorts(upper), weights, 0);
    low.raw = vmlal_lane_s16(low.raw, vget_low_s16(shorts(lower)), weights, 1);
    high.raw = vmlal_high_lane_s16(high.raw, shorts(lower), weights, 1);
  }
};

TP_INLINE Bytes to_shorts(Ints low, Ints high) { return {(uint8x16_t)vqmovn_high_s32(vqmovn_s32(low.raw), high.raw)}; }
// In each window, the sums of a's neighbours and then those of b's.
TP_INLINE Ints add_neighbours(Ints a, Ints b) { return {vpaddq_s32(a.raw, b.raw)}; }
// The sign comes in.
TP_INLINE Ints shift_down(Ints a, Ints bits) { return {vshlq_s32(a.raw, vnegq_s32(bits.raw))}; }
TP_INLINE Bytes min_u16(Bytes a, Bytes b) { return {(uint8x16_t)vminq_u16((uint16x8_t)a.raw, (uint16x8_t)b.raw)}; }
// All of a, then all of b, saturated.
TP_INLINE Bytes shorts_to_bytes(Bytes a, Bytes b) { return {vqmovun_high_s16(vqmovun_s16(shorts(a)), shorts(b))}; }

// ((a * a_weight >> 16) + (b * b_weight >> 16) + 2) >> 2, for shorts that are not negative.
TP_INLINE Bytes blended(Bytes a, Bytes a_weight, Bytes b, Bytes b_weight) {
  const int16x8_t first = vshrq_n_s16(vqdmulhq_s16(shorts(a), shorts(a_weight)), 1);
  return {(uint8x16_t)vrshrq_n_s16(vsraq_n_s16(first, vqdmulhq_s16(shorts(b), shorts(b_weight)), 1), 2)};
}

#else

#if defined(TP_TIER_AVX512)
#define TP_X86(name) _mm512_##name

constexpr int kWindows = 1;

TP_INLINE Bytes gather_shorts(const Byte* from, const int32_t* starts, Bytes table) {
  return {_mm512_maskz_permutexvar_epi8(0x5555555555555555, table.raw, Bytes::load(from + starts[0]).raw)};
}
TP_INLINE Ints add_neighbours(Ints a, Ints b) {
  const Ints even = {_mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30)};
  const Ints odd = even + Ints::all(1);
  const Ints evens = {_mm512_permutex2var_epi32(a.raw, even.raw, b.raw)};
  return evens + Ints{_mm512_permutex2var_epi32(a.raw, odd.raw, b.raw)};
}
TP_INLINE Bytes shorts_to_bytes(Bytes a, Bytes b) {
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), _mm512_packus_epi16(a.raw, b.raw))};
}

#else
#define TP_X86(name) _mm256_##name

constexpr int kWindows = 2;

TP_INLINE Bytes gather(const Byte* from, const int32_t* starts, Bytes table) {
  return shuffle(Bytes::from_lanes([=](int i) TP_INLINE_LAMBDA { return Bytes16::load(from + starts[i]); }), table);
}
TP_INLINE Bytes gather_shorts(const Byte* row, const int32_t* at, Bytes table) { return gather(row, at, table); }
TP_INLINE Ints add_neighbours(Ints a, Ints b) { return {_mm256_hadd_epi32(a.raw, b.raw)}; }
TP_INLINE Bytes shorts_to_bytes(Bytes a, Bytes b) {
  return {_mm256_permute4x64_epi64(_mm256_packus_epi16(a.raw, b.raw), 0xD8)};
}

#endif

struct PairSums {
  Ints sums = Ints::all(0);

  TP_INLINE void add(Bytes x, Bytes weights) { sums = sums + dot_pairs(x, as_ints(weights)); }
  TP_INLINE Ints total() const { return sums; }
};

struct RowSums {
  Ints low = Ints::all(0), high = low;

  TP_INLINE void add(Bytes upper, Bytes lower, Ints both_weights) {
    low = low + dot_pairs(zip_low<2>(upper, lower), both_weights);
    high = high + dot_pairs(zip_high<2>(upper, lower), both_weights);
  }
};

TP_INLINE Bytes to_shorts(Ints low, Ints high) { return {TP_X86(packs_epi32)(low.raw, high.raw)}; }
TP_INLINE Ints shift_down(Ints a, Ints bits) { return {TP_X86(srav_epi32)(a.raw, bits.raw)}; }
TP_INLINE Bytes min_u16(Bytes a, Bytes b) { return {TP_X86(min_epu16)(a.raw, b.raw)}; }

TP_INLINE Bytes blended(Bytes a, Bytes a_weight, Bytes b, Bytes b_weight) {
  const auto first = TP_X86(mulhi_epi16)(a.raw, a_weight.raw), second = TP_X86(mulhi_epi16)(b.raw, b_weight.raw);
  return {TP_X86(mulhrs_epi16)(TP_X86(add_epi16)(first, second), TP_X86(set1_epi16)(1 << 13))};
}

#endif

constexpr int kWindow = Bytes::kSize / kWindows;  // bytes

TP_INLINE Bytes all_shorts(int16_t value) { return as_bytes(Ints::all(int32_t(uint16_t(value) * 0x10001u))); }

// Sums as levels from 0 to the taps' `top`.
struct Rounding {
  Ints half, bits;
  Bytes top;

  explicit TP_INLINE Rounding(const tp_taps& taps)
      : half(Ints::all(taps.half)), bits(Ints::all(taps.bits)), top(all_shorts(int16_t(taps.top))) {}
  TP_INLINE Ints operator()(Ints sums) const { return shift_down(sums + half, bits); }
};

}  // namespace
