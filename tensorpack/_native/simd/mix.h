// What the colour kernels read from their `third` operand. _planning/colour.py writes it.
#pragma once

#include <stdint.h>

// One channel as clamp((constant + the weighted sum of three components) >> 8, 0, 255).
struct tp_mix {
  int32_t constant;
  int16_t weights[3];
};
