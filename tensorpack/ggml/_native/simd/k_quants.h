// q2_K to q6_K: blocks of 256, whose groups' scales are themselves quantized. Each k...At is a field's offset.
#pragma once

#include "search.h"

namespace {

using TwoBitPlanes = Planes<2, 32>;
using OneBitPlanes = Planes<1, 32>;

// (d * scale) * q - (dmin * minimum), in groups of 16.
struct Q2_K {
  static constexpr int kValues = kSuperBlock, kCodesAt = 16, kHalvesAt = 80, kBytes = 84;

  static TP_INLINE void decode(const Byte* block, float* values) {
    const float d = read_half(block + kHalvesAt), dmin = read_half(block + kHalvesAt + 2);
    TP_UNROLL for (int g = 0; g < 16; ++g) {
      const Floats scale = all(d * (block[g] & 15)), minimum = all(dmin * (block[g] >> 4));
      fill_group<16>(values, g, [&](int e) TP_INLINE_LAMBDA {
        return scale * to_floats(TwoBitPlanes::read(block + kCodesAt, e)) - minimum;
      });
    }
  }

  static TP_NOINLINE void search(const float* values, const float* importance, Byte* block) {
    const Search<16, WholeLevels, true> found(values, importance, {0, 3}, {0, 15}, {2.6f, 0.2f, 8});
    for (int b = 0; b < kSuperBlocks; ++b, block += kBytes) {
      Byte scales[16], minimums[16];
      found.scales.block_multiples(b, scales);
      found.minimums.block_multiples(b, minimums);
      for (int g = 0; g < 16; ++g) block[g] = scales[g] | minimums[g] << 4;
      TwoBitPlanes::write<kValues>(block + kCodesAt, found.codes + b * kValues);
      write_field(block + kHalvesAt, found.scales.half[b]);
      write_field(block + kHalvesAt + 2, found.minimums.half[b]);
    }
  }
};

// (d * (scale - 32)) * (q - 4), in groups of 16.
struct Q3_K {
  static constexpr int kValues = kSuperBlock, kLowAt = 32, kScaleLowAt = 96, kScaleHighAt = 104, kHalfAt = 108;
  static constexpr int kBytes = 110;
  using ScaleLow = Planes<4, 8>;
  using ScaleHigh = Planes<2, 4>;

  static TP_INLINE void decode(const Byte* block, float* values) {
    const float d = read_half(block + kHalfAt);
    TP_UNROLL for (int g = 0; g < 16; ++g) {
      const int stored = ScaleLow::read_one(block + kScaleLowAt, g) | ScaleHigh::read_one(block + kScaleHighAt, g) << 4;
      const Floats scale = all(d * (stored - 32));
      fill_group<16>(values, g, [&](int e) TP_INLINE_LAMBDA {
        const Ints q = TwoBitPlanes::read(block + kLowAt, e) | shift_left<2>(OneBitPlanes::read(block, e));
        return scale * to_floats(q - Ints::all(4));
      });
    }
  }

  static TP_NOINLINE void search(const float* values, const float* importance, Byte* block) {
    const Trials trials = importance ? Trials{-2.6f, -0.3f, 10} : Trials{-3.0f, -0.25f, 8};
    const Search<16, WholeLevels, false> found(values, importance, {-4, 3}, {-32, 31}, trials);
    for (int b = 0; b < kSuperBlocks; ++b, block += kBytes) {
      Byte scales[16];
      found.scales.block_multiples(b, scales);
      OneBitPlanes::write<kValues, 2>(block, found.codes + b * kValues);
      TwoBitPlanes::write<kValues>(block + kLowAt, found.codes + b * kValues);
      ScaleLow::write<16>(block + kScaleLowAt, scales);
      ScaleHigh::write<16, 4>(block + kScaleHighAt, scales);
      write_field(block + kHalfAt, found.scales.half[b]);
    }
  }
};

// q4_K and q5_K: (d * scale) * q - (dmin * minimum), in groups of 32.
template <int Bits>
struct SixBitScaled {
  static constexpr int kValues = kSuperBlock, kPackAt = 4, kHighAt = 16, kLowAt = Bits == 5 ? 48 : 16;
  static constexpr int kBytes = kLowAt + 128, kTop = (1 << Bits) - 1;
  using Low = Planes<4, 32>;

