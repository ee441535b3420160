// Transposes the inner loop's rows and the middle loop's columns in squares of whole lines. Each line of either side is
// touched once, so it need not stay in the first cache, and the target's can go straight to memory.
#pragma once

#include "avx512/gather.h"
#include "transpose/plane.h"

namespace {

constexpr Index kWidePixel = 8 * kCacheLine;  // bytes; from here, wide_pixels.h has the better walk

template <bool Stream>
struct PutLine {
  TP_INLINE void operator()(Bytes line, Byte* to, int) const { put_line<Stream>(line, to); }
};

// Zips transpose within the lanes, and moving whole lanes does the rest. `row(i)` is called in order, and `put` gets
// each column's line, its place and its number.
template <int E, class Row, class Put>
TP_INLINE void transpose_square(Byte* to, Index to_step, Row row, Put put) {
  constexpr int K = kLane / E;
  Bytes woven[Bytes::kLanes][K], lines[Bytes::kLanes];
  TP_UNROLL for (int group = 0; group < Bytes::kLanes; ++group)
    weave<E>(woven[group], [&](int i) TP_INLINE_LAMBDA { return row(group * K + i); });
  TP_UNROLL for (int i = 0; i < K; ++i, to += to_step) {
    keep_running(to);
    transpose_lanes(lines, [&](int group) TP_INLINE_LAMBDA { return woven[group][i]; });
    TP_UNROLL for (int lane = 0; lane < Bytes::kLanes; ++lane) put(lines[lane], to + lane * K * to_step, lane * K + i);
  }
}

// Each walk takes a band of one square's channels along all pixels, which keeps the streams few.

template <int E, bool Stream>
void squares_to_planes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr Index kSide = Bytes::kSize / E;
  const tp_loop pixels = box->inner, channels = box->middle;
  const Prefetcher fetch;
  Leg(box->outer).each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    const Index pixel_skew = channels.target % kCacheLine ? 0 : before_a_line(to) / E;
    const Index channel_skew = pixels.source % kCacheLine ? 0 : before_a_line(from) / E;
    in_blocks(channels, kSide, channel_skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
      in_blocks(pixels, kSide, pixel_skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
        const auto row = [&](int) TP_INLINE_LAMBDA {
          fetch(from + kSide * pixels.source);
          return load_and_step(from, pixels.source);
        };
        transpose_square<E>(to, channels.target, row, PutLine<Stream>());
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
  const Prefetcher fetch;
  in_blocks(pixels, kSide, skew, to + first * E, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    const Index* plane = planes;
    keep_running(plane);  // or all of them would compete for the registers
    const auto row = [&](int c) TP_INLINE_LAMBDA {
      if (TP_UNLIKELY(plane[c] == kPadding)) return Bytes::zero();
      if (Stream) fetch(from + plane[c] + kAheadInPlane);
      return Bytes::load(from + plane[c]);
    };
    transpose_square<E>(to, pixels.target, row, PutLine<Stream>());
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

// The limits are where AVX2's smaller blocks catch up, or the planner's way through scratch.
template <int E, bool Stream>
tp_kernel pick_squares_for(const tp_box& box) {
  constexpr Index kSide = Bytes::kSize / E, kMostFetched = 512;  // planes, of which each gives a line in turn
  const Index to_step = box.middle.target, from_step = box.inner.source;
  const bool to_pixels = makes_dense_pixels(box);
  const Index pixels = to_pixels ? box.middle.times : box.inner.times;
  const Index channels = to_pixels ? to_step / E : box.middle.times;
  if (channels % kSide || box.padding > (to_pixels ? kCacheLine / 2 : 0)) return nullptr;
  if (!to_pixels && magnitude(to_step) < magnitude(from_step)) return nullptr;
  if (!to_pixels && tp_tuned.fetches_line_pairs && from_step % kLinePair == 0 && pixels >= 1024) return nullptr;
  if constexpr (Stream) {
    const bool few = to_pixels ? channels <= kMostFetched : magnitude(from_step) <= lesser(4, 3 * E) * kCacheLine;
    if (!few || pixels * E < kLongPlane || to_step % kCacheLine) return nullptr;
  } else {
    if ((pixels < 4 * kSide && pixels % kSide) || (!to_pixels && from_step >= kWidePixel)) return nullptr;
    if (rows_per_set(kSide, to_step) > kWays || (E == 2 && channels < 3 * kSide)) return nullptr;
    if (to_pixels && (collides(from_step) ? E == 2 || (E > 2 && channels == kSide) : channels == kSide)) return nullptr;
  }
  return to_pixels ? squares_to_pixels<E, Stream> : squares_to_planes<E, Stream>;
}

template <bool Stream>
tp_kernel pick_squares(const tp_box& box) {
  return with_at_least<1, 2, 4, 8>(box.element, [&](auto size) { return pick_squares_for<size.value, Stream>(box); });
}

}  // namespace
