// Colour conversion and chroma averaging. The inner loop is one contiguous row; _planning/colour.py has the operands.
#pragma once

#include "kernel.h"
#include "mix.h"

namespace {

// Each way gives the vector that lies `at` bytes into the target's row.

struct MixPairs {
  const Byte *luma, *chroma;
  tp_mix mix;

  TP_INLINE MixPairs(const Byte* source, const Byte* second, const Byte* third)
      : luma(source), chroma(second), mix(load_scalar<tp_mix>(third)) {}
  TP_INLINE Bytes operator()(Index at) const {
    const BytePairs pixels(Bytes::load(luma + at)), shared(Bytes::load(chroma + at));
    const Sums base = add_both(Sums::all(mix.constant), shared, mix.weights[1], mix.weights[2]);
    return scaled_down(add_first(base, pixels, mix.weights[0]), add_second(base, pixels, mix.weights[0]));
  }
};

struct MixPlanes {
  const Byte* planes;
  Index step;
  tp_mix mix;

  TP_INLINE MixPlanes(const Byte* source, const Byte* second, const Byte* third)
      : planes(source), step(second - source), mix(load_scalar<tp_mix>(third)) {}
  TP_INLINE Bytes operator()(Index at) const {
    Sums even = Sums::all(mix.constant), odd = even;
    TP_UNROLL for (int i = 0; i < 3; ++i) {
      const BytePairs pixels(Bytes::load(planes + i * step + at));
      even = add_first(even, pixels, mix.weights[i]);
      odd = add_second(odd, pixels, mix.weights[i]);
    }
    return scaled_down(even, odd);
  }
};

struct Average {
  static constexpr Byte kUnzip[kLane] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
  const Byte *upper, *lower;

  TP_INLINE Average(const Byte* source, const Byte* second, const Byte*) : upper(source), lower(second) {}
  // In 256ths, for the squares in every other lane from `at` on.
  TP_INLINE Sums means(Index at) const {
    const BytePairs above(Bytes::load_lanes(upper + at, 2 * kLane)), below(Bytes::load_lanes(lower + at, 2 * kLane));
    return add_both(add_both(Sums::all(128), above, 64, 64), below, 64, 64);
  }
  TP_INLINE Bytes operator()(Index at) const {
    return shuffle(scaled_down(means(2 * at), means(2 * at + kLane)), Bytes::repeat_lane(kUnzip));
  }
};

// A row's last vector overlaps the one before it.
template <class Way>
void colour_rows(const tp_box* box, Byte* target, const Byte* source, const Byte* second, Byte* third) {
  const tp_loop outer = box->outer, middle = box->middle;
  const Index last = box->inner.times * box->inner.target - Bytes::kSize;
  for (Index o = 0; o < outer.times; ++o) {
    for (Index m = 0; m < middle.times; ++m) {
      const Way way(source + o * outer.source + m * middle.source, second + o * outer.second + m * middle.second,
                    third + o * outer.third + m * middle.third);
      Byte* row = target + o * outer.target + m * middle.target;
      for (Index at = 0; at < last; at += Bytes::kSize) way(at).store(row + at);
      way(last).store(row + last);
    }
  }
}

template <class Way>
tp_kernel pick_colour(const tp_box& box) {
  return box.inner.times * box.inner.target >= Bytes::kSize ? colour_rows<Way> : nullptr;
}

}  // namespace
