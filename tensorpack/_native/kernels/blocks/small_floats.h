// The codec of FP4, and a brief way back from FP8 for blocks of vectors that hold no NaN.
#pragma once

#include "vec/lanes.h"
#include "convert/arithmetic.h"

namespace {

// E2M1, one to a byte. NaN becomes 0.
struct Float4 : ByteCodec<Float4, false> {
  static TP_INLINE Bytes numbers_by_lane(const FloatBlock& x) { return small_floats_by_lane<1, 0, 6, 3>(x); }
  static TP_INLINE Bytes by_lane(const FloatBlock& x) {
    FloatBlock numbers;
    TP_EACH_VECTOR numbers[i] = select(is_nan(x[i]), Floats::all(0), x[i]);
    return numbers_by_lane(numbers);
  }
};

TP_INLINE bool any_fp8_nan(const Byte* from) {
  return any_bit(((Ints::load(from) & Ints::all(0x7F7F7F7F)) + Ints::all(0x01010101)) & Ints::all(0x80808080));
}

// Moved into a float16's places, a code is a 256th of its number, subnormal or not.
TP_INLINE void load_fp8(FloatBlock& x, const Byte* from) {
  const auto as_f16 = [&](int half) TP_INLINE_LAMBDA {
    return back<Bytes>(as<uint16_t>(load_i8_as_i16(from + half * kBlockSize / 2)) << 7 & 0xBF80);
  };
#ifdef TP_TIER_NEON
  TP_EACH_VECTOR x[i] = widen_f16(as_f16(i / 2), i % 2) * Floats::all(256);
#else
  Byte halves[2 * kBlockSize];
  as_f16(0).store(halves), as_f16(1).store(halves + kBlockSize);
  __asm__("" : "+m"(halves));  // loading each half costs less than extracting it
  TP_EACH_VECTOR x[i] = Floats::load_f16(halves + 2 * i * kFloats) * Floats::all(256);
#endif
}

}  // namespace
