// Rearranges narrow pixels (the middle loop) and their channels (the inner loop) with one permute for each vector of
// the target, whose pixels are dense.
#pragma once

#include "avx512/gather.h"

namespace {

template <int K>
void gather_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_loop pixels = box->middle, channels = box->inner;
  const Index block = lesser(pixels.times, Bytes::kSize / pixels.target);
  const Footprint footprint(channels, pixels.source, block, box->element);
  LaneTable first;
  for (Index c = 0; c < channels.times; ++c)
    first.set(c * box->element, c * channels.source - footprint.low, box->element);
  const uint16_t width = uint16_t(pixels.target), reciprocal = uint16_t(1023 / width + 1);  // divides bytes exactly
  const auto pixel = [=](Byte i) TP_INLINE_LAMBDA { return Byte(uint16_t(i * reciprocal) >> 10); };
  const Byte step = Byte(pixels.source), data = Byte(channels.times * box->element);
  const auto within = [=](Byte i) TP_INLINE_LAMBDA { return Byte(i - pixel(i) * width); };
  const Bytes places = shuffle(first.in_every_lane<Bytes>(), tabulate(within)) +
                       tabulate([=](Byte i) TP_INLINE_LAMBDA { return pixel(i) * step; });
  const Bytes is_data = tabulate([=](Byte i) TP_INLINE_LAMBDA { return -(within(i) < data); });
  const BlockMask<K> mask(footprint.size);
  const Part whole_pixels = Part::of(block * width);
  const bool fetches = tp_tuned.masks_hide_streams;
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source + footprint.low}) {
    TP_FOR_PLACES(to, from, along_row(pixels, block, to, from)) {
      Bytes loaded[K];
      if (fetches) prefetch(from + kAhead, K * Bytes::kSize);
      mask.load(loaded, from);
      whole_pixels.store(to, permute<K>(loaded, places) & is_data);
    }
  }
}

tp_kernel pick_gather_pixels(const tp_box& box) {
  const Index size = Footprint(box.inner, box.middle.source, Bytes::kSize / box.middle.target, box.element).size;
  const bool lanes_do = kLane % box.middle.target == 0 && (size <= Bytes::kSize || box.middle.target == kLane) &&
                        box.middle.times * box.middle.target >= 4 * Bytes::kSize;
  if (lanes_do || size > 4 * Bytes::kSize) return nullptr;
  return with_at_least<1, 2, 3, 4>((size + Bytes::kSize - 1) / Bytes::kSize,
                                   [](auto k) -> tp_kernel { return gather_pixels<k.value>; });
}

}  // namespace
