// What the resampling kernels are told of a filter. Every row that they see has each channel as a plane.
//
//   source --split_row--> bytes --filter_across--> 16-bit numbers --filter_down or blend_down--> bytes
//
// Their middle loop has the channels, and their inner one the pixels of a row. All but split_row work on scratch, and
// may read and write up to TP_ROW_SLACK elements past the end of a plane.
#pragma once

#include <stdint.h>

enum {
  TP_ROW_SLACK = 64,
  TP_TAPS_STEP = 8,  // each result's weights are padded with zeros to a multiple of this
};

// Result i is clamp((half + the sum over k < lengths[i] of weight(i, k) * x[firsts[i] + k]) >> bits, 0, top).
struct tp_taps {
  int32_t count;    // of results
  int32_t longest;  // of the lengths
  int32_t pitch;    // weights per result
  int32_t half, bits, top;
  int32_t *firsts, *lengths;
  // A weight is 256 * weights[j] + low_bytes[j], or, without those, just weights[j].
  int16_t *weights, *low_bytes;
};

// The most bytes that any tier's arrange_taps writes. across.h has their layout.
static inline int64_t tp_arranged_bytes(int64_t count, int64_t pitch) { return 64 + (count + 32) * (20 + 4 * pitch); }
