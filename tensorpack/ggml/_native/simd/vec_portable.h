// The part of the vector layer that the block codecs use, without intrinsics: it runs on any CPU.
//
// The portable tier is the same templates over this file, so its arithmetic cannot drift from that of the others.
// vec_avx2.h documents the names.
#pragma once

#include "vec/base.h"

namespace {

// Both conversions treat NaN as the hardware does: made quiet, with the top of its payload kept.
TP_INLINE float half_to_float(uint16_t half) {
  const uint32_t magnitude = half & 0x7FFF;
  const float subnormal = float(int32_t(magnitude)) * 0x1p-24f;
  uint32_t bits = (magnitude << 13) + (112u << 23);
  if (magnitude < 0x0400) bits = load_scalar<uint32_t>(&subnormal);
  if (magnitude >= 0x7C00) bits |= magnitude == 0x7C00 ? 0x7F800000 : 0x7FC00000;
  bits |= uint32_t(half & 0x8000) << 16;
  return load_scalar<float>(&bits);
}

TP_INLINE uint16_t float_to_half(float value) {
  const uint32_t bits = load_scalar<uint32_t>(&value), magnitude = bits & 0x7FFFFFFF, sign = bits >> 16 & 0x8000;
  if (magnitude > 0x7F800000) return sign | 0x7E00 | (magnitude >> 13 & 0x3FF);
  if (magnitude < 113u << 23) {
    const float rounded = __builtin_fabsf(value) + 0.5f;  // whose last place is a subnormal half's
    return sign | (load_scalar<uint32_t>(&rounded) & 0x7FF);
  }
  return sign | lesser((magnitude - (112u << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13, 0x7C00u);
}

using RawBytes = uint8_t __attribute__((vector_size(kLane)));
using RawInts = int32_t __attribute__((vector_size(kLane)));
using RawWords = uint32_t __attribute__((vector_size(kLane)));
using RawFloats = float __attribute__((vector_size(kLane)));

struct Bytes16 {
  static constexpr int kLanes = 1, kSize = kLane;
  using Half = Bytes16;
  RawBytes raw;

  static TP_INLINE Bytes16 load(const void* from) { return {load_scalar<RawBytes>(from)}; }
  static TP_INLINE Bytes16 load_lanes(const Byte* from, Index) { return load(from); }
  static TP_INLINE Bytes16 repeat_lane(const void* from) { return load(from); }
  TP_INLINE void store(void* to) const { memcpy(to, &raw, kSize); }
  TP_INLINE Bytes16 lane(int) const { return *this; }
};

// Byte i of the result of a zip, as an index into a and then b.
constexpr int zipped(int element, int from, int i) {
  return i / element % 2 * kLane + from + i / (2 * element) * element + i % element;
}

template <int E, int From, int... I>
TP_INLINE Bytes16 zip_from(Bytes16 a, Bytes16 b) {
  if constexpr (sizeof...(I) < kLane) {
    return zip_from<E, From, I..., sizeof...(I)>(a, b);
  } else {
#ifdef __clang__
    return {__builtin_shufflevector(a.raw, b.raw, zipped(E, From, I)...)};
#else
    return {__builtin_shuffle(a.raw, b.raw, RawBytes{zipped(E, From, I)...})};
#endif
  }
}

template <int E>
TP_INLINE Bytes16 zip_low(Bytes16 a, Bytes16 b) { return zip_from<E, 0>(a, b); }
template <int E>
TP_INLINE Bytes16 zip_high(Bytes16 a, Bytes16 b) { return zip_from<E, kLane / 2>(a, b); }
TP_INLINE Bytes16 operator^(Bytes16 a, Bytes16 b) { return {a.raw ^ b.raw}; }
TP_INLINE Bytes16 shuffle(Bytes16 v, Bytes16 table) {
  RawBytes picked = {};
  for (int i = 0; i < kLane; ++i) picked[i] = table.raw[i] < kLane ? v.raw[table.raw[i]] : 0;
  return {picked};
}

using Bytes = Bytes16;
constexpr int kFloats = 4;

struct Mask {
  RawInts raw;
};

struct Ints {
  RawInts raw;

  static TP_INLINE Ints all(int32_t value) { return {RawInts{value, value, value, value}}; }
  static TP_INLINE Ints load(const void* from) { return {load_scalar<RawInts>(from)}; }
  static TP_INLINE Ints load_u8(const void* from) {
    const Bytes four = {(RawBytes)RawInts{load_scalar<int32_t>(from)}};
    return {(RawInts)zip_low<2>(zip_low<1>(four, Bytes{}), Bytes{}).raw};
  }
  static TP_INLINE Ints load_i8(const void* from) { return {(load_u8(from).raw ^ 0x80) - 0x80}; }
  static TP_INLINE Ints load_u16(const void* from) {
    const Bytes four = {(RawBytes)RawInts{load_scalar<int32_t>(from), load_scalar<int32_t>((const Byte*)from + 4)}};
    return {(RawInts)zip_low<2>(four, Bytes{}).raw};
  }
  TP_INLINE void store(void* to) const { memcpy(to, &raw, sizeof raw); }
};

struct Floats {
  RawFloats raw;

  static TP_INLINE Floats all(float value) { return {RawFloats{value, value, value, value}}; }
  static TP_INLINE Floats load(const void* from) { return {load_scalar<RawFloats>(from)}; }
  static TP_INLINE Floats load_f16(const void* from) {
    RawFloats wide = {};
    for (int i = 0; i < kFloats; ++i) wide[i] = half_to_float(load_scalar<uint16_t>((const Byte*)from + 2 * i));
    return {wide};
  }
  TP_INLINE void store(void* to) const { memcpy(to, &raw, sizeof raw); }
  TP_INLINE void store_f16(void* to) const {
    uint16_t halves[kFloats];
    for (int i = 0; i < kFloats; ++i) halves[i] = float_to_half(raw[i]);
    memcpy(to, halves, sizeof halves);
  }
};

TP_INLINE Floats operator+(Floats a, Floats b) { return {a.raw + b.raw}; }
TP_INLINE Floats operator-(Floats a, Floats b) { return {a.raw - b.raw}; }
TP_INLINE Floats operator*(Floats a, Floats b) { return {a.raw * b.raw}; }
TP_INLINE Floats operator/(Floats a, Floats b) { return {a.raw / b.raw}; }
TP_INLINE Floats min(Floats a, Floats b) { return {a.raw < b.raw ? a.raw : b.raw}; }
TP_INLINE Floats max(Floats a, Floats b) { return {a.raw > b.raw ? a.raw : b.raw}; }
TP_INLINE Mask operator<(Floats a, Floats b) { return {a.raw < b.raw}; }
TP_INLINE Mask is_nan(Floats a) { return {a.raw != a.raw}; }
TP_INLINE Floats select(Mask mask, Floats a, Floats b) { return {mask.raw ? a.raw : b.raw}; }

TP_INLINE Ints operator+(Ints a, Ints b) { return {(RawInts)((RawWords)a.raw + (RawWords)b.raw)}; }
TP_INLINE Ints operator-(Ints a, Ints b) { return {(RawInts)((RawWords)a.raw - (RawWords)b.raw)}; }
TP_INLINE Ints operator&(Ints a, Ints b) { return {a.raw & b.raw}; }
TP_INLINE Ints operator|(Ints a, Ints b) { return {a.raw | b.raw}; }
TP_INLINE Ints operator>>(Ints a, int bits) { return {(RawInts)((RawWords)a.raw >> bits)}; }
TP_INLINE Ints min(Ints a, Ints b) { return {a.raw < b.raw ? a.raw : b.raw}; }
TP_INLINE Ints max(Ints a, Ints b) { return {a.raw > b.raw ? a.raw : b.raw}; }
template <int Bits>
TP_INLINE Ints shift_left(Ints a) { return {(RawInts)((RawWords)a.raw << Bits)}; }
TP_INLINE bool any_bit(Ints a) { return a.raw[0] | a.raw[1] | a.raw[2] | a.raw[3]; }

TP_INLINE Bytes as_bytes(Ints a) { return {(RawBytes)a.raw}; }
TP_INLINE Ints as_ints(Bytes a) { return {(RawInts)a.raw}; }
TP_INLINE Ints bits_of(Floats a) { return {(RawInts)a.raw}; }
TP_INLINE Floats from_bits(Ints a) { return {(RawFloats)a.raw}; }
TP_INLINE Floats to_floats(Ints a) { return {__builtin_convertvector(a.raw, RawFloats)}; }
TP_INLINE Ints truncate_to_ints(Floats a) { return {__builtin_convertvector(a.raw, RawInts)}; }

// The low bytes of each number, in order. The codecs pass only numbers that fit, so nothing needs to saturate.
template <class Narrow, int Count>
TP_INLINE Bytes low_bytes(const Ints (&wide)[Count]) {
  int32_t numbers[Count * kFloats];
  Narrow narrow[Count * kFloats];
  memcpy(numbers, wide, sizeof numbers);
  for (int i = 0; i < Count * kFloats; ++i) narrow[i] = Narrow(numbers[i]);
  return Bytes::load(narrow);
}

TP_INLINE Bytes narrow_to_u16(Ints a, Ints b) { return low_bytes<uint16_t>({a, b}); }
template <bool Signed>
TP_INLINE Bytes lanes_to_bytes(Ints a, Ints b, Ints c, Ints d) { return low_bytes<Byte>({a, b, c, d}); }
TP_INLINE Bytes in_order(Bytes lanes) { return lanes; }

}  // namespace
