// Reads one vector of a channel out of uint8 pixels of up to four bytes.
#pragma once

#include "convert/channels.h"

namespace {

// Each lane holds four pixels, and the shuffle that widens a channel also picks it out of them. The first of two lanes
// has its pixels at its end, so that one load fills both.
struct FromBytePixels {
  static_assert(Bytes::kLanes <= 2);
  using From = Integer8<false>;
  Index pixel, offset;
  Stray stray;
  Bytes widen[kQuad];

  explicit TP_NOINLINE FromBytePixels(const tp_box& box) : pixel(box.middle.source) {
    const Footprint four(box.inner, pixel, kQuad, 1);
    stray = {Bytes::kLanes > 1 ? kLane - kQuad * pixel : 0, kLane - four.size};
    offset = four.low - stray.before;
    for (Index c = 0; c < kQuad; ++c) {
      const Index channel = lesser(c, box.inner.times - 1) * box.inner.source - four.low;
      const auto lane = [&](int lane) {
        const uint32_t first = uint32_t(0x80808000 + channel + (lane ? 0 : stray.before)), step = uint32_t(pixel);
        const uint32_t table[] = {first, first + step, first + 2 * step, first + 3 * step};
        return Bytes16::load(table);
      };
      widen[c] = Bytes::from_lanes(lane);
    }
  }
  TP_INLINE Bytes load(const Byte* from) const { return Bytes::load(from + offset); }
  TP_INLINE Floats pick(Bytes pixels, Index channel) const {
    return to_floats(as_ints(shuffle(pixels, widen[channel])));
  }
  TP_INLINE Floats operator()(const Byte* from, int channel) const { return pick(load(from), channel); }
};

}  // namespace
