// Rearranges pixels (the middle loop) whose channels (the inner loop) fit one lane on both sides: adds or drops
// padding, picks or reverses channels, and reverses, repeats or thins the pixels. The target's pixels are dense.
#pragma once

#include "copy/run.h"
#include "pixels/footprint.h"
#include "pixels/limits.h"
#include "vec/weave.h"

namespace {

// kWhole: the pixels of a lane fill it, so stores are whole vectors. Otherwise each lane overwrites the one before.
template <bool kWhole>
struct Regrouper {
  Index per_lane, from_step, to_step, low;
  Bytes table;

  static Index pixels_per_lane(const tp_box& box) {
    Index count = kLane / box.middle.target;
    while (Footprint(box.inner, box.middle.source, count, box.element).size > kLane) --count;
    return count;
  }
  explicit Regrouper(const tp_box& box)
      : per_lane(pixels_per_lane(box)), from_step(per_lane * box.middle.source), to_step(per_lane * box.middle.target) {
    low = Footprint(box.inner, box.middle.source, per_lane, box.element).low;
    LaneTable lane;
    for (Index i = 0; i < per_lane; ++i)
      for (Index c = 0; c < box.inner.times; ++c)
        lane.set(i * box.middle.target + c * box.element, i * box.middle.source + c * box.inner.source - low,
                 box.element);
    table = lane.in_every_lane<Bytes>();
  }
  TP_INLINE void vectors(Byte* to, const Byte* from, Index count) const {
    _Pragma("GCC unroll 2") for (from += low; count; --count) {
      const Bytes pixels = shuffle(Bytes::load_lanes(from, from_step), table);
      if constexpr (kWhole) pixels.store(to);
      else TP_UNROLL for (int i = 0; i < Bytes::kLanes; ++i) pixels.lane(i).store(to + i * to_step);
      from += Bytes::kLanes * from_step, to += Bytes::kLanes * (kWhole ? kLane : to_step);
    }
  }
};

template <bool kWhole>
void regroup(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  const Regrouper<kWhole> way(*box);
  const tp_loop outer = box->outer, pixels = box->middle;
  const Index block = Bytes::kLanes * way.per_lane;
  const Index reach = way.low + greater<Index>((Bytes::kLanes - 1) * way.from_step, 0) + kLane;
  const Index writable =
      greater<Index>(pixels.times * pixels.target - (kLane - way.to_step), 0) / (block * pixels.target);
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source) {
    for (Index done = 0; done < pixels.times;) {
      Byte* to = target + done * pixels.target;
      const Byte* from = source + done * pixels.source;
      // Spares the division where it can: rows may be short.
      Index count = done == 0 ? writable : done >= writable * block ? 0 : writable - done / block;
      while (count > 0 && limit - from < greater<Index>((count - 1) * block * pixels.source, 0) + reach)
        count = pixels.source > 0 ? count - 1 : 0;
      if (count > 0) {
        way.vectors(to, from, count);
        done += count * block;
        continue;
      }
      // The last vector overlaps the one before it, if its stores are exact.
      const Index back = block - (pixels.times - done);
      if (kWhole && back > 0 && back <= done && limit - (from - back * pixels.source) >= reach) {
        way.vectors(to - back * pixels.target, from - back * pixels.source, 1);
        break;
      }
      // One vector that would write or read too far goes through buffers.
      const Index left = lesser(block, pixels.times - done);
      const Footprint part(box->inner, pixels.source, left, box->element);
      const Footprint whole(box->inner, pixels.source, block, box->element);
      Byte in[Bytes::kLanes * RegroupLimits::kFarthest + kLane], out[Bytes::kSize];
      if (left < block || limit - from < reach) {
        copy_rows(in + part.low - whole.low, 0, from + part.low, 0, 1, part.size);
        from = in - whole.low;
      }
      way.vectors(out, from, 1);
      copy_rows(to, 0, out, 0, 1, left * pixels.target);
      done += left;
    }
  }
}

tp_kernel pick_regroup(const tp_box& box) {
  return Regrouper<true>::pixels_per_lane(box) * box.middle.target == kLane ? regroup<true> : regroup<false>;
}

}  // namespace
