// Makes a kernel of a function that does one batch of contiguous elements. In C++, because Cython cannot pass a
// function to a template.
#pragma once

#include "kernel.h"

enum { TP_BATCH = 256 };

template <auto Batch>
static void tp_in_batches(const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* second,
                          uint8_t* third) {
  const tp_loop outer = box->outer, middle = box->middle, inner = box->inner;
  for (ptrdiff_t o = 0; o < outer.times; ++o)
    for (ptrdiff_t m = 0; m < middle.times; ++m)
      for (ptrdiff_t i = 0; i < inner.times; i += TP_BATCH)
        Batch(box, target + o * outer.target + m * middle.target + i * inner.target,
              source + o * outer.source + m * middle.source + i * inner.source,
              second + o * outer.second + m * middle.second + i * inner.second,
              third + o * outer.third + m * middle.third, inner.times - i < TP_BATCH ? inner.times - i : TP_BATCH);
}
