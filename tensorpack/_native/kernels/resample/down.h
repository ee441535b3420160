// The vertical pass: one row of bytes from several of shorts. `source` points to an even number of their addresses,
// and `second` to the taps of that one result.
#pragma once

#include "resample/products.h"
#include "resample/taps.h"

namespace {

template <bool IsLong>
void filter_down(const tp_box* box, Byte* target, const Byte* source, const Byte* second, Byte*) {
  const Byte* const* rows = reinterpret_cast<const Byte* const*>(source);
  const tp_taps taps = load_scalar<tp_taps>(second);
  const tp_loop channels = box->middle;
  const Index width = box->inner.times;
  const Rounding rounded(taps);
  const auto level = [&](Ints high, Ints low) TP_INLINE_LAMBDA {
    return rounded(IsLong ? shift_left<8>(high) + low : high);
  };
  for (Index c = 0; c < channels.times; ++c) {
    for (Index x = 0; x < width; x += Bytes::kSize) {
      RowSums high[2], low[2];
      Index k = 0;
      do {
        TP_UNROLL for (int i = 0; i < 2; ++i) {
          const Index at = c * channels.source + 2 * x + i * Bytes::kSize;
          const Bytes upper = Bytes::load(rows[k] + at), lower = Bytes::load(rows[k + 1] + at);
          high[i].add(upper, lower, Ints::all(load_scalar<int32_t>(taps.weights + k)));
          if constexpr (IsLong) low[i].add(upper, lower, Ints::all(load_scalar<int32_t>(taps.low_bytes + k)));
        }
      } while ((k += 2) < taps.longest);
      const auto shorts = [&](int i) TP_INLINE_LAMBDA {
        return to_shorts(level(high[i].low, low[i].low), level(high[i].high, low[i].high));
      };
      shorts_to_bytes(shorts(0), shorts(1)).store(target + c * channels.target + x);
    }
  }
}

// OpenCV's: each of two rows is rounded down on its own.
void blend_down(const tp_box* box, Byte* target, const Byte* source, const Byte* second, Byte*) {
  const Byte *upper = load_scalar<const Byte*>(source), *lower = load_scalar<const Byte*>(source + sizeof upper);
  const int16_t* weights = reinterpret_cast<const tp_taps*>(second)->weights;
  const Bytes upper_weight = all_shorts(weights[0]), lower_weight = all_shorts(weights[1]);
  const tp_loop channels = box->middle;
  const Index width = box->inner.times;
  const auto shorts = [&](Index at) TP_INLINE_LAMBDA {
    return blended(Bytes::load(upper + at), upper_weight, Bytes::load(lower + at), lower_weight);
  };
  for (Index c = 0; c < channels.times; ++c) {
    for (Index x = 0; x < width; x += Bytes::kSize)
      shorts_to_bytes(shorts(2 * x), shorts(2 * x + Bytes::kSize)).store(target + x);
    target += channels.target, upper += channels.source, lower += channels.source;
  }
}

inline tp_kernel pick_filter_down(const tp_box& box) {
  return box.element > 2 ? filter_down<true> : filter_down<false>;
}
inline tp_kernel pick_blend_down(const tp_box&) { return blend_down; }

}  // namespace
