// Interleaves a few planes (the inner loop) into dense pixels (the middle loop), of at most one lane unless
// the planes are an odd few.
#pragma once

#include "copy/leg.h"
#include "copy/run.h"
#include "pixels/rotate.h"
#include "transpose/staging.h"
#include "vec/weave.h"

namespace {

// Each way turns one vector of every plane into pixels.

// Pixels of K elements, a power of two, the last of which may be padding.
template <class V, int E, int K, int Live>
struct ZipPlanes {
  Index planes;

  explicit ZipPlanes(const tp_box& box) : planes(box.inner.times) {}
  TP_INLINE V next_plane(int plane, const Byte*& from, Index step) const {
    const V loaded = plane == 0 || plane < planes ? V::load(from) : V::zero();
    from += step;
    keep_running(from);
    return loaded;
  }
  TP_INLINE void load(V (&pixels)[K], const Byte* from, Index step) const {
    weave<E, K, Live>(pixels, [&](int plane) TP_INLINE_LAMBDA { return next_plane(plane, from, step); });
  }
  TP_INLINE void operator()(Byte* to, const Byte* from, Index step) const {
    V pixels[K];
    if constexpr (kHasStructures<K>) {
      TP_UNROLL for (int plane = 0; plane < K; ++plane) pixels[plane] = next_plane(plane, from, step);
      V::template store_structures<E>(to, pixels);
    } else {
      load(pixels, from, step);
      V::store_by_lane(to, pixels);
    }
  }
};

// Pixels of fewer than K elements: zipped as K, then squeezed together. Each lane overwrites the end of the one before.
template <class V, int E, int K>
struct ZipAndSqueeze {
  static constexpr int kPerLane = kLane / (K * E);
  ZipPlanes<V, E, K, K> zip;
  Index lane_bytes;
  V squeeze;

  explicit ZipAndSqueeze(const tp_box& box) : zip(box), lane_bytes(kPerLane * box.middle.target) {
    LaneTable table;
    for (int i = 0; i < kPerLane; ++i) table.set(i * box.middle.target, i * K * E, box.middle.target);
    squeeze = table.in_every_lane<V>();
  }
  TP_INLINE void operator()(Byte* to, const Byte* from, Index step) const {
    V pixels[K];
    zip.load(pixels, from, step);
    if constexpr (kPerLane > 1) {
      TP_UNROLL for (int i = 0; i < K; ++i) pixels[i] = shuffle(pixels[i], squeeze);
    }
    TP_UNROLL for (int i = 0; i < K * V::kLanes - 1; ++i, to += lane_bytes) {
      pixels[i % K].lane(i / K).store(to);
      keep_running(to);
    }
    Byte last[kLane];
    pixels[K - 1].lane(V::kLanes - 1).store(last);
    copy_run<kLane / 2>(to, last, lane_bytes);
  }
};

template <class V, int E, int K>
struct JoinOddPlanes {
  explicit JoinOddPlanes(const tp_box&) {}
  TP_INLINE void operator()(Byte* to, const Byte* from, Index step) const {
    OddRows<E, K>::template join<V>(to, from, step);
  }
};

template <class Way>
TP_NOINLINE void join_blocks(const void* made, const Leg& runs, const Leg& blocks, Index step, Byte* target,
                             const Byte* source) {
  const Way way = *static_cast<const Way*>(made);  // copies, which no store can touch, stay in registers
  const Leg along = blocks;
  TP_FOR_PLACES(target, source, Along{runs, target, source}) {
    TP_FOR_PLACES(to, from, Along{along, target, source}) way(to, from, step);
  }
}

// A way without its type, so that the code round the blocks exists once for all ways.
struct Joiner {
  const void* made;
  void (*blocks)(const void* made, const Leg& runs, const Leg& blocks, Index step, Byte* target, const Byte* source);
};

template <class V, int E>
TP_NOINLINE void join_rows(const Joiner& way, const tp_box* box, Byte* target, const Byte* source, const Byte* limit) {
  constexpr Index kBlock = V::kSize / E;
  const tp_loop outer = box->outer;
  const Index pixels = box->middle.times, pixel = box->middle.target, step = box->inner.source;
  if (pixels >= kBlock) return way.blocks(way.made, Leg(outer), Leg(pixels, kBlock, pixel, E), step, target, source);
  const Index reach = greater<Index>((box->inner.times - 1) * step, 0) + V::kSize;
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source) {
    Byte planes[kLane * V::kSize], woven[kLane * V::kSize];
    const bool near_limit = limit - source < reach;
    if (near_limit) copy_rows(planes, V::kSize, source, step, box->inner.times, pixels * E);
    way.blocks(way.made, Leg(), Leg(), near_limit ? V::kSize : step, woven, near_limit ? planes : source);
    copy_rows(target, 0, woven, 0, 1, pixels * pixel);
  }
}

template <class V, int E, class Way>
void interleave(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  const Way way(*box);
  join_rows<V, E>({&way, join_blocks<Way>}, box, target, source, limit);
}

template <class V, class Way>
struct FromStage {
  static constexpr int kFirstStaged = 0, kColumns = V::kSize;
  Way way;

  explicit FromStage(const tp_box& box) : way(box) {}
  TP_INLINE void operator()(Byte* to, const Byte* staged, const Byte*, Index) const { way(to, staged, kStagedStep); }
};

// Only planes of bytes can be more than a set of the first cache holds.
template <class V, int E, int K, class Way>
tp_kernel maybe_staged(const tp_box& box) {
  if constexpr (K > kWays && V::kLanes > 1) {
    if (box.inner.times > kWays + 2 && box.inner.source % kSameSet == 0 && can_stage(box))
      return through_stage<E, FromStage<V, Way>>;
  }
  return interleave<V, E, Way>;
}

template <class V, int E>
tp_kernel pick_interleave_for(const tp_box& box) {
  const Index planes = box.inner.times, width = box.middle.target / E;
  if (planes == width && rotates(planes))
    return with_odd_rows(planes,
                         [](auto odd) -> tp_kernel { return interleave<V, E, JoinOddPlanes<V, E, odd.value>>; });
  return with_at_least<2, 4, 8, 16>(width, [&](auto rounded) -> tp_kernel {
    constexpr int K = lesser(rounded.value, kLane / E);
    if constexpr (K > 2) {
      if (width < K) return maybe_staged<V, E, K, ZipAndSqueeze<V, E, K>>(box);
    }
    if (planes <= 4) return interleave<V, E, ZipPlanes<V, E, K, lesser(K, 4)>>;
    return maybe_staged<V, E, K, ZipPlanes<V, E, K, K>>(box);
  });
}

tp_kernel pick_interleave(const tp_box& box) {
  return with_vector_for(box.middle.times * box.element, [&](auto vector) {
    return with_at_least<1, 2, 4, 8>(box.element,
                                     [&](auto size) { return pick_interleave_for<decltype(vector), size.value>(box); });
  });
}

}  // namespace
