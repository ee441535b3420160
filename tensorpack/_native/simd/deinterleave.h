// Splits pixels of at most one lane (the inner loop) into planes (the middle loop). The channels may be any evenly
// spaced ones of the pixel, and the pixels may run backwards. Dense pixels of an odd few channels may be wider.
#pragma once

#include "copy.h"
#include "leg.h"
#include "rotate.h"
#include "weave.h"

namespace {

// The bytes of `pixels` pixels in the source, relative to the first channel of the first.
struct Footprint {
  Index low, size;

  Footprint(const tp_loop& channels, Index step, Index pixels, Index element) {
    const Index across = (channels.times - 1) * channels.source, along = (pixels - 1) * step;
    low = lesser<Index>(across, 0) + lesser<Index>(along, 0);
    size = greater<Index>(across, 0) + greater<Index>(along, 0) + element - low;
  }
};

// Each way turns one vector's worth of pixels into planes. `reach` is where its loads end.

// A shuffle sorts each lane's pixels by channel, into K parts; transposing K lanes of those parts joins them up.
template <class V, int E, int K>
struct SortAndZip {
  static constexpr int kPlanes = K, kPerLane = kLane / (K * E);
  Index planes, plane_step, lane_step, low, reach;
  V sort;

  explicit SortAndZip(const tp_box& box)
      : planes(box.middle.times), plane_step(box.middle.target), lane_step(kPerLane * box.inner.source) {
    low = Footprint(box.middle, box.inner.source, kPerLane, E).low;
    reach = low + greater<Index>((K * V::kLanes - 1) * lane_step, 0) + kLane;
    LaneTable table;
    for (Index plane = 0; plane < planes; ++plane)
      for (int i = 0; i < kPerLane; ++i)
        table.set((plane * kPerLane + i) * E, i * box.inner.source + plane * box.middle.source - low, E);
    sort = table.in_every_lane<V>();
  }
  TP_INLINE void operator()(Byte* to, const Byte* from) const {
    V woven[K];
    from += low;
    weave<kLane / K, K>(woven, [&](int) TP_INLINE_LAMBDA {
      keep_running(from);
      const V loaded = V::load_lanes(from, K * lane_step);
      from += lane_step;
      return shuffle(loaded, sort);
    });
    TP_UNROLL for (int plane = 0; plane < K; ++plane, to += plane_step) {
      if (plane && plane >= planes) break;
      keep_running(to);
      woven[plane].store(to);
    }
  }
};

template <class V, int E, int K>
struct SplitOddPixels {
  static constexpr int kPlanes = K;
  Index low, reach, first_plane, plane_step;  // planes in the order in which the source has them

  explicit SplitOddPixels(const tp_box& box) {
    const bool reversed = box.middle.source < 0;
    low = reversed ? (1 - K) * E : 0, reach = low + K * V::kSize;
    first_plane = reversed ? (K - 1) * box.middle.target : 0;
    plane_step = reversed ? -box.middle.target : box.middle.target;
  }
  TP_INLINE void operator()(Byte* to, const Byte* from) const {
    OddRows<E, K>::template split<V>(to + first_plane, plane_step, from + low);
  }
};

// Neighbouring channels of pixels of K elements, on a tier whose loads take those apart.
template <class V, int E, int K>
struct LoadStructures {
  static constexpr int kPlanes = K;
  Index planes, low, reach, first_plane, plane_step;  // planes in the order in which the source has them

