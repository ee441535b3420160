// Splits pixels of at most one lane (the inner loop) into planes (the middle loop). The channels may be any evenly
// spaced ones of the pixel, and the pixels may run backwards. Dense pixels of an odd few channels may be wider.
#pragma once

#include "copy/leg.h"
#include "copy/run.h"
#include "pixels/footprint.h"
#include "pixels/rotate.h"
#include "vec/weave.h"

namespace {

// Each way loads one vector's worth of pixels as planes. Its loads start at `low`, and end at `reach`.
struct Planes {
  Index count, first, step;  // in the target

  // In the order in which the source has them, if that is how the way gives them.
  Planes(const tp_loop& channels, bool as_stored) : count(channels.times), first(0), step(channels.target) {
    if (as_stored && channels.source < 0) first = (count - 1) * step, step = -step;
  }
  // Planes [Begin, End), of which at least `Least` exist.
  template <int Begin, int End, int Least, class V>
  TP_INLINE void store(Byte* to, const V* rows) const {
    to += first + Begin * step;
    TP_UNROLL for (int plane = Begin; plane < End; ++plane, to += step) {
      if (plane >= Least && plane >= count) break;
      keep_running(to);
      rows[plane - Begin].store(to);
    }
  }
};

// A shuffle sorts each lane's pixels by channel, into K parts; transposing K lanes of those parts joins them up.
template <class V, int E, int K>
struct SortAndZip {
  static constexpr int kPlanes = K, kLeast = 1, kPerLane = kLane / (K * E);
  Planes planes;
  Index lane_step, low, reach;
  V sort;

  explicit SortAndZip(const tp_box& box) : planes(box.middle, false), lane_step(kPerLane * box.inner.source) {
    low = Footprint(box.middle, box.inner.source, kPerLane, E).low;
    reach = low + greater<Index>((K * V::kLanes - 1) * lane_step, 0) + kLane;
    LaneTable table;
    for (Index plane = 0; plane < planes.count; ++plane)
      for (int i = 0; i < kPerLane; ++i)
        table.set((plane * kPerLane + i) * E, i * box.inner.source + plane * box.middle.source - low, E);
    sort = table.in_every_lane<V>();
  }
  TP_INLINE void load(V (&rows)[K], const Byte* from) const {
    weave<kLane / K, K>(rows, [&](int) TP_INLINE_LAMBDA {
      keep_running(from);
      const V loaded = V::load_lanes(from, K * lane_step);
      from += lane_step;
      return shuffle(loaded, sort);
    });
  }
};

// Neighbouring channels of pixels of K elements: an odd few, or as many as the tier's loads take apart.
template <class V, int E, int K>
struct SplitPixels {
  static constexpr int kPlanes = K, kLeast = K % 2 ? K : 1;
  Planes planes;
  Index low, reach;

  explicit SplitPixels(const tp_box& box)
      : planes(box.middle, true), low(Footprint(box.middle, 0, 1, E).low), reach(low + K * V::kSize) {}
  TP_INLINE void load(V (&rows)[K], const Byte* from) const {
    if constexpr (kHasStructures<K>) V::template load_structures<E>(rows, from);
    else OddRows<E, K>::split(rows, from);
  }
};

// More planes than a set of the first cache has ways evict each other's half-written lines, if all share that set.
// So the last `Late` of them wait for some blocks, until the others have moved on.
template <class V, class Way, int Late = 0>
TP_NOINLINE void split_blocks(const void* made, const Leg& runs, const Leg& blocks, Index ahead, Byte* target,
                              const Byte* source) {
  constexpr int K = Way::kPlanes, kEarly = K - Late, kSeats = 4 * kCacheLine / V::kSize;
  const Way& shared = *static_cast<const Way*>(made);
  if constexpr (K > kWays && !Late) {
    if (shared.planes.count > kWays && shared.planes.step % kSameSet == 0 && runs.times * blocks.times >= 2 * kSeats)
      return split_blocks<V, Way, K / 2>(made, runs, blocks, ahead, target, source);
  }
  const Way way = shared;  // copies, which no store can touch, stay in registers
  const Leg along = blocks.times > 1 ? blocks : runs, &across = blocks.times > 1 ? runs : blocks;
  V waiting[kSeats][greater(Late, 1)];
  Byte* bound_for[kSeats] = {};
  size_t turn = 0;
  const auto free_a_seat = [&]() TP_INLINE_LAMBDA {
    const size_t seat = turn++ % kSeats;
    if (bound_for[seat]) way.planes.template store<kEarly, K, Way::kLeast>(bound_for[seat], waiting[seat]);
    return seat;
  };
  TP_FOR_PLACES(target, source, Along{across, target, source + way.low}) {
    TP_FOR_PLACES(to, from, Along{along, target, source}) {
      prefetch(from + ahead, K * V::kSize);
      const size_t seat = Late ? free_a_seat() : 0;
      V rows[K];
      way.load(rows, from);
      way.planes.template store<0, kEarly, Way::kLeast>(to, rows);
      TP_UNROLL for (int late = 0; late < Late; ++late) waiting[seat][late] = rows[kEarly + late];
      if (Late) bound_for[seat] = to;
    }
  }
  for (int seat = 0; Late && seat < kSeats; ++seat) free_a_seat();
}

// A way without its type, so that the code round the blocks exists once for all ways.
struct Splitter {
  const void* made;
  Index reach;
  void (*blocks)(const void* made, const Leg& runs, const Leg& blocks, Index ahead, Byte* target, const Byte* source);
};

template <class V, int E>
TP_NOINLINE void split_rows(const Splitter& way, const tp_box* box, Byte* target, const Byte* source,
                            const Byte* limit) {
  constexpr Index kBlock = V::kSize / E;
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
      way.blocks(way.made, each_run, Leg(pixels, kBlock, E, step), ahead, target, source);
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
      way.blocks(way.made, Leg(), Leg(count, kBlock, E, step), ahead, target + first * E, from);
    }
  }
}

template <class V, int E, class Way>
void deinterleave(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  const Way way(*box);
  split_rows<V, E>({&way, way.reach, split_blocks<V, Way>}, box, target, source, limit);
}

template <class V, int E>
tp_kernel pick_deinterleave_for(const tp_box& box) {
  const Index planes = box.middle.times, step = box.inner.source;
  const bool neighbours = planes == 1 || magnitude(box.middle.source) == E;  // a broadcast repeats one channel instead
  if (neighbours && step == planes * E && rotates(planes))
    return with_odd_rows(planes,
                         [](auto odd) -> tp_kernel { return deinterleave<V, E, SplitPixels<V, E, odd.value>>; });
  Index parts = 2;
  while (parts < planes || Footprint(box.middle, step, kLane / (parts * E), E).size > kLane) parts *= 2;
  return with_at_least<2, 4, 8, 16>(parts, [&](auto rounded) -> tp_kernel {
    constexpr int K = lesser(rounded.value, kLane / E);
    if constexpr (kHasStructures<K>) {
      if (neighbours && step == K * E) return deinterleave<V, E, SplitPixels<V, E, K>>;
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
