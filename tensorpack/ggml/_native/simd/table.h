// The table of kernels that each tier fills, and through which Cython calls them.
#pragma once

#include <stddef.h>
#include <stdint.h>

// `count` is in blocks. The floats are aligned as floats; the blocks need no alignment.
typedef void (*TpDecode)(const uint8_t* blocks, float* values, ptrdiff_t count);
typedef void (*TpEncode)(const float* values, uint8_t* blocks, ptrdiff_t count);
// `importance` has a number from 0 to 1 for each value, or is null.
typedef void (*TpSearch)(const float* values, const float* importance, uint8_t* blocks, ptrdiff_t count);

// A type has a fixed rule, a search or both. With both, it is searched only when there is importance.
struct TpCodec {
  TpDecode decode;
  TpEncode encode;
  TpSearch search;
};

// A grid's entry has four quarters, each one of a few patterns: one lane of eight levels, or two lanes of three.
// Its first two quarters are its head and the others its tail. Its key is its head's key plus its tail's number.
enum { TP_PATTERNS = 9, TP_HALVES = TP_PATTERNS * TP_PATTERNS, TP_KEY_STEP = 128, TP_MOST_ENTRIES = 2048 };

struct TpGridHead {
  uint8_t first, second, tail_count;  // the count is even: a tail may be listed twice
  int32_t key;
};

struct TpGrid {
  int lanes, head_count;
  float levels[8], mean_level, top_level;  // at a scale of 1; the last two are magnitudes
  const float* entries;
  TpGridHead heads[TP_HALVES];
  uint8_t tails[TP_MOST_ENTRIES + TP_HALVES];  // those that follow the first head, then the second, and so on
  uint16_t entry_of[TP_HALVES * TP_KEY_STEP];  // by key
};

// What a search must know of an iq1, iq2 or iq3 type. A group's scale is the block's half times 2 * multiple + 1.
struct TpGridType {
  const TpGrid* grid;
  int group, multiples;
  bool even_signs;  // whether eight values must have an even count of minus signs
  int offset_run;   // if not 0 there are no signs, and so many values share an offset of plus or minus an eighth
};

// A block of such a type, before it is packed.
struct TpGridCodes {
  uint16_t half, entries[64];
  uint8_t multiples[16];
  uint8_t signs[32];  // for each eight values: their sign byte, or 1 if their offset is negative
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
  // All are null for a type that has no vector codec.
  TpCodec (*codec)(const char* type_name);
  void (*search_grid)(const TpGridType*, const float* values, const float* importance, TpGridCodes*, ptrdiff_t count);
  // Whether no value is NaN or of a magnitude above `limit`.
  bool (*all_within)(const float* values, ptrdiff_t count, float limit);
  // Null where there is no such kernel. A width of 0 asks for the transposition of 6-bit packs.
  TpWeave (*weaver)(int rows, int width, int field_size, bool undo);
};
