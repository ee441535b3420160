// What a transpose works on. `rows` are strided in the source and contiguous in the target; `columns` are the other
// way round.
#pragma once

#include "kernel.h"

namespace {

// How many of so many rows, `step` apart, share a set.
TP_INLINE Index rows_per_set(Index rows, Index step) { return rows * lesser(step & -step, kSameSet) / kSameSet; }

// Whether the rows are planes, and the columns pixels that follow each other, padding and all.
TP_INLINE bool makes_dense_pixels(const tp_box& box) {
  const Index pixel = box.middle.target;
  return pixel == box.inner.times * box.element + box.padding && pixel <= magnitude(box.inner.source);
}

TP_INLINE bool share_lines(Index to_step, Index from_step) {
  return lesser(magnitude(to_step), magnitude(from_step)) <= kCacheLine;
}

struct Matrix {
  Index rows, from_step;  // `rows` in the source; the target has `width`
  Index columns, to_step;
  Index copies = 1, copy_to = 0, copy_from = 0;  // further planes
  Index jump = 0;                                // in the source, before the rows of a target line's second half
  Index zeros = 0;                               // bytes behind each column, for a block that writes them too
};

// What a block must know of its plane.
struct Steps {
  Index to_step, from_step, rows, columns, jump, zeros;
};

// The part of a plane that goes through the registers at once. A narrow block uses fewer columns than it loads.
// One that shares leaves its last columns to the next block.
struct BlockShape {
  Index element, rows, columns;
  bool narrow, streams, shares = false;

  constexpr Index lines() const { return rows * columns * element / kCacheLine; }
};

}  // namespace
