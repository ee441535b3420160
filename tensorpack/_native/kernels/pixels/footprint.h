// How far a kernel's loads must reach.
#pragma once

#include "kernel.h"

namespace {

// The bytes of `pixels` pixels in the source, relative to the first channel of the first.
struct Footprint {
  Index low, size;

  Footprint(const tp_loop& channels, Index step, Index pixels, Index element) {
    const Index across = (channels.times - 1) * channels.source, along = (pixels - 1) * step;
    low = lesser<Index>(across, 0) + lesser<Index>(along, 0);
    size = greater<Index>(across, 0) + greater<Index>(along, 0) + element - low;
  }
};

}  // namespace