  static TP_INLINE void decode(const Byte* block, float* values) {
    const float d = read_half(block), dmin = read_half(block + 2);
    const SixBitPack pack = SixBitPack::read(block + kPackAt);
    TP_UNROLL for (int g = 0; g < 8; ++g) {
      const Floats scale = all(d * Byte(pack.scales >> 8 * g)), minimum = all(dmin * Byte(pack.minimums >> 8 * g));
      fill_group<32>(values, g, [&](int e) TP_INLINE_LAMBDA {
        Ints q = Low::read(block + kLowAt, e);
        if constexpr (Bits == 5) q = q | shift_left<4>(OneBitPlanes::read(block + kHighAt, e));
        return scale * to_floats(q) - minimum;
      });
    }
  }

  static TP_NOINLINE void search(const float* values, const float* importance, Byte* block) {
    const Trials trials = importance ? Trials{kTop - 1.6f, 0.4f, 8} : Trials{kTop - 1.0f, 0.2f, 11};
    const Search<32, WholeLevels, true> found(values, importance, {0, kTop}, {0, 63}, trials);
    for (int b = 0; b < kSuperBlocks; ++b, block += kBytes) {
      Byte scales[8], minimums[8];
      found.scales.block_multiples(b, scales);
      found.minimums.block_multiples(b, minimums);
      write_field(block, found.scales.half[b]);
      write_field(block + 2, found.minimums.half[b]);
      SixBitPack{load_scalar<uint64_t>(scales), load_scalar<uint64_t>(minimums)}.write(block + kPackAt);
      if constexpr (Bits == 5) OneBitPlanes::write<kValues, 4>(block + kHighAt, found.codes + b * kValues);
      Low::write<kValues>(block + kLowAt, found.codes + b * kValues);
    }
  }
};

// (d * scale) * (q - 32), in groups of 16.
struct Q6_K {
  static constexpr int kValues = kSuperBlock, kHighAt = 128, kScalesAt = 192, kHalfAt = 208, kBytes = 210;
  using Low = Planes<4, 64>;

  static TP_INLINE void decode(const Byte* block, float* values) {
    const Floats d = all(read_half(block + kHalfAt));
    float scales[16];
    fill_group<16>(scales, 0, [&](int g) TP_INLINE_LAMBDA {
      return d * to_floats(Ints::load_i8(block + kScalesAt + g));
    });
    TP_UNROLL for (int g = 0; g < 16; ++g) {
      fill_group<16>(values, g, [&](int e) TP_INLINE_LAMBDA {
        const Ints q = Low::read(block, e) | shift_left<4>(TwoBitPlanes::read(block + kHighAt, e));
        return all(scales[g]) * to_floats(q - Ints::all(32));
      });
    }
  }

  static TP_NOINLINE void search(const float* values, const float* importance, Byte* block) {
    const Trials trials = importance ? Trials{-34.5f, 1, 8} : Trials{-32.2f, 0.5f, 8};
    const Search<16, WholeLevels, false> found(values, importance, {-32, 31}, {-128, 127}, trials);
    for (int b = 0; b < kSuperBlocks; ++b, block += kBytes) {
      Byte scales[16];
      found.scales.block_multiples(b, scales);
      Low::write<kValues>(block, found.codes + b * kValues);
      TwoBitPlanes::write<kValues, 4>(block + kHighAt, found.codes + b * kValues);
      for (int g = 0; g < 16; ++g) block[kScalesAt + g] = scales[g] ^ 0x80;  // to two's complement
      write_field(block + kHalfAt, found.scales.half[b]);
    }
  }
};

}  // namespace
