// A transpose of any box whose target rows hold a line. A band of columns (the middle loop) goes along a stretch of
// rows (the inner loop), and then the next band does, while the stretch is still in the caches. A band has a lane,
// half a line, or a whole one, which reads rows that compete only once. band_choice.h fits the walk to the box.
//
// Some CPUs start on the lines of many stores at once. If too many of those share a set of the first cache, they evict
// each other, and take up to ten times as long. So in a `Crowded` target only `kWays` columns of a band are written at
// once. The others wait in a buffer, and follow one by one.
#pragma once

#include "any_box.h"
#include "avx512/band_blocks.h"

namespace {

constexpr Index kUsualStretch = 256;  // rows; a line of each fits the first cache

struct BandWalk {
  Index stretch;  // at most the usual one if the target is crowded
  bool streams;
  bool fetches_next_stretch;  // in order, if the tensor is huge
  // How many bytes ahead lines are fetched: of each store, unless this is 0, and of each load of a whole line.
  Index beyond_stores, beyond_loads;
};

// At least a line, in stores that each keep to one.
TP_INLINE void copy_by_lines(bool stream, Byte* to, const Byte* from, Index size) {
  const Index head = before_a_line(to), end = size - (size - head) % kCacheLine;
  if (head) Part::of(head).store(to, Bytes::load(from));
  for (Index at = head; at < end; at += kCacheLine) {
    if (stream) Bytes::load(from + at).stream(to + at);
    else Bytes::load(from + at).store(to + at);
  }
  if (end < size) Part::of(size - end).store(to + end, Bytes::load(from + end));
}

template <int E, int Band, bool Huge, bool Crowded>
TP_NOINLINE void walk_bands(const tp_box& box, const BandWalk walk, Byte* target, const Byte* source) {
  constexpr Index kSide = Bytes::kSize / E, kColumns = Band / E;
  constexpr Index kWaiting = Crowded ? greater<Index>(kColumns - kWays, 0) : 0;
  constexpr Index kApart = kUsualStretch * E + 3 * kCacheLine;  // in the buffer, with room for a last stretch's rest
  const tp_loop outer = box.outer, rows = box.inner, columns = box.middle;
  const Index pace = walk.fetches_next_stretch * rows.source * kCacheLine / (rounded_up(columns.times, kColumns) * E);
  const bool stream = Huge && walk.streams, in_step = columns.target % kHalfLine == 0;
  const Part padding = Part::of(box.padding);
  // The CPUs that pick these kinds of band all fetch to the first cache, and a test for each line is slow to compile.
  const Prefetcher fetch = Crowded || Band == kLane ? Prefetcher{true} : Prefetcher();
  alignas(kCacheLine) Byte buffer[kWaiting * kApart + kCacheLine];
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source) {
    for (Index first = 0, count; first < rows.times; first += count) {
      Byte* const to = target + first * E;
      const Byte* const from = source + first * rows.source;
      const Index left = rows.times - first, skew = in_step ? before_a_line(to) / E : 0;
      count = left - kSide < walk.stretch ? left : walk.stretch - (kSide - skew) % kSide;
      const Byte* next = pace ? from + count * rows.source : from;
      const Index band_skew = rows.source % Band ? 0 : before_a_line(from) % Band / E;
      TP_FOR_PLACES(band, from, InBlocks{columns, kColumns, band_skew, to, from}) {
        Byte* const waiting = buffer + uintptr_t(band) % kCacheLine;
        TP_FOR_PLACES(to, from, InBlocks{{count, E, rows.source}, kSide, skew, band, from}) {
          Byte* const seat = waiting + (to - band);
          const bool streams = stream && !before_a_line(to);
          const auto row = [&](int) TP_INLINE_LAMBDA {
            fetch(from + walk.beyond_loads);
            return load_and_step(from, rows.source);
          };
          const auto put = [&](Bytes line, Byte* to, int column) TP_INLINE_LAMBDA {
            if (Huge) fetch(next), next += pace, keep_running(next);
            if (!streams && walk.beyond_stores) fetch(to + walk.beyond_stores);
            if (kWaiting && column >= kWays) line.store(seat + (column - kWays) * kApart);
            else if (streams) line.stream(to);
            else line.store(to);
          };
          if constexpr (Band == kCacheLine) transpose_square<E>(to, columns.target, row, put);
          else if constexpr (Band == kHalfLine) transpose_half_line<E>(to, columns.target, from, rows.source, put);
          else transpose_lane<E>(to, columns.target, from, rows.source, put);
        }
        _Pragma("GCC unroll 1") for (Index i = 0; i < kWaiting; ++i)
          copy_by_lines(stream, band + (kWays + i) * columns.target, waiting + i * kApart, count * E);
        if (!box.padding || count < left) continue;
        _Pragma("GCC unroll 1") for (Index i = 0; i < kColumns; ++i)
          padding.store(band + i * columns.target + count * E, Bytes::zero());
      }
    }
  }
  if (Huge) finish_streaming();
}

template <class Walker, int E, int Band, bool Huge, bool Crowded = false>
void transpose_bands(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  walk_bands<E, Band, Huge, Crowded>(*box, Walker::walk(*box, Band, Huge, target), target, source);
}

}  // namespace
