// How the colour kernels cover a row of pixels.
#pragma once

namespace {

// Calls `way(at)` for each vector of a row of `count` pixels. The last overlaps the one before it.
template <class Way>
TP_INLINE void along_pixels(Index count, Way way) {
  const Index last = count - Bytes::kSize;
  for (Index at = 0;; at = lesser(at + Bytes::kSize, last)) {
    way(at);
    if (at == last) return;
  }
}

// One channel of one pixel, for those at a row's ends that have no partner. The samples have `bits` each.
TP_INLINE Byte mix_one(const tp_mix& mix, int a, int b, int c, int bits = 8) {
  const int sum = mix.constant * (1 << (bits - 8)) + mix.weights[0] * a + mix.weights[1] * b + mix.weights[2] * c;
  return Byte(lesser(greater(sum >> bits, 0), 255));
}

// The pixels of a row that are left to vectors.
inline Index whole_cells_of(const tp_box& box) {
  return (box.inner.times - box.colour.phase) & -Index(box.colour.sharers);
}

}  // namespace
