// The vector layer's weighted sums of bytes, for tiers that have `dot_pairs`. NEON has its own.
//
// BytePairs: a vector's bytes taken two by two, and widened. Sums: one 32-bit number per pair.
// Each tier keeps both in whatever order suits its multiplier; only `scaled_down` puts them back in the bytes' order.
#pragma once

namespace {

struct BytePairs {
  Bytes low, high;

  explicit TP_INLINE BytePairs(Bytes v) : low(zip_low<1>(v, Bytes::zero())), high(zip_high<1>(v, Bytes::zero())) {}
};

struct Sums {
  Ints low, high;

  static TP_INLINE Sums all(int32_t value) { return {Ints::all(value), Ints::all(value)}; }
};

// Adds each pair's first byte times `first`, and its second byte times `second`.
TP_INLINE Sums add_both(Sums s, BytePairs p, int16_t first, int16_t second) {
  const Ints weights = Ints::all(int32_t(uint16_t(first) | uint32_t(second) << 16));
  return {s.low + dot_pairs(p.low, weights), s.high + dot_pairs(p.high, weights)};
}
TP_INLINE Sums add_first(Sums s, BytePairs p, int16_t weight) { return add_both(s, p, weight, 0); }
TP_INLINE Sums add_second(Sums s, BytePairs p, int16_t weight) { return add_both(s, p, 0, weight); }

// Pairs again, of clamp(sum >> 8, 0, 255): the first byte from `first`, the second from `second`.
TP_INLINE Bytes scaled_down(Sums first, Sums second) {
  const Ints low = shift_u16_right<8>(lanes_to_u16(first.low, first.high));
  const Ints high = lanes_to_u16(second.low, second.high) & Ints::all(int32_t(0xFF00FF00));
  return {(low | high).raw};
}

}  // namespace
