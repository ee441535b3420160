// Offers the resampling kernels. Every tier has them all.
#pragma once

#include "offers.h"
#include "resample/across.h"
#include "resample/down.h"
#include "resample/pairs.h"
#include "resample/split.h"

namespace {

// These two are given the same box, so one tier takes both.
inline tp_kernel pick_arrange_taps(const tp_box& box) {
  return box.inner.source > 1 ? arrange_pairs : takes_planes(box) ? arrange_slots : nullptr;
}

inline tp_kernel pick_filter_across(const tp_box& box) {
  if (box.inner.source > 1)
    return with_at_least<1, 3, 4>(box.middle.times, [](auto count) -> tp_kernel { return filter_pixels<count.value>; });
  if (!takes_planes(box)) return nullptr;
  return box.element > 2 ? filter_planes<kLong> : box.outer.times > 2 ? filter_planes<kShort> : filter_planes<kOneStep>;
}

}  // namespace

TP_OFFERS(resampling,
          {TP_SPLIT_ROW, TP_PLAIN, pick_split_row},
          {TP_ARRANGE_TAPS, TP_PLAIN, pick_arrange_taps},
          {TP_FILTER_ACROSS, TP_PLAIN, pick_filter_across},
          {TP_FILTER_DOWN, TP_PLAIN, pick_filter_down},
          {TP_BLEND_DOWN, TP_PLAIN, pick_blend_down})
