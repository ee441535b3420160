// The interface between the executor and the kernels. Kernels never allocate, fail or start threads.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "list.h"

#define TP_ID(id, name, limits, portable) id,
enum tp_kernel_id { TP_KERNEL_LIST(TP_ID) TP_KERNELS };

// Where a call's tensors are: near the core, in the last cache, or in memory.
enum tp_size { TP_SMALL, TP_LARGE, TP_HUGE };

// What a kernel that converts and moves at once makes.
enum tp_fusion { TP_NOT_FUSED, TP_TO_PIXELS, TP_TO_PLANES };

enum { TP_LANE = 16, TP_LINE = 64 };  // bytes that one shuffle can rearrange on every tier, and those of a cache line

// `times` turns, and the bytes that each turn adds to each operand.
struct tp_loop {
  ptrdiff_t times, target, source, second, third;
};

enum tp_type {
  TP_BOOL, TP_FLOAT16, TP_FLOAT32, TP_FLOAT64, TP_BFLOAT16, TP_FP8, TP_E8M0, TP_FP4,
  TP_INT4, TP_UINT4, TP_INT8, TP_INT16, TP_INT32, TP_INT64, TP_UINT8, TP_UINT16, TP_UINT32, TP_UINT64,
};

// One channel as clamp((constant + the weighted sum of three components) >> 8, 0, 255). With ten-bit components the
// constant counts four times, and the shift is 10.
struct tp_mix {
  int32_t constant;
  int16_t weights[3];
};

// What the colour kernels know besides their loops, of which the inner is a row of pixels.
//
// Their `second` and `third` are the chroma, whose strides in that loop are from sample to sample. The components lie
// in planes, or with the chroma in pairs, or packed: four bytes for two pixels. The channels are planes, or pixels.
// decode: from the components, of `element` bytes each. Pixels have three channels with one weight for luma, and
//   perhaps a filler after them.
// encode: to the components. The middle loop has the rows that share chroma. Pixels have three or four bytes. The mixes
//   are a standard's: Y's weights are positive, as are only blue's in U and red's in V, and sums fit 16 bits.
struct tp_colour {
  tp_mix mixes[3];
  uint8_t channels;        // how many mixes there are
  uint8_t sharers, phase;  // the pixels in a row that share chroma, and which of them the first is
  uint8_t low_bit;         // of the ten in a 16-bit sample
  uint8_t filler;
  ptrdiff_t channel_step;
};

struct tp_box {
  tp_loop outer, middle, inner;
  ptrdiff_t element;  // bytes
  ptrdiff_t padding;  // zero bytes that follow each run of the inner loop
  tp_type source_type, target_type;
  int has_options;                      // of a conversion
  ptrdiff_t strip_columns, strip_step;  // what a relayed transpose's buffer holds, and the bytes between them
  tp_colour colour;
};

// A moving kernel's `second` is the end of what it may read. A conversion's is its place in the table's first row,
// and its `third` is the table's header.
typedef void (*tp_kernel)(const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* second,
                          uint8_t* third);

// A scan's `third`: the range that it is given, and what it found outside. Each thread has its own.
struct tp_status {
  int64_t least, most, misfit;
  int found;
};

// The table of a conversion has one row of float32 for each of these. The first six are the options, in the order
// in which they apply. The last two belong to a shortcut.
enum tp_row {
  TP_SOURCE_ZERO_POINT, TP_SOURCE_SCALE, TP_MEAN, TP_STD, TP_SCALE, TP_ZERO_POINT, TP_FIRST, TP_SECOND, TP_ROWS,
};

// Ways around the division that give the rule's very bits. table.pyx says why.
enum tp_shortcut { TP_NO_SHORTCUT, TP_AFFINE, TP_SPLIT_RECIPROCAL, TP_FIXED_POINT };
enum { TP_MARGIN = 5 };  // of TP_FIXED_POINT, in 65536ths

struct tp_table {
  int32_t options;  // bit r is set if row r's option is present
  int32_t shortcut;
  int64_t row_bytes;
};
