// Loads and stores a block of each number type as float32.
#pragma once

#include "kernel.h"
#include "vec/lanes.h"

namespace {

// Four vectors of floats narrow to one of bytes.
constexpr int kBlockVectors = 4, kBlockSize = kBlockVectors * kFloats;
using FloatBlock = Floats[kBlockVectors];
#define TP_EACH_VECTOR TP_UNROLL for (int i = 0; i < kBlockVectors; ++i)

// Adding this rounds a small number to a whole one, ties to even, and leaves it in the low bits.
constexpr float kRounder = 12582912.0f;

template <int Size, bool Integer = false>
struct Codec {
  static constexpr int kSize = Size;
  static constexpr bool kInteger = Integer, kStreams = false;
};

// A type of one byte narrows a block `by_lane`, and then `place`s it.
template <class Self, bool Integer>
struct ByteCodec : Codec<1, Integer> {
  static TP_INLINE void place(Byte* to, Bytes lanes) { in_order(lanes).store(to); }
  static TP_INLINE void store(Byte* to, const FloatBlock& x) { place(to, Self::by_lane(x)); }
};

struct Float32 : Codec<4> {
  static TP_INLINE Floats load(const Byte* from) { return Floats::load(from); }
  static TP_INLINE void store(Byte* to, const FloatBlock& x) {
    TP_UNROLL for (int i = 0; i < kBlockVectors; ++i) x[i].store(to + i * kFloats * kSize);
  }
};

struct Float16 : Codec<2> {
  static TP_INLINE Floats load(const Byte* from) { return Floats::load_f16(from); }
  static TP_INLINE void store(Byte* to, const FloatBlock& x) {
#ifdef TP_TIER_NEON
    narrow_to_f16(x[0], x[1]).store(to), narrow_to_f16(x[2], x[3]).store(to + Bytes::kSize);
#else
    TP_EACH_VECTOR x[i].store_f16(to + i * kFloats * kSize);
#endif
  }
};

// Drops the low `Bits` bits, ties to even.
template <int Bits>
TP_INLINE Ints round_off(Ints bits) {
  return shift_right<Bits>(bits + Ints::all((1 << (Bits - 1)) - 1) + (shift_right<Bits>(bits) & Ints::all(1)));
}

struct BFloat16 : Codec<2> {
  static TP_INLINE Floats load(const Byte* from) { return from_bits(shift_left<16>(Ints::load_u16(from))); }
  static TP_INLINE Ints encode(Floats x) {
    return round_off<16>(bits_of(select(is_nan(x), from_bits(Ints::all(0x7FC00000)), x)));
  }
  static TP_INLINE void store(Byte* to, const FloatBlock& x) {
    narrow_to_u16(encode(x[0]), encode(x[1])).store(to);
    narrow_to_u16(encode(x[2]), encode(x[3])).store(to + Bytes::kSize);
  }
};

// For blocks that hold no NaN.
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

// E4M3 without infinities: bias 7, at most 448, and 0x7F is NaN.
struct Float8 : ByteCodec<Float8, false> {
  static constexpr int kRebias = (127 - 7) << 23;
  static constexpr float kLeastNormal = 0x1p-6f, kStep = 0x1p-9f, kMost = 448;

  static TP_INLINE Floats load(const Byte* from) {
    const Ints code = Ints::load_u8(from), magnitude = code & Ints::all(0x7F);
    const Floats normal = from_bits(shift_left<20>(magnitude) + Ints::all(kRebias));
    Floats x = select(normal < Floats::all(kLeastNormal), to_floats(magnitude) * Floats::all(kStep), normal);
    x = select(Floats::all(kMost) < x, from_bits(Ints::all(0x7FC00000)), x);
    return from_bits(bits_of(x) | shift_left<24>(code - magnitude));
  }
  static TP_INLINE Bytes numbers_by_lane(const FloatBlock& x) { return small_floats_by_lane<3, -6, 448, 7>(x); }
  static TP_INLINE Bytes by_lane(const FloatBlock& x) {
    const Floats sum = (x[0] + x[1]) + (x[2] + x[3]), zero = Floats::all(0), most = Floats::all(kMost);
    if (!TP_UNLIKELY(any_bit(bits_of(select(is_nan(sum), most, zero))))) return numbers_by_lane(x);
    FloatBlock y;  // 480 would have NaN's code
    TP_EACH_VECTOR y[i] = select(is_nan(x[i]), Floats::all(480), max(min(x[i], most), zero - most));
    return small_floats_by_lane<3, -6, 480, 7>(y);
  }
};

// Its stores round and saturate, but need numbers that fit 32 bits.
template <bool Signed>
struct Integer8 : ByteCodec<Integer8<Signed>, true> {
  static constexpr bool kSigned = Signed;
  static TP_INLINE Floats load(const Byte* from) {
    return to_floats(Signed ? Ints::load_i8(from) : Ints::load_u8(from));
  }
  static TP_INLINE Bytes by_lane(const FloatBlock& x) {
    return lanes_to_bytes<Signed>(round_to_ints(x[0]), round_to_ints(x[1]), round_to_ints(x[2]), round_to_ints(x[3]));
  }
};

// Stores a block past the caches, lane by lane. Its place is aligned to a lane.
template <class To>
struct Streamed : To {
  static constexpr bool kStreams = true;
  static TP_INLINE void store(Byte* to, const FloatBlock& x) {
    Byte block[kBlockSize * To::kSize];
    To::store(block, x);
    TP_UNROLL for (int i = 0; i < kBlockSize * To::kSize; i += kLane) Bytes16::load(block + i).stream(to + i);
  }
};

template <class Use>
TP_INLINE tp_kernel with_codec(tp_type type, Use use) {
  switch (type) {
    case TP_FLOAT32: return use(Float32());
    case TP_FLOAT16: return use(Float16());
    case TP_BFLOAT16: return use(BFloat16());
    case TP_FP8: return use(Float8());
    case TP_INT8: return use(Integer8<true>());
    case TP_UINT8: return use(Integer8<false>());
    default: return nullptr;
  }
}

}  // namespace
