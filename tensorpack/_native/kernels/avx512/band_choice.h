// Which boxes go by bands, and how. The limits are where AVX2's smaller blocks catch up, or the way through scratch.
#pragma once

#include "avx512/bands.h"
#include "transpose/matrix.h"

namespace {

constexpr Index kWidePixel = 8 * kCacheLine;  // bytes

// Pixels of a few whole lines, into planes. One band goes along all pixels, which keeps the streams few.
struct LinePixels {
  static BandWalk walk(const tp_box& box, Index, bool, const Byte*) {
    return {box.inner.times, true, false, 0, kCacheLine / box.element * box.inner.source};
  }
  template <int E, bool Huge>
  static tp_kernel pick(const tp_box& box) {
    constexpr Index kSide = Bytes::kSize / E;
    const Index pixels = box.inner.times, channels = box.middle.times;
    const Index plane = box.middle.target, pixel = box.inner.source;
    if (channels % kSide || box.padding || makes_dense_pixels(box)) return nullptr;
    if (magnitude(plane) < magnitude(pixel)) return nullptr;
    if (tp_tuned.fetches_line_pairs && pixel % kLinePair == 0 && pixels >= 1024) return nullptr;
    if constexpr (Huge) {
      const bool few = magnitude(pixel) <= lesser(4, 3 * E) * kCacheLine;
      if (!few || pixels * E < kLongPlane || plane % kCacheLine) return nullptr;
    } else {
      if (!squares_pay_in_caches<E>(pixels, channels, plane) || pixel >= kWidePixel) return nullptr;
    }
    return transpose_bands<LinePixels, E, kCacheLine, Huge>;
  }
};

// Pixels of any width, into planes, each of which gets a few lines at once. The next band's are fetched meanwhile.
struct WidePixels {
  static BandWalk walk(const tp_box& box, Index band, bool huge, const Byte*) {
    const Index plane = box.middle.target;
    const bool streams = huge && plane % kCacheLine == 0 && box.inner.times * box.element >= kVeryLongPlane;
    const bool in_order = band < kCacheLine || box.inner.source <= 2 * kWidePixel;
    return {8 * kCacheLine / box.element, streams, in_order, band / box.element * plane, kLinePair};
  }
  // Within the caches it is ahead only for many channels, and not where the pixels alone evict each other.
  template <int E, bool Huge>
  static tp_kernel pick(const tp_box& box) {
    const Index pixel = box.inner.source, data = box.middle.times * E, plane = box.inner.times * E;
    if (box.padding || data < kHalfLine || data > pixel || plane < kCacheLine) return nullptr;
    // A pack looks the same from here, with long planes for pixels. It gains only in the caches, if all rows compete.
    const bool crowded = box.middle.target % kWidePixel == 0;
    const bool is_pack = magnitude(box.middle.target) <= pixel && pixel > 4 * data;
    if (is_pack && (Huge || !crowded || !collides(pixel))) return nullptr;
    if (Huge && E < 4) {  // on some CPUs the way through scratch wins
      const bool ragged = box.middle.target % kCacheLine && magnitude(box.middle.target) >= kLongPlane;
      if (tp_tuned.scratch_wins_long_planes && data >= kWidePixel && plane >= kLongPlane) return nullptr;
      if (tp_tuned.scratch_wins_ragged_planes && data >= kWidePixel / 2 && ragged) return nullptr;
    }
    if (pixel % kCacheLine == 0 && data >= kWidePixel) {
      const bool pays = Huge || E == 1 || !collides(pixel) || plane >= kVeryLongPlane || crowded;
      return pays ? transpose_bands<WidePixels, E, kCacheLine, Huge> : nullptr;
    }
    if constexpr (Huge || E == 2) {
      if (Huge || data > 4 * kCacheLine) return transpose_bands<WidePixels, E, kHalfLine, Huge>;
    }
    return nullptr;
  }
};

// Any box, padding too.
struct AnyRows {
  static BandWalk walk(const tp_box& box, Index band, bool huge, const Byte* target) {
    const Index row = box.inner.times * box.element, step = box.middle.target;
    const bool compete = band == kLane && rows_per_set(kUsualStretch, box.inner.source) > kWays;
    const bool fills_lines = row >= kVeryLongPlane || !before_a_line(target);
    const bool streams = huge && step % kCacheLine == 0 && fills_lines;
    const bool fetches = huge ? !streams : tp_tuned.slow_last_cache;
    const Index ahead = huge || row <= kAheadInPlane ? band / box.element * step : kCacheLine;
    return {compete ? kUsualStretch / 2 : kUsualStretch, streams, true, fetches ? ahead : 0, kLinePair};
  }
  template <int E, bool Huge>
  static tp_kernel pick(const tp_box& box) {
    const Index data = box.middle.times * E, step = box.inner.source;
    if (box.padding > kCacheLine || data < kLane || box.inner.times * E < kCacheLine) return nullptr;
    if (Huge && (step < data || step > data + kLane)) return nullptr;  // it fetches one stream
    if (data >= kCacheLine && step % (E == 4 ? 512 : 256) == 0)
      return collides(box.middle.target) ? transpose_bands<AnyRows, E, kCacheLine, Huge, true>
                                         : transpose_bands<AnyRows, E, kCacheLine, Huge>;
    if (E == 1 && box.middle.target % kSameSet == 0) return transpose_bands<AnyRows, E, kLane, Huge, E == 1>;
    return transpose_bands<AnyRows, E, kLane, Huge>;
  }
};

template <bool Huge>
tp_kernel pick_line_pixels(const tp_box& box) {
  return with_at_least<1, 2, 4, 8>(box.element, [&](auto size) { return LinePixels::pick<size.value, Huge>(box); });
}

template <class Walker, bool Huge>
tp_kernel pick_bands(const tp_box& box) {
  if (box.element > 4) return nullptr;
  return with_at_least<1, 2, 4>(box.element, [&](auto size) { return Walker::template pick<size.value, Huge>(box); });
}

template <bool Huge>
tp_kernel pick_any_rows(const tp_box& box) {
  return tp_tuned.bands_win ? pick_bands<AnyRows, Huge>(box) : nullptr;
}

// Where bands are ahead of the more special kernels too.
tp_kernel pick_any_rows_first(const tp_box& box) {
  const Index step = box.middle.target;
  if (!tp_tuned.bands_win_ragged_planes) {
    const bool crowded = rows_per_set(lesser<Index>(box.middle.times, 64), step) > kWays + kWays / 2;
    return crowded ? pick_any_rows<false>(box) : nullptr;
  }
  const bool to_planes = magnitude(step) > magnitude(box.inner.source) || collides(box.inner.source);
  return to_planes && !makes_dense_pixels(box) && step % kCacheLine ? pick_bands<AnyRows, false>(box) : nullptr;
}

}  // namespace
