// Which boxes the converting kernels take, and what they cost. A fused one converts and moves at once, in registers:
// its middle loop has the pixels, and its inner one their channels.
#pragma once

#include "any_box.h"

namespace {

constexpr int kQuad = 4;              // channels, which the arithmetic takes at once
constexpr int kHalf = 2, kFloat = 4;  // bytes
constexpr Index kLeastPixels = 32;    // a block of the widest tier that has every fused kernel

// Of a type that vectors convert, and 0 for any other.
constexpr int vector_bytes_of(tp_type type) {
  if (type == TP_INT8 || type == TP_UINT8 || type == TP_FP8) return 1;
  return type == TP_FLOAT16 || type == TP_BFLOAT16 ? kHalf : type == TP_FLOAT32 ? kFloat : 0;
}

inline bool converts(const tp_box& box, tp_type from, tp_type to) {
  return box.source_type == from && box.target_type == to;
}

// Whether a few channels lie within each of the source's narrow pixels of bytes.
inline bool reads_byte_pixels(const tp_box& box) {
  const tp_loop &pixels = box.middle, &channels = box.inner;
  return box.source_type == TP_UINT8 && vector_bytes_of(box.target_type) && channels.times <= kQuad &&
         (channels.times - 1) * magnitude(channels.source) < pixels.source && pixels.source <= kQuad;
}

inline bool reads_float_planes(const tp_box& box) {
  return box.source_type == TP_FLOAT32 && box.middle.source == kFloat && box.middle.times >= kLeastPixels;
}

// Whether the source's pixels have at least a lane of neighbouring channels.
inline bool reads_wide_pixels(const tp_box& box) {
  return box.inner.source == box.element && box.inner.times * box.element >= kLane && box.middle.times >= kLeastPixels;
}

// Any kernel that changes each element on its own, along an inner loop that is contiguous on both sides.
struct StageLimits : AnyBox {
  static constexpr Index kBlock = 32;  // elements that the inner loop takes at once

  static double cycles(const tp_box& box) {
    const tp_loop &middle = box.middle, &inner = box.inner;
    const bool dense = middle.target == inner.target * inner.times && middle.source == inner.source * inner.times;
    if (dense && !middle.second && inner.times <= 2 * kBlock) return 90.0 * box.outer.times + elements_of(box) / 4;
    return 30.0 * box.outer.times + runs_of(box) * (inner.times >= kBlock ? 4 + inner.times / 4.0 : 40);
  }
};

struct ConvertLimits : StageLimits {
  static constexpr bool kStreamsOnEveryTier = true;
};

struct ConvertPixelsLimits : AnyBox {
  static constexpr tp_fusion kFusion = TP_TO_PIXELS;
  static constexpr bool kStreamsOnEveryTier = true;

  static bool takes(const tp_box& box) {
    const Index size = vector_bytes_of(box.target_type), pixel = box.middle.target;
    if (reads_float_planes(box)) return size == 1 && pixel == kQuad;
    const bool fits = pixel == kQuad * size || (box.target_type == TP_FLOAT16 && pixel == 2 * kHalf) ||
                      (pixel == kLane && size == kHalf);
    return reads_byte_pixels(box) && fits && box.middle.times >= kLeastPixels;
  }
  static double cycles(const tp_box& box) {
    return 60.0 * box.outer.times + runs_of(box) * (box.middle.target < kLane / 2 ? 0.55 : 0.8);
  }
};

struct ConvertPlanesLimits : AnyBox {
  static constexpr tp_fusion kFusion = TP_TO_PLANES;

  static bool takes(const tp_box& box) {
    return reads_byte_pixels(box) && box.middle.source >= 2 && box.middle.times >= 2 * kLeastPixels;
  }
  static double cycles(const tp_box& box) { return 60.0 * box.outer.times + elements_of(box) / 4; }
};

struct CastLimits : AnyBox {
  static double cycles(const tp_box& box) {
    const bool crowded = lost_per_visit(greater(magnitude(box.inner.source), box.inner.target), box.inner.times);
    return 10.0 * box.outer.times + elements_of(box) * (crowded ? 1 : 0.25) + runs_of(box) * box.padding / 32;
  }
};

struct CastPixelsLimits : CastLimits {
  static constexpr tp_fusion kFusion = TP_TO_PIXELS;
  static constexpr Index kWidest = 64;  // bytes in a pixel; more planes than that are too many streams

  static bool takes(const tp_box& box) {
    const Index pixel = box.middle.target;
    const bool in_lanes = pixel == kLane / 2 || pixel % kLane == 0;
    return reads_float_planes(box) && box.target_type == TP_FLOAT16 && !box.has_options && in_lanes && pixel <= kWidest;
  }
};

struct CastPlanesLimits : CastLimits {
  static constexpr tp_fusion kFusion = TP_TO_PLANES;

  static bool takes(const tp_box& box) {
    return converts(box, TP_FLOAT16, TP_FLOAT32) && !box.has_options && reads_wide_pixels(box);
  }
};

}  // namespace
