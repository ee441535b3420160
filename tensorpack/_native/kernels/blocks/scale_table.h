// The scales of one side of a conversion: this header, and then one entry for each block.
#pragma once

#include <stdint.h>
#include <string.h>

struct tp_scales {
  int32_t coded;        // whether an entry is a byte that stands for one of `of_code`, rather than a float32
  float zero_point;     // of every block, unless
  int64_t zero_points;  // each has its own float32, so many bytes behind its entry
  float of_code[256];
};

// Where scales divide, NaN stands for zero: the rule then stores the zero point.
static inline float tp_scale_at(const tp_scales* scales, const uint8_t* entry) {
  if (scales->coded) return scales->of_code[*entry];
  float scale;
  return memcpy(&scale, entry, sizeof scale), scale;
}

static inline float tp_zero_point_at(const tp_scales* scales, const uint8_t* entry) {
  float zero_point = scales->zero_point;
  if (scales->zero_points) memcpy(&zero_point, entry + scales->zero_points, sizeof zero_point);
  return zero_point;
}
