// Raises each of the target's numbers (the middle loop) to the greatest magnitude in its block (the inner loop) of
// each row (the outer loop). Without their signs, floats are in the order of their bits, and NaN is last.
#pragma once

#include "vec/lanes.h"

namespace {

template <class T>
constexpr T kUnsigned = T(~(1u << (8 * sizeof(T) - 1)));

// Plain loops, which the compiler vectorises.
template <class T>
TP_INLINE void raise_one_by_one(T* __restrict most, const Byte* __restrict row, Index blocks, Index width) {
  const auto magnitude_at = [row](Index i) { return T(load_scalar<T>(row + i * sizeof(T)) & kUnsigned<T>); };
  if (width == 1) {
    for (Index block = 0; block < blocks; ++block) most[block] = greater(most[block], magnitude_at(block));
    return;
  }
  for (Index block = 0; block < blocks; ++block) {
    T found = most[block];
    for (Index i = block * width; i < (block + 1) * width; ++i) found = greater(found, magnitude_at(i));
    most[block] = found;
  }
}

template <class T>
void magnitudes_one_by_one(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  for (Index row = 0; row < box->outer.times; ++row)
    raise_one_by_one((T*)target, source + row * box->outer.source, box->middle.times, box->inner.times);
}

inline void tp_magnitudes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_kernel kernel = box->element == 2 ? magnitudes_one_by_one<int16_t> : magnitudes_one_by_one<int32_t>;
  kernel(box, target, source, nullptr, nullptr);
}

}  // namespace
