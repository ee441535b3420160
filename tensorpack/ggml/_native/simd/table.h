// The table of kernels that each tier fills, and through which Cython calls them.
#pragma once

#include <stddef.h>
#include <stdint.h>

// `count` is in blocks. The floats are aligned as floats; the blocks need no alignment.
typedef void (*TpDecode)(const uint8_t* blocks, float* values, ptrdiff_t count);
typedef void (*TpEncode)(const float* values, uint8_t* blocks, ptrdiff_t count);

struct TpCodec {
  TpDecode decode;
  TpEncode encode;
};

// One field of `count` neighbouring records. It moves from the rows to the records, or back.
struct TpWeaving {
  uint8_t* in_rows;  // the field in the first row's first block
  uint8_t* in_records;
  ptrdiff_t row_stride, block_size, field_size, count;
  uint8_t flip;  // XORed into every byte of a field that is cut into chunks
};

typedef void (*TpWeave)(const TpWeaving*);

struct TpGgmlKernels {
  // Both are null for a type that has no vector codec.
  TpCodec (*codec)(const char* type_name);
  // Whether no value is NaN or of a magnitude above `limit`.
  bool (*all_within)(const float* values, ptrdiff_t count, float limit);
  // Null where there is no such kernel. A width of 0 asks for the transposition of 6-bit packs.
  TpWeave (*weaver)(int rows, int width, int field_size, bool undo);
};
