// How the kernels whose vectors are whole lines get those from memory, and back to it.
//
// A `Huge` kernel is for a tensor that would not stay in the caches. It streams its target where it can fill whole
// lines, and else fetches that in advance, like its source. Some have a third form, which only fetches.
#pragma once

#include "kernel.h"
#include "tuning.h"

namespace {

constexpr int kHalfLine = kCacheLine / 2;
constexpr Index kLinePair = 2 * kCacheLine;
constexpr Index kAheadInPlane = 4 * kCacheLine;  // where there are many planes
// The ends of a shorter plane keep too much of it from streaming. Kernels with small blocks need a longer one still.
constexpr Index kLongPlane = 12 * kCacheLine, kVeryLongPlane = 4 * kLongPlane;

TP_INLINE Index before_a_line(const Byte* place) { return -uintptr_t(place) % kCacheLine; }

// The fewest pixels that end at a line, or 0 if none do.
TP_INLINE Index pixels_to_a_line(const Byte* to, Index pixel) {
  for (Index count = 0; count * (pixel & -pixel) < kCacheLine; ++count)
    if (!before_a_line(to + count * pixel)) return count;
  return 0;
}

// The blocks of a row that may stream. Those next to a ragged end may not: they share lines with ordinary stores, and
// would wait for them.
struct StreamedBlocks {
  uintptr_t first = 1, last = 0;

  TP_INLINE StreamedBlocks(bool any, const Byte* row, Index size, Index block) {
    if (!any) return;
    first = uintptr_t(row) + (before_a_line(row) ? block : 0);
    last = uintptr_t(row) + size - (before_a_line(row + size) ? 2 : 1) * block;
  }
  TP_INLINE bool has(const Byte* to) const {
    return !before_a_line(to) && first <= uintptr_t(to) && uintptr_t(to) <= last;
  }
};

// Past the caches if `Stream`, and if the place allows it.
template <bool Stream>
TP_INLINE void put_line(Bytes line, Byte* to) {
  if (Stream && !before_a_line(to)) line.stream(to);
  else line.store(to);
}

struct Prefetcher {
  const bool to_first_cache = tp_tuned.prefetches_to_first_cache;

  TP_INLINE void operator()(const Byte* from, Index bytes = 1) const {
    if (to_first_cache) return prefetch(from, bytes);
    for (Index line = 0; line < bytes; line += kCacheLine) __builtin_prefetch(from + line, 0, 2);
  }
};

// How far ahead to fetch. In short planes, that is the same place in the `next` ones.
TP_INLINE Index ahead_in_plane(Index bytes, Index next) { return bytes < kLongPlane && next ? next : kAheadInPlane; }

// Whether the outer loop only goes from one short row of the planes to the next. A huge kernel gains nothing then.
TP_INLINE bool has_short_rows(const tp_box& box) {
  const auto within = [](Index row, Index plane) { return magnitude(row) < lesser(kVeryLongPlane, magnitude(plane)); };
  const bool rows = within(box.outer.source, box.inner.source) || within(box.outer.target, box.middle.target);
  return box.outer.times > 1 && rows;
}

}  // namespace
