// A transpose into a target that would not stay in the caches. A strip of columns at a time goes to a buffer, and from
// there past the caches in long runs. So memory takes one strip while the next is shuffled.
#pragma once

#include "copy/long_runs.h"
#include "transpose/transpose.h"

namespace {

void transpose_relayed(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte* buffer) {
  const tp_loop columns = box->middle;
  const Index at_once = box->strip_columns, apart = box->strip_step;
  const Index width = width_of(*box);
  const bool joined = apart == width && columns.target == width;
  const tp_box strip = {{1}, {at_once, apart, columns.source}, box->inner, box->element, box->padding};
  const tp_box runs = {{1}, {joined ? 1 : at_once, columns.target, apart}, {1}, joined ? at_once * width : width};
  const Leg strips(columns.times, at_once, columns.target, columns.source);
  const tp_kernel shuffle_strip = pick_transpose<false>(strip);
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source}) {
    TP_FOR_PLACES(to, from, Along{strips, to, from}) {
      shuffle_strip(&strip, buffer, from, limit, nullptr);
      copy_long_runs<past_the_caches>(&runs, to, buffer, nullptr, nullptr);
    }
  }
  finish_streaming();
}

tp_kernel pick_transpose_relayed(const tp_box& box) {
  return kCanStream ? transpose_relayed : pick_transpose<false>(box);
}

}  // namespace
