// The blocks of the kernels whose vectors are whole lines. Masks keep their loads to the bytes of a block, so they need
// no buffer at the ends of the source.
#pragma once

#include "avx512/lines.h"
#include "copy/leg.h"
#include "pixels/footprint.h"
#include "vec/weave.h"

namespace {

// Whether so many places waste little more in whole vectors than they would in halves.
TP_INLINE bool fills_vectors(Index places) {
  return places >= 4 * Bytes::kSize || (places >= Bytes::kSize && (places - 1) % Bytes::kSize >= Bytes::kSize / 2);
}

// AVX2 has a block for these that leaves out most zips.
TP_INLINE bool has_few_byte_planes(const tp_box& box) { return box.element == 1 && box.inner.times <= 4; }

// The vector whose byte i is `byte(i)`. With byte arithmetic, the compiler works all of them out at once.
template <class Formula>
TP_INLINE Bytes tabulate(Formula byte) {
  Byte bytes[Bytes::kSize];
  _Pragma("GCC unroll 1") for (Byte i = 0; i < Bytes::kSize; ++i) bytes[i] = Byte(byte(i));
  return Bytes::load(bytes);
}

// Which byte belongs at place i of a row, so that zips within lanes, which part it into `run`s, leave it in order.
TP_INLINE Byte before_zips(Byte i, Byte run) { return (i % kLane / run * Bytes::kLanes + i / kLane) * run + i % run; }

// The `size` bytes of a block, as N vectors. Those of a pair follow each other.
template <int N>
struct BlockMask {
  Index pair_step;
  Part parts[N];

  TP_INLINE explicit BlockMask(Index size, Index pair_step = 2 * Bytes::kSize) : pair_step(pair_step) {
    for (int i = 0; i < N; ++i) parts[i] = Part::of(size - offset(i));
  }
  TP_INLINE Index offset(int i) const { return i / 2 * pair_step + i % 2 * Bytes::kSize; }
  TP_INLINE void load(Bytes (&loaded)[N], const Byte* from) const {
    TP_UNROLL for (int i = 0; i < N; ++i) loaded[i] = parts[i].load(from + offset(i));
  }
  TP_INLINE void store(Byte* to, const Bytes (&vectors)[N]) const {
    TP_UNROLL for (int i = 0; i < N; ++i) parts[i].store(to + offset(i), vectors[i]);
  }
};

// A walk over blocks of a loop's turns. The last overlaps the one before it. In a long loop, the second starts after
// `skew` turns, where the lines do.
struct InBlocks {
  const tp_loop loop;
  Index block, skew;
  Byte* target;
  const Byte* source;
  Index step = skew && loop.times >= 6 * block ? skew : block, left = loop.times - block;
  bool more = true;

  TP_INLINE void advance() {
    if (!left) return void(more = false);
    step = lesser(step, left);
    target += step * loop.target, source += step * loop.source;
    left -= step, step = block;
  }
};

TP_INLINE Index skew_of_row(const tp_loop& pixels, Index block, const Byte* to) {
  return pixels.times >= 6 * block ? before_a_line(to) / pixels.target : 0;
}

// The same for a row of dense pixels, whose stores it aligns.
TP_INLINE InBlocks along_row(const tp_loop& pixels, Index block, Byte* to, const Byte* from) {
  return {pixels, block, skew_of_row(pixels, block, to), to, from};
}

TP_INLINE Bytes load_and_step(const Byte*& from, Index step) {
  const Bytes loaded = Bytes::load(from);
  from += step;
  keep_running(from);
  return loaded;
}

// Lane i of `out[j]` is lane j of `row(i)`.
template <class Row>
TP_INLINE void transpose_lanes(Bytes* out, Row row) {
  const Bytes a = row(0), b = row(1), c = row(2), d = row(3);
  TP_UNROLL for (int odd = 0; odd < 2; ++odd) {
    const Bytes upper = every_other_lane(odd, a, b), lower = every_other_lane(odd, c, d);
    out[odd] = every_other_lane(0, upper, lower), out[odd + 2] = every_other_lane(1, upper, lower);
  }
}

}  // namespace
