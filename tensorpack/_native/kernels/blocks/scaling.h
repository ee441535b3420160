// Quantizes and dequantizes with a scale for each block, by the conversion rule itself.
#pragma once

#include "blocks/factors.h"
#include "convert/arithmetic.h"

namespace {

// E2M1, one to a byte. Its steps are 0.5, 1 and 2, so a code is the least of three lines, each rounded by a sum.
struct Float4 : ByteCodec<Float4, false> {
  static TP_INLINE Ints encode(Floats x) {
    const auto all = Floats::all;
    const Ints bits = bits_of(select(is_nan(x), all(0), x));
    const Floats size = from_bits(bits & Ints::all(0x7FFFFFFF));
    const Floats fine = min(fused(size, all(2), all(kRounder)), size + all(kRounder + 2));
    const Floats coarse = min(fused(size, all(0.5f), all(kRounder + 4)), all(kRounder + 7));
    return (bits_of(min(fine, coarse)) & Ints::all(7)) | (shift_right<28>(bits) & Ints::all(8));
  }
  static TP_INLINE Bytes by_lane(const FloatBlock& x) {
    return lanes_to_bytes<false>(encode(x[0]), encode(x[1]), encode(x[2]), encode(x[3]));
  }
};

template <class From, class To, bool ByElement>
void scale_batch(Byte* target, const Byte* source, Index count, const Factors& factors) {
  constexpr bool kDivides = To::kSize == 1;
  constexpr int kOptions = kDivides ? row_bit(TP_SCALE) | row_bit(TP_ZERO_POINT) * To::kInteger
                                    : row_bit(TP_SOURCE_SCALE) | row_bit(TP_SOURCE_ZERO_POINT) * From::kInteger;
  const int shift = factors.shift;
  for (Index next = 0; next < count; next += kBlockSize) {
    const Index first = lesser(next, count - kBlockSize);
    const Byte* from = source + first * From::kSize;
    Byte* to = target + first * To::kSize;
    prefetch(from + kAhead, kBlockSize * From::kSize);
    const auto values = [&](tp_row row, int i) TP_INLINE_LAMBDA {
      const float* of = row == TP_SCALE || row == TP_SOURCE_SCALE ? factors.scales : factors.zero_points;
      return ByElement ? Floats::load(of + first + i * kFloats) : Floats::all(of[(first + i * kFloats) >> shift]);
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
}

template <class From, class To>
TP_INLINE ScaleDriver driver_for(const tp_box& box, const Byte* header) {
  return {scale_batch<From, To, false>, scale_batch<From, To, true>, From::kSize, To::kSize,
          From::kInteger || To::kInteger, box.has_options ? (const tp_scales*)header : nullptr};
}

template <class From, class To>
void scale_blocks(const tp_box* box, Byte* target, const Byte* source, const Byte* entry, Byte* header) {
  driver_for<From, To>(*box, header).run(*box, target, source, entry);
}

// Nearly all of dequantizing is writing.
template <class From, class To>
void scale_blocks_streaming(const tp_box* box, Byte* target, const Byte* source, const Byte* entry, Byte* header) {
  ScaleDriver driver = driver_for<From, To>(*box, header);
  if (!((uintptr_t(target) | box->outer.target | box->middle.target | box->inner.times * To::kSize) % kLane))
    driver.by_vector = scale_batch<From, Streamed<To>, false>;
  driver.run(*box, target, source, entry);
  finish_streaming();
}

template <class Use>
TP_INLINE tp_kernel with_float(tp_type type, Use use) {
  return type == TP_FLOAT32 ? use(Float32()) : type == TP_FLOAT16 ? use(Float16()) : type == TP_BFLOAT16 ? use(BFloat16()) : nullptr;
}

template <class Use>
TP_INLINE tp_kernel with_byte(tp_type type, Use use) {
  return type == TP_FP8 ? use(Float8()) : type == TP_INT8 ? use(Integer8<true>()) : type == TP_UINT8 ? use(Integer8<false>()) : nullptr;
}

inline tp_kernel pick_quantize(const tp_box& box) {
  if (box.inner.times == 1) return nullptr;
  return with_float(box.source_type, [&](auto from) {
    const auto kernel = [](auto to) -> tp_kernel { return scale_blocks<decltype(from), decltype(to)>; };
    return box.target_type == TP_FP4 ? kernel(Float4()) : with_byte(box.target_type, kernel);
  });
}

template <bool Stream>
tp_kernel pick_dequantize(const tp_box& box) {
  if (box.inner.times == 1) return nullptr;
  const Index run = box.inner.times * (ScaleLimits::is_dense(box) ? box.middle.times : 1);
  return with_byte(box.source_type, [&](auto from) {
    return with_float(box.target_type, [&](auto to) -> tp_kernel {
      if constexpr (Stream && kCanStream) {
        if (run >= 8 * kBlockSize) return scale_blocks_streaming<decltype(from), decltype(to)>;
      }
      return scale_blocks<decltype(from), decltype(to)>;
    });
  });
}

}  // namespace
