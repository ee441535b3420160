// Offers the resampling kernels. Every tier has them all.
#pragma once

#include "offers.h"
#include "resample/across.h"
#include "resample/down.h"
#include "resample/split.h"

TP_OFFERS(resampling,
          {TP_SPLIT_ROW, TP_PLAIN, pick_split_row},
          {TP_ARRANGE_TAPS, TP_PLAIN, pick_arrange_taps},
          {TP_FILTER_ACROSS, TP_PLAIN, pick_filter_across},
          {TP_FILTER_DOWN, TP_PLAIN, pick_filter_down},
          {TP_BLEND_DOWN, TP_PLAIN, pick_blend_down})
