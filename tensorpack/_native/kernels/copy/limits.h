// What copying, zeroing and permuting runs costs. The first two take any box whose inner loop is one element.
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

// The inner loop is a run of the target. `second` lists, as int16, where each of its elements lies in the source.
struct PermuteLimits : AnyBox {
  static bool takes(const tp_box& box) { return box.element <= 2 && !box.padding && box.inner.times % kLane == 0; }
  static double cycles(const tp_box& box) { return 20 + 4 * runs_of(box) + 1.1 * elements_of(box); }
};

}  // namespace
