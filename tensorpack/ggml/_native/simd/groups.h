// A group is the 16 or 32 neighbouring values that share a scale.
//
// Encoders study one group per vector element. No sum then crosses elements, so the width of the vector cannot
// change a result.
#pragma once

#include "vec/base.h"

// For a loop that would gain nothing from being unrolled, and take longer to compile.
#define TP_ROLLED _Pragma("GCC unroll 1")
// For a function that several types share. GCC would compile it again for each one's constants.
#if __has_attribute(noclone)
#define TP_SHARED __attribute__((noinline, noclone))
#else
#define TP_SHARED TP_NOINLINE
#endif

namespace {

// The values that an encoder takes at once: a group of 32 for each element of the widest vector.
constexpr int kBatch = 512;

TP_SHARED const float* zero_padded(const float* from, Index count, float (&batch)[kBatch]) {
  memset(batch, 0, sizeof batch);
  return (const float*)memcpy(batch, from, count * sizeof(float));
}

// Encoders take a whole batch, so the last few blocks go through a zero-padded one. A block takes `Size` of `Out`.
template <int Values, int Size, class Out, class Encode>
TP_INLINE void in_batches(const float* values, const float* importance, Out* blocks, Index count, Encode encode) {
  constexpr int kBlocks = kBatch / Values;
  float padded[2][kBatch];
  Out encoded[kBlocks * Size];
  for (; count > 0; count -= kBlocks, blocks += kBlocks * Size) {
    const bool whole = count >= kBlocks;
    if (!whole) values = zero_padded(values, count * Values, padded[0]);
    if (!whole && importance) importance = zero_padded(importance, count * Values, padded[1]);
    encode(values, importance, whole ? blocks : encoded);
    if (!whole) return (void)memcpy(blocks, encoded, count * Size * sizeof(Out));
    values += kBatch;
    if (importance) importance += kBatch;
  }
}

TP_INLINE Floats all(float value) { return Floats::all(value); }
TP_INLINE Floats magnitude(Floats a) { return from_bits(bits_of(a) & Ints::all(INT32_MAX)); }
TP_INLINE Floats clamp(Floats a, float low, float high) { return min(max(a, all(low)), all(high)); }

// Ties go to even; for magnitudes below 2^22.
TP_INLINE Floats nearest_whole(Floats a) { return (a + all(0x1.8p23f)) - all(0x1.8p23f); }

// False for zero, and for numbers so small that their reciprocal overflows.
TP_INLINE Mask invertible(Floats a) { return all(0x1p-128f) < magnitude(a); }
TP_INLINE Floats reciprocal_or_zero(Floats a) { return select(invertible(a), all(1) / a, all(0)); }

// `kFloats` neighbouring groups, transposed: x[i] is value i of each.
template <int Group>
struct Columns {
  Floats x[Group];

  TP_INLINE void load(const float* values) {
    constexpr Index kLaneStep = 4 * Group * sizeof(float);
    for (int i = 0; i < Group; i += 4) {
      const auto row = [&](int r) { return Bytes::load_lanes((const Byte*)(values + r * Group + i), kLaneStep); };
      const Bytes low[] = {zip_low<4>(row(0), row(1)), zip_low<4>(row(2), row(3))};
      const Bytes high[] = {zip_high<4>(row(0), row(1)), zip_high<4>(row(2), row(3))};
      x[i] = from_bits(as_ints(zip_low<8>(low[0], low[1])));
      x[i + 1] = from_bits(as_ints(zip_high<8>(low[0], low[1])));
      x[i + 2] = from_bits(as_ints(zip_low<8>(high[0], high[1])));
      x[i + 3] = from_bits(as_ints(zip_high<8>(high[0], high[1])));
    }
  }

  TP_INLINE Floats greatest_magnitude() const {
    Floats greatest = all(0);
    for (const Floats& value : x) greatest = max(greatest, magnitude(value));
    return greatest;
  }

  // The first value of greatest magnitude; +0 in a group of zeros.
  TP_INLINE Floats extreme() const {
    Floats found = all(0), greatest = all(0);
    for (const Floats& value : x) {
      found = select(greatest < magnitude(value), value, found);
      greatest = max(greatest, magnitude(value));
    }
    return found;
  }

  // The first of equals, for the sign of a zero.
  TP_INLINE void bounds(Floats& low, Floats& high) const {
    low = high = x[0];
    for (const Floats& value : x) {
      low = select(value < low, value, low);
      high = select(high < value, value, high);
    }
  }
};

// Fills a batch of codes with code_of(values, their group's index). Each must fit its byte.
template <int Group, bool Signed = false, class CodeOf>
TP_INLINE void make_codes(const float* values, Byte* codes, CodeOf code_of) {
  constexpr int kStep = greater(4 * kFloats, Group);
  for (int first = 0; first < kBatch / Group; first += kStep / Group, values += kStep, codes += kStep) {
    const auto at = [&](int e) TP_INLINE_LAMBDA { return code_of(Floats::load(values + e), first + e / Group); };
    TP_UNROLL for (int e = 0; e < kStep; e += 4 * kFloats) {
      in_order(lanes_to_bytes<Signed>(at(e), at(e + kFloats), at(e + 2 * kFloats), at(e + 3 * kFloats)))
          .store(codes + e);
    }
  }
}

// Fills group g of a block with value_at(element's index in the block).
template <int Group, class ValueAt>
TP_INLINE void fill_group(float* values, int g, ValueAt value_at) {
  TP_UNROLL for (int i = 0; i < Group; i += kFloats) value_at(g * Group + i).store(values + g * Group + i);
}

}  // namespace
