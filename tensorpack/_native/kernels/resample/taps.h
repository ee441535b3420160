// What the resampling kernels are told of a filter.
//
//   pixels --split_row--> planes of bytes --filter_across--> planes of shorts --filter_down or blend_down--> bytes
//
// Their middle loop has the channels, and their inner one the pixels of a row. In planes, which are scratch, they may
// read and write up to TP_ROW_SLACK elements past the end.
//
// arrange_taps turns the taps in its `source` into filter_across's `third`. Both have one box, in which:
// - `element` is the bytes of a weight, and `outer.times` is the `longest` of the taps;
// - `inner.source` is 1 for planes. OpenCV's two taps can also be taken from pixels, if any two span at most 8 bytes;
// - `inner.second` is the most pixels between the first taps of four results that start at a multiple of four;
// - `inner.third` is the bytes of a source row. filter_across asks for so many at its `second`, to read them later.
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

// The most bytes that any tier's arrange_taps writes. They begin with a copy of the taps.
static inline int64_t tp_arranged_bytes(int64_t count, int64_t pitch) { return 128 + (count + 32) * (20 + 4 * pitch); }
