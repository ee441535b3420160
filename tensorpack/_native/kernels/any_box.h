// What the planner asks of a kernel. Each family's limits.h overrides these answers, and needs no vectors to do so.
//
// Its `cycles(box)` is a rough time for the box's three loops, good enough to rank routes. The figures were fitted on
// Zen 3 with AVX2.
#pragma once

#include "kernel.h"
#include "vec/base.h"

namespace {

struct AnyBox {
  static constexpr tp_fusion kFusion = TP_NOT_FUSED;
  static constexpr bool kStreamsOnEveryTier = false;
  static constexpr bool kOptional = false;  // worth using only where the strongest tier offers it

  static bool takes(const tp_box&) { return true; }
  // Whether its rows evict each other before their lines are used up.
  static bool thrashes(const tp_box&) { return false; }
  // Whether it keeps up with memory by itself.
  static bool streams_well(const tp_box&) { return true; }
  static bool reads_in_order(const tp_box&) { return true; }
  // Whether a huge move may read memory by itself, without a copy of its source in scratch.
  static bool reads_few_streams(const tp_box&) { return true; }
};

constexpr Index kCostedVector = 2 * kLane;

constexpr Index rounded_up(Index count, Index unit) { return (count + unit - 1) / unit * unit; }
inline double runs_of(const tp_box& box) { return double(box.outer.times) * box.middle.times; }
inline double elements_of(const tp_box& box) { return runs_of(box) * box.inner.times; }

// Whether zips can move the elements, and the padding is whole ones.
inline bool zips(const tp_box& box) {
  return (box.element == 1 || box.element == 2 || box.element == 4 || box.element == 8) && box.padding % box.element == 0;
}

// The cycles that each visit loses to one of so many rows, `step` apart, because the others have evicted its line.
inline Index lost_per_visit(Index step, Index rows) {
  return rows <= kWays || !collides(step) ? 0 : step % kSameSet ? 2 : 6;
}

}  // namespace
