// Splits pixels of any width (the inner loop) into planes (the middle loop). A band of half a line of channels goes
// along a stretch of pixels, so that each plane gets a few lines at once. Meanwhile the next band's are fetched.
#pragma once

#include "gather.h"
#include "plane.h"

namespace {

// Gives `put` a line of each plane of the band, and its place.
template <int E, class Put>
TP_INLINE void split_band(Byte* to, Index plane, const Byte* from, Index pixel, Put put) {
  constexpr int K = kLane / E;
  Bytes woven[2][K];
  TP_UNROLL for (int group = 0; group < 2; ++group, from += K * pixel) {
    weave<E>(woven[group], [&](int) TP_INLINE_LAMBDA {
      const Bytes loaded = Bytes::join(Bytes::Half::load(from), Bytes::Half::load(from + K * pixel));
      from += pixel;
      keep_running(from);
      return loaded;
    });
  }
  TP_UNROLL for (int c = 0; c < K; ++c, to += plane) {
    keep_running(to);
    TP_UNROLL for (int odd = 0; odd < 2; ++odd)
      put(every_other_lane(odd, woven[0][c], woven[1][c]), to + odd * K * plane);
  }
}

template <int E, bool Huge>
void wide_pixels_to_planes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr Index kBand = kHalfLine / E, kSide = Bytes::kSize / E, kStretch = 8 * kSide;
  const tp_loop pixels = box->inner, channels = box->middle;
  const Leg bands(channels.times, kBand, channels.target, E);
  const Index pace = pixels.source * kSide / (bands.times * kBand);
  const bool in_step = channels.target % kCacheLine == 0;
  const bool streams = Huge && in_step && pixels.times * E >= kVeryLongPlane;
  Leg(box->outer).each(target, source, [&](Byte* target, const Byte* source) TP_INLINE_LAMBDA {
    for (Index first = 0, count; first < pixels.times; first += count) {
      const Index skew = in_step ? before_a_line(target + first * E) / E : 0;
      count = pixels.times - first < 2 * kStretch ? pixels.times - first : kStretch + skew;
      const Byte* next = source + (first + count) * pixels.source;  // the next stretch, a little with each line
      const auto put = [&](Bytes line, Byte* to) TP_INLINE_LAMBDA {
        if (Huge) prefetch_lightly(next, 1), next += pace, keep_running(next);
        if (streams) put_line<true>(line, to);
        else prefetch_lightly(to + bands.to, 1), line.store(to);
      };
      bands.each(target + first * E, source + first * pixels.source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
        in_blocks({count, E, pixels.source}, kSide, skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
          split_band<E>(to, channels.target, from, pixels.source, put);
        });
      });
    }
  });
  if (Huge) finish_streaming();
}

// Within the caches, it is ahead only for many channels of two bytes.
template <bool Huge>
tp_kernel pick_wide_pixels_to_planes(const tp_box& box) {
  const Index size = box.element, pixel = box.inner.source, data = box.middle.times * size;
  if (box.padding || size > 4 || data < kHalfLine || data > pixel) return nullptr;
  if (box.inner.times * size < kCacheLine) return nullptr;
  if (magnitude(box.middle.target) <= pixel && pixel > data + kCacheLine) return nullptr;  // these are planes
  if constexpr (Huge)
    return with_at_least<1, 2, 4>(size, [](auto e) -> tp_kernel { return wide_pixels_to_planes<e.value, true>; });
  else return size == 2 && data > 4 * kCacheLine && !collides(pixel) ? wide_pixels_to_planes<2, false> : nullptr;
}

}  // namespace
