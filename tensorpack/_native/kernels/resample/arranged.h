// What both horizontal kernels share. arrange_taps writes once, for all rows and channels:
//
//   an `Arranged` | for each group of results, a shuffle and then weights | where each window of the row starts
#pragma once

#include "resample/products.h"
#include "resample/taps.h"

namespace {

constexpr int kResults = 2 * kFloats;  // that are stored at once

TP_INLINE Index stores_of(const tp_taps& taps) { return (taps.count + kResults - 1) / kResults; }

// Results past the end repeat the last.
TP_INLINE Index within(const tp_taps& taps, Index result) { return lesser<Index>(result, taps.count - 1); }

// Where the taps of `number` results begin.
struct Spread {
  int32_t least = INT32_MAX, most = 0;

  TP_INLINE Spread(const tp_taps& taps, Index first, int number) {
    for (Index i = first; i < first + number; ++i)
      least = lesser(least, taps.firsts[within(taps, i)]), most = greater(most, taps.firsts[within(taps, i)]);
  }
};

// The most pixels between the first taps of any results that would share a window.
inline Index widest_spread(const tp_taps& taps, int sharing) {
  int32_t widest = 0;
  for (Index first = 0; first < taps.count; first += sharing) {
    const Spread spread(taps, first, sharing);
    widest = greater(widest, spread.most - spread.least);
  }
  return widest;
}

struct alignas(kCacheLine) Arranged {
  tp_taps taps;
  int sharing;  // how many results share a window
  Index starts_offset;
  Index lines_ahead, step_ahead;  // to ask for with each store

  Arranged(const tp_box& box, const tp_taps& taps, int sharing, Index starts_offset)
      : taps(taps), sharing(sharing), starts_offset(starts_offset) {
    const Index share = box.inner.third / stores_of(taps);
    lines_ahead = lesser<Index>((share + kCacheLine - 1) / kCacheLine, kResults * taps.longest);
    step_ahead = lines_ahead ? share / lines_ahead + 1 : 0;
  }
  TP_INLINE Byte* groups() { return reinterpret_cast<Byte*>(this + 1); }
  TP_INLINE int32_t* starts() { return reinterpret_cast<int32_t*>(groups() + starts_offset); }
};

// Asks for a later source row bit by bit, so that it arrives while this one is being filtered. The rows of a crop are
// short and far apart, and the hardware does not see them coming.
struct Ahead {
  const Byte* next;
  Index lines, step;

  TP_INLINE Ahead(const Byte* row, const Arranged& arranged)
      : next(row), lines(row ? arranged.lines_ahead : 0), step(arranged.step_ahead) {}
  TP_INLINE void fetch() {
    for (Index line = 0; line < lines; ++line, next += step) __builtin_prefetch(next);
  }
};

}  // namespace
