// Arithmetic on narrow integers, which the vector layer lacks, through the compiler's own vectors.
#pragma once

#include "vec/base.h"

namespace {

constexpr Byte kEvenThenOdd[] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};  // for `shuffle`

template <class T, int Size>
struct Numbers {
  typedef T Vector __attribute__((vector_size(Size)));
};

// The same bits as numbers of type T, and `back` again.
template <class T, class V>
TP_INLINE auto as(V bytes) {
  return (typename Numbers<T, V::kSize>::Vector)bytes.raw;
}

template <class V, class Vector>
TP_INLINE V back(Vector numbers) {
  return {(decltype(V::raw))numbers};
}

template <class Vector>
TP_INLINE Vector each_lesser(Vector a, Vector b) { return a < b ? a : b; }
template <class Vector>
TP_INLINE Vector each_greater(Vector a, Vector b) { return a < b ? b : a; }

}  // namespace
