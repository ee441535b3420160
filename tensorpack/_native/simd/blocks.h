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
  static TP_INLINE void load(V (&woven)[kColumns], const Byte* from, Index from_step, Index rows) {
    const Index lane_step = kColumns * from_step;
    weave<E, kColumns, Rows == Have::kFew ? kFew<E> : kColumns>(woven, [&](int row) TP_INLINE_LAMBDA {
      const V loaded = Rows == Have::kAll   ? V::load_lanes(from, lane_step)
                       : Rows == Have::kFew ? V::load_some_lanes(from, 0, row < rows)
                                            : V::load_some_lanes(from, lane_step, lanes_with(row, rows));
      from += from_step;
      keep_running(from);
      return loaded;
    });
  }
  static TP_INLINE void run(Byte* to, Index to_step, const Byte* from, Index from_step, Index rows, Index columns) {
    V woven[kColumns];
    load(woven, from, from_step, rows);
    TP_UNROLL for (int column = 0; column < (Columns == Have::kFew ? kFew<E> : kColumns); ++column) {
      if (Columns != Have::kAll && column >= columns) break;
      put<Stream>(woven[column], to);
      to += to_step;
      keep_running(to);
    }
  }
};

// One vector of columns by one lane of rows. It reads fewer rows at once, and wastes nothing on an odd lane.
template <int E, Have Rows = Have::kAll>
struct Flat {
  static constexpr int kColumns = Bytes::kSize / E, kRows = kLane / E;
  static constexpr BlockShape kShape = {E, kRows, kColumns, false, false};

  static TP_INLINE void run(Byte* to, Index to_step, const Byte* from, Index from_step, Index rows, Index) {
    Bytes woven[kRows];
    weave<E>(woven, [&](int row) TP_INLINE_LAMBDA {
      const Bytes loaded = Rows == Have::kAll || row < rows ? Bytes::load(from) : Bytes::zero();
      from += from_step;
      keep_running(from);
      return loaded;
    });
    TP_UNROLL for (int column = 0; column < kRows; ++column) {
      TP_UNROLL for (int lane = 0; lane < Bytes::kLanes; ++lane) {
        woven[column].lane(lane).store(to + lane * kRows * to_step);
      }
      to += to_step;
      keep_running(to);
    }
  }
};

// Tall blocks side by side, so that each line of the target is written in one go.
template <int E, bool Stream>
struct WholeLines {
  static constexpr int kColumns = kLane / E, kRows = kCacheLine / E, kParts = kCacheLine / Bytes::kSize;
  static constexpr BlockShape kShape = {E, kRows, kColumns, false, Stream};

  static TP_INLINE void run(Byte* to, Index to_step, const Byte* from, Index from_step, Index, Index) {
    Bytes woven[kParts][kColumns];
    TP_UNROLL for (int part = 0; part < kParts; ++part)
      Tall<Bytes, E>::load(woven[part], from + part * (kRows / kParts) * from_step, from_step, 0);
    TP_UNROLL for (int column = 0; column < kColumns; ++column) {
      TP_UNROLL for (int part = 0; part < kParts; ++part) put<Stream>(woven[part][column], to + part * Bytes::kSize);
      to += to_step;
      keep_running(to);
    }
  }
};

}  // namespace
