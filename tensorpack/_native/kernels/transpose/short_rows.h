// A transpose into short target rows without gaps. Their stores cannot be aligned, so they must be few and wide.
#pragma once

#include "transpose/matrix.h"
#include "transpose/staging.h"
#include "vec/weave.h"

namespace {

constexpr int kUnstaged = kWays - 2;  // rows; the target and the buffer need ways too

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
  static constexpr int kFirstStaged = kUnstaged, kColumns = kLane / E;
  Index width;
  Bytes16 to_the_end;  // moves the second lane's part of a row

  explicit Overrun(const tp_box& box) : width(box.middle.target) {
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
  static constexpr int kFirstStaged = kUnstaged, kColumns = kLane / E;
  Index width;

  explicit Overlap(const tp_box& box) : width(box.middle.target) {}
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

// Null if the box is not of this kind. A tier of one lane has no wider store to gain.
template <class V = Bytes>
tp_kernel pick_short_rows(const tp_box& box) {
  if constexpr (V::kLanes == 2) {
    const Index width = box.inner.times * box.element;
    const bool even_lanes = (width - 1) / kLane % 2;  // `Flat` wastes nothing on an odd one
    const bool pays = even_lanes && width % V::kSize && (width < V::kSize || collides(box.inner.source));
    const bool fits = box.middle.target == width && box.element <= 2 && box.middle.times * box.element >= kLane;
    if (pays && fits && can_stage(box))
      return with_at_least<1, 2>(box.element, [&](auto size) -> tp_kernel {
        constexpr int E = size.value;
        return width < V::kSize ? through_stage<E, Overrun<V, E>> : through_stage<E, Overlap<V, E>>;
      });
  }
  return nullptr;
}

}  // namespace
