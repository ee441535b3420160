// The types whose blocks are one value each, and the scan for values that an encoder cannot take.
#pragma once

#include "fields.h"

namespace {

// f32, f64 and the integers. Values bound for an integer have been checked to fit it.
template <class T>
void cast_from(const Byte* numbers, float* values, Index count) {
  for (Index i = 0; i < count; ++i) values[i] = float(load_scalar<T>(numbers + i * sizeof(T)));
}

template <class T>
void cast_to(const float* values, Byte* numbers, Index count) {
  for (Index i = 0; i < count; ++i) write_field(numbers + i * sizeof(T), T(values[i]));
}

// f16 and bf16 convert this many values at once.
constexpr int kPair = 2 * kFloats;

struct Float16 {
  static TP_INLINE Floats load(const Byte* from) { return Floats::load_f16(from); }
  static TP_INLINE void store(Byte* to, Floats a, Floats b) {
    a.store_f16(to);
    b.store_f16(to + 2 * kFloats);
  }
};

struct BFloat16 {
  static TP_INLINE Floats load(const Byte* from) { return from_bits(shift_left<16>(Ints::load_u16(from))); }
  static TP_INLINE void store(Byte* to, Floats a, Floats b) { narrow_to_u16(rounded(a), rounded(b)).store(to); }

  // Ties go to even. NaN is truncated and made quiet.
  static TP_INLINE Ints rounded(Floats a) {
    const Ints bits = bits_of(a), nearest = bits + Ints::all(0x7FFF) + (bits >> 16 & Ints::all(1));
    return bits_of(select(is_nan(a), from_bits(bits | Ints::all(0x400000)), from_bits(nearest))) >> 16;
  }
};

// Runs `convert` on every pair of vectors, and on the rest by way of a padded copy.
template <int FromSize, int ToSize, class Convert>
TP_INLINE void by_pairs(const Byte* from, Byte* to, Index count, Convert convert) {
  for (; count >= kPair; count -= kPair, from += kPair * FromSize, to += kPair * ToSize) convert(from, to);
  if (count == 0) return;
  Byte padded[kPair * FromSize] = {}, converted[kPair * ToSize];
  memcpy(padded, from, count * FromSize);
  convert(padded, converted);
  memcpy(to, converted, count * ToSize);
}

template <class Type>
void widen(const Byte* narrow, float* values, Index count) {
  by_pairs<2, 4>(narrow, (Byte*)values, count, [](const Byte* from, Byte* to) {
    Type::load(from).store(to);
    Type::load(from + 2 * kFloats).store(to + 4 * kFloats);
  });
}

template <class Type>
void narrow(const float* values, Byte* narrowed, Index count) {
  by_pairs<4, 2>((const Byte*)values, narrowed, count, [](const Byte* from, Byte* to) {
    Type::store(to, Floats::load(from), Floats::load(from + 4 * kFloats));
  });
}

// Magnitudes order as their bits do, with NaN above all others.
bool all_within(const float* values, Index count, float limit) {
  const Ints bound = bits_of(Floats::all(limit));
  Ints excess = Ints::all(0);
  Index i = 0;
  _Pragma("GCC unroll 4")
  for (; i + kFloats <= count; i += kFloats) {
    excess = excess | (bound - (Ints::load(values + i) & Ints::all(INT32_MAX)));
  }
  for (; i < count; ++i) {
    if (!(__builtin_fabsf(values[i]) <= limit)) return false;
  }
  return !any_bit(excess >> 31);
}

}  // namespace
