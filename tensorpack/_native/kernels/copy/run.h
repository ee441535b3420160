// Copies or zeroes one run of bytes, without a call of memcpy.
#pragma once

#include "vec/base.h"

namespace {

template <int Size>
TP_INLINE void copy_fixed(Byte* to, const Byte* from) {
  if constexpr (Size >= Bytes::kSize) {
    TP_UNROLL for (int i = 0; i < Size; i += Bytes::kSize) Bytes::load(from + i).store(to + i);
  } else if constexpr (Size > kLane) {
    Bytes::Half::load(from).store(to);
  } else {
    memcpy(to, from, Size);
  }
}

template <int Size>
TP_INLINE void zero_fixed(Byte* to) {
  if constexpr (Size >= Bytes::kSize) {
    TP_UNROLL for (int i = 0; i < Size; i += Bytes::kSize) Bytes::zero().store(to + i);
  } else if constexpr (Size > kLane) {
    Bytes::Half::zero().store(to);
  } else {
    memset(to, 0, Size);
  }
}

// A size class: Unit is the largest power of two in the size, so two units that overlap cover it.
// Past two cache lines it is a loop, whose stores are aligned after the first.
constexpr int kLong = 2 * kCacheLine;

template <int Unit, class Do>
TP_INLINE void cover(const Byte* to, Index size, Do unit_at) {
  if constexpr (Unit == kLong) {
    unit_at(Constant<kCacheLine>(), 0);
    for (Index i = kCacheLine - uintptr_t(to) % kCacheLine; i < size - kCacheLine; i += kCacheLine)
      unit_at(Constant<kCacheLine>(), i);
    unit_at(Constant<kCacheLine>(), size - kCacheLine);
  } else if constexpr (Unit > 0) {
    unit_at(Constant<Unit>(), 0);
    if (size > Unit) unit_at(Constant<Unit>(), size - Unit);
  }
}

template <class Use>
TP_INLINE auto with_unit_for(Index size, Use use) {
  return with_at_least<0, 1, 2, 4, 8, 16, 32, 64, kLong>((size + 2) / 2 - (size == 0), use);
}

template <int Unit>
TP_INLINE void copy_run(Byte* to, const Byte* from, Index size) {
  cover<Unit>(to, size, [&](auto unit, Index i) TP_INLINE_LAMBDA { copy_fixed<unit.value>(to + i, from + i); });
}

template <int Unit>
TP_INLINE void zero_run(Byte* to, Index size) {
  cover<Unit>(to, size, [&](auto unit, Index i) TP_INLINE_LAMBDA { zero_fixed<unit.value>(to + i); });
}

// For the edges of other kernels.
[[maybe_unused]] TP_NOINLINE void copy_rows(Byte* to, Index to_step, const Byte* from, Index from_step, Index rows,
                                            Index size) {
  with_unit_for(size, [&](auto unit) TP_INLINE_LAMBDA {
    for (Index row = 0; row < rows; ++row) copy_run<unit.value>(to + row * to_step, from + row * from_step, size);
  });
}

}  // namespace
