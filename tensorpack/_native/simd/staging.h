// A transpose into short target rows without gaps, whose stores cannot be aligned and so must be few and wide. A block
// then reads more rows than a set of the first cache holds. So a few lines of most rows go to a buffer first.
#pragma once

#include "copy.h"
#include "plane.h"
#include "weave.h"

namespace {

constexpr int kUnstaged = kWays - 2, kMostStaged = 64;  // rows
constexpr Index kStagedRun = 4 * kCacheLine;            // bytes of each; with fewer, the copy itself collides
constexpr Index kStagedStep = kStagedRun + 2 * kLane;   // in the buffer

// One lane of columns by two lanes of rows, of which the first `Direct` come from the source itself.
// `use` gets each column as soon as it is ready, which saves registers.
template <class V, int E, int Direct, class Use>
TP_INLINE void weave_staged(const Byte* staged, const Byte* from, Index step, Use use) {
  constexpr int K = kLane / E;
  const auto row = [&](int i) TP_INLINE_LAMBDA {
    const Byte* const low = i < Direct ? from : staged + i * kStagedStep;
    if (i < Direct) from += step, keep_running(from);
    return V::from_lanes(
        [&](int lane) TP_INLINE_LAMBDA { return Bytes16::load(lane ? staged + (i + K) * kStagedStep : low); });
  };
  V upper[K / 2], lower[K / 2];
  weave<E, K / 2, K, 0>(upper, row);
  weave<E, K / 2, K, K / 2>(lower, row);
  TP_UNROLL for (int i = 0; i < K / 2; ++i) {
    use(2 * i, zip_low<kLane / 2>(upper[i], lower[i]));
    use(2 * i + 1, zip_high<kLane / 2>(upper[i], lower[i]));
  }
}

// Each way turns one lane of columns into target rows of `width` bytes.

// Less than a vector. Each row takes one store, whose end the next overwrites.
template <class V, int E>
struct Overrun {
  Index width;
  Bytes16 to_the_end;  // moves the second lane's part of a row

  explicit Overrun(Index width) : width(width) {
    LaneTable table;
    table.set(V::kSize - width, 0, width - kLane);
    to_the_end = table.in_every_lane<Bytes16>();
  }
  TP_INLINE void operator()(Byte* to, const Byte* staged, const Byte* from, Index step) const {
    weave_staged<V, E, kUnstaged>(staged, from, step, [&](int column, V row) TP_INLINE_LAMBDA {
      if (column < kLane / E - 1) {
        row.store(to);
        to += width;
        keep_running(to);
      } else {
        shuffle(row.lane(1), to_the_end).store(to + width - kLane);
        row.lane(0).store(to);
      }
    });
  }
};

// Several vectors, the last of which overlaps the one before it by less than a lane.
template <class V, int E>
struct Overlap {
  Index width;

  explicit Overlap(Index width) : width(width) {}
  template <int Direct>
  TP_INLINE void part(Byte* to, const Byte* staged, const Byte* from, Index step) const {
    weave_staged<V, E, Direct>(staged, from, step, [&](int, V row) TP_INLINE_LAMBDA {
      row.store(to);
      to += width;
      keep_running(to);
    });
  }
  TP_INLINE void operator()(Byte* to, const Byte* staged, const Byte* from, Index step) const {
    part<kUnstaged>(to, staged, from, step);
    for (Index done = V::kSize; done < width; done += V::kSize) {
      const Index first = lesser(done, width - V::kSize);
      part<0>(to + first, staged + first * (kStagedStep / E), nullptr, 0);
    }
  }
};

// How many turns of the outer loop fill one run; none if they lie too far apart.
TP_INLINE Index planes_per_run(const tp_box& box) {
  const Index row = box.middle.times * box.element, apart = box.outer.source;
  return row >= kStagedRun ? 1 : row <= apart && apart <= kCacheLine ? (kStagedRun - row) / apart + 1 : 0;
}

template <int E, class Way>
void transpose_staged(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_loop outer = box->outer, middle = box->middle, rows = box->inner;
  const Index planes = planes_per_run(*box), columns = lesser(middle.times, kStagedRun / E);
  const Index last_line = (planes - 1) * outer.source + columns * E - kCacheLine;
  const Leg down(outer.times, planes, outer.target, outer.source), across(middle.times, columns, middle.target, E);
  const Leg each_plane(planes, 1, outer.target, outer.source), blocks(columns, kLane / E, middle.target, E);
  const Way way(middle.target);
  alignas(kCacheLine) Byte buffer[kMostStaged * kStagedStep];
  down.each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    across.each(to, from, [&](Byte* to, const Byte* run) TP_INLINE_LAMBDA {
      for (Index row = kUnstaged; row < rows.times; ++row) {
        copy_fixed<kStagedRun - kCacheLine>(buffer + row * kStagedStep, run + row * rows.source);
        copy_fixed<kCacheLine>(buffer + row * kStagedStep + last_line, run + row * rows.source + last_line);
      }
      each_plane.each(to, run, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
        blocks.each(to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
          way(to, buffer + (from - run), from, rows.source);
        });
      });
    });
  });
}

// Null if the box is not of this kind. A tier of one lane gains nothing: its blocks have few rows.
template <class V = Bytes>
tp_kernel pick_staged(const tp_box& box) {
  if constexpr (V::kLanes > 2) return pick_staged<typename V::Half>(box);
  if constexpr (V::kLanes == 2) {
    const Index rows = box.inner.times, width = rows * box.element, planes = planes_per_run(box);
    const bool even_lanes = (width - 1) / kLane % 2;  // `Flat` wastes nothing on an odd one
    const bool pays = even_lanes && width % V::kSize && (width < V::kSize || collides(box.inner.source));
    const bool fits = box.middle.target == width && rows <= kMostStaged && box.element <= 2;
    const bool has_runs = box.middle.times * box.element >= kLane && 0 < planes && planes <= box.outer.times;
    if (pays && fits && has_runs)
      return with_at_least<1, 2>(box.element, [&](auto size) -> tp_kernel {
        constexpr int E = size.value;
        return width < V::kSize ? transpose_staged<E, Overrun<V, E>> : transpose_staged<E, Overlap<V, E>>;
      });
  }
  return nullptr;
}

}  // namespace
