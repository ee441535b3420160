// The codecs of the rarer, wider types. Those without a `load` are read by casts.h. The integers `quantize`
// any numbers but NaN: they round them, add `zero_point(i)` to vector i if they are `shifted`, and saturate.
#pragma once

#include "convert/codecs.h"

namespace {

// Flipping the top bit turns a signed number into an unsigned one, which every tier can widen and narrow.
template <bool Signed>
struct Integer16 : Codec<2, true> {
  static constexpr int kBias = Signed ? 0x8000 : 0;

  static TP_INLINE Floats load(const Byte* from) {
    const Ints bits = Ints::load_u16(from), sign = bits & Ints::all(kBias);
    return to_floats(bits - sign - sign);
  }
  // What is added is never negative, so the least integer, which stands for any number below it, does not wrap round.
  template <class ZeroPoint>
  static TP_INLINE void quantize(Byte* to, const FloatBlock& x, bool shifted, ZeroPoint zero_point) {
    const Ints bias = Ints::all(kBias);
    Ints q[kBlockVectors];
    TP_UNROLL for (int i = 0; i < kBlockVectors; ++i) q[i] = round_to_ints(min(x[i], Floats::all(0x1p20f)));
    if (shifted) TP_UNROLL for (int i = 0; i < kBlockVectors; ++i) q[i] = q[i] + (round_to_ints(zero_point(i)) + bias);
    else TP_UNROLL for (int i = 0; i < kBlockVectors; ++i) q[i] = q[i] + bias;
    TP_UNROLL for (int i = 0; i < kBlockVectors; i += 2, to += Bytes::kSize)
      (narrow_to_u16(q[i], q[i + 1]) ^ as_bytes(bias | shift_left<16>(bias))).store(to);
  }
};

TP_INLINE Mask is_within(Floats x, float limit) {
  return from_bits(bits_of(x) & Ints::all(INT32_MAX)) < Floats::all(limit);
}

// The rule adds the zero point as a float, which rounds a large sum. From 2**23 up, every float is whole.
template <class Self, int Size>
struct LongInteger : Codec<Size, true> {
  template <class ZeroPoint>
  static TP_INLINE void quantize(Byte* to, FloatBlock& x, bool shifted, ZeroPoint zero_point) {
    TP_UNROLL for (int i = 0; i < kBlockVectors; ++i)
      if (shifted) x[i] = select(is_within(x[i], 0x1p23f), to_floats(round_to_ints(x[i])), x[i]) + zero_point(i);
    Self::store(to, x);
  }
};

struct Integer32 : LongInteger<Integer32, 4> {
  static TP_INLINE Floats load(const Byte* from) { return to_floats(Ints::load(from)); }
  static TP_INLINE void store(Byte* to, const FloatBlock& x) {
    TP_UNROLL for (int i = 0; i < kBlockVectors; ++i, to += Bytes::kSize)
      select(x[i] < Floats::all(0x1p31f), from_bits(round_to_ints(x[i])), from_bits(Ints::all(INT32_MAX))).store(to);
  }
};

// Few tiers convert to these types, and few numbers need more than an int32.
template <class Integer, Integer Least, Integer Most>
struct BeyondInt32 : LongInteger<BeyondInt32<Integer, Least, Most>, sizeof(Integer)> {
  static TP_INLINE void store(Byte* to, const FloatBlock& x) {
    int32_t small[kBlockSize];
    Ints large = Ints::all(0);
    TP_UNROLL for (int i = 0; i < kBlockVectors; ++i) {
      round_to_ints(Least ? x[i] : max(x[i], Floats::all(0))).store(small + i * kFloats);
      large = large | bits_of(select(is_within(x[i], 0x1p31f), Floats::all(0), x[i]));
    }
    for (int i = 0; i < kBlockSize; ++i) store_scalar(to + i * sizeof(Integer), Integer(small[i]));
    if (!TP_UNLIKELY(any_bit(large))) return;
    float numbers[kBlockSize];
    Float32::store(reinterpret_cast<Byte*>(numbers), x);
    store_large(to, numbers);
  }
  static TP_NOINLINE void store_large(Byte* to, const float* numbers) {
    _Pragma("GCC unroll 1") for (int i = 0; i < kBlockSize; ++i, to += sizeof(Integer)) {
      const float x = numbers[i];
      if (__builtin_fabsf(x) < 0x1p31f) continue;
      store_scalar(to, x >= float(Most) ? Most : x <= float(Least) ? Least : Integer(x));
    }
  }
};

struct Float64 : Codec<8> {
  static TP_INLINE void store(Byte* to, const FloatBlock& x) {
    float numbers[kBlockSize];
    Float32::store(reinterpret_cast<Byte*>(numbers), x);
    for (int i = 0; i < kBlockSize; ++i) store_scalar<double>(to + i * kSize, numbers[i]);
  }
};

template <class Use>
TP_INLINE tp_kernel with_any_codec(tp_type type, Use use) {
  switch (type) {
    case TP_INT16: return use(Integer16<true>());
    case TP_UINT16: return use(Integer16<false>());
    case TP_INT32: return use(Integer32());
    case TP_INT64: return use(BeyondInt32<int64_t, INT64_MIN, INT64_MAX>());
    case TP_UINT32: return use(BeyondInt32<uint32_t, 0, UINT32_MAX>());
    case TP_UINT64: return use(BeyondInt32<uint64_t, 0, UINT64_MAX>());
    case TP_FLOAT64: return use(Float64());
    default: return with_codec(type, use);
  }
}

}  // namespace
