// Picks the shapes of block for a strip of a transpose, and the order of their walks, for the caches.
#pragma once

#include "offers.h"
#include "transpose/walk.h"

namespace TP_TIER {
extern const tp_offers copies;  // borrowed, so that they are compiled once
}

namespace {

// A few channels of many wide pixels are all reading. That goes fastest in address order, so one lane at a time, and
// in two streams, which keep more lines in flight than one.
template <int E>
void pick_channels(const Walk& walk, Byte* target, const Byte* source) {
  using Block = Tall<Bytes16, E, Have::kAll, Have::kFew>;
  const Steps steps = walk.steps;
  const Index half = (steps.rows + 1) / 2, second = steps.rows - half;
  for (Index r = 0; r < half; r += Block::kRows) {
    Index row = lesser(r, half - Block::kRows);
    for (int stream = 0; stream < 2; ++stream, row += second)
      Block::run(target + row * E, source + row * steps.from_step, steps);
  }
}

void zero_columns(const Walk& walk, Byte* target, const Byte* source) {
  const Leg& copies = walk.legs[0];
  const tp_box zeros = {{copies.times, copies.to}, {walk.steps.columns, walk.steps.to_step}, {1}, 0, walk.steps.zeros};
  TP_TIER::copies.picks[TP_FILL][TP_PLAIN](zeros)(&zeros, target, source, nullptr, nullptr);
}

// How many bytes of each target row to write before moving on to the next columns.
TP_INLINE Index group_bytes(Index source_step, Index row_bytes, Index block_bytes) {
  if (collides(source_step)) return block_bytes;
  if (source_step <= 2 * kCacheLine) return 4 * kCacheLine;  // so many rows of the source still fit the cache
  return row_bytes <= 2 * kCacheLine ? 2 * kCacheLine : kCacheLine;
}

// How far the target's rows start before a line, or -1 if they differ in that too much to be aligned.
template <class V>
TP_INLINE Index skew_of(const Matrix& plane, const Byte* target) {
  return (plane.to_step | plane.copy_to) % V::kSize ? -1 : Index(-uintptr_t(target) % kCacheLine);
}

template <class V, int E, bool Stream>
TP_INLINE const Walker& whole_lines(const Matrix& plane) {
  using Plain = WholeLines<V, E, Stream>;
  if constexpr (!Stream && E <= 2) {
    if (plane.columns % Plain::kColumns == 0) return kWalker<Plain>;
    if constexpr (E == 1 && V::kLanes == 2) {  // two sets hold a whole lane of columns, which takes half the loads
      const Index rest = plane.columns % kLane;
      if (plane.to_step % kSameSet && (plane.columns > 2 * kLane || rest > kLane / 2))
        return kWalker<WholeLines<V, E, false, Share::kYes, false>>;
    }
    return kWalker<WholeLines<V, E, false, Share::kYes>>;
  }
  return kWalker<Plain>;
}

// Target rows [0, end), which all exist. Stores that straddle two lines are slow, so long rows are aligned first.
template <class V, int E, bool Stream>
TP_INLINE void plan_tall(Tour& tour, const Matrix& plane, Index end, Index skew) {
  using Plain = Tall<V, E>;
  constexpr Index kLine = kCacheLine / E;
  const Index apart = magnitude(plane.from_step);
  const Index group = group_bytes(apart, end * E, V::kSize) / E;
  if (plane.columns < Plain::kColumns) {
    if (plane.columns > kFew<E>) return tour.add(kWalker<Tall<V, E, Have::kAll, Have::kSome>>, plane, 0, end, group);
    if (apart <= kCacheLine && plane.copies == 1 && end >= 1024)
      return tour.add({pick_channels<E>, 0, 0, {plane.to_step, plane.from_step, end, plane.columns}});
    return tour.add(kWalker<Tall<V, E, Have::kAll, Have::kFew>>, plane, 0, end, group);
  }
  Index first = 0;
  if constexpr (V::kSize == Bytes::kSize) {
    if (skew >= 0 && skew % E == 0 && end >= (skew ? 6 * kLine : kLine)) {
      first = skew / E;
      if (first) tour.add(kWalker<Plain>, plane, 0, greater<Index>(first, Plain::kRows), kLine);
      if ((plane.to_step | plane.copy_to) % kCacheLine == 0 && (Stream || collides(plane.to_step))) {
        const Index lines_end = end - (end - first) % kLine;
        const Index lines = Stream && apart <= 512 ? 16 : 1;  // memory takes long bursts best
        tour.add(whole_lines<V, E, Stream>(plane), plane, first, lines_end, greater(group, lines * kLine));
        if (lines_end == end) return;
        first = lesser(lines_end, end - Plain::kRows);
      }
    }
  }
  tour.add(kWalker<Plain>, plane, first, end, group);
}

// The block of rows that ends at `end`, the last of which are padding.
template <class V, int E, bool Stream>
TP_INLINE void plan_last_rows(Tour& tour, const Matrix& plane, Index end) {
  const Index rows = V::kSize / E, first = end - rows;
  const Walker& walker = plane.columns < kLane / E      ? kWalker<Tall<V, E, Have::kSome, Have::kSome>>
                         : plane.rows - first <= kFew<E> ? kWalker<Tall<V, E, Have::kFew, Have::kAll, Stream>>
                                                         : kWalker<Tall<V, E, Have::kSome, Have::kAll, Stream>>;
  tour.add(walker, plane, first, end, rows);
}

// The same from row `first`, together with the `zeros` bytes behind the block, if those are whole vectors.
template <int E>
TP_INLINE bool plan_padded(Tour& tour, Matrix plane, Index first, Index zeros) {
  if (!zeros || zeros % Bytes::kSize || plane.columns < kLane / E) return false;
  plane.zeros = zeros;
  const bool few = plane.rows - first <= kFew<E>;
  const Walker& walker = few ? kWalker<Padded<E, Have::kFew>> : kWalker<Padded<E, Have::kSome>>;
  tour.add(walker, plane, first, first + walker.block.rows, walker.block.rows);
  return true;
}

template <int E>
TP_INLINE bool suits_flat(const Matrix& plane, Index width) {
  if (Bytes::kLanes == 1 || plane.columns < Flat<E>::kColumns || plane.rows <= kFew<E>) return false;
  const bool crowded = collides(plane.from_step) && lesser<Index>(plane.rows, Bytes::kSize / E) > kWays;
  if (plane.columns < width) return crowded && plane.columns <= 256;  // more would leave the cache half-written
  const Index lanes = (width * E + kLane - 1) / kLane;
  return crowded || width * E < Bytes::kSize || (lanes % Bytes::kLanes && lanes < 8);
}

// Target rows [0, full) exist, and of those up to `end`, some.
template <int E>
TP_INLINE void plan_flat(Tour& tour, const Matrix& plane, Index full, Index end) {
  constexpr Index kRows = Flat<E>::kRows;
  const Walker& partial = kWalker<Flat<E, Have::kSome>>;
  Matrix odd = plane;  // these rows go first, so that the next block overwrites the zeros that follow them
  odd.rows = full % kRows;
  if (odd.rows) tour.add(partial, odd, 0, kRows, kRows);
  if (full) tour.add(kWalker<Flat<E>>, plane, odd.rows, full, kRows);
  if (end > full) tour.add(partial, plane, end - kRows, end, kRows);
}

// Planes that give half a line each to target rows which collide: they go two by two, and write whole lines.
template <class V, int E>
TP_INLINE bool plan_pairs(Tour& tour, const Matrix& plane, Index width) {
  constexpr Index kHalf = kCacheLine / 2;
  const bool halves = width * E == kHalf && plane.copy_to == kHalf && plane.copies % 2 == 0;
  if (!halves || !collides(plane.to_step) || plane.columns < kLane / E) return false;
  Matrix pairs = plane;
  pairs.copies /= 2, pairs.copy_to *= 2, pairs.copy_from *= 2;
  if constexpr (E == 1 && V::kLanes == 2) {
    pairs.jump = plane.copy_from;
    if (plane.rows <= kLane) return tour.add(kWalker<PaddedLines<V>>, pairs, 0, kCacheLine, kCacheLine), true;
  }
  if (plane.rows < width) return false;
  pairs.rows *= 2, pairs.jump = plane.copy_from - plane.rows * plane.from_step;
  tour.add(whole_lines<V, E, false>(pairs), pairs, 0, pairs.rows, pairs.rows);
  return true;
}

// A strip whose target rows hold a whole vector. With fewer columns than a block, it reads past them.
template <class V, int E, bool Stream>
TP_NOINLINE void plan_strip(Tour& tour, const Matrix& plane, Index width, Index skew) {
  tour.clear();
  if constexpr (Stream) {  // one vector per column, without gaps, fills its lines in order
    if (width * E == V::kSize && plane.to_step == V::kSize && skew % V::kSize == 0 && plane.copies == 1 &&
        plane.columns >= kLane / E) {
      if (plane.rows < width) return plan_last_rows<V, E, true>(tour, plane, width);
      return tour.add(kWalker<Tall<V, E, Have::kAll, Have::kAll, true>>, plane, 0, width, width);
    }
  }
  if constexpr (V::kSize == lesser(Bytes::kSize, kCacheLine / 2) && E <= 2) {
    if (skew == 0 && plan_pairs<V, E>(tour, plane, width)) return;
  }
  const bool flat = !(Stream && width * E % kCacheLine == 0) && suits_flat<E>(plane, width);
  const Index block = flat ? Flat<E>::kRows : V::kSize / E;
  const Index full = plane.rows == width ? width : plane.rows & -block;
  const Index end = full < plane.rows ? lesser(full + block, width) : full;
  const Index zeros = (width - end) * E;
  if (flat) {
    plan_flat<E>(tour, plane, full, end);
  } else {
    if (full) plan_tall<V, E, Stream>(tour, plane, full, skew);
    if (end > full && plan_padded<E>(tour, plane, full, zeros)) return;
    if (end > full) plan_last_rows<V, E, false>(tour, plane, end);
  }
  const Leg copies(plane.copies, 1, plane.copy_to, 0);
  if (zeros) tour.add({zero_columns, end * E, 0, {plane.to_step, 0, 0, plane.columns, 0, zeros}, {copies}});
}

}  // namespace
