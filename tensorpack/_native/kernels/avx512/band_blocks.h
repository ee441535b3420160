// The blocks that turn a band of columns into one line of each. `put` gets every line, its place and its column.
#pragma once

#include "avx512/gather.h"
#include "transpose/blocks.h"

namespace {

// A band of a whole line. Zips transpose within the lanes, and moving whole lanes does the rest. `row(i)` is called
// in order.
template <int E, class Row, class Put>
TP_INLINE void transpose_square(Byte* to, Index to_step, Row row, Put put) {
  constexpr int K = kLane / E;
  Bytes woven[Bytes::kLanes][K], lines[Bytes::kLanes];
  TP_UNROLL for (int group = 0; group < Bytes::kLanes; ++group)
    weave<E>(woven[group], [&](int i) TP_INLINE_LAMBDA { return row(group * K + i); });
  TP_UNROLL for (int i = 0; i < K; ++i, to += to_step) {
    keep_running(to);
    transpose_lanes(lines, [&](int group) TP_INLINE_LAMBDA { return woven[group][i]; });
    TP_UNROLL for (int lane = 0; lane < Bytes::kLanes; ++lane) put(lines[lane], to + lane * K * to_step, lane * K + i);
  }
}

// Within the caches, AVX2's smaller blocks catch up with squares that overlap much, or whose lines compete.
template <int E>
TP_INLINE bool squares_pay_in_caches(Index pixels, Index channels, Index to_step) {
  constexpr Index kSide = Bytes::kSize / E;
  if (pixels < 4 * kSide && pixels % kSide) return false;
  return rows_per_set(kSide, to_step) <= kWays && (E != 2 || channels >= 3 * kSide);
}

template <int E, class Put>
TP_INLINE void transpose_half_line(Byte* to, Index to_step, const Byte* from, Index from_step, Put put) {
  constexpr int K = kLane / E;
  Bytes woven[2][K];
  TP_UNROLL for (int group = 0; group < 2; ++group, from += K * from_step) {
    weave<E>(woven[group], [&](int) TP_INLINE_LAMBDA {
      const Bytes loaded = Bytes::join(Bytes::Half::load(from), Bytes::Half::load(from + K * from_step));
      from += from_step;
      keep_running(from);
      return loaded;
    });
  }
  TP_UNROLL for (int i = 0; i < K; ++i, to += to_step) {
    keep_running(to);
    TP_UNROLL for (int odd = 0; odd < 2; ++odd)
      put(every_other_lane(odd, woven[0][i], woven[1][i]), to + odd * K * to_step, odd * K + i);
  }
}

template <int E, class Put>
TP_INLINE void transpose_lane(Byte* to, Index to_step, const Byte* from, Index from_step, Put put) {
  Bytes lines[kLane / E];
  Tall<Bytes, E>::load(lines, from, from_step, 0);
  TP_UNROLL for (int i = 0; i < kLane / E; ++i, to += to_step) keep_running(to), put(lines[i], to, i);
}

}  // namespace
