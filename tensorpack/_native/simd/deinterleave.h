// Splits pixels of at most one lane (the inner loop) into planes (the middle loop). The channels may be any evenly
// spaced ones of the pixel, and the pixels may run backwards.
#pragma once

#include "copy.h"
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

// Each way turns `blocks` vectors' worth of pixels into planes. `reach` is where a block's loads end.

// A shuffle sorts each lane's pixels by channel, into K parts; transposing K lanes of those parts joins them up.
template <class V, int E, int K>
struct SortAndZip {
  static constexpr int kPerLane = kLane / (K * E);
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
  TP_INLINE void operator()(Byte* target, const Byte* from, Index blocks) const {
    for (from += low; blocks; --blocks, target += V::kSize, from += (V::kLanes - 1) * K * lane_step) {
      V woven[K];
      weave<kLane / K, K>(woven, [&](int) TP_INLINE_LAMBDA {
        const V loaded = V::load_lanes(from, K * lane_step);
        from += lane_step;
        keep_running(from);
        return shuffle(loaded, sort);
      });
      Byte* to = target;
      TP_UNROLL for (int plane = 0; plane < K; ++plane, to += plane_step) {
        if (plane && plane >= planes) break;
        keep_running(to);
        woven[plane].store(to);
      }
    }
  }
};

template <class V, int E>
struct UnblendThreePlanes {
  Index plane_step, low, reach;

  explicit UnblendThreePlanes(const tp_box& box)
      : plane_step(box.middle.target), low(box.middle.source < 0 ? -2 * E : 0), reach(low + 3 * V::kSize) {}
  TP_INLINE void operator()(Byte* to, const Byte* from, Index blocks) const {
    const Triples<E>& t = kTriples<E>;
    const Index step = low ? -plane_step : plane_step;
    for (from += low, to += low ? 2 * plane_step : 0; blocks; --blocks, to += V::kSize, from += 3 * V::kSize) {
      V pixels[3];
      TP_UNROLL for (int i = 0; i < 3; ++i) pixels[i] = V::load_lanes(from + i * kLane, 3 * kLane);
      TP_UNROLL for (int i = 0; i < 3; ++i) {
        const V rest = blend(V::repeat_lane(t.owned[1][i]), pixels[1], pixels[2]);
        shuffle(blend(V::repeat_lane(t.owned[0][i]), pixels[0], rest), V::repeat_lane(t.collect[i])).store(to + i * step);
      }
    }
  }
};

template <class V, int E, class Way>
void deinterleave(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  constexpr Index kBlock = V::kSize / E;
  const Way way(*box);
  const tp_loop outer = box->outer;
  const Index pixels = box->inner.times, step = box->inner.source;
  const Footprint block(box->middle, step, kBlock, E);
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source) {
    // The last block overlaps the one before it. One that would read too far goes through a buffer.
    // So does the second, if that aligns the stores of a long run.
    Index overlap = pixels >= 16 * kBlock ? uintptr_t(target) % V::kSize / E : 0;
    for (Index done = 0, blocks; done < pixels; done += blocks * kBlock - overlap, overlap = 0) {
      const Index first = lesser(done, pixels - kBlock);
      const Byte* from = source + first * step;
      Byte buffer[(kBlock + 1) * kLane];
      blocks = overlap ? 1 : (pixels - first) / kBlock;
      while (blocks > 1 && limit - from < greater<Index>((blocks - 1) * kBlock * step, 0) + way.reach)
        blocks = step > 0 ? blocks - 1 : 1;
      if (limit - from < way.reach) {
        copy_rows(buffer, 0, from + block.low, 0, 1, block.size);
        from = buffer - block.low;
      }
      way(target + first * E, from, blocks);
    }
  }
}

template <class V, int E>
tp_kernel pick_deinterleave_for(const tp_box& box) {
  const Index planes = box.middle.times, step = box.inner.source;
  if constexpr (3 * E <= kLane) {
    if (planes == 3 && step == 3 * E) return deinterleave<V, E, UnblendThreePlanes<V, E>>;
  }
  Index parts = 2;
  while (parts < planes || Footprint(box.middle, step, kLane / (parts * E), E).size > kLane) parts *= 2;
  return with_at_least<2, 4, 8, 16>(parts, [](auto rounded) -> tp_kernel {
    return deinterleave<V, E, SortAndZip<V, E, lesser(rounded.value, kLane / E)>>;
  });
}

tp_kernel pick_deinterleave(const tp_box& box) {
  return with_vector_for(box.inner.times * box.element, [&](auto vector) {
    return with_at_least<1, 2, 4, 8>(
        box.element, [&](auto size) { return pick_deinterleave_for<decltype(vector), size.value>(box); });
  });
}

}  // namespace