  explicit LoadStructures(const tp_box& box) : planes(box.middle.times) {
    const Index first = box.middle.source < 0 ? planes - 1 : 0;
    low = -first * E, reach = low + K * V::kSize;
    first_plane = first * box.middle.target, plane_step = first ? -box.middle.target : box.middle.target;
  }
  TP_INLINE void operator()(Byte* to, const Byte* from) const {
    V rows[K];
    V::template load_structures<E>(rows, from + low);
    TP_UNROLL for (int plane = 0; plane < K; ++plane)
      if (plane == 0 || plane < planes) rows[plane].store(to + first_plane + plane * plane_step);
  }
};

template <class V, class Way>
TP_NOINLINE void split_blocks(const Way& shared, const Leg& runs, const Leg& blocks, Index ahead, Byte* target,
                              const Byte* source) {
  const Way way = shared;  // copies, which no store can touch, stay in registers
  const Leg along = blocks;
  runs.each(target, source, [&](Byte* target, const Byte* source) TP_INLINE_LAMBDA {
    along.each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
      prefetch(from + ahead, Way::kPlanes * V::kSize);
      way(to, from);
    });
  });
}

template <class V, int E, class Way>
void deinterleave(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  constexpr Index kBlock = V::kSize / E;
  const Way way(*box);
  const tp_loop outer = box->outer;
  const Index pixels = box->inner.times, step = box->inner.source;
  const bool is_long = pixels >= 16 * kBlock;
  const Index ahead = is_long || magnitude(outer.source) <= kAhead / 4 ? kAhead : 4 * outer.source;
  const Index reach = greater<Index>((pixels - kBlock) * step, 0) + way.reach;
  Index left = outer.times, runs;
  for (; left; left -= runs, target += runs * outer.target, source += runs * outer.source) {
    runs = is_long ? 0 : turns_within(limit - source - reach, outer.source, left);
    if (runs) {
      const Leg each_run(runs, 1, outer.target, outer.source);
      split_blocks<V>(way, each_run, Leg(pixels, kBlock, E, step), ahead, target, source);
      continue;
    }
    // The second block overlaps the first, if that aligns the stores. One that would read too far takes a buffer.
    runs = 1;
    Index overlap = is_long ? uintptr_t(target) % V::kSize / E : 0;
    for (Index done = 0, count; done < pixels; done += count - overlap, overlap = 0) {
      const Index first = lesser(done, pixels - kBlock);
      const Byte* from = source + first * step;
      Byte buffer[(kBlock + 1) * kLane];
      const Index starts = turns_within(limit - from - way.reach, step, overlap ? 1 : pixels - first - kBlock + 1);
      count = kBlock + greater<Index>(starts - 1, 0);
      if (!starts) {
        const Footprint block(box->middle, step, kBlock, E);
        copy_rows(buffer, 0, from + block.low, 0, 1, block.size);
        from = buffer - block.low;
      }
      split_blocks<V>(way, Leg(), Leg(count, kBlock, E, step), ahead, target + first * E, from);
    }
  }
}

template <class V, int E>
tp_kernel pick_deinterleave_for(const tp_box& box) {
  const Index planes = box.middle.times, step = box.inner.source;
  if (step == planes * E && rotates(planes))
    return with_odd_rows(planes,
                         [](auto odd) -> tp_kernel { return deinterleave<V, E, SplitOddPixels<V, E, odd.value>>; });
  Index parts = 2;
  while (parts < planes || Footprint(box.middle, step, kLane / (parts * E), E).size > kLane) parts *= 2;
  return with_at_least<2, 4, 8, 16>(parts, [&](auto rounded) -> tp_kernel {
    constexpr int K = lesser(rounded.value, kLane / E);
    if constexpr (kHasStructures<K>) {
      if (step == K * E && (planes == 1 || magnitude(box.middle.source) == E))
        return deinterleave<V, E, LoadStructures<V, E, K>>;
    }
    return deinterleave<V, E, SortAndZip<V, E, K>>;
  });
}

tp_kernel pick_deinterleave(const tp_box& box) {
  return with_vector_for(box.inner.times * box.element, [&](auto vector) {
    return with_at_least<1, 2, 4, 8>(
        box.element, [&](auto size) { return pick_deinterleave_for<decltype(vector), size.value>(box); });
  });
}

}  // namespace
