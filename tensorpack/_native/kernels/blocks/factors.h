// Cuts a box into the batches that a scaling loop takes, and lays out their scales and zero points as floats.
//
// The inner loop is contiguous. Mostly it is one block, and the middle loop goes from each to the next.
#pragma once

#include "blocks/limits.h"
#include "blocks/scale_table.h"
#include "convert/codecs.h"

namespace {

constexpr Index kBatch = 64;  // blocks: few enough that memory is kept busy while their scales are read

constexpr bool is_power_of_two(Index number) { return !(number & (number - 1)); }

struct Factors {
  static constexpr Index kMost = 512;
  static constexpr int kEach = -1, kAll = 62;
  alignas(kCacheLine) float scales[kMost + kBlockSize], zero_points[kMost + kBlockSize];
  int shift;  // element i has entry i >> shift. kEach is for entries that differ within a vector

  // Without a table, the one scale is 1.
  TP_INLINE void read(const tp_scales* __restrict table, const Byte* entry, Index step, Index count, bool has_zero_points) {
    if (!table) {
      scales[0] = 1;
    } else if (table->coded) {
      _Pragma("GCC unroll 4") for (Index i = 0; i < count; ++i) scales[i] = table->of_code[entry[i * step]];
    } else if (step == sizeof(float) && count >= kFloats) {
      memcpy(scales, entry, count * sizeof(float));
    } else {
      for (Index i = 0; i < count; ++i) scales[i] = load_scalar<float>(entry + i * step);
    }
    if (!has_zero_points) return;
    if (table->zero_points)
      for (Index i = 0; i < count; ++i) zero_points[i] = tp_zero_point_at(table, entry + i * step);
    else
      for (Index i = 0; i < count; i += kFloats) Floats::all(table->zero_point).store(zero_points + i);
  }

  // From one entry for each block to one for each of its elements, last block first.
  static void spread(float* values, Index blocks, Index width) {
    for (Index block = blocks; block--;) {
      const float value = values[block];
      for (Index i = 0; i < width; ++i) values[block * width + i] = value;
    }
  }

  TP_INLINE bool are_finite(Index count) const {
    int32_t most = 0;
    for (Index i = 0; i < count; ++i) most = greater(most, load_scalar<int32_t>(scales + i) & 0x7FFFFFFF);
    return most < 0x7F800000;
  }
};

// Converts `count` elements, a block of vectors or more.
using Scaler = void (*)(Byte* to, const Byte* from, Index count, const Factors&);

struct ScaleDriver {
  Scaler scaler;
  Index from_size, to_size;
  bool has_zero_points;
  const tp_scales* table;  // null for a plain cast

  // Fewer elements than a scaler takes go through buffers.
  void convert(Byte* to, const Byte* from, Index count, Factors& factors) const {
    if (count >= kBlockSize) return scaler(to, from, count, factors);
    alignas(kCacheLine) Byte in[4 * kBlockSize] = {}, out[4 * kBlockSize];
    for (Index i = ((count - 1) >> greater(factors.shift, 0)) + 1; i < kBlockSize; ++i)
      factors.scales[i] = 1, factors.zero_points[i] = 0;
    memcpy(in, from, count * from_size);
    scaler(out, in, kBlockSize, factors);
    memcpy(to, out, count * to_size);
  }

  void one_run(const tp_loop& run, Byte* to, const Byte* from, const Byte* entry, Factors& factors) const {
    const Index most = run.second ? Factors::kMost : run.times;
    factors.shift = run.second ? Factors::kEach : Factors::kAll;
    for (Index first = 0; first < run.times; first += most) {
      const Index count = lesser(most, run.times - first);
      factors.read(table, entry + first * run.second, run.second, run.second ? count : 1, has_zero_points);
      convert(to + first * to_size, from + first * from_size, count, factors);
    }
  }

  static bool fills_vectors(Index width) { return width >= kFloats && is_power_of_two(width); }

  void dense_blocks(const tp_box& box, Byte* to, const Byte* from, const Byte* entry, Factors& factors) const {
    const tp_loop blocks = box.middle;
    const Index width = box.inner.times, whole = fills_vectors(width), most = whole ? kBatch : Factors::kMost / width;
    factors.shift = whole ? __builtin_ctzll(width) : Factors::kEach;
    for (Index first = 0; first < blocks.times; first += most) {
      const Index count = lesser(most, blocks.times - first);
      factors.read(table, entry + first * blocks.second, blocks.second, count, has_zero_points);
      if (!whole) factors.spread(factors.scales, count, width);
      if (!whole && has_zero_points) factors.spread(factors.zero_points, count, width);
      convert(to + first * blocks.target, from + first * blocks.source, count * width, factors);
    }
  }

  TP_NOINLINE void run(const tp_box& box, Byte* to, const Byte* from, const Byte* entry) const {
    const tp_loop outer = box.outer, middle = box.middle, inner = box.inner;
    const bool joins = fills_vectors(inner.times) || inner.times < 2 * kBlockSize;
    const bool dense = ScaleLimits::is_dense(box) && !inner.second && joins;
    Factors factors;
    for (Index o = 0; o < outer.times; ++o, to += outer.target, from += outer.source, entry += outer.second) {
      if (dense) dense_blocks(box, to, from, entry, factors);
      for (Index m = 0; !dense && m < middle.times; ++m)
        one_run(inner, to + m * middle.target, from + m * middle.source, entry + m * middle.second, factors);
    }
  }
};

}  // namespace
