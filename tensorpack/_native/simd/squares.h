// Transposes the inner loop's rows and the middle loop's columns in squares of whole lines. Each line of either side is
// touched once, so it need not stay in the first cache, and the target's can go straight to memory.
#pragma once

#include "gather.h"
#include "plane.h"

namespace {

constexpr Index kAheadInPlane = 4 * kCacheLine;

// Zips transpose within the lanes, and two rounds of picking lanes do the rest. `row(i)` is called in order.
// With two `Lanes` of rows it is half a square, whose columns must be dense.
template <int E, bool Stream, int Lanes = Bytes::kLanes, class Row>
TP_INLINE void transpose_square(Byte* to, Index to_step, Row row) {
  constexpr int K = kLane / E, kPerLine = Bytes::kLanes / Lanes;
  Bytes woven[Lanes][K];
  TP_UNROLL for (int group = 0; group < Lanes; ++group)
    weave<E>(woven[group], [&](int i) TP_INLINE_LAMBDA { return row(group * K + i); });
  TP_UNROLL for (int i = 0; i < K; i += kPerLine, to += kPerLine * to_step) {
    keep_running(to);
    const int last = i + kPerLine - 1;
    TP_UNROLL for (int odd = 0; odd < 2; ++odd) {
      const Bytes upper = every_other_lane(odd, woven[0][i], woven[1][i]);
      const Bytes lower = every_other_lane(odd, woven[Lanes - 2][last], woven[Lanes - 1][last]);
      put_line<Stream>(every_other_lane(0, upper, lower), to + odd * K * to_step);
      put_line<Stream>(every_other_lane(1, upper, lower), to + (odd + 2) * K * to_step);
    }
  }
}

// Each walk takes a band of one square's channels along all pixels, which keeps the streams few.

template <int E, bool Stream>
void squares_to_planes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr Index kSide = Bytes::kSize / E;
  const tp_loop pixels = box->inner, channels = box->middle;
  Leg(box->outer).each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    const Index pixel_skew = channels.target % kCacheLine ? 0 : before_a_line(to) / E;
    const Index channel_skew = pixels.source % kCacheLine ? 0 : before_a_line(from) / E;
    in_blocks(channels, kSide, channel_skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
      in_blocks(pixels, kSide, pixel_skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
        transpose_square<E, Stream>(to, channels.target, [&](int) TP_INLINE_LAMBDA {
          prefetch_lightly(from + kSide * pixels.source, 1);
          return load_and_step(from, pixels.source);
        });
      });
    });
  });
  if (Stream) finish_streaming();
}

// The band starts at channel `first`. Past the channels come the padding, and then the next pixel.
template <int E, bool Stream>
TP_NOINLINE void band_to_pixels(const tp_box& box, Index count, Index first, Byte* to, const Byte* from) {
  constexpr Index kSide = Bytes::kSize / E, kPadding = PTRDIFF_MIN;
  const tp_loop pixels = {count, box.middle.target, E}, channels = box.inner;
  const Index width = pixels.target / E;
  Index planes[kSide];
  for (Index i = 0; i < kSide; ++i) {
    const Index wraps = first + i >= width, channel = first + i - wraps * width;
    planes[i] = channel < channels.times ? channel * channels.source + wraps * E : kPadding;
  }
  const Index skew = channels.source % kCacheLine ? 0 : before_a_line(from) / E;
  in_blocks(pixels, kSide, skew, to + first * E, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    const Index* plane = planes;
    keep_running(plane);  // or all of them would compete for the registers
    transpose_square<E, Stream>(to, pixels.target, [&](int c) TP_INLINE_LAMBDA {
      if (TP_UNLIKELY(plane[c] == kPadding)) return Bytes::zero();
      if (Stream) prefetch_lightly(from + plane[c] + kAheadInPlane, 1);
      return Bytes::load(from + plane[c]);
    });
  });
}

// The pixels are dense. Where they start within a line, the bands still keep to the lines: the last one wraps round.
template <int E, bool Stream>
void squares_to_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr Index kSide = Bytes::kSize / E;
  const tp_loop pixels = box->middle;
  const Index width = pixels.target / E;
  Leg(box->outer).each(target, source, [&](Byte* to, const Byte* from) {
    const auto band = [&](Index pixel, Index count, Index channel) {
      band_to_pixels<E, Stream>(*box, count, channel, to + pixel * pixels.target, from + pixel * E);
    };
    const Index skew = pixels.times >= 4 * kSide ? before_a_line(to) / E : 0;
    if (skew) band(0, kSide, 0);
    for (Index first = skew; first < width; first += kSide) band(0, pixels.times - (first + kSide > width), first);
    if (skew) band(pixels.times - kSide, kSide, width - kSide);
  });
  if (Stream) finish_streaming();
}

// Dense pixels of half a line.
template <int E, bool Stream>
void halves_to_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_loop pixels = box->middle, channels = box->inner;
  Leg(box->outer).each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    const Index skew = before_a_line(from) / E & ~1;
    in_blocks(pixels, Bytes::kSize / E, skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
      transpose_square<E, Stream, 2>(to, kCacheLine / 2, [&](int) TP_INLINE_LAMBDA {
        prefetch_lightly(from + kAheadInPlane, 1);
        return load_and_step(from, channels.source);
      });
    });
  });
  if (Stream) finish_streaming();
}

// How many of so many rows, `step` apart, share a set of the first cache.
TP_INLINE Index rows_per_set(Index rows, Index step) { return rows * lesser(step & -step, kSameSet) / kSameSet; }

// The limits are where AVX2's smaller blocks catch up. The planner's `fills_lines` knows the streaming ones.
template <int E, bool Stream>
tp_kernel pick_squares_for(const tp_box& box) {
  constexpr Index kSide = Bytes::kSize / E;
  const Index to_step = box.middle.target, from_step = box.inner.source;
  const bool to_pixels = to_step == box.inner.times * E + box.padding && to_step <= magnitude(from_step);
  const Index pixels = to_pixels ? box.middle.times : box.inner.times;
  const Index channels = to_pixels ? to_step / E : box.middle.times;
  if (box.padding > (to_pixels ? kCacheLine / 2 : 0)) return nullptr;
  if (pixels < (Stream ? 16 : 4) * kSide && (Stream || pixels % kSide)) return nullptr;
  if constexpr (E <= 2) {
    const bool crowded = rows_per_set(channels, from_step) >= kWays && (!Stream || pixels >= 32 * kSide);
    if (to_pixels && 2 * channels == kSide && !box.padding && crowded) return halves_to_pixels<E, Stream>;
  }
  if (channels % kSide || (Stream && to_step % kCacheLine)) return nullptr;
  if (!Stream && (rows_per_set(kSide, to_step) > kWays || (E == 2 && channels < 3 * kSide))) return nullptr;
  if (!to_pixels) return magnitude(to_step) >= magnitude(from_step) ? squares_to_planes<E, Stream> : nullptr;
  const bool level = collides(from_step) ? E == 2 || (E > 2 && channels == kSide) : channels == kSide;
  return !Stream && level ? nullptr : squares_to_pixels<E, Stream>;
}

template <bool Stream>
tp_kernel pick_squares(const tp_box& box) {
  return with_at_least<1, 2, 4, 8>(box.element, [&](auto size) { return pick_squares_for<size.value, Stream>(box); });
}

}  // namespace
