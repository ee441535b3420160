// The magnitudes of narrow blocks. Each shrinks to one lane, and then a vector of blocks shrinks at once, by zips.
#pragma once

#include "blocks/magnitudes.h"

namespace {

template <class T>
struct NarrowBlocks {
  static constexpr int kPerLane = kLane / sizeof(T), kPerVector = Bytes::kLanes * kPerLane;
  const Index width;  // bytes, of a lane or more

  static TP_INLINE Bytes most(Bytes a, Bytes b) { return back<Bytes>(each_greater(as<T>(a), as<T>(b))); }
  TP_INLINE Bytes load(const Byte* from) const {
    return back<Bytes>(as<T>(Bytes::load_lanes(from, kPerLane * width)) & kUnsigned<T>);
  }
  // In each lane, `Count` blocks take turns.
  template <int Count>
  TP_INLINE Bytes shrunk(const Byte* from) const {
    if constexpr (Count == 1) {
      Bytes found = most(load(from), load(from + width - kLane));
      for (Index at = kLane; at < width - kLane; at += kLane) found = most(found, load(from + at));
      return found;
    } else {
      constexpr int kHalf = Count / 2 * sizeof(T);
      const Bytes a = shrunk<Count / 2>(from), b = shrunk<Count / 2>(from + Count / 2 * width);
      return most(zip_low<kHalf>(a, b), zip_high<kHalf>(a, b));
    }
  }
};

// Width is 0 where only the box knows it.
template <class T, int Width>
void narrow_magnitudes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const NarrowBlocks<T> blocks = {Width ? Width : box->inner.times * Index(sizeof(T))};
  const Index count = box->middle.times, step = blocks.kPerVector;
  for (Index row = 0; row < box->outer.times; ++row, source += box->outer.source)
    for (Index next = 0; next < count; next += step) {
      const Index first = lesser(next, count - step);
      const Byte* from = source + first * blocks.width;
      Byte* to = target + first * sizeof(T);
      prefetch(from + greater(kAhead, step * blocks.width), step * blocks.width);
      blocks.most(Bytes::load(to), blocks.template shrunk<blocks.kPerLane>(from)).store(to);
    }
}

template <class T>
tp_kernel pick_magnitudes_of(const tp_box& box) {
  const Index width = box.inner.times * sizeof(T);
  if (width < kLane || width > 2 * kCacheLine || box.middle.times < NarrowBlocks<T>::kPerVector)
    return magnitudes_one_by_one<T>;
  return width == 32 ? narrow_magnitudes<T, 32> : width == 64 ? narrow_magnitudes<T, 64> : narrow_magnitudes<T, 0>;
}

inline tp_kernel pick_magnitudes(const tp_box& box) {
  return box.element == 2 ? pick_magnitudes_of<int16_t>(box) : pick_magnitudes_of<int32_t>(box);
}

}  // namespace
