// Copies runs of a few lines or more, without padding.
#pragma once

#include "copy/leg.h"
#include "copy/run.h"

namespace {

// Each way copies one run, and knows where the next lies.
template <void (*Way)(Byte* to, const Byte* from, Index size, const tp_loop& runs)>
void copy_long_runs(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_loop runs = box->middle;
  const Index size = box->element;
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source}) {
    for (Index left = runs.times; left; --left, to += runs.target, from += runs.source) Way(to, from, size, runs);
  }
}

// Not memcpy: on Zen 3, glibc's takes fifteen times as long if the target lies just behind the source within a page.
TP_INLINE void one_stream(Byte* to, const Byte* from, Index size, const tp_loop&) {
  cover<kLong>(to, size, [&](auto unit, Index i) TP_INLINE_LAMBDA {
    prefetch(from + i + kAhead / 2, 1), prefetch(to + i + kAhead / 2, 1);
    copy_fixed<unit.value>(to + i, from + i);
  });
}

// Each scattered run is a new stream, which the hardware would notice too late.
TP_INLINE void fetching_ahead(Byte* to, const Byte* from, Index size, const tp_loop& runs) {
  const Index ahead = (size < kAhead / 4 ? 8 : size < kAhead ? 3 : 1) * runs.source;
  cover<kLong>(to, size, [&](auto unit, Index i) TP_INLINE_LAMBDA {
    prefetch(from + i + ahead, 1);
    copy_fixed<unit.value>(to + i, from + i);
  });
}

// Whole lines go past the caches. Those at the ends of a run must be read first, so they are fetched in advance.
TP_INLINE void past_the_caches(Byte* to, const Byte* from, Index size, const tp_loop& runs) {
  const Index head = -uintptr_t(to) % kCacheLine, end = size - (size - head) % kCacheLine;
  if ((uintptr_t(to) | runs.target | size) % kCacheLine)
    prefetch(to + 4 * runs.target, 1), prefetch(to + 4 * runs.target + size - 1, 1);
  memcpy(to, from, head);
  for (Index at = head; at < end; at += kCacheLine) {
    prefetch(from + at + kAhead / 2, 1);
    TP_UNROLL for (int i = 0; i < kCacheLine; i += Bytes::kSize) Bytes::load(from + at + i).stream(to + at + i);
  }
  memcpy(to + end, from + end, size - end);
}

}  // namespace
