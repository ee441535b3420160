// What every vector header and kernel template needs.
//
// All templates live in an anonymous namespace. With external linkage the linker could keep the copy that was
// compiled for AVX-512 and call it from every tier. For the same reason, avoid the standard library's inline functions.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernel.h"

// Builds that only check the logic would take ten times as long to compile with everything inlined and unrolled.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(TP_AVX512_EMULATED)
#define TP_INLINE inline
#define TP_INLINE_LAMBDA
#define TP_UNROLL
#else
#define TP_INLINE inline __attribute__((always_inline))
#define TP_INLINE_LAMBDA __attribute__((always_inline))
#define TP_UNROLL _Pragma("GCC unroll 32")
#endif
#define TP_NOINLINE __attribute__((noinline))
#define TP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

namespace {

using Byte = uint8_t;
using Index = ptrdiff_t;

// Vectors are made of lanes of this many bytes, and shuffles stay inside a lane: that is cheap on every tier.
constexpr int kLane = TP_LANE;
constexpr int kCacheLine = TP_LINE;
// Lines this far apart share a set of the first cache, which holds only so many of them.
constexpr Index kSameSet = 4096, kWays = 8;

// Rows this far apart compete for one or two sets of the first cache.
TP_INLINE bool collides(Index step) { return step % (kSameSet / 2) == 0; }

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

constexpr Index magnitude(Index step) { return greater(step, -step); }

template <class T>
TP_INLINE T load_scalar(const void* from) {
  T value;
  memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
TP_INLINE void store_scalar(void* to, T value) {
  memcpy(to, &value, sizeof value);
}

// Hides a pointer from the optimiser, which would otherwise keep one copy of it per row, and spill them.
template <class T>
TP_INLINE void keep_running(T*& pointer) {
  __asm__("" : "+r"(pointer));
}

// Loads that hop between lanes hide a sequential stream from the hardware prefetcher. A hint never faults.
constexpr Index kAhead = 2048;

TP_INLINE void prefetch(const Byte* from, Index bytes) {
  for (Index line = 0; line < bytes; line += kCacheLine) __builtin_prefetch(from + line);
}

template <int N>
struct Constant {
  static constexpr int value = N;
};

// Calls `use` with the least of the listed constants that is at least `number`, or else with the last.
template <int First, int... Rest, class Use>
TP_INLINE auto with_at_least(Index number, Use use) {
  if constexpr (sizeof...(Rest) == 0) return use(Constant<First>());
  else return number <= First ? use(Constant<First>()) : with_at_least<Rest...>(number, use);
}

}  // namespace
