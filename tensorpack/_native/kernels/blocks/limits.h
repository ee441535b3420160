// What the kernels for 4-bit numbers and block scales cost.
#pragma once

#include "any_box.h"

namespace {

// Vectors take runs of a lane of pairs or more.
struct NibbleLimits : AnyBox {
  static double cycles(const tp_box& box) {
    const Index count = box.inner.times;
    return 30.0 * box.outer.times + runs_of(box) * (count >= 2 * kLane ? 6 + count / 16.0 : 10 + 2.0 * count);
  }
};

struct FillNibblesLimits : AnyBox {
  static double cycles(const tp_box& box) { return runs_of(box) * (30 + box.padding / 64.0); }
};

// Blocks that follow each other are one run, however short each is.
struct ScaleLimits : AnyBox {
  static bool is_dense(const tp_box& box) {
    const tp_loop &middle = box.middle, &inner = box.inner;
    return inner.times > 1 && middle.target == inner.target * inner.times && middle.source == inner.source * inner.times;
  }
  static bool has_long_runs(const tp_box& box) { return box.inner.times * (is_dense(box) ? box.middle.times : 1) >= 512; }
  static double cycles(const tp_box& box) {
    const double each = box.inner.second || box.inner.times % kLane ? 1 : 0.25;
    return elements_of(box) * each + 60 * (is_dense(box) ? box.outer.times : runs_of(box));
  }
};

struct DequantizeLimits : ScaleLimits {
  static constexpr bool kStreamsOnEveryTier = true;
};

struct LookUpLimits : DequantizeLimits {
  static constexpr bool kOptional = true;

  static bool takes(const tp_box& box) {
    const bool is_half = box.target_type == TP_FLOAT16 || box.target_type == TP_BFLOAT16;
    return is_half && !box.inner.second && box.inner.times % kLane == 0 && (box.outer.source | box.middle.source) % 2 == 0;
  }
  static double cycles(const tp_box& box) { return ScaleLimits::cycles(box) / 2; }
};

}  // namespace
