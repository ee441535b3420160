// The three shapes in which a transpose goes through registers. No shuffle crosses a lane: loads or stores place the
// lanes.
#pragma once

#include "plane.h"
#include "weave.h"

namespace {

// How many of a block's rows or columns exist. Missing rows are zeros. With few of either, most zips fall away.
enum class Have { kAll, kSome, kFew };

template <int E>
constexpr int kFew = greater(kLane / E / 4, lesser(kLane / E / 2, 4));

template <bool Stream, class V>
TP_INLINE void put(V vector, Byte* to) {
  if constexpr (Stream) vector.stream(to);
  else vector.store(to);
}

// One lane of columns by one vector of rows. The usual shape, since it takes the fewest stores.
template <class V, int E, Have Rows = Have::kAll, Have Columns = Have::kAll, bool Stream = false>
struct Tall {
  static constexpr int kColumns = kLane / E, kRows = V::kSize / E;
  static constexpr BlockShape kShape = {E, kRows, kColumns, Columns != Have::kAll, Stream};

  static TP_INLINE Index lanes_with(int row, Index rows) {
    TP_UNROLL for (int lanes = V::kLanes; lanes; --lanes)
      if (rows > row + (lanes - 1) * kColumns) return lanes;
    return 0;
  }
  template <bool Halved = false>
  static TP_INLINE void load(V (&woven)[kColumns], const Byte* from, Index from_step, Index rows) {
    const Index lane_step = kColumns * from_step;
    weave<E, kColumns, Rows == Have::kFew ? kFew<E> : kColumns>(woven, [&](int row) TP_INLINE_LAMBDA {
      V loaded;
      if constexpr (Halved) loaded = V::load_half_lanes(from, lane_step);
      else if constexpr (Rows == Have::kAll) loaded = V::load_lanes(from, lane_step);
      else if constexpr (Rows == Have::kFew) loaded = V::load_some_lanes(from, 0, row < rows);
      else loaded = V::load_some_lanes(from, lane_step, lanes_with(row, rows));
      from += from_step;
      keep_running(from);
      return loaded;
    });
  }
  static TP_INLINE void run(Byte* to, const Byte* from, const Steps& steps) {
    V woven[kColumns];
    load(woven, from, steps.from_step, steps.rows);
    TP_UNROLL for (int column = 0; column < (Columns == Have::kFew ? kFew<E> : kColumns); ++column) {
      if (Columns != Have::kAll && column >= steps.columns) break;
      put<Stream>(woven[column], to);
      to += steps.to_step;
      keep_running(to);
    }
  }
};

// A tall block of the last rows, with the whole vectors of padding behind them, so that each line is visited once.
template <int E, Have Rows>
struct Padded : Tall<Bytes, E, Rows> {
  static TP_INLINE void run(Byte* to, const Byte* from, const Steps& steps) {
    Bytes woven[Padded::kColumns];
    Padded::load(woven, from, steps.from_step, steps.rows);
    TP_UNROLL for (int column = 0; column < Padded::kColumns; ++column, to += steps.to_step) {
      keep_running(to);
      woven[column].store(to);
      Bytes::zero().store(to + Bytes::kSize);
      _Pragma("GCC unroll 1") for (Byte* at = to + 2 * Bytes::kSize; at <= to + steps.zeros; at += Bytes::kSize) {
        keep_running(at);  // or this becomes a call of memset
        Bytes::zero().store(at);
      }
    }
  }
};

// One vector of columns by one lane of rows. It reads fewer rows at once, and wastes nothing on an odd lane.
template <int E, Have Rows = Have::kAll>
struct Flat {
  static constexpr int kColumns = Bytes::kSize / E, kRows = kLane / E;
  static constexpr BlockShape kShape = {E, kRows, kColumns, false, false};

  static TP_INLINE void run(Byte* to, const Byte* from, const Steps& steps) {
    Bytes woven[kRows];
    weave<E>(woven, [&](int row) TP_INLINE_LAMBDA {
      const Bytes loaded = Rows == Have::kAll || row < steps.rows ? Bytes::load(from) : Bytes::zero();
      from += steps.from_step;
      keep_running(from);
      return loaded;
    });
    // In address order, since stores that follow each other into one line cost less.
    TP_UNROLL for (int lane = 0; lane < Bytes::kLanes; ++lane) {
      TP_UNROLL for (int column = 0; column < kRows; ++column) {
        woven[column].lane(lane).store(to);
        to += steps.to_step;
        keep_running(to);
      }
    }
  }
};

// Tall blocks side by side, so that each line of the target is written in one go. Of bytes, it takes half a lane of
// columns, or the registers would not hold them.
template <class V, int E, bool Stream>
struct WholeLines {
  static constexpr int kRows = kCacheLine / E, kParts = kCacheLine / V::kSize;
  static constexpr bool kHalved = E == 1 && kParts > 1;
  static constexpr int kColumns = kLane / E / (kHalved ? 2 : 1);
  static constexpr BlockShape kShape = {E, kRows, kColumns, false, Stream};

  static TP_INLINE void run(Byte* to, const Byte* from, const Steps& steps) {
    V woven[kParts][kLane / E];
    TP_UNROLL for (int part = 0; part < kParts; ++part) {
      const Byte* first = from + part * (kRows / kParts) * steps.from_step + (2 * part >= kParts ? steps.jump : 0);
      Tall<V, E>::template load<kHalved>(woven[part], first, steps.from_step, 0);
    }
    TP_UNROLL for (int column = 0; column < kColumns; ++column) {
      TP_UNROLL for (int part = 0; part < kParts; ++part) put<Stream>(woven[part][column], to + part * V::kSize);
      to += steps.to_step;
      keep_running(to);
    }
  }
};

}  // namespace
