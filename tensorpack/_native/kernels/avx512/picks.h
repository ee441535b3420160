// Combines the functions that pick a kernel for a box.
#pragma once

#include "avx512/lines.h"
#include "tuning.h"

namespace {

template <auto... Picks>
tp_kernel first_of(const tp_box& box) {
  tp_kernel kernel = nullptr;
  return ((kernel = Picks(box)) || ...) ? kernel : nullptr;
}

template <auto... Picks>
tp_kernel for_long_rows(const tp_box& box) {
  return has_short_rows(box) ? nullptr : first_of<Picks...>(box);
}

template <auto Pick>
tp_kernel for_slow_last_cache(const tp_box& box) {
  return tp_tuned.slow_last_cache ? Pick(box) : nullptr;
}

}  // namespace
