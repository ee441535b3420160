// The three shapes in which a transpose goes through registers. No shuffle crosses a lane: loads or stores place the
// lanes.
#pragma once

#include "transpose/matrix.h"
#include "vec/weave.h"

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

// Stores to colliding rows are too slow to repeat. So blocks that would overlap share the columns out:
// each stores `steps.columns` of its own, which are at least half.
enum class Share { kNo, kYes };

template <int Columns, Share Shares, class Store>
TP_INLINE void store_columns(Byte* to, const Steps& steps, Store store) {
  TP_UNROLL for (int column = 0; column < Columns; ++column) {
    if (Shares == Share::kYes && column >= Columns / 2 && column >= steps.columns) break;
    store(column, to);
    to += steps.to_step;
    keep_running(to);
  }
}

// Tall blocks side by side, so that each line of the target is written in one go. Of bytes, it usually takes half a
// lane of columns, or the registers would not hold them.
template <class V, int E, bool Stream, Share Shares = Share::kNo, bool Halved = E == 1 && V::kSize < kCacheLine>
struct WholeLines {
  static constexpr int kRows = kCacheLine / E, kParts = kCacheLine / V::kSize, kColumns = kLane / E / (Halved ? 2 : 1);
  static constexpr BlockShape kShape = {E, kRows, kColumns, false, Stream, Shares == Share::kYes};

  static TP_INLINE void run(Byte* to, const Byte* from, const Steps& steps) {
    V woven[kParts][kLane / E];
    TP_UNROLL for (int part = 0; part < kParts; ++part) {
      const Byte* first = from + part * (kRows / kParts) * steps.from_step + (2 * part >= kParts ? steps.jump : 0);
      Tall<V, E>::template load<Halved>(woven[part], first, steps.from_step, 0);
    }
    store_columns<kColumns, Shares>(to, steps, [&](int column, Byte* to) TP_INLINE_LAMBDA {
      TP_UNROLL for (int part = 0; part < kParts; ++part) put<Stream>(woven[part][column], to + part * V::kSize);
    });
  }
};

// The same for bytes of two planes, `steps.jump` apart, that each give at most a lane to their half of the line.
template <class V>
struct PaddedLines {
  static constexpr BlockShape kShape = {1, kCacheLine, kLane / 2, false, false, true};

  static TP_INLINE void run(Byte* to, const Byte* from, const Steps& steps) {
    V woven[kLane];
    weave<1>(woven, [&](int row) TP_INLINE_LAMBDA {
      const V loaded = TP_UNLIKELY(row >= steps.rows) ? V::zero() : V::load_half_lanes(from, steps.jump);
      from += steps.from_step;
      keep_running(from);
      return loaded;
    });
    store_columns<kShape.columns, Share::kYes>(to, steps, [&](int column, Byte* to) TP_INLINE_LAMBDA {
      TP_UNROLL for (int plane = 0; plane < 2; ++plane) {
        const Bytes16 data = woven[column].lane(plane);
        V::from_lanes([&](int lane) TP_INLINE_LAMBDA { return lane ? Bytes16::zero() : data; }).store(to);
        to += V::kSize;
      }
    });
  }
};

}  // namespace
