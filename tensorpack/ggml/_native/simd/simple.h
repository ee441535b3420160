// q4_0, q5_0, q4_1, q5_1, q8_0 and q8_1: one group of 32 to a block, and a scale that follows from its extremes.
//
// The order of operations is ggml's, because the bytes must be. Where the scale has no reciprocal, ggml on x86 ends
// up with codes of zero, and so do we; the stored scale is zero then. Importance replaces the rule with a search.
#pragma once

#include "search.h"

namespace {

constexpr int kSimpleBlocks = kBatch / 32;

// Calls study(columns, index of their first block) over a batch.
template <class Study>
TP_INLINE void study_blocks(const float* values, Study study) {
  for (int first = 0; first < kSimpleBlocks; first += kFloats) {
    Columns<32> columns;
    columns.load(values + first * 32);
    study(columns, first);
  }
}

// Split nibbles; five-bit codes have a word before those, whose bit e is the top bit of code e.
template <int Bits>
struct SmallCodes {
  static constexpr int kBytes = 4 * Bits, kNibblesAt = kBytes - 16, kTop = (1 << Bits) - 1;

  static TP_INLINE Ints read(const Byte* field, int e) {
    const Ints low = Planes<4, 16>::read(field + kNibblesAt, e);
    if constexpr (Bits == 4) return low;
    static constexpr int32_t kBit[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    const Ints own = Ints::all(load_scalar<uint16_t>(field + e / 16 * 2)) & Ints::load(kBit + e % 16);
    return low | shift_left<4>(min(own, Ints::all(1)));
  }

  static TP_INLINE void write(Byte* field, const Byte* codes) {
    Planes<4, 16>::write<32>(field + kNibblesAt, codes);
    for (int i = 0; i < kNibblesAt; ++i) {
      const uint64_t tops = load_scalar<uint64_t>(codes + 8 * i) >> 4 & 0x0101010101010101;
      field[i] = tops * 0x0102040810204080 >> 56;  // the product gathers the eight bits in its top byte
    }
  }

  static TP_INLINE Ints truncated(Floats level) { return min(truncate_to_ints(level), Ints::all(kTop)); }
};

// q4_0 and q5_0: (q - middle) * d.
template <int Bits>
struct Centred {
  using Codes = SmallCodes<Bits>;
  static constexpr int kValues = 32, kBytes = 2 + Codes::kBytes, kMiddle = 1 << (Bits - 1);

  static TP_INLINE void decode(const Byte* block, float* values) {
    const Floats d = all(read_half(block));
    fill_group<32>(values, 0, [&](int e) TP_INLINE_LAMBDA {
      return to_floats(Codes::read(block + 2, e) - Ints::all(kMiddle)) * d;
    });
  }

  static TP_NOINLINE void encode(const float* values, Byte* blocks) {
    uint16_t d[kSimpleBlocks];
    float inverse[kSimpleBlocks], bias[kSimpleBlocks];
    study_blocks(values, [&](const Columns<32>& columns, int first) {
      const Floats scale = columns.extreme() / all(-kMiddle);
      scale.store_f16(d + first);
      reciprocal_or_zero(scale).store(inverse + first);
      const Floats without_reciprocal = select(all(0) < magnitude(scale), all(0), all(kMiddle));
      select(invertible(scale), all(kMiddle + 0.5f), without_reciprocal).store(bias + first);
    });
    Byte codes[kBatch];
    make_codes<32>(values, codes, [&](Floats x, int b) {
      return Codes::truncated(x * all(inverse[b]) + all(bias[b]));
    });
    for (int b = 0; b < kSimpleBlocks; ++b, blocks += kBytes) {
      write_field(blocks, d[b]);
      Codes::write(blocks + 2, codes + 32 * b);
    }
  }

