// The arithmetic of decoding on NEON. decode_x86.h documents the names.
#pragma once

#include "image/tables.h"

namespace {

TP_INLINE Bytes even_bytes(Bytes a, Bytes b) { return {vtrn1q_u8(a.raw, b.raw)}; }
TP_INLINE Bytes odd_bytes(Bytes a, Bytes b) { return {vtrn2q_u8(a.raw, b.raw)}; }

struct Pairs {
  int16x8_t first, second;

  static TP_INLINE Pairs of(Bytes v) {
    return {(int16x8_t)even_bytes(v, Bytes::zero()).raw, (int16x8_t)odd_bytes(v, Bytes::zero()).raw};
  }
  static TP_INLINE Pairs load_bytes(const Byte* first, const Byte* second) {
    return {(int16x8_t)vmovl_u8(vld1_u8(first)), (int16x8_t)vmovl_u8(vld1_u8(second))};
  }
  static TP_INLINE Pairs load_words(const Byte* from) {
    const Pairs words = load_words(from, from + Bytes::kSize);
    return {vuzp1q_s16(words.first, words.second), vuzp2q_s16(words.first, words.second)};
  }
  static TP_INLINE Pairs load_words(const Byte* first, const Byte* second) {
    return {(int16x8_t)Bytes::load(first).raw, (int16x8_t)Bytes::load(second).raw};
  }
  TP_INLINE Pairs byte(int which) const {
    const uint8x16_t table = table_of<low_byte>().raw | Byte(which);
    return {(int16x8_t)vqtbl1q_u8((uint8x16_t)first, table), (int16x8_t)vqtbl1q_u8((uint8x16_t)second, table)};
  }
  TP_INLINE Pairs bytes_of(bool latter) const { return of({(uint8x16_t)(latter ? second : first)}); }
  TP_INLINE Pairs ten_bits_from(int low_bit) const {
    const int16x8_t left = vdupq_n_s16(int16_t(-low_bit)), ten = vdupq_n_s16(1023);
    return {vandq_s16(vshlq_s16(first, left), ten), vandq_s16(vshlq_s16(second, left), ten)};
  }
};

struct Sums {
  int32x4_t low, high;

  template <int Lane>
  TP_INLINE Sums plus(int16x8_t x, int16x4_t weights) const {
    return {vmlal_lane_s16(low, vget_low_s16(x), weights, Lane), vmlal_high_lane_s16(high, x, weights, Lane)};
  }
};

template <int Bits>
struct Mix {
  int32x4_t constant;
  int16x4_t weights;

  TP_INLINE void set(int32_t offset, int16_t luma, int16_t first_chroma, int16_t second_chroma) {
    constant = vdupq_n_s32(offset * (1 << (Bits - 8))), weights = int16x4_t{luma, first_chroma, second_chroma, 0};
  }
  TP_INLINE Sums chroma(Pairs p) const {
    return Sums{constant, constant}.plus<1>(p.first, weights).template plus<2>(p.second, weights);
  }
  TP_INLINE Sums plus_luma(Sums s, Pairs p, bool second) const {
    return s.plus<0>(second ? p.second : p.first, weights);
  }
};

struct Channel {
  Bytes levels;

  template <int Bits>
  static TP_INLINE Channel of(Sums even, Sums odd) {
    const auto words = [](Sums s) TP_INLINE_LAMBDA {
      if constexpr (Bits == 8) return Bytes{(uint8x16_t)vqmovun_high_s32(vqmovun_s32(s.low), s.high)};
      else return Bytes{(uint8x16_t)vqshrun_high_n_s32(vqshrun_n_s32(s.low, Bits - 8), s.high, Bits - 8)};
    };
    return {odd_bytes(words(even), words(odd))};
  }
  TP_INLINE Bytes bytes() const { return levels; }
};

TP_INLINE void store_pixels(Byte* to, const Channel (&channels)[3]) {
  Bytes::store_structures<1>(to, {channels[0].levels, channels[1].levels, channels[2].levels});
}

TP_INLINE void store_pixels(Byte* to, const Channel (&channels)[3], Bytes filler) {
  Bytes::store_structures<1>(to, {channels[0].levels, channels[1].levels, channels[2].levels, filler});
}

}  // namespace
