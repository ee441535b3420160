// Casts runs (the inner loop) of the types that C has, in loops that the compiler vectorises.
#pragma once

#include "copy/leg.h"

namespace {

// Each way casts one number.

template <class To>
struct Nearest {
  template <class From>
  static TP_INLINE To cast(From x) { return To(x); }
};

struct Truth {
  static TP_INLINE float cast(uint8_t x) { return lesser<uint8_t>(x, 1); }
};

// Drops the low bits, and marks in the last one left that something was lost.
template <int Bits, class Integer>
TP_INLINE Integer round_to_odd(Integer x) {
  constexpr Integer kLow = (Integer(1) << Bits) - 1;
  return (x | ((x & kLow) + kLow)) & ~kLow;
}

// To a float32 that a narrower float rounds as it would the number itself. The 14 bits that it keeps are enough for
// float16, and few enough to be exact among the subnormals that matter to bfloat16.
struct Odd {
  template <class From>
  static TP_INLINE float cast(From x) {
    if constexpr (sizeof(From) == 8 && !__is_same(From, double)) {
      if (x >> 52 && ~x >> 52) x = round_to_odd<11>(x);
    }
    const double wide = double(x);
    const uint64_t bits = round_to_odd<39>(load_scalar<uint64_t>(&wide));
    return float(load_scalar<double>(&bits));
  }
};

constexpr int kCastBlock = 32;

// Reads only the `Low` part of each number.
template <class From, class Way, class Low = From>
TP_INLINE void cast_numbers(Byte* __restrict to, const Byte* __restrict from, int count) {
  _Pragma("GCC unroll 1") for (int i = 0; i < count; ++i) {
    const auto result = Way::cast(Low(load_scalar<From>(from + i * sizeof(From))));
    store_scalar(to + i * sizeof result, result);
  }
}

template <class From, class Way>
TP_NOINLINE void cast_one_by_one(Byte* to, const Byte* from, int count) {
  for (; count; --count, from += sizeof(From), to += sizeof Way::cast(From())) {
    keep_running(from);  // which stops the vectoriser
    cast_numbers<From, Way>(to, from, 1);
  }
}

// Few tiers make floats of 64-bit integers, and few of those need more than 32 bits.
template <class From, class Way>
TP_INLINE void cast_block(Byte* to, const Byte* from) {
  using To = decltype(Way::cast(From()));
  if constexpr (sizeof(From) == 8 && From(0.5) == 0 && To(0.5) != 0) {
    constexpr uint64_t kBias = From(-1) < 0 ? 1u << 31 : 0;
    uint64_t seen = 0;
    _Pragma("GCC unroll 1") for (int i = 0; i < kCastBlock; ++i) seen |= load_scalar<uint64_t>(from + 8 * i) + kBias;
    if (TP_UNLIKELY(seen >> (kBias ? 32 : 31))) cast_one_by_one<From, Way>(to, from, kCastBlock);
    else cast_numbers<From, Way, int32_t>(to, from, kCastBlock);
  } else {
    cast_numbers<From, Way>(to, from, kCastBlock);
  }
}

template <class From, class Way>
void cast_runs(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr Index kFrom = sizeof(From), kTo = sizeof Way::cast(From());
  const Index count = box->inner.times;
  const Leg blocks(count, kCastBlock, kTo, kFrom);
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source}) {
    for (Index left = box->middle.times; left; --left, to += box->middle.target, from += box->middle.source) {
      if (count < kCastBlock) {
        cast_one_by_one<From, Way>(to, from, int(count));
        continue;
      }
      TP_FOR_PLACES(out, in, Along{blocks, to, from}) {
        prefetch((kTo > kFrom ? out : in) + kAhead, kCastBlock * greater(kTo, kFrom));
        cast_block<From, Way>(out, in);
      }
    }
  }
}

// Calls `use` with a number of the type.
template <class Use>
TP_INLINE tp_kernel with_integer(tp_type type, Use use) {
  switch (type) {
    case TP_INT8: return use(int8_t());
    case TP_INT16: return use(int16_t());
    case TP_INT32: return use(int32_t());
    case TP_INT64: return use(int64_t());
    case TP_UINT8: return use(uint8_t());
    case TP_UINT16: return use(uint16_t());
    case TP_UINT32: return use(uint32_t());
    case TP_UINT64: return use(uint64_t());
    default: return nullptr;
  }
}

// For the types that a float32 cannot hold.
template <class Way>
tp_kernel pick_cast_of_long(tp_type source) {
  if (source == TP_FLOAT64) return cast_runs<double, Way>;
  return with_integer(source, [](auto from) -> tp_kernel {
    if constexpr (sizeof from >= 4) return cast_runs<decltype(from), Way>;
    else return nullptr;
  });
}

template <int Size>
auto unsigned_of() {
  if constexpr (Size == 1) return uint8_t();
  else if constexpr (Size == 2) return uint16_t();
  else if constexpr (Size == 4) return uint32_t();
  else return uint64_t();
}

// A scan has made sure that the numbers fit, so a sign matters only to a source that grows.
inline tp_kernel pick_integer_cast(const tp_box& box) {
  return with_integer(box.source_type, [&](auto from) {
    return with_integer(box.target_type, [](auto to) -> tp_kernel {
      using Way = Nearest<decltype(unsigned_of<sizeof to>())>;
      if constexpr (sizeof to > sizeof from) return cast_runs<decltype(from), Way>;
      else return cast_runs<decltype(unsigned_of<sizeof from>()), Way>;
    });
  });
}

inline tp_kernel pick_cast_to_float32(tp_type source) {
  return source == TP_BOOL ? cast_runs<uint8_t, Truth> : pick_cast_of_long<Nearest<float>>(source);
}

// Null unless the box has no options, and C's own cast follows the rule.
inline tp_kernel pick_plain_cast(const tp_box& box) {
  if (box.has_options) return nullptr;
  if (box.target_type == TP_FLOAT64) return pick_cast_of_long<Nearest<double>>(box.source_type);
  return box.target_type == TP_FLOAT32 ? pick_cast_to_float32(box.source_type) : pick_integer_cast(box);
}

}  // namespace
