// Transposes. The inner loop's `rows` are strided in the source and contiguous in the target, where padding follows
// them as rows of zeros; the middle loop's `columns` are the other way round.
//
// A block is one lane of columns by one vector of rows: loads fill the upper lanes from further rows, so that no
// shuffle crosses a lane. A block that would stick out is moved back to overlap its neighbour.
#pragma once

#include "copy.h"
#include "weave.h"

namespace {

// How many of a block's rows or columns exist. With few of them, most zips fall away.
enum class Have { kAll, kSome, kFew };

template <class V, int E>
struct Block {
  static constexpr int kColumns = kLane / E, kRows = V::kSize / E, kFew = greater(kColumns / 4, lesser(kColumns / 2, 4));

  static TP_INLINE Index lanes_with(int row, Index rows) {
    TP_UNROLL for (int lanes = V::kLanes; lanes; --lanes)
      if (rows > row + (lanes - 1) * kColumns) return lanes;
    return 0;
  }

  template <Have Rows, Have Columns>
  static TP_INLINE void run(Byte* to, Index to_step, const Byte* from, Index from_step, Index rows, Index columns) {
    const Index lane_step = kColumns * from_step;
    V woven[kColumns];
    weave<E, kColumns, Rows == Have::kFew ? kFew : kColumns>(woven, [&](int row) TP_INLINE_LAMBDA {
      const V loaded = Rows == Have::kAll   ? V::load_lanes(from, lane_step)
                       : Rows == Have::kFew ? V::load_some_lanes(from, 0, row < rows)
                                            : V::load_some_lanes(from, lane_step, lanes_with(row, rows));
      from += from_step;
      keep_running(from);
      return loaded;
    });
    TP_UNROLL for (int column = 0; column < (Columns == Have::kFew ? kFew : kColumns); ++column) {
      if (Columns != Have::kAll && column >= columns) break;
      woven[column].store(to);
      to += to_step;
      keep_running(to);
    }
  }
};

struct Plane {
  Index rows, from_step;  // `rows` in the source; the target has `width`
  Index columns, to_step;
};

// Blocks over target rows [first, end), which hold a whole block.
template <class V, int E, Have Rows, Have Columns>
TP_NOINLINE void transpose_blocks(Plane plane, Index first, Index end, Byte* target, const Byte* source) {
  using B = Block<V, E>;
  constexpr Index kLineRows = kCacheLine / E;  // finish a line of the target before moving on
  const Index last_row = end - B::kRows, last_column = greater<Index>(plane.columns - B::kColumns, 0);
  for (Index line = first; line < end; line += kLineRows) {
    const Index line_end = lesser(line + kLineRows, end);
    for (Index c = 0; c < plane.columns; c += B::kColumns) {
      const Index column = lesser(c, last_column);
      for (Index r = line; r < line_end; r += B::kRows) {
        const Index row = lesser(r, last_row);
        B::template run<Rows, Columns>(target + column * plane.to_step + row * E, plane.to_step,
                                       source + row * plane.from_step + column * E, plane.from_step, plane.rows - row,
                                       plane.columns);
      }
    }
  }
}

// A plane whose target rows hold a whole vector. With fewer columns than a block, it reads past them.
template <class V, int E>
TP_INLINE void transpose_plane(const Plane& plane, Index width, Byte* target, const Byte* source) {
  using B = Block<V, E>;
  const bool whole = plane.columns >= B::kColumns;
  const Index full = plane.rows == width ? width : plane.rows / B::kRows * B::kRows;
  if (full) {
    if (whole) transpose_blocks<V, E, Have::kAll, Have::kAll>(plane, 0, full, target, source);
    else if (plane.columns <= B::kFew) transpose_blocks<V, E, Have::kAll, Have::kFew>(plane, 0, full, target, source);
    else transpose_blocks<V, E, Have::kAll, Have::kSome>(plane, 0, full, target, source);
  }
  const Index end = full < plane.rows ? lesser(full + B::kRows, width) : full, first = end - B::kRows;
  if (end > full) {
    if (!whole) transpose_blocks<V, E, Have::kSome, Have::kSome>(plane, first, end, target, source);
    else if (plane.rows - first <= B::kFew) transpose_blocks<V, E, Have::kFew, Have::kAll>(plane, first, end, target, source);
    else transpose_blocks<V, E, Have::kSome, Have::kAll>(plane, first, end, target, source);
  }
  if (end < width) {
    const tp_box zeros = {{1}, {plane.columns, plane.to_step}, {1}, 0, (width - end) * E};
    pick_copy(zeros)(&zeros, target + end * E, source, nullptr, nullptr);
  }
}

// Target rows narrower than a lane: transposes into a buffer with wider ones, and copies from there.
template <int E>
void transpose_narrow(const Plane& plane, Index width, Byte* target, const Byte* source) {
  constexpr Index kAtOnce = 64;
  Byte buffer[(kAtOnce + kLane) * kLane];
  for (Index column = 0, count; column < plane.columns; column += count) {
    count = plane.columns - column < kAtOnce + kLane ? plane.columns - column : kAtOnce;
    transpose_plane<Bytes16, E>({plane.rows, plane.from_step, count, kLane}, kLane / E, buffer, source + column * E);
    copy_rows(target + column * plane.to_step, plane.to_step, buffer, kLane, count, width * E);
  }
}

template <class V, int E>
TP_INLINE void transpose_any_width(const Plane& plane, Index width, Byte* target, const Byte* source) {
  if (V::kLanes == 1 && width * E < kLane) transpose_narrow<E>(plane, width, target, source);
  else transpose_plane<V, E>(plane, width, target, source);
}

// Rows shorter than a lane that lie too close to the end of the source: they go through a buffer.
template <class V, int E>
TP_NOINLINE void transpose_near_limit(Plane plane, Index width, Byte* target, const Byte* source, const Byte* limit) {
  constexpr Index kAtOnce = Block<V, E>::kRows;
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

template <class V, int E>
void transpose(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  const Plane plane = {box->inner.times, box->inner.source, box->middle.times, box->middle.target};
  const Index width = plane.rows + box->padding / E;
  const Index reach = plane.columns * E < kLane ? greater<Index>((plane.rows - 1) * plane.from_step, 0) + kLane : 0;
  const tp_loop outer = box->outer;
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source) {
    if (TP_UNLIKELY(limit - source < reach)) transpose_near_limit<V, E>(plane, width, target, source, limit);
    else transpose_any_width<V, E>(plane, width, target, source);
  }
}

tp_kernel pick_transpose(const tp_box& box) {
  return with_vector_for(box.inner.times * box.element + box.padding, [&](auto vector) {
    return with_at_least<1, 2, 4, 8>(box.element,
                                     [](auto size) -> tp_kernel { return transpose<decltype(vector), size.value>; });
  });
}

}  // namespace
