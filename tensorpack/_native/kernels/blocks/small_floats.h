// Brief ways to FP4 and FP8, and back from FP8, for blocks of vectors that hold no NaN.
#pragma once

#include "blocks/lanes.h"
#include "convert/arithmetic.h"

namespace {

// Adding a power of two leaves a number's last places, rounded, in the sum's low bits. Its exponent has the rest.
template <int Places, int LeastExponent, int Most, int SignBit>
TP_INLINE Bytes small_floats_by_lane(const FloatBlock& x) {
  constexpr int kDropped = 23 - Places, kLeast = 127 + LeastExponent;
  Ints codes[kBlockVectors];
  TP_EACH_VECTOR {
    const Ints size = min(bits_of(x[i]) & Ints::all(0x7FFFFFFF), bits_of(Floats::all(Most)));
    const Ints power = max(size & Ints::all(0x7F800000), Ints::all(kLeast << 23));
    const Ints sum = bits_of(fused(from_bits(power), Floats::all(1 << kDropped), from_bits(size)));
    codes[i] = (shift_right<kDropped>(sum) + sum) & Ints::all(0xFF);
  }
  const auto sizes = as<Byte>(lanes_to_bytes<false>(codes[0], codes[1], codes[2], codes[3]));
  const Ints signs = as_ints(lanes_to_bytes<true>(bits_of(x[0]), bits_of(x[1]), bits_of(x[2]), bits_of(x[3])));
  const Bytes placed = as_bytes((signs & Ints::all(0x80808080)) >> (7 - SignBit));
  return back<Bytes>(sizes - Byte((kLeast + kDropped) << Places)) | placed;
}

// E2M1, one to a byte. NaN becomes 0.
struct Float4 : ByteCodec<Float4, false> {
  static TP_INLINE Bytes numbers_by_lane(const FloatBlock& x) { return small_floats_by_lane<1, 0, 6, 3>(x); }
  static TP_INLINE Bytes by_lane(const FloatBlock& x) {
    FloatBlock numbers;
    TP_EACH_VECTOR numbers[i] = select(is_nan(x[i]), Floats::all(0), x[i]);
    return numbers_by_lane(numbers);
  }
};

TP_INLINE Bytes fp8_by_lane(const FloatBlock& x) { return small_floats_by_lane<3, -6, 448, 7>(x); }

TP_INLINE bool any_fp8_nan(const Byte* from) {
  return any_bit(((Ints::load(from) & Ints::all(0x7F7F7F7F)) + Ints::all(0x01010101)) & Ints::all(0x80808080));
}

// Moved into a float16's places, a code is a 256th of its number, subnormal or not.
TP_INLINE void load_fp8(FloatBlock& x, const Byte* from) {
  Byte halves[2 * kBlockSize];
  TP_UNROLL for (int i = 0; i < 2; ++i)
    back<Bytes>(as<uint16_t>(load_i8_as_i16(from + i * kBlockSize / 2)) << 7 & 0xBF80).store(halves + i * kBlockSize);
  __asm__("" : "+m"(halves));  // loading each half costs less than extracting it
  TP_EACH_VECTOR x[i] = Floats::load_f16(halves + 2 * i * kFloats) * Floats::all(256);
}

}  // namespace
