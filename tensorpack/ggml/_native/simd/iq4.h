// iq4_nl and iq4_xs: four-bit codes for sixteen unevenly spaced levels, in groups of 32.
#pragma once

#include "search.h"

namespace {

struct UnevenLevels {
  static constexpr int8_t kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

  // The levels are not symmetric, so an important value may be served better by a scale of the other sign.
  static constexpr Trials trials(bool importance) {
    return importance ? Trials{-145, 3, 14, -0.9f} : Trials{-140, 3, 12};
  }
  static TP_INLINE Floats value_of(Ints code) {
    const Ints byte = as_ints(shuffle(Bytes::repeat_lane(kLevels), as_bytes(code | Ints::all(0x80808000))));
    return to_floats(byte - shift_left<1>(byte & Ints::all(0x80)));
  }
  static TP_INLINE Floats nearest(Floats a) { return pick(a, [](int code) { return kLevels[code]; }); }
  static TP_INLINE Ints code(Floats a) { return truncate_to_ints(pick(a, [](int code) { return code; })); }

 private:
  // answer(the code of the nearest level).
  template <class Answer>
  static TP_INLINE Floats pick(Floats a, Answer answer) {
    Floats picked = all(answer(0));
    TP_UNROLL for (int code = 1; code < 16; ++code) {
      picked = select(all((kLevels[code - 1] + kLevels[code]) / 2.0f) < a, all(answer(code)), picked);
    }
    return picked;
  }
};

using SplitNibbles = Planes<4, 16>;

TP_INLINE void decode_uneven(const Byte* nibbles, float scale, float* values) {
  fill_group<32>(values, 0, [&](int e) TP_INLINE_LAMBDA {
    return all(scale) * UnevenLevels::value_of(SplitNibbles::read(nibbles, e));
  });
}

// d * level.
struct IQ4_NL {
  static constexpr int kValues = 32, kBytes = 18, kBlocks = kBatch / kValues;

  static TP_INLINE void decode(const Byte* block, float* values) { decode_uneven(block + 2, read_half(block), values); }

  static TP_NOINLINE void search(const float* values, const float* importance, Byte* block) {
    const BlockSearch<UnevenLevels, false> found(values, importance, {}, UnevenLevels::trials(importance));
    for (int b = 0; b < kBlocks; ++b, block += kBytes) {
      write_field(block, found.scales[b]);
      SplitNibbles::write<kValues>(block + 2, found.codes + b * kValues);
    }
  }
};

// (d * (scale - 32)) * level.
struct IQ4_XS {
  static constexpr int kValues = kSuperBlock, kScaleHighAt = 2, kScaleLowAt = 4, kCodesAt = 8, kBytes = 136;
  using ScaleLow = Planes<4, 1>;
  using ScaleHigh = Planes<2, 1>;

  static TP_INLINE void decode(const Byte* block, float* values) {
    const float d = read_half(block);
    for (int g = 0; g < 8; ++g) {
      const int stored = ScaleLow::read_one(block + kScaleLowAt, g) | ScaleHigh::read_one(block + kScaleHighAt, g) << 4;
      decode_uneven(block + kCodesAt + 16 * g, d * (stored - 32), values + 32 * g);
    }
  }

  static TP_NOINLINE void search(const float* values, const float* importance, Byte* block) {
    const Search<32, UnevenLevels, false> found(values, importance, {}, {-32, 31}, UnevenLevels::trials(importance));
    for (int b = 0; b < kSuperBlocks; ++b, block += kBytes) {
      Byte scales[8];
      found.scales.block_multiples(b, scales);
      write_field(block, found.scales.half[b]);
      ScaleHigh::write<8, 4>(block + kScaleHighAt, scales);
      ScaleLow::write<8>(block + kScaleLowAt, scales);
      SplitNibbles::write<kValues>(block + kCodesAt, found.codes + b * kValues);
    }
  }
};

}  // namespace
