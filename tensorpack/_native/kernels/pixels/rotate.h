// Interleaves an odd number of rows, and takes them apart again, without zips.
//
// A lane holds a power of two of elements, so with an odd K each place in a lane belongs to a different row in each
// of K consecutive lanes. Rotating every place across the K vectors by its own amount gives each row a vector of its
// own: log2(K) rounds of blends. One shuffle per row then puts its elements in order.
#pragma once

#include "pixels/limits.h"

#ifndef TP_STRUCTURE_ROWS
#define TP_STRUCTURE_ROWS 0
#endif

namespace {

// Whether the tier's own loads and stores interleave K rows, so that no shuffle is needed.
template <int K>
constexpr bool kHasStructures = K <= TP_STRUCTURE_ROWS;

template <int E, int K>
struct OddRows {
  static constexpr int kPlaces = kLane / E, kTurns = lesser(K, kPlaces);

  struct Tables {
    Byte spread[K][kLane] = {}, collect[K][kLane] = {};  // per row: to its places, and back
    Byte turning[kTurns][kLane] = {};                    // per power of two: the places that turn by it

    constexpr Tables() {
      for (int i = 0; i < K * kLane; ++i) {
        const int row = i / E % K, in_row = i / E / K * E + i % E;
        spread[row][i % kLane] = Byte(in_row);
        collect[row][in_row] = Byte(i % kLane);
      }
      for (int turn = 1; turn < kTurns; turn *= 2)
        for (int i = 0; i < kLane; ++i) turning[turn][i] = i / E % K & turn ? 0xFF : 0;
    }
  };
  static constexpr Tables kTables = Tables();

  template <int Direction, int Turn = 1, class V>
  static TP_INLINE void rotate(V (&v)[K]) {
    if constexpr (Turn < kTurns) {
      const V turning = V::repeat_lane(kTables.turning[Turn]);
      V before[K];
      TP_UNROLL for (int i = 0; i < K; ++i) before[i] = v[i];
      TP_UNROLL for (int i = 0; i < K; ++i) v[i] = blend(turning, before[(i + K + Direction * Turn) % K], before[i]);
      rotate<Direction, 2 * Turn>(v);
    }
  }

  // One vector of each row, `step` apart, becomes K vectors at `to`.
  template <class V>
  static TP_INLINE void join(Byte* to, const Byte* from, Index step) {
    V rows[K], lanes[K];
    TP_UNROLL for (int i = 0; i < K; ++i, from += step) {
      keep_running(from);
      rows[i] = V::load(from);
      if constexpr (!kHasStructures<K>) rows[i] = shuffle(rows[i], V::repeat_lane(kTables.spread[i]));
    }
    if constexpr (kHasStructures<K>) return V::template store_structures<E>(to, rows);
    rotate<1>(rows);
    TP_UNROLL for (int i = 0; i < K; ++i) lanes[i] = rows[i * kPlaces % K];
    V::store_by_lane(to, lanes);
  }

  template <class V>
  static TP_INLINE void split(V (&rows)[K], const Byte* from) {
    TP_UNROLL for (int i = 0; i < K; ++i) rows[i * kPlaces % K] = V::load_lanes(from + i * kLane, K * kLane);
    rotate<-1>(rows);
    TP_UNROLL for (int i = 0; i < K; ++i) rows[i] = shuffle(rows[i], V::repeat_lane(kTables.collect[i]));
  }
};

template <class Use>
TP_INLINE auto with_odd_rows(Index rows, Use use) {
  return with_at_least<3, 5, 7, 9>(rows, use);
}

}  // namespace
