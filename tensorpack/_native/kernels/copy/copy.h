// Copies runs of bytes and zeroes the padding behind each. A fill is the case of empty runs.
#pragma once

#include "copy/long_runs.h"

namespace {

constexpr Index kVeryLongRun = 16 << 10;

// Zeros go first and may reach back over the run: 24 bytes behind a run of 40 take one store of 32.
TP_INLINE Index zeroed_bytes(Index run, Index padding) {
  Index rounded = 1;
  while (rounded < padding && rounded < kLong) rounded *= 2;
  return padding && padding <= rounded && rounded <= run + padding ? rounded : padding;
}

template <int RunUnit, int ZeroUnit>
void copy_runs(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_loop outer = box->outer, runs = box->middle;
  const Index size = box->element, zeros = zeroed_bytes(size, box->padding), zeros_at = size + box->padding - zeros;
  for (Index o = 0; o < outer.times; ++o) {
    Byte* to = target + o * outer.target;
    const Byte* from = source + o * outer.source;
    for (Index left = runs.times; left; --left, to += runs.target, from += runs.source) {
      zero_run<ZeroUnit>(to + zeros_at, zeros);
      copy_run<RunUnit>(to, from, size);
    }
  }
}

// Short runs without padding, where the loop would cost as much as the copy. With `Exact`, a run is one unit.
template <int Unit, bool Exact>
void copy_short_runs(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_loop runs = box->middle;
  const Index second = box->element - Unit;
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source}) {
    _Pragma("GCC unroll 4") for (Index left = runs.times; left; --left, to += runs.target, from += runs.source) {
      copy_fixed<Unit>(to, from);
      if constexpr (!Exact) copy_fixed<Unit>(to + second, from + second);
    }
  }
}

// These touch nothing outside the runs and their padding, and suit any box.
tp_kernel pick_exact_runs(const tp_box& box) {
  return with_unit_for(box.element, [&](auto run) -> tp_kernel {
    if constexpr (0 < run.value && run.value <= kLane) {
      if (!box.padding && box.middle.times >= 16)
        return box.element == run.value ? copy_short_runs<run.value, true> : copy_short_runs<run.value, false>;
    }
    return with_unit_for(zeroed_bytes(box.element, box.padding),
                         [](auto zeros) -> tp_kernel { return copy_runs<decltype(run)::value, zeros.value>; });
  });
}

// Runs of part of a line, whose neighbours on one side are the outer loop's next turns. Those go together, so that
// each line is fetched once. Lane by lane, since a wider store could straddle two lines.
template <int Size>
void copy_neighbours(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  constexpr int kTogether = 4;
  const tp_loop outer = box->outer, runs = box->middle;
  const bool aligned = (uintptr_t(target) | runs.target | outer.target) % Size == 0;
  Index left = outer.times;
  for (; left >= kTogether; left -= kTogether, target += kTogether * outer.target, source += kTogether * outer.source) {
    Byte* to = target;
    const Byte* from = source;
    for (Index run = 0; run < runs.times; ++run, to += runs.target, from += runs.source) {
      TP_UNROLL for (int i = 0; i < kTogether; ++i) {
        if (aligned) copy_fixed<Size>(to + i * outer.target, from + i * outer.source);
        else
          TP_UNROLL for (int at = 0; at < Size; at += kLane)
              copy_fixed<kLane>(to + i * outer.target + at, from + i * outer.source + at);
      }
    }
  }
  tp_box rest = *box;
  rest.outer.times = left;
  copy_runs<Size, 0>(&rest, target, source, limit, nullptr);
}

tp_kernel pick_copy(const tp_box& box) {
  if (!box.padding && box.element >= kVeryLongRun) return copy_long_runs<one_stream>;
  if (!box.padding && box.element >= kLong && box.middle.source >= 2 * box.element)
    return copy_long_runs<fetching_ahead>;
  if (!box.padding && (box.outer.source == box.element || box.outer.target == box.element)) {
    if (box.element == 16) return copy_neighbours<16>;
    if (box.element == 32) return copy_neighbours<32>;
  }
  return pick_exact_runs(box);
}

}  // namespace
