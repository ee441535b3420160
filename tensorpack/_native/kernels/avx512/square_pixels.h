// Transposes planes (the inner loop) into dense pixels (the middle loop) in squares of whole lines. Each line of either
// side is touched once, so it need not stay in the first cache, and the target's can go straight to memory.
#pragma once

#include "avx512/band_blocks.h"
#include "transpose/matrix.h"

namespace {

// One square's channels, from `first`, go along all pixels. Past the channels come the padding, then the next pixel.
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
  TP_FOR_PLACES(to, from, InBlocks{pixels, kSide, skew, to + first * E, from}) {
    const Index* plane = planes;
    keep_running(plane);  // or all of them would compete for the registers
    const auto row = [&](int c) TP_INLINE_LAMBDA {
      if (TP_UNLIKELY(plane[c] == kPadding)) return Bytes::zero();
      if (Stream) fetch(from + plane[c] + kAheadInPlane);
      return Bytes::load(from + plane[c]);
    };
    transpose_square<E>(to, pixels.target, row,
                        [](Bytes line, Byte* to, int) TP_INLINE_LAMBDA { put_line<Stream>(line, to); });
  }
}

// The pixels are dense. Where they start within a line, the bands still keep to the lines: the last one wraps round.
template <int E, bool Stream>
void squares_to_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr Index kSide = Bytes::kSize / E;
  const tp_loop pixels = box->middle;
  const Index width = pixels.target / E;
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source}) {
    const auto band = [&](Index pixel, Index count, Index channel) {
      band_to_pixels<E, Stream>(*box, count, channel, to + pixel * pixels.target, from + pixel * E);
    };
    const Index skew = pixels.times >= 4 * kSide ? before_a_line(to) / E : 0;
    if (skew) band(0, kSide, 0);
    for (Index first = skew; first < width; first += kSide) band(0, pixels.times - (first + kSide > width), first);
    if (skew) band(pixels.times - kSide, kSide, width - kSide);
  }
  if (Stream) finish_streaming();
}

// The limits are where AVX2's smaller blocks catch up, or the planner's way through scratch.
template <int E, bool Stream>
tp_kernel pick_square_pixels_for(const tp_box& box) {
  constexpr Index kSide = Bytes::kSize / E, kMostFetched = 512;  // planes, of which each gives a line in turn
  const Index pixels = box.middle.times, pixel = box.middle.target, channels = pixel / E;
  if (!makes_dense_pixels(box) || channels % kSide || box.padding > kHalfLine) return nullptr;
  if constexpr (Stream) {
    if (channels > kMostFetched || pixels * E < kLongPlane) return nullptr;
  } else {
    if (!squares_pay_in_caches<E>(pixels, channels, pixel)) return nullptr;
    if (channels == kSide && (E > 1 || !collides(box.inner.source))) return nullptr;
    if (E == 2 && collides(box.inner.source)) return nullptr;
  }
  return squares_to_pixels<E, Stream>;
}

template <bool Stream>
tp_kernel pick_square_pixels(const tp_box& box) {
  return with_at_least<1, 2, 4, 8>(box.element,
                                   [&](auto size) { return pick_square_pixels_for<size.value, Stream>(box); });
}

}  // namespace
