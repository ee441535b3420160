// Colour conversion and chroma averaging. The inner loop is one contiguous row.
#pragma once

#include "kernel.h"

namespace {

// Each way writes the vector that lies `at` bytes into a row of kChannels planes, which are `step` bytes apart.

// Several channels at once must have one weight for luma, whose products they then share.
template <int K>
struct MixPairs {
  static constexpr int kChannels = K;
  const Byte *luma, *chroma;
  tp_mix mixes[K];

  TP_INLINE MixPairs(const Byte* source, const Byte* second, const Byte* third) : luma(source), chroma(second) {
    TP_UNROLL for (int k = 0; k < K; ++k) mixes[k] = load_scalar<tp_mix>(third + k * sizeof(tp_mix));
  }
  TP_INLINE void operator()(Byte* row, Index step, Index at) const {
    const BytePairs pixels(Bytes::load(luma + at)), shared(Bytes::load(chroma + at));
    const int16_t weight = mixes[0].weights[0];
    TP_UNROLL for (int k = 0; k < K; ++k) {
      const Sums base = add_both(Sums::all(mixes[k].constant), shared, mixes[k].weights[1], mixes[k].weights[2]);
      scaled_down(add_first(base, pixels, weight), add_second(base, pixels, weight)).store(row + k * step + at);
    }
  }
};

struct MixPlanes {
  static constexpr int kChannels = 1;
  const Byte* planes;
  Index step;
  tp_mix mix;

  TP_INLINE MixPlanes(const Byte* source, const Byte* second, const Byte* third)
      : planes(source), step(second - source), mix(load_scalar<tp_mix>(third)) {}
  TP_INLINE void operator()(Byte* row, Index, Index at) const {
    Sums even = Sums::all(mix.constant), odd = even;
    TP_UNROLL for (int i = 0; i < 3; ++i) {
      const BytePairs pixels(Bytes::load(planes + i * step + at));
      even = add_first(even, pixels, mix.weights[i]);
      odd = add_second(odd, pixels, mix.weights[i]);
    }
    scaled_down(even, odd).store(row + at);
  }
};

struct Average {
  static constexpr int kChannels = 1;
  static constexpr Byte kUnzip[kLane] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
  const Byte *upper, *lower;

  TP_INLINE Average(const Byte* source, const Byte* second, const Byte*) : upper(source), lower(second) {}
  // In 256ths, for the squares in every other lane from `at` on.
  TP_INLINE Sums means(Index at) const {
    const BytePairs above(Bytes::load_lanes(upper + at, 2 * kLane)), below(Bytes::load_lanes(lower + at, 2 * kLane));
    return add_both(add_both(Sums::all(128), above, 64, 64), below, 64, 64);
  }
  TP_INLINE void operator()(Byte* row, Index, Index at) const {
    shuffle(scaled_down(means(2 * at), means(2 * at + kLane)), Bytes::repeat_lane(kUnzip)).store(row + at);
  }
};

// A row's last vector overlaps the one before it.
template <class Way>
void colour_rows(const tp_box* box, Byte* target, const Byte* source, const Byte* second, Byte* third) {
  const tp_loop outer = box->outer, middle = box->middle;
  const Index last = box->inner.times * box->inner.target - Bytes::kSize;
  for (Index o = 0; o < outer.times; ++o) {
    for (Index m = 0; m < middle.times; m += Way::kChannels) {
      const Way way(source + o * outer.source + m * middle.source, second + o * outer.second + m * middle.second,
                    third + o * outer.third + m * middle.third);
      Byte* row = target + o * outer.target + m * middle.target;
      for (Index at = 0; at < last; at += Bytes::kSize) way(row, middle.target, at);
      way(row, middle.target, last);
    }
  }
}

void mix_pairs(const tp_box* box, Byte* target, const Byte* luma, const Byte* chroma, Byte* mixes) {
  const auto weight = [&](int k) { return load_scalar<tp_mix>(mixes + k * sizeof(tp_mix)).weights[0]; };
  const bool together = box->middle.times == 3 && weight(0) == weight(1) && weight(0) == weight(2);
  (together ? colour_rows<MixPairs<3>> : colour_rows<MixPairs<1>>)(box, target, luma, chroma, mixes);
}

template <tp_kernel Kernel>
tp_kernel pick_colour(const tp_box& box) {
  return box.inner.times * box.inner.target >= Bytes::kSize ? Kernel : nullptr;
}

}  // namespace
