// Splits pixels of any width (the inner loop) into planes (the middle loop). A band of channels, of a line or half
// of one, goes along a stretch of pixels, so that each plane gets a few lines at once. The next band's are fetched.
#pragma once

#include "avx512/gather.h"
#include "avx512/squares.h"
#include "transpose/plane.h"

namespace {

// Half a line of channels. `put` gets a line of each plane, and its place.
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

template <int E, int Band, bool Huge>
void wide_pixels_to_planes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr Index kSide = Bytes::kSize / E, kStretch = 8 * kSide;
  const tp_loop pixels = box->inner, channels = box->middle;
  const Index band = Band / E, bands = (channels.times + band - 1) / band;
  const bool in_step = channels.target % kCacheLine == 0;
  const bool streams = Huge && in_step && pixels.times * E >= kVeryLongPlane;
  // With each line comes one of the source: from the next stretch, in order, or else from further along each pixel.
  const bool in_order = Band < kCacheLine || pixels.source <= 2 * kWidePixel;
  const Index pace = in_order ? pixels.source * kCacheLine / (bands * Band) : pixels.source;
  const Prefetcher fetch;
  Leg(box->outer).each(target, source, [&](Byte* target, const Byte* source) TP_INLINE_LAMBDA {
    for (Index first = 0, count; first < pixels.times; first += count) {
      const Index skew = in_step ? before_a_line(target + first * E) / E : 0;
      count = pixels.times - first < 2 * kStretch ? pixels.times - first : kStretch + skew;
      const Byte* next = source + (first + count) * pixels.source;
      const auto put = [&](Bytes line, Byte* to, int = 0) TP_INLINE_LAMBDA {
        if (Huge || Band == kCacheLine) fetch(next), next += pace, keep_running(next);
        if (streams) put_line<true>(line, to);
        else fetch(to + band * channels.target), line.store(to);
      };
      const Byte* const from = source + first * pixels.source;
      const Index band_skew = pixels.source % Band ? 0 : before_a_line(from) % Band / E;
      in_blocks(channels, band, band_skew, target + first * E, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
        in_blocks({count, E, pixels.source}, kSide, skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
          if (!in_order) next = from + 2 * kCacheLine;
          const auto row = [&](int) TP_INLINE_LAMBDA { return load_and_step(from, pixels.source); };
          if constexpr (Band == kCacheLine) transpose_square<E>(to, channels.target, row, put);
          else split_band<E>(to, channels.target, from, pixels.source, put);
        });
      });
    }
  });
  if (Huge) finish_streaming();
}

// Within the caches it is ahead only for many channels, and not where the pixels alone evict each other.
template <int E, bool Huge>
tp_kernel pick_wide_pixels_for(const tp_box& box) {
  const Index pixel = box.inner.source, data = box.middle.times * E, plane = box.inner.times * E;
  if (box.padding || data < kHalfLine || data > pixel || plane < kCacheLine) return nullptr;
  // A pack looks the same from here, with long planes for pixels. It gains only in the caches, if all rows compete.
  const bool crowded = box.middle.target % kWidePixel == 0;
  const bool is_pack = magnitude(box.middle.target) <= pixel && pixel > 4 * data;
  if (is_pack && (Huge || !crowded || !collides(pixel))) return nullptr;
  if (Huge && E < 4) {  // on some CPUs the way through scratch wins
    const bool ragged = box.middle.target % kCacheLine && magnitude(box.middle.target) >= kLongPlane;
    if (tp_tuned.scratch_wins_long_planes && data >= kWidePixel && plane >= kLongPlane) return nullptr;
    if (tp_tuned.scratch_wins_ragged_planes && data >= kWidePixel / 2 && ragged) return nullptr;
  }
  if (pixel % kCacheLine == 0 && data >= kWidePixel) {
    const bool pays = Huge || E == 1 || !collides(pixel) || plane >= kVeryLongPlane || crowded;
    return pays ? wide_pixels_to_planes<E, kCacheLine, Huge> : nullptr;
  }
  if constexpr (Huge) return wide_pixels_to_planes<E, kHalfLine, true>;
  else return E == 2 && data > 4 * kCacheLine ? wide_pixels_to_planes<2, kHalfLine, false> : nullptr;
}

template <bool Huge>
tp_kernel pick_wide_pixels_to_planes(const tp_box& box) {
  if (box.element > 4) return nullptr;
  return with_at_least<1, 2, 4>(box.element, [&](auto size) { return pick_wide_pixels_for<size.value, Huge>(box); });
}

}  // namespace
