// Transposes the inner loop's rows and the middle loop's columns. In the target, padding follows the rows as rows of
// zeros. This file picks the shape of block and the order of the walk, for the caches.
#pragma once

#include "copy.h"
#include "walk.h"

namespace {

// A few channels of many wide pixels are all reading. That goes fastest in address order, so one lane at a time, and
// in two streams, which keep more lines in flight than one.
template <int E>
TP_NOINLINE void pick_channels(const Plane plane, Index rows, Byte* target, const Byte* source) {
  using Block = Tall<Bytes16, E, Have::kAll, Have::kFew>;
  const Index half = (rows + 1) / 2, second = rows - half;
  for (Index r = 0; r < half; r += Block::kRows) {
    Index row = lesser(r, half - Block::kRows);
    for (int stream = 0; stream < 2; ++stream, row += second) {
      const Byte* from = source + row * plane.from_step;
      prefetch(from + kAhead / 2, Block::kRows * 2 * kLane);
      Block::run(target + row * E, plane.to_step, from, plane.from_step, 0, plane.columns);
    }
  }
}

// How many bytes of each target row to write before moving on to the next columns.
TP_INLINE Index group_bytes(Index source_step, Index row_bytes, Index block_bytes) {
  if (collides(source_step)) return block_bytes;
  if (source_step <= 2 * kCacheLine) return 4 * kCacheLine;  // so many rows of the source still fit the cache
  return row_bytes <= 2 * kCacheLine ? 2 * kCacheLine : kCacheLine;
}

// Target rows [0, end), which all exist. Stores that straddle two lines are slow, so long rows are aligned first.
template <class V, int E, bool Stream>
TP_INLINE void walk_tall(const Plane& plane, Index end, Byte* target, const Byte* source) {
  using Plain = Tall<V, E>;
  constexpr Index kLine = kCacheLine / E;
  const Index apart = magnitude(plane.from_step);
  const Index group = group_bytes(apart, end * E, V::kSize) / E;
  if (plane.columns < Plain::kColumns) {
    if (plane.columns <= kFew<E> && apart <= kCacheLine && plane.copies == 1 && end >= 1024)
      return pick_channels<E>(plane, end, target, source);
    if (plane.columns <= kFew<E>) return walk<Tall<V, E, Have::kAll, Have::kFew>>(plane, 0, end, group, target, source);
    return walk<Tall<V, E, Have::kAll, Have::kSome>>(plane, 0, end, group, target, source);
  }
  Index first = 0;
  if constexpr (V::kSize == Bytes::kSize) {
    const Index skew = -uintptr_t(target) % kCacheLine;
    if ((plane.to_step | plane.copy_to) % V::kSize == 0 && skew % E == 0 && end >= (skew ? 6 * kLine : kLine)) {
      first = skew / E;
      if (first) walk<Plain>(plane, 0, greater<Index>(first, Plain::kRows), kLine, target, source);
      if ((plane.to_step | plane.copy_to) % kCacheLine == 0 && (Stream || collides(plane.to_step))) {
        const Index lines_end = end - (end - first) % kLine;
        const Index lines = Stream && apart <= 512 ? 16 : 1;  // memory takes long bursts best
        walk<WholeLines<E, Stream>>(plane, first, lines_end, greater(group, lines * kLine), target, source);
        if (lines_end == end) return;
        first = lesser(lines_end, end - Plain::kRows);
      }
    }
  }
  walk<Plain>(plane, first, end, group, target, source);
}

// The block of rows that ends at `end`, the last of which are padding.
template <class V, int E, bool Stream>
TP_INLINE void walk_last_rows(const Plane& plane, Index end, Byte* target, const Byte* source) {
  const Index rows = V::kSize / E, first = end - rows;
  if (plane.columns < kLane / E) walk<Tall<V, E, Have::kSome, Have::kSome>>(plane, first, end, rows, target, source);
  else if (plane.rows - first <= kFew<E>)
    walk<Tall<V, E, Have::kFew, Have::kAll, Stream>>(plane, first, end, rows, target, source);
  else walk<Tall<V, E, Have::kSome, Have::kAll, Stream>>(plane, first, end, rows, target, source);
}

template <int E>
TP_INLINE bool suits_flat(const Plane& plane, Index width) {
  if (Bytes::kLanes == 1 || plane.columns < greater<Index>(width, Flat<E>::kColumns) || plane.rows <= kFew<E>)
    return false;
  const Index lanes = (width * E + kLane - 1) / kLane;
  return (collides(plane.from_step) && lesser<Index>(plane.rows, Bytes::kSize / E) > 8) || width * E < Bytes::kSize ||
         (lanes % Bytes::kLanes && lanes < 8);
}

// A strip whose target rows hold a whole vector. With fewer columns than a block, it reads past them.
template <class V, int E, bool Stream>
TP_INLINE void transpose_strip(const Plane& plane, Index width, Byte* target, const Byte* source) {
  if constexpr (Stream) {  // one vector per column, without gaps, fills its lines in order
    if (width * E == V::kSize && plane.to_step == V::kSize && uintptr_t(target) % V::kSize == 0 && plane.copies == 1 &&
        plane.columns >= kLane / E) {
      if (plane.rows < width) return walk_last_rows<V, E, true>(plane, width, target, source);
      return walk<Tall<V, E, Have::kAll, Have::kAll, true>>(plane, 0, width, width, target, source);
    }
  }
  const bool flat = !(Stream && width * E % kCacheLine == 0) && suits_flat<E>(plane, width);
  const Index block = flat ? Flat<E>::kRows : V::kSize / E;
  const Index full = plane.rows == width ? width : plane.rows & -block;
  const Index end = full < plane.rows ? lesser(full + block, width) : full;
  if (flat) {
    if (full) walk<Flat<E>>(plane, 0, full, block, target, source);
    if (end > full) walk<Flat<E, Have::kSome>>(plane, end - block, end, block, target, source);
  } else {
    if (full) walk_tall<V, E, Stream>(plane, full, target, source);
    if (end > full) walk_last_rows<V, E, false>(plane, end, target, source);
  }
  if (end < width) {
    const tp_box zeros = {{plane.copies, plane.copy_to}, {plane.columns, plane.to_step}, {1}, 0, (width - end) * E};
    pick_copy(zeros)(&zeros, target + end * E, source, nullptr, nullptr);
  }
}

// Columns that take several passes go in strips, so that the target stays in the first cache from one to the next.
// The strips start at the source's lines.
template <class V, int E, bool Stream>
TP_NOINLINE void transpose_plane(const Plane& plane, Index width, Byte* target, const Byte* source) {
  const Index strip = (Stream ? 1024 : width * E <= kCacheLine ? 512 : 256) / E;
  Index skew = uintptr_t(source) % kCacheLine / E;
  const Index group = width == plane.rows ? group_bytes(magnitude(plane.from_step), width * E, V::kSize) : V::kSize;
  const bool one_pass = width * E <= group && !suits_flat<E>(plane, width);
  Plane part = plane;
  for (Index column = 0; column < plane.columns; column += part.columns, skew = 0) {
    const Index left = plane.columns - column;
    part.columns = left < 2 * strip || plane.columns < width || one_pass ? left : strip - skew;
    transpose_strip<V, E, Stream>(part, width, target + column * plane.to_step, source + column * E);
  }
}

// Target rows narrower than a lane: transposes into a buffer with wider ones, and copies from there.
template <int E>
void transpose_narrow(const Plane& plane, Index width, Byte* target, const Byte* source) {
  constexpr Index kAtOnce = 64;
  Byte buffer[(kAtOnce + kLane) * kLane];
  for (Index column = 0, count; column < plane.columns; column += count) {
    count = plane.columns - column < kAtOnce + kLane ? plane.columns - column : kAtOnce;
    transpose_plane<Bytes16, E, false>({plane.rows, plane.from_step, count, kLane}, kLane / E, buffer,
                                       source + column * E);
    copy_rows(target + column * plane.to_step, plane.to_step, buffer, kLane, count, width * E);
  }
}

template <class V, int E, bool Stream = false>
TP_INLINE void transpose_any_width(const Plane& plane, Index width, Byte* target, const Byte* source) {
  if (V::kLanes == 1 && width * E < kLane) transpose_narrow<E>(plane, width, target, source);
  else transpose_plane<V, E, Stream>(plane, width, target, source);
}

// Rows shorter than a lane that lie too close to the end of the source: they go through a buffer.
template <class V, int E>
TP_NOINLINE void transpose_near_limit(Plane plane, Index width, Byte* target, const Byte* source, const Byte* limit) {
  constexpr Index kAtOnce = V::kSize / E;
  Byte buffer[2 * kAtOnce * kLane] = {};
  for (Index row = 0, count; row < plane.rows; row += count) {
    const Byte* from = source + row * plane.from_step;
    const Index left = plane.rows - row;
    // Going forwards, all but the last rows are out of danger at once.
    const Index clear = plane.from_step > 0 ? lesser((limit - from - kLane) / plane.from_step, left - kAtOnce) : 0;
    count = clear >= kAtOnce ? clear : left < 2 * kAtOnce ? left : kAtOnce;
    Plane part = {count, plane.from_step, plane.columns, plane.to_step};
    if (clear < kAtOnce) {
      copy_rows(buffer, kLane, from, plane.from_step, count, plane.columns * E);
      from = buffer, part.from_step = kLane;
    }
    transpose_any_width<V, E>(part, count == left ? width - row : count, target + row * E, from);
  }
}

template <class V, int E, bool Stream>
void transpose(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  Plane plane = {box->inner.times, box->inner.source, box->middle.times, box->middle.target};
  const Index width = plane.rows + box->padding / E;
  const tp_loop outer = box->outer;
  // Small planes go together, to share the cost of planning the walk. So do those that share lines.
  const Index plane_bytes = width * plane.columns * E;
  const Index together = width * E < kLane                         ? 1
                         : share_lines(outer.target, outer.source) ? greater<Index>(8192 / plane_bytes, 16)
                         : plane_bytes <= 4096                     ? 32768 / plane_bytes
                                                                   : 1;
  const Index reach = plane.columns * E < kLane ? greater<Index>((plane.rows - 1) * plane.from_step, 0) + kLane : 0;
  for (Index left = outer.times; left; left -= plane.copies) {
    plane.copies = lesser(together, left);
    while (plane.copies > 1 && limit - source < reach + greater<Index>((plane.copies - 1) * outer.source, 0))
      --plane.copies;
    plane.copy_to = plane.copies > 1 ? outer.target : 0, plane.copy_from = outer.source;
    if (TP_UNLIKELY(limit - source < reach)) transpose_near_limit<V, E>(plane, width, target, source, limit);
    else transpose_any_width<V, E, Stream>(plane, width, target, source);
    target += plane.copies * outer.target, source += plane.copies * outer.source;
  }
  if (Stream) finish_streaming();
}

// Stream: whole lines of the target go past the caches. That pays only for a target that would not stay in them.
template <bool Stream>
tp_kernel pick_transpose(const tp_box& box) {
  return with_vector_for(box.inner.times * box.element + box.padding, [&](auto vector) {
    using V = decltype(vector);
    return with_at_least<1, 2, 4, 8>(box.element, [](auto size) -> tp_kernel {
      return transpose<V, size.value, (Stream && kCanStream && V::kLanes > 1)>;
    });
  });
}

}  // namespace
