// Weighted sums of colour components on NEON. sums_x86.h documents the names.
#pragma once

#include "image/picker.h"

namespace {

TP_INLINE Bytes even_bytes(Bytes a, Bytes b) { return {vtrn1q_u8(a.raw, b.raw)}; }
TP_INLINE Bytes odd_bytes(Bytes a, Bytes b) { return {vtrn2q_u8(a.raw, b.raw)}; }

TP_INLINE void store_halves(Byte* first, Byte* second, Bytes v) {
  vst1_u8(first, vget_low_u8(v.raw)), vst1_u8(second, vget_high_u8(v.raw));
}

// ---- Decoding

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

// ---- Encoding

struct Colours {
  Bytes channels[3];
};

TP_INLINE Colours colours_of(Bytes red, Bytes green, Bytes blue) { return {{red, green, blue}}; }

template <int Size>
TP_INLINE Colours colours_of(const Picker<Size>& picker, const Byte* pixels) {
  Bytes front[2], back[2];
  picker(front[0], back[0], pixels), picker(front[1], back[1], pixels + Picker<Size>::kPixels * Size);
  return colours_of({vuzp1q_u8(front[0].raw, front[1].raw)}, {vuzp2q_u8(front[0].raw, front[1].raw)},
                    {vuzp2q_u8(back[0].raw, back[1].raw)});
}

template <int K>
struct Component {
  uint8x16_t weights[3];
  uint16x8_t constant;  // without the half, which the last step adds as it saturates

  static constexpr bool adds(int channel) { return K == 0 || channel == (K == 1 ? 2 : 0); }

  explicit TP_INLINE Component(const tp_mix& mix) : constant(vdupq_n_u16(uint16_t(mix.constant - 128))) {
    TP_UNROLL for (int c = 0; c < 3; ++c) weights[c] = vdupq_n_u8(Byte(adds(c) ? mix.weights[c] : -mix.weights[c]));
  }
  TP_INLINE Bytes operator()(const Colours& colours) const {
    uint16x8_t low = constant, high = constant;
    TP_UNROLL for (int c = 0; c < 3; ++c) {
      const uint8x16_t x = colours.channels[c].raw, w = weights[c];
      low = adds(c) ? vmlal_u8(low, vget_low_u8(x), vget_low_u8(w)) : vmlsl_u8(low, vget_low_u8(x), vget_low_u8(w));
      high = adds(c) ? vmlal_high_u8(high, x, w) : vmlsl_high_u8(high, x, w);
    }
    return {vqrshrn_high_n_u16(vqrshrn_n_u16(low, 8), high, 8)};
  }
};

struct Cells {
  uint16x8_t words;

  static TP_INLINE Cells of(Bytes row) { return {vpaddlq_u8(row.raw)}; }
  TP_INLINE Cells plus(Bytes row) const { return {vpadalq_u8(words, row.raw)}; }
  template <int Rows>
  TP_INLINE Cells means() const { return {vrshrq_n_u16(words, Rows)}; }
};

TP_INLINE Bytes paired(Cells a, Cells b) { return even_bytes({(uint8x16_t)a.words}, {(uint8x16_t)b.words}); }
TP_INLINE Bytes in_halves(Cells a, Cells b) { return {vuzp1q_u8((uint8x16_t)a.words, (uint8x16_t)b.words)}; }

TP_INLINE void store_zipped(Byte* to, Bytes a, Bytes b) {
  zip_low<1>(a, b).store(to), zip_high<1>(a, b).store(to + kLane);
}

}  // namespace
