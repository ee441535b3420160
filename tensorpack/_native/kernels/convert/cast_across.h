// Casts float32 planes to float16 pixels, and back, in the registers of a transpose. The middle loop has the pixels,
// and the inner one the channels.
#pragma once

#include "convert/limits.h"
#include "copy/leg.h"
#include "transpose/blocks.h"

namespace {

constexpr int kHalves = kLane / kHalf;

// Each way makes a block of dense pixels, whose channels from `planes` on are padding.

// Pixels of K numbers, at most a lane.
template <int K, int Live>
struct NarrowPixels {
  static constexpr int kPixels = Bytes::kSize / kHalf, kWidth = K;

  static TP_INLINE void run(Byte* to, Index, const Byte* from, Index step, Index planes) {
    Bytes pixels[K];
    weave<kHalf, K, Live>(pixels, [&](int plane) TP_INLINE_LAMBDA {
      const auto lane = [&](int i) TP_INLINE_LAMBDA { return Bytes16::load_narrowed(from + i * kHalves * kFloat); };
      const Bytes loaded = plane < planes ? Bytes::from_lanes(lane) : Bytes::zero();
      from += step;
      keep_running(from);
      return loaded;
    });
    Bytes::store_by_lane(to, pixels);
  }
};

// One vector of wider pixels.
template <class V, Have Planes>
struct WidePixels {
  static constexpr int kPixels = kHalves, kWidth = V::kSize / kHalf;

  static TP_INLINE void run(Byte* to, Index pixel, const Byte* from, Index step, Index planes) {
    V pixels[kPixels];
    weave<kHalf>(pixels, [&](int plane) TP_INLINE_LAMBDA {
      const V loaded = V::from_lanes([&](int i) TP_INLINE_LAMBDA {
        const bool exists = Planes == Have::kAll || plane + i * kHalves < planes;
        if (!exists) return Bytes16::zero();
        prefetch(from + i * kHalves * step + 4 * kCacheLine, 1);  // these are more streams than the hardware follows
        return Bytes16::load_narrowed(from + i * kHalves * step);
      });
      from += step;
      keep_running(from);
      return loaded;
    });
    TP_UNROLL for (int i = 0; i < kPixels; ++i, to += pixel) {
      keep_running(to);
      pixels[i].store(to);
    }
  }
};

template <class Way>
void cast_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const Index pixel = box->middle.target, planes = box->inner.times, step = box->inner.source;
  const Leg blocks(box->middle.times, Way::kPixels, pixel, kFloat);
  TP_FOR_PLACES(target, source, Turns{box->outer, target, source}) {
    TP_FOR_PLACES(to, from, Along{blocks, target, source}) {
      for (Index first = 0; first * kHalf < pixel; first += Way::kWidth)
        Way::run(to + first * kHalf, pixel, from + first * step, step, planes - first);
    }
  }
}

// The widest vector of which a pixel is a whole number.
template <class V = Bytes>
tp_kernel pick_wide_pixels(const tp_box& box) {
  if constexpr (V::kLanes > 1) {
    if (box.middle.target % V::kSize) return pick_wide_pixels<typename V::Half>(box);
  }
  return box.padding ? cast_pixels<WidePixels<V, Have::kSome>> : cast_pixels<WidePixels<V, Have::kAll>>;
}

tp_kernel pick_cast_pixels(const tp_box& box) {
  if (box.middle.target > kLane) return pick_wide_pixels(box);
  if (box.middle.target < kLane) return cast_pixels<NarrowPixels<4, 4>>;
  return box.inner.times <= 4 ? cast_pixels<NarrowPixels<8, 4>> : cast_pixels<NarrowPixels<8, 8>>;
}

// The pixels have at least a lane of channels. Each lane of them goes along a stretch, to keep few planes in flight.
void cast_planes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  using Block = Tall<Bytes, kHalf>;
  constexpr Index kStretch = 128;
  const Index pixels = box->middle.times, pixel = box->middle.source, plane_step = box->inner.target;
  const Leg lanes(box->inner.times, kHalves, plane_step, kHalf);
  const auto widen = [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    Bytes planes[kHalves];
    Block::load(planes, from, pixel, 0);
    TP_UNROLL for (int plane = 0; plane < kHalves; ++plane, to += plane_step) {
      keep_running(to);
      TP_UNROLL for (int i = 0; i < Bytes::kLanes; ++i) planes[plane].lane(i).store_widened(to + i * kHalves * kFloat);
    }
  };
  TP_FOR_PLACES(target, source, Turns{box->outer, target, source}) {
    for (Index first = 0, count; first < pixels; first += count) {
      count = pixels - first < 2 * kStretch ? pixels - first : kStretch;
      const Leg blocks(count, Block::kRows, kFloat, pixel);
      TP_FOR_PLACES(to, from, Along{lanes, target + first * kFloat, source + first * pixel}) {
        TP_FOR_PLACES(to, from, Along{blocks, to, from}) widen(to, from);
      }
    }
  }
}

tp_kernel pick_cast_planes(const tp_box&) { return cast_planes; }

}  // namespace
