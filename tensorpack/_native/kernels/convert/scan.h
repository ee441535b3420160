// Looks through runs of integers (the inner loop) for the first that a narrower type cannot hold.
#pragma once

#include "convert/casts.h"

namespace {

// The range lies within the type's own, and spans a power of two. So a number fits if it has no higher bit once the
// least is taken off.
template <class Integer>
void scan(const tp_box* box, Byte*, const Byte* source, const Byte*, Byte* report) {
  using Bits = decltype(unsigned_of<sizeof(Integer)>());
  tp_status& status = *reinterpret_cast<tp_status*>(report);
  const Bits least = Bits(status.least), beyond = ~Bits(Bits(status.most) - least);
  const tp_loop outer = box->outer, runs = box->middle;
  const Index count = box->inner.times;
  for (Index o = 0; o < outer.times && !status.found; ++o) {
    for (Index run = 0; run < runs.times; ++run) {
      const Byte* from = source + o * outer.source + run * runs.source;
      Bits seen = 0;
      _Pragma("GCC unroll 4") for (Index i = 0; i < count; ++i)
        seen |= Bits(load_scalar<Bits>(from + i * sizeof(Bits)) - least);
      if (!TP_UNLIKELY(seen & beyond)) continue;
      for (Index left = count; --left && !(Bits(load_scalar<Bits>(from) - least) & beyond);) from += sizeof(Bits);
      status.found = true, status.misfit = int64_t(load_scalar<Integer>(from));
      return;
    }
  }
}

inline tp_kernel pick_scan(const tp_box& box) {
  return with_integer(box.source_type, [](auto number) -> tp_kernel { return scan<decltype(number)>; });
}

}  // namespace
