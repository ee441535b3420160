// What the kernels share that convert up to four channels (the inner loop) of each pixel (the middle loop). Where
// there are fewer, the last one repeats.
#pragma once

#include "convert/arithmetic.h"
#include "convert/limits.h"
#include "copy/leg.h"
#include "copy/run.h"
#include "pixels/footprint.h"
#include "vec/weave.h"

namespace {

struct ChannelValues {
  float of[kQuad][TP_ROWS];
  int options;

  TP_NOINLINE ChannelValues(const tp_loop& channels, const Byte* first, tp_table table) : options(table.options) {
    for (Index c = 0; c < kQuad; ++c) {
      const Byte* column = first + lesser(c, channels.times - 1) * channels.second;
      for (int r = 0; r < TP_ROWS; ++r) of[c][r] = load_scalar<float>(column + r * table.row_bytes);
    }
  }
};

// A reader gives one vector of a channel. Its loads stray up to so many bytes before and behind those pixels.
struct Stray {
  Index before, behind;
};

struct FromPlanes {
  using From = Float32;
  static constexpr Index pixel = From::kSize;
  static constexpr Stray stray = {0, 0};
  Index offsets[kQuad];

  explicit FromPlanes(const tp_box& box) {
    for (Index c = 0; c < kQuad; ++c) offsets[c] = lesser(c, box.inner.times - 1) * box.inner.source;
  }
  TP_INLINE Floats operator()(const Byte* from, int channel) const {
    return From::load(from + (channel ? offsets[channel] : 0));
  }
};

// Runs blocks of N pixels by calls of `blocks(to, from, count)`. One whose loads would leave the source is first
// copied to a buffer.
template <int N, class Blocks>
struct GuardedBlocks {
  const tp_box& box;
  const Byte *lowest, *highest;  // where a block may start
  Blocks blocks;

  TP_INLINE void operator()(Byte* to, const Byte* from, Index first, Index count) const {
    const Index step = box.middle.source;
    to += first * box.middle.target, from += first * step;
    if (from >= lowest && highest - from >= (count - 1) * N * step) blocks(to, from, count);
    else near_an_end(to, from, count);
  }
  TP_NOINLINE void near_an_end(Byte* to, const Byte* from, Index count) const {
    const tp_loop pixels = box.middle;
    const Footprint block(box.inner, pixels.source, N, 1);
    Byte buffer[N * kQuad + 2 * kLane];
    for (Index done; count; count -= done, to += done * N * pixels.target, from += done * N * pixels.source) {
      const Index safe = from < lowest ? 0 : turns_within(highest - from, N * pixels.source, count);
      if (!safe) copy_rows(buffer + kLane, 0, from + block.low, 0, 1, block.size);
      done = greater<Index>(safe, 1);
      blocks(to, safe ? from : buffer + kLane - block.low, done);
    }
  }
};

// The last block of a row overlaps the one before it. So does the second of a long row, if that aligns the stores.
template <int N, class Blocks>
TP_INLINE void cover_rows(const tp_box& box, Stray stray, Byte* target, const Byte* source, Blocks blocks) {
  const Index pixels = box.middle.times, rows = (box.outer.times - 1) * box.outer.source;
  const Index last = greater<Index>(rows, 0) + (pixels - N) * box.middle.source;
  const GuardedBlocks<N, Blocks> run = {box, source + lesser<Index>(rows, 0) + stray.before,
                                        source + last - stray.behind, blocks};
  TP_FOR_PLACES(to, from, Turns{box.outer, target, source}) {
    const Index skew = pixels >= 16 * N ? -uintptr_t(to) % Bytes::kSize / box.middle.target : 0;
    if (skew) run(to, from, 0, 1);
    run(to, from, skew, (pixels - skew) / N);
    if ((pixels - skew) % N) run(to, from, pixels - N, 1);
  }
}

}  // namespace
