// What copying and zeroing runs costs. These kernels take any box whose inner loop is one element.
#pragma once

#include "any_box.h"

namespace {

struct RunLimits : AnyBox {
  static double cycles(const tp_box& box) {
    return 8.0 * box.outer.times + runs_of(box) * (1.5 + (box.element + box.padding) / 24.0);
  }
};

struct CopyLimits : RunLimits {
  static constexpr bool kStreamsOnEveryTier = true;

  static double cycles(const tp_box& box) {
    const Index size = box.element + box.padding;
    const bool one_store = size == kLane / 2 || size == kLane || size == kCostedVector;
    return one_store ? 8.0 * box.outer.times + runs_of(box) * 1.2 : RunLimits::cycles(box);
  }
};

}  // namespace
