// Cuts a box into the batches that a scaling loop takes, and lays out their scales and zero points as floats.
//
// The inner loop is contiguous. Mostly it is one block, and the middle loop goes from each to the next.
#pragma once

#include "blocks/limits.h"
#include "blocks/scale_table.h"
#include "convert/codecs.h"

namespace {

struct Factors {
  static constexpr Index kMost = 512;
  static constexpr int kEach = -1, kAll = 62;
  alignas(kCacheLine) float scales[kMost + kBlockSize], zero_points[kMost + kBlockSize];
  int shift;  // element i has entry i >> shift. kEach is for entries that differ within a vector
};

// Converts `count` elements, a block of vectors or more.
using Scaler = void (*)(Byte* to, const Byte* from, Index count, const Factors&);

struct ScaleDriver {
  Scaler by_vector, by_element;
  Index from_size, to_size;
  bool has_zero_points;
  const tp_scales* table;  // null for a plain cast

  TP_INLINE void read(Factors& factors, const Byte* entry, Index step, Index count) const {
    const tp_scales* __restrict scales = table;
    float* __restrict to = factors.scales;
    if (!scales) to[0] = 1;
    else if (scales->coded) for (Index i = 0; i < count; ++i) to[i] = scales->of_code[entry[i * step]];
    else if (step == sizeof(float) && count >= kFloats) memcpy(to, entry, count * sizeof(float));
    else for (Index i = 0; i < count; ++i) to[i] = load_scalar<float>(entry + i * step);
    for (Index i = 0; has_zero_points && i < count; ++i) factors.zero_points[i] = tp_zero_point_at(scales, entry + i * step);
  }

  // From one entry for each block to one for each of its elements, last block first.
  static void spread(float* values, Index blocks, Index width) {
    for (Index block = blocks; block--;) {
      const float value = values[block];
      for (Index i = 0; i < width; ++i) values[block * width + i] = value;
    }
  }

  void convert(Byte* to, const Byte* from, Index count, Factors& factors) const {
    const bool each = factors.shift == Factors::kEach;
    const Scaler scaler = each ? by_element : by_vector;
    if (count >= kBlockSize) return scaler(to, from, count, factors);
    Byte in[4 * kBlockSize] = {}, out[4 * kBlockSize + kCacheLine];
    for (Index i = each ? count : ((count - 1) >> factors.shift) + 1; i < kBlockSize; ++i)
      factors.scales[i] = 1, factors.zero_points[i] = 0;
    memcpy(in, from, count * from_size);
    Byte* aligned = out + -uintptr_t(out) % kCacheLine;
    scaler(aligned, in, kBlockSize, factors);
    memcpy(to, aligned, count * to_size);
  }

  void one_run(const tp_loop& run, Byte* to, const Byte* from, const Byte* entry, Factors& factors) const {
    const Index most = run.second ? Factors::kMost : run.times;
    factors.shift = run.second ? Factors::kEach : Factors::kAll;
    for (Index first = 0; first < run.times; first += most) {
      const Index count = lesser(most, run.times - first);
      read(factors, entry + first * run.second, run.second, run.second ? count : 1);
      convert(to + first * to_size, from + first * from_size, count, factors);
    }
  }

  static bool fills_vectors(Index width) { return width >= kFloats && !(width & (width - 1)); }

  void dense_blocks(const tp_loop& blocks, Index width, Byte* to, const Byte* from, const Byte* entry, Factors& factors) const {
    const bool whole = fills_vectors(width);
    const Index most = whole ? kBatch : Factors::kMost / width;
    factors.shift = whole ? __builtin_ctzll(width) : Factors::kEach;
    for (Index first = 0; first < blocks.times; first += most) {
      const Index count = lesser(most, blocks.times - first);
      read(factors, entry + first * blocks.second, blocks.second, count);
      if (!whole) spread(factors.scales, count, width);
      if (!whole && has_zero_points) spread(factors.zero_points, count, width);
      convert(to + first * blocks.target, from + first * blocks.source, count * width, factors);
    }
  }

  TP_NOINLINE void run(const tp_box& box, Byte* to, const Byte* from, const Byte* entry) const {
    const tp_loop outer = box.outer, middle = box.middle, inner = box.inner;
    const bool dense = ScaleLimits::is_dense(box) && !inner.second && (fills_vectors(inner.times) || inner.times < 2 * kBlockSize);
    Factors factors;
    for (Index o = 0; o < outer.times; ++o, to += outer.target, from += outer.source, entry += outer.second) {
      if (dense) dense_blocks(middle, inner.times, to, from, entry, factors);
      for (Index m = 0; !dense && m < middle.times; ++m)
        one_run(inner, to + m * middle.target, from + m * middle.source, entry + m * middle.second, factors);
    }
  }

  static constexpr Index kBatch = 64;  // blocks: few enough that memory is kept busy while their scales are read
};

}  // namespace
