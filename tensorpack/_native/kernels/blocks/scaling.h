// Quantizes and dequantizes with a scale for each block. Ordinary numbers take a brief way to the rule's very bits.
#pragma once

#include "blocks/factors.h"
#include "blocks/small_floats.h"

namespace {

// The rule itself, for one block of vectors that starts at element `first` of the batch.
template <class From, class To>
TP_NOINLINE void scale_by_rule(Byte* to, const Byte* from, Index first, const Factors& factors) {
  constexpr int kOptions = To::kSize == 1 ? row_bit(TP_SCALE) | row_bit(TP_ZERO_POINT) * To::kInteger
                                          : row_bit(TP_SOURCE_SCALE) | row_bit(TP_SOURCE_ZERO_POINT) * From::kInteger;
  const auto values = [&](tp_row row, int i) TP_INLINE_LAMBDA {
    const float* of = row == TP_SCALE || row == TP_SOURCE_SCALE ? factors.scales : factors.zero_points;
    const Index at = first + i * kFloats;
    return factors.shift == Factors::kEach ? Floats::load(of + at) : Floats::all(of[at >> factors.shift]);
  };
  FloatBlock x;
  TP_EACH_VECTOR x[i] = From::load(from + i * kFloats * From::kSize);
  if constexpr (__is_same(To, Float8)) {  // the one type that would keep the NaN which stands for a scale of zero
    TP_EACH_VECTOR x[i] = select(is_nan(values(TP_SCALE, i)), Floats::all(0), x[i] / values(TP_SCALE, i));
    To::store(to, x);
  } else {
    before_dividing(x, kOptions, values);
    divide_and_store<To>(to, x, kOptions, values);
  }
}

// Whether all are numbers, and small enough to be integers: the sum of their squares is below 2**40.
TP_INLINE bool are_moderate(const FloatBlock& x) {
  const Floats squares = fused(x[3], x[3], fused(x[2], x[2], fused(x[1], x[1], x[0] * x[0])));
  return !any_bit(bits_of(fused(squares, Floats::all(0x1p-39f), Floats::all(1 / 1024.0f))) & Ints::all(0x40000000));
}

// These two give false for a block that needs the rule. `of(values, i)` is vector i's entry.

template <class From, class To, class Entry>
TP_INLINE bool quantize_briefly(Byte* to, const Byte* from, const Factors& factors, Entry of) {
  FloatBlock x;
  TP_EACH_VECTOR x[i] = From::load(from + i * kFloats * From::kSize) / of(factors.scales, i);
  if (TP_UNLIKELY(!are_moderate(x))) return false;
  if constexpr (To::kInteger) {
    Ints q[kBlockVectors];
    TP_EACH_VECTOR q[i] = round_to_ints(x[i]) + round_to_ints(of(factors.zero_points, i));
    To::place(to, lanes_to_bytes<To::kSigned>(q[0], q[1], q[2], q[3]));
  } else {
    To::place(to, To::numbers_by_lane(x));
  }
  return true;
}

// Under finite scales, only NaN gives NaN.
template <class From, class To, class Entry>
TP_INLINE bool dequantize_briefly(Byte* to, const Byte* from, const Factors& factors, Entry of) {
  FloatBlock x;
  if constexpr (From::kInteger) {
    TP_EACH_VECTOR x[i] = From::load(from + i * kFloats) - of(factors.zero_points, i);
  } else {
    if (TP_UNLIKELY(any_fp8_nan(from))) return false;
    load_fp8(x, from);
  }
  TP_EACH_VECTOR x[i] = x[i] * of(factors.scales, i);
  To::store(to, x);
  return true;
}

// For blocks that hold no NaN.
template <class To>
struct Ordinary : To {};

template <>
struct Ordinary<BFloat16> : BFloat16 {
  static TP_INLINE void store(Byte* to, const FloatBlock& x) {
    TP_UNROLL for (int i = 0; i < 2; ++i)
      narrow_to_u16(round_off<16>(bits_of(x[2 * i])), round_off<16>(bits_of(x[2 * i + 1]))).store(to + i * Bytes::kSize);
  }
};

// Its last block overlaps the one before it.
template <class From, class To, class Brief = Ordinary<To>>
void scale_batch(Byte* target, const Byte* source, Index count, const Factors& factors) {
  constexpr bool kDivides = To::kSize == 1;
  const int shift = factors.shift;
  const bool is_brief = shift != Factors::kEach && (kDivides || factors.are_finite(((count - 1) >> shift) + 1));
  for (Index next = 0; next < count; next += kBlockSize) {
    const Index first = lesser(next, count - kBlockSize);
    const Byte* from = source + first * From::kSize;
    Byte* to = target + first * To::kSize;
    prefetch(from + kAhead, kBlockSize * From::kSize);
    const auto of = [=](const float* values, int i) TP_INLINE_LAMBDA {
      return Floats::all(values[(first + i * kFloats) >> shift]);
    };
    if constexpr (kDivides) {
      if (is_brief && quantize_briefly<From, To>(to, from, factors, of)) continue;
    } else {
      if (is_brief && dequantize_briefly<From, Brief>(to, from, factors, of)) continue;
    }
    scale_by_rule<From, To>(to, from, first, factors);
  }
}

template <class From, class To, bool Stream = false>
void scale_blocks(const tp_box* box, Byte* target, const Byte* source, const Byte* entry, Byte* header) {
  ScaleDriver driver = {scale_batch<From, To>, From::kSize, To::kSize, From::kInteger || To::kInteger,
                        box->has_options ? (const tp_scales*)header : nullptr};
  if constexpr (Stream) {
    if (!((uintptr_t(target) | box->outer.target | box->middle.target | box->inner.times * To::kSize) % kLane))
      driver.scaler = scale_batch<From, To, Streamed<Ordinary<To>>>;
  }
  driver.run(*box, target, source, entry);
  if (Stream) finish_streaming();
}

template <class Use>
TP_INLINE tp_kernel with_float(tp_type type, Use use) {
  if (type == TP_FLOAT32) return use(Float32());
  return type == TP_FLOAT16 ? use(Float16()) : type == TP_BFLOAT16 ? use(BFloat16()) : nullptr;
}

template <class Use>
TP_INLINE tp_kernel with_byte(tp_type type, Use use) {
  if (type == TP_FP8) return use(Float8());
  return type == TP_INT8 ? use(Integer8<true>()) : type == TP_UINT8 ? use(Integer8<false>()) : nullptr;
}

inline tp_kernel pick_quantize(const tp_box& box) {
  if (box.inner.times == 1) return nullptr;
  return with_float(box.source_type, [&](auto from) {
    const auto kernel = [](auto to) -> tp_kernel { return scale_blocks<decltype(from), decltype(to)>; };
    return box.target_type == TP_FP4 ? kernel(Float4()) : with_byte(box.target_type, kernel);
  });
}

// Nearly all of dequantizing is writing, so it streams.
template <bool Stream>
tp_kernel pick_dequantize(const tp_box& box) {
  if (box.inner.times == 1) return nullptr;
  return with_byte(box.source_type, [&](auto from) {
    return with_float(box.target_type, [&](auto to) -> tp_kernel {
      constexpr bool kStreams = Stream && kCanStream;
      if (ScaleLimits::has_long_runs(box)) return scale_blocks<decltype(from), decltype(to), kStreams>;
      return scale_blocks<decltype(from), decltype(to)>;
    });
  });
}

}  // namespace
