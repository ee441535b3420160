// Which boxes a transpose takes, and what it costs. The inner loop has the rows, and the middle one the columns.
#pragma once

#include "any_box.h"
#include "pixels/limits.h"

namespace {

// Planes of up to so many bytes go in batches, which share one walk and do not stream.
constexpr Index kSmallPlane = 4096;

// Bytes in a row of the target.
TP_INLINE Index width_of(const tp_box& box) { return box.inner.times * box.element + box.padding; }

struct TransposeLimits : AnyBox {
  static constexpr bool kStreamsOnEveryTier = true;
  static constexpr Index kMostPlanes = 32;  // that memory serves at once
  static constexpr Index kFewPlanes = 24;   // that it serves as well while the target is being streamed in turns

  static bool takes(const tp_box& box) {
    const tp_loop& rows = box.inner;
    if (!zips(box) || (rows.times == 1 && !box.padding)) return false;
    if (RegroupLimits::takes_elements({{1}, rows, {1}, box.element, box.padding})) return false;
    // One channel out of wide pixels is a transpose with a single column.
    return box.middle.times > 1 || (magnitude(rows.source) <= kCacheLine && rows.times * box.element >= kLane);
  }

  // The cycles that one plane loses to rows that evict each other.
  static Index thrashing(const tp_box& box) {
    const tp_loop &planes = box.outer, &columns = box.middle, &rows = box.inner;
    const Index width = width_of(box), height = columns.times * box.element;
    Index lost = 0;
    if (box.element == 1) {  // only then has a block more rows than a set has ways
      const bool in_pairs = planes.target == width && width == kCostedVector &&
                            (rows.times == width || (rows.times <= kLane && kLane <= height));
      const bool is_staged =
          kLane < width && width == columns.target && width == rows.times && width < kCostedVector && height >= kLane;
      if (width <= kCostedVector && !in_pairs) lost += columns.times * lost_per_visit(columns.target, columns.times);
      if (height < kCostedVector && !is_staged) lost += rows.times * lost_per_visit(rows.source, rows.times);
    }
    if (planes.times > 1 && magnitude(planes.target) <= kCacheLine)  // these go together, so their rows compete too
      lost += rows.times * (rounded_up(height, kLane) / kLane) * lost_per_visit(rows.source, rows.times * planes.times);
    return lost;
  }
  static bool thrashes(const tp_box& box) { return thrashing(box); }

  // Whole blocks, however little of them is used.
  static double cycles(const tp_box& box) {
    const Index columns = box.middle.times, element = box.element;
    const Index data = box.inner.times * element, height = columns * element, width = width_of(box);
    const double lane_by_vector = element == 1 ? 36 : element == 2 ? 14 : element == 4 ? 6 : 3;
    const double block = lane_by_vector * (lesser(data, height) <= kLane / 4 ? 0.6 : 1);
    const Index least = width >= kCostedVector || height < kCostedVector ? 2 : 1;
    const Index lanes = greater(rounded_up(data, kLane) / kLane, least);
    const double shuffling = block * lanes / 2 * (rounded_up(height, kLane) / kLane);
    const double buffering = width < kLane ? 100 + 2.0 * columns : 0;
    const double plane = greater(shuffling + buffering, double(columns) * width / 24) + thrashing(box);
    return box.outer.times * (100.0 / box.outer.times + 4 + plane);
  }

  // It must have few planes, and fill whole lines at once.
  static bool streams_well(const tp_box& box) {
    const tp_loop &columns = box.middle, &rows = box.inner;
    const Index width = width_of(box);
    const bool from_planes = rows.times <= kMostPlanes && columns.target == width && width % kCostedVector == 0;
    const bool to_planes = columns.times <= kMostPlanes && columns.target % kCacheLine == 0 && !collides(columns.target);
    return (from_planes || (to_planes && reads_in_order(box))) && columns.times * width > kSmallPlane;
  }
  static bool reads_in_order(const tp_box& box) { return magnitude(box.inner.source) <= 4 * kCacheLine; }
  static bool reads_few_streams(const tp_box& box) {
    const tp_loop& rows = box.inner;
    return reads_in_order(box) || (rows.times <= kFewPlanes && !lost_per_visit(rows.source, rows.times));
  }
};

}  // namespace
