// The one shuffle behind transposing, interleaving and de-interleaving.
#pragma once

#include "kernel.h"

namespace {

// Interleaves the E-byte elements of K rows, within each lane, in log2(K) rounds of zips. With K * E = 16 that is a
// transpose. `row(i)` is called for each i below Live, in order; the other rows are zero, and cost no zips.
template <int E, int K, int Live = K, int First = 0, class V, class Row>
TP_INLINE void weave(V (&out)[K], Row&& row) {
  if constexpr (First >= Live) {
    TP_UNROLL for (int i = 0; i < K; ++i) out[i] = V::zero();
  } else if constexpr (K == 1) {
    out[0] = row(First);
  } else {
    V upper[K / 2], lower[K / 2];
    weave<E, K / 2, Live, First>(upper, row);
    weave<E, K / 2, Live, First + K / 2>(lower, row);
    TP_UNROLL for (int i = 0; i < K / 2; ++i) {
      out[2 * i] = zip_low<E * K / 2>(upper[i], lower[i]);
      out[2 * i + 1] = zip_high<E * K / 2>(upper[i], lower[i]);
    }
  }
}

// The argument of `shuffle` for one lane. Bytes that are not set become zero.
struct LaneTable {
  Byte from[kLane];

  LaneTable() { memset(from, 0x80, kLane); }
  TP_NOINLINE void set(Index to, Index source, Index bytes) {
    for (Index i = 0; i < bytes; ++i) from[size_t(to + i) % kLane] = Byte(source + i);
  }
  template <class V>
  TP_INLINE V in_every_lane() const {
    return V::repeat_lane(from);
  }
};

// The widest vector that `bytes` fill, as a tag for `use`.
template <class V = Bytes, class Use>
TP_INLINE auto with_vector_for(Index bytes, Use use) {
  if constexpr (V::kLanes == 1) return use(V());
  else return bytes >= V::kSize ? use(V()) : with_vector_for<typename V::Half>(bytes, use);
}

}  // namespace
