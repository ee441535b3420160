// The arithmetic of encoding on NEON. encode_x86.h documents the names.
#pragma once

#include "image/picker.h"

namespace {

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

TP_INLINE Bytes paired(Cells a, Cells b) { return {vtrn1q_u8((uint8x16_t)a.words, (uint8x16_t)b.words)}; }
TP_INLINE Bytes in_halves(Cells a, Cells b) { return {vuzp1q_u8((uint8x16_t)a.words, (uint8x16_t)b.words)}; }

TP_INLINE void store_halves(Byte* first, Byte* second, Bytes v) {
  vst1_u8(first, vget_low_u8(v.raw)), vst1_u8(second, vget_high_u8(v.raw));
}
TP_INLINE void store_zipped(Byte* to, Bytes a, Bytes b) {
  zip_low<1>(a, b).store(to), zip_high<1>(a, b).store(to + kLane);
}

}  // namespace
