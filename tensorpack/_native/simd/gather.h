// What the kernels share that pick pixels apart with permutes of whole vectors. Masks keep their loads to the bytes of
// a block, so they need no buffer at the ends of the source.
#pragma once

#include "footprint.h"
#include "leg.h"
#include "weave.h"

namespace {

// Whether so many places waste little more in whole vectors than they would in halves.
TP_INLINE bool fills_vectors(Index places) {
  return places >= 4 * Bytes::kSize || (places >= Bytes::kSize && (places - 1) % Bytes::kSize >= Bytes::kSize / 2);
}

// The vector whose byte i is `byte(i)`. With byte arithmetic, the compiler works all of them out at once.
template <class Formula>
TP_INLINE Bytes tabulate(Formula byte) {
  Byte bytes[Bytes::kSize];
  _Pragma("GCC unroll 1") for (Byte i = 0; i < Bytes::kSize; ++i) bytes[i] = Byte(byte(i));
  return Bytes::load(bytes);
}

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

// Calls `way(to, from)` for blocks of pixels along a row. The last overlaps the one before it. So does the second of a
// long row, if that aligns the stores.
template <class Way>
TP_INLINE void along_row(const tp_loop& pixels, Index block, Byte* to, const Byte* from, Way way) {
  const Index skew = pixels.times >= 8 * block ? -uintptr_t(to) % Bytes::kSize / pixels.target : 0;
  for (Index left = pixels.times - block, step = skew ? skew : block;; left -= step, step = block) {
    way(to, from);
    if (!left) return;
    step = lesser(step, left);
    to += step * pixels.target, from += step * pixels.source;
  }
}

// Past the caches if `Stream`, and if the place allows it.
template <bool Stream>
TP_INLINE void put_line(Bytes line, Byte* to) {
  if (Stream && uintptr_t(to) % kCacheLine == 0) line.stream(to);
  else line.store(to);
}

// A source that is not in the caches must be asked for. One that is goes faster without.
TP_INLINE void fetch_from_memory(const Byte* from, Index bytes) {
  for (Index line = 0; line < bytes; line += kCacheLine) __builtin_prefetch(from + kAhead + line, 0, 2);
}

}  // namespace
