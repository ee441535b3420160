// Transposes the inner loop's rows and the middle loop's columns. In the target, padding follows the rows as rows of
// zeros. This file cuts the work into strips, and deals with the edges.
#pragma once

#include "copy/run.h"
#include "transpose/limits.h"
#include "transpose/short_rows.h"
#include "transpose/tours.h"

namespace {

// The tour of the latest strip. Within one call, the steps and the width never change.
struct LatestTour {
  Tour tour;
  Index columns = 0, copies = 0, skew = 0;

  template <class V, int E, bool Stream>
  TP_INLINE void run(const Matrix& strip, Index width, Byte* target, const Byte* source) {
    const Index now = skew_of<V>(strip, target);
    if (strip.columns != columns || strip.copies != copies || now != skew) {
      columns = strip.columns, copies = strip.copies, skew = now;
      plan_strip<V, E, Stream>(tour, strip, width, skew);
    }
    tour.run(target, source);
  }
};

// Columns that take several passes go in strips, so that the target stays in the first cache from one to the next.
// The strips start at the source's lines.
template <class V, int E, bool Stream>
TP_NOINLINE void transpose_plane(LatestTour& latest, const Matrix& plane, Index width, Byte* target,
                                 const Byte* source) {
  const Index strip = (Stream ? 1024 : width * E <= kCacheLine ? 512 : 256) / E;
  Index skew = uintptr_t(source) % kCacheLine / E;
  const Index group = width == plane.rows ? group_bytes(magnitude(plane.from_step), width * E, V::kSize) : V::kSize;
  const bool one_pass = width * E <= group && !suits_flat<E>(plane, width);
  Matrix part = plane;
  for (Index column = 0; column < plane.columns; column += part.columns, skew = 0) {
    const Index left = plane.columns - column;
    part.columns = left < 2 * strip || plane.columns < width || one_pass ? left : strip - skew;
    latest.run<V, E, Stream>(part, width, target + column * plane.to_step, source + column * E);
  }
}

// Target rows narrower than a lane: transposes into a buffer with wider ones, and copies from there.
template <int E>
void transpose_narrow(LatestTour& latest, const Matrix& plane, Index width, Byte* target, const Byte* source) {
  constexpr Index kAtOnce = 64;
  Byte buffer[(kAtOnce + kLane) * kLane];
  for (Index column = 0, count; column < plane.columns; column += count) {
    count = plane.columns - column < kAtOnce + kLane ? plane.columns - column : kAtOnce;
    latest.run<Bytes16, E, false>({plane.rows, plane.from_step, count, kLane}, kLane / E, buffer, source + column * E);
    copy_rows(target + column * plane.to_step, plane.to_step, buffer, kLane, count, width * E);
  }
}

template <class V, int E, bool Stream = false>
TP_INLINE void transpose_any_width(LatestTour& latest, const Matrix& plane, Index width, Byte* target,
                                   const Byte* source) {
  if (V::kLanes == 1 && width * E < kLane) transpose_narrow<E>(latest, plane, width, target, source);
  else transpose_plane<V, E, Stream>(latest, plane, width, target, source);
}

// Rows shorter than a lane that lie too close to the end of the source: they go through a buffer.
template <class V, int E>
TP_NOINLINE void transpose_near_limit(Matrix plane, Index width, Byte* target, const Byte* source, const Byte* limit) {
  constexpr Index kAtOnce = V::kSize / E;
  Byte buffer[2 * kAtOnce * kLane] = {};
  for (Index row = 0, count; row < plane.rows; row += count) {
    const Byte* from = source + row * plane.from_step;
    const Index left = plane.rows - row;
    // Going forwards, all but the last rows are out of danger at once.
    const Index clear = plane.from_step > 0 ? lesser((limit - from - kLane) / plane.from_step, left - kAtOnce) : 0;
    count = clear >= kAtOnce ? clear : left < 2 * kAtOnce ? left : kAtOnce;
    Matrix part = {count, plane.from_step, plane.columns, plane.to_step};
    if (clear < kAtOnce) {
      copy_rows(buffer, kLane, from, plane.from_step, count, plane.columns * E);
      from = buffer, part.from_step = kLane;
    }
    LatestTour fresh;
    transpose_any_width<V, E>(fresh, part, count == left ? width - row : count, target + row * E, from);
  }
}

template <class V, int E, bool Stream>
void transpose(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  Matrix plane = {box->inner.times, box->inner.source, box->middle.times, box->middle.target};
  const Index width = plane.rows + box->padding / E;
  const tp_loop outer = box->outer;
  // Small planes go together, to share the cost of planning the walk. So do those that share lines.
  const Index plane_bytes = width * plane.columns * E;
  const Index sharing = greater<Index>(8192 / plane_bytes & ~1, 16);  // even, so that they can go in pairs
  const Index together = width * E < kLane                         ? 1
                         : share_lines(outer.target, outer.source) ? sharing
                         : plane_bytes <= kSmallPlane              ? 32768 / plane_bytes
                                                                   : 1;
  const Index reach = plane.columns * E < kLane ? greater<Index>((plane.rows - 1) * plane.from_step, 0) + kLane : 0;
  LatestTour latest;
  for (Index left = outer.times; left; left -= plane.copies) {
    plane.copies = lesser(together, left);
    while (plane.copies > 1 && limit - source < reach + greater<Index>((plane.copies - 1) * outer.source, 0))
      --plane.copies;
    plane.copy_to = plane.copies > 1 ? outer.target : 0, plane.copy_from = outer.source;
    if (TP_UNLIKELY(limit - source < reach)) transpose_near_limit<V, E>(plane, width, target, source, limit);
    else transpose_any_width<V, E, Stream>(latest, plane, width, target, source);
    target += plane.copies * outer.target, source += plane.copies * outer.source;
  }
  if (Stream) finish_streaming();
}

// Stream: whole lines of the target go past the caches. That pays only for a target that would not stay in them.
template <bool Stream>
tp_kernel pick_transpose(const tp_box& box) {
  if (const tp_kernel kernel = Stream ? nullptr : pick_short_rows(box)) return kernel;
  return with_vector_for(width_of(box), [&](auto vector) {
    using V = decltype(vector);
    return with_at_least<1, 2, 4, 8>(box.element, [](auto size) -> tp_kernel {
      return transpose<V, size.value, (Stream && kCanStream && V::kLanes > 1)>;
    });
  });
}

}  // namespace
