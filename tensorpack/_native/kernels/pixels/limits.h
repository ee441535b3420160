// Which boxes the kernels for narrow pixels take, and what they cost.
#pragma once

#include "any_box.h"

namespace {

// Dense pixels of so many channels have a method of their own, whatever their size. More would not fit the registers.
TP_INLINE bool rotates(Index channels) { return channels % 2 && 3 <= channels && channels <= 9; }

// From a pixel's first byte in the source to its last.
inline Index span_of(const tp_loop& channels, Index element) {
  return (channels.times - 1) * magnitude(channels.source) + element;
}

// Whether the middle loop's pixels follow each other in the target, and have at most `widest` bytes.
inline bool fills_pixels(const tp_box& box, Index widest) {
  return box.middle.target == box.inner.times * box.element + box.padding && box.middle.target <= widest;
}

inline double weaving_cycles(const tp_box& box, const tp_loop& pixels, const tp_loop& channels) {
  const Index run = pixels.times * box.element;
  const double stored = greater(magnitude(pixels.target), channels.times * box.element);
  const double pixel = greater(stored, magnitude(pixels.source) / 2.0);
  const double plane = double(rounded_up(run, kCostedVector)) / box.element * pixel / 12 + (run < kLane ? 40 : 0);
  return box.outer.times * (50.0 / box.outer.times + 3 + plane);
}

struct InterleaveLimits : AnyBox {
  static bool takes(const tp_box& box) {
    const Index widest = rotates(box.inner.times) && !box.padding ? box.inner.times * box.element : kLane;
    return zips(box) && box.middle.source == box.element && fills_pixels(box, widest);
  }
  static double cycles(const tp_box& box) { return weaving_cycles(box, box.middle, box.inner); }
};

struct DeinterleaveLimits : AnyBox {
  static constexpr bool kStreamsOnEveryTier = true;

  static bool takes(const tp_box& box) {
    if (!zips(box) || box.padding || box.inner.times * box.element < kLane) return false;
    const Index channels = box.middle.times, pixel = magnitude(box.inner.source);
    if (channels == 1) return box.element < pixel && pixel <= kLane;
    const Index span = span_of(box.middle, box.element), data = channels * box.element;
    return (greater(span, data) <= pixel && pixel <= kLane) ||
           (rotates(channels) && data == span && span == box.inner.source);
  }
  // A transpose writes such planes a whole line at a time.
  static bool leaves_to_transpose(const tp_box& box) {
    return box.middle.times == kLane && box.middle.source == 1 && box.middle.target % kSameSet == 0;
  }
  static double cycles(const tp_box& box) { return weaving_cycles(box, box.inner, box.middle); }
};

struct RegroupLimits : AnyBox {
  static constexpr Index kFarthest = kCacheLine;  // from one pixel to the next, in the source

  static bool takes(const tp_box& box) {
    const Index span = span_of(box.inner, box.element), step = magnitude(box.middle.source);
    // Planes that happen to lie close together are not the channels of one source pixel.
    const bool overlapping = 0 < step && step < span;
    return fills_pixels(box, kLane) && span <= kLane && step <= kFarthest && !overlapping;
  }
  // Reversed or repeated elements, and pixels that lose their padding: the middle loop's, and there is no inner one.
  static bool takes_elements(const tp_box& box) {
    const Index element = box.element, step = magnitude(box.middle.source);
    if (box.middle.target != element || box.padding || box.middle.times * element < kLane) return false;
    const bool several_per_lane = greater(step, element) + element <= kLane;
    return several_per_lane || (element < kLane && !zips(box) && step <= kFarthest);
  }
  static double cycles(const tp_box& box) {
    const tp_loop& pixels = box.middle;
    const double setup = pixels.times * pixels.target < kCostedVector ? 90 : 30;  // a short row goes through buffers
    const double lanes = double(greater(pixels.target, magnitude(pixels.source))) / kLane;
    return setup * box.outer.times + runs_of(box) * lesser(lanes, 1.5);  // one load at most
  }
};

}  // namespace