  static TP_NOINLINE void search(const float* values, const float* importance, Byte* blocks) {
    const Trials trials = {-kMiddle - 1.0f, 0.2f, 12};
    const BlockSearch<WholeLevels, false> found(values, importance, {-kMiddle, kMiddle - 1}, trials);
    TP_ROLLED for (int b = 0; b < kSimpleBlocks; ++b, blocks += kBytes) {
      write_field(blocks, found.scales[b]);
      Codes::write(blocks + 2, found.codes + 32 * b);
    }
  }
};

// q4_1 and q5_1: q * d + m.
template <int Bits>
struct FromMinimum {
  using Codes = SmallCodes<Bits>;
  static constexpr int kValues = 32, kBytes = 4 + Codes::kBytes;

  static TP_INLINE void decode(const Byte* block, float* values) {
    const Floats d = all(read_half(block)), m = all(read_half(block + 2));
    fill_group<32>(values, 0, [&](int e) TP_INLINE_LAMBDA { return to_floats(Codes::read(block + 4, e)) * d + m; });
  }

  static TP_NOINLINE void encode(const float* values, Byte* blocks) {
    float d[kSimpleBlocks], m[kSimpleBlocks], inverse[kSimpleBlocks];
    study_blocks(values, [&](const Columns<32>& columns, int first) {
      Floats low, high;
      columns.bounds(low, high);
      const Floats scale = (high - low) / all(Codes::kTop);
      scale.store(d + first);
      low.store(m + first);
      reciprocal_or_zero(scale).store(inverse + first);
    });
    Byte codes[kBatch];
    make_codes<32>(values, codes, [&](Floats x, int b) {
      return Codes::truncated((x - all(m[b])) * all(inverse[b]) + all(0.5f));
    });
    for (int b = 0; b < kSimpleBlocks; ++b, blocks += kBytes) {
      write_half(blocks, d[b]);
      write_half(blocks + 2, m[b]);
      Codes::write(blocks + 4, codes + 32 * b);
    }
  }

  static TP_NOINLINE void search(const float* values, const float* importance, Byte* blocks) {
    const BlockSearch<WholeLevels, true> found(values, importance, {0, Codes::kTop}, {Codes::kTop - 2.0f, 0.25f, 16});
    TP_ROLLED for (int b = 0; b < kSimpleBlocks; ++b, blocks += kBytes) {
      write_field(blocks, found.scales[b]);
      write_field(blocks + 2, found.offsets[b]);
      Codes::write(blocks + 4, found.codes + 32 * b);
    }
  }
};

// q8_0 and q8_1: q * d. The second also stores the sum of its values.
template <bool WithSum>
struct SignedBytes {
  static constexpr int kValues = 32, kCodesAt = WithSum ? 4 : 2, kBytes = kCodesAt + 32;

  static TP_INLINE void decode(const Byte* block, float* values) {
    const Floats d = all(read_half(block));
    fill_group<32>(values, 0, [&](int e) TP_INLINE_LAMBDA {
      return to_floats(Ints::load_i8(block + kCodesAt + e)) * d;
    });
  }

  static TP_NOINLINE void encode(const float* values, Byte* blocks) {
    float d[kSimpleBlocks], inverse[kSimpleBlocks];
    study_blocks(values, [&](const Columns<32>& columns, int first) {
      const Floats scale = columns.greatest_magnitude() / all(127);
      scale.store(d + first);
      reciprocal_or_zero(scale).store(inverse + first);
    });
    Byte codes[kBatch];
    make_codes<32, true>(values, codes, [&](Floats x, int b) { return round_away(x * all(inverse[b])); });
    for (int b = 0; b < kSimpleBlocks; ++b, blocks += kBytes) {
      write_half(blocks, d[b]);
      memcpy(blocks + kCodesAt, codes + 32 * b, 32);
      if constexpr (WithSum) {
        int sum = 0;
        for (int e = 0; e < 32; ++e) sum += int8_t(codes[32 * b + e]);
        write_half(blocks + 2, sum * d[b]);
      }
    }
  }

  // roundf. Adding a full half would carry the float just below a half up to one.
  static TP_INLINE Ints round_away(Floats a) {
    const Ints sign = bits_of(a) & Ints::all(INT32_MIN);
    return truncate_to_ints(a + from_bits(bits_of(all(0x1.fffffep-2f)) | sign));
  }
};

}  // namespace
