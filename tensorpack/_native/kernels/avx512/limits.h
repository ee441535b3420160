// The limits and costs of the kernels that only this tier has. It offers them only where they win.
#pragma once

#include "convert/limits.h"

namespace {

struct AcrossLimits : AnyBox {
  static constexpr bool kOptional = true;

  static double cycles(const tp_box& box) { return elements_of(box) / 4; }
};

struct QuantizePixelsLimits : AcrossLimits {
  static constexpr tp_fusion kFusion = TP_TO_PIXELS;

  static bool takes(const tp_box& box) {
    return reads_float_planes(box) && box.target_type == TP_INT8 && box.middle.target % kLane == 0;
  }
};

struct DequantizePlanesLimits : AcrossLimits {
  static constexpr tp_fusion kFusion = TP_TO_PLANES;

  static bool takes(const tp_box& box) { return converts(box, TP_INT8, TP_FLOAT32) && reads_wide_pixels(box); }
};

}  // namespace
