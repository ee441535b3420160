// Transposes between planes and dense pixels of half a line, or of whole ones. Each vector loads two halves of a line.
// That saves a round of shuffles, and half of the registers that a square takes.
#pragma once

#include "avx512/gather.h"
#include "transpose/matrix.h"

namespace {

enum class Fetched { kNothing, kSource, kBothSides };

// Planes (the inner loop) to `Width` bytes of each pixel (the middle loop). Channels from `planes` on are padding.
template <int E, int Width, bool Padded>
struct HalfSquare {
  static constexpr int kChannels = Width / E, K = kChannels / 4;

  // Where the eights of the two woven groups go in the lines of the first half of the pixels, and of the second.
  static TP_INLINE Bytes order(int half) {
    static constexpr int64_t kPairsOfPixels[2][8] = {{0, 8, 4, 12, 1, 9, 5, 13}, {2, 10, 6, 14, 3, 11, 7, 15}};
    static constexpr int64_t kOnePixel[2][8] = {{0, 1, 8, 9, 4, 5, 12, 13}, {2, 3, 10, 11, 6, 7, 14, 15}};
    return Bytes::load(Width == kHalfLine ? kPairsOfPixels[half] : kOnePixel[half]);
  }
  template <Fetched F>
  static TP_INLINE void run(Byte* to, Index pixel, const Byte* from, Index step, Index planes, Index ahead,
                            Prefetcher fetch) {
    const Index apart = 2 * K * step;
    Bytes woven[2][K];
    TP_UNROLL for (int group = 0; group < 2; ++group) {
      weave<E>(woven[group], [&](int i) TP_INLINE_LAMBDA {
        const auto half = [&](int second) TP_INLINE_LAMBDA {
          const bool is_padding = Padded && (2 * second + group) * K + i >= planes;
          return TP_UNLIKELY(is_padding) ? Bytes::Half::zero() : Bytes::Half::load(from + second * apart);
        };
        const Bytes loaded = Bytes::join(half(0), half(1));
        if (F != Fetched::kNothing && (!Padded || group * K + i < planes)) fetch(from + ahead);
        from += step;
        keep_running(from);
        return loaded;
      });
    }
    TP_UNROLL for (int i = 0; i < 2 * K; ++i, to += Width == kHalfLine ? kCacheLine : pixel) {
      keep_running(to);
      if (F == Fetched::kBothSides) fetch(to + kHalfLine / E * 2 * pixel);
      permute_eights(woven[0][i % K], woven[1][i % K], order(i / K)).store(to);
    }
  }
};

template <class Block, int E, Fetched F>
TP_NOINLINE void band_of_half_squares(const tp_box& box, const tp_loop& outer, Index first, Byte* target,
                                      const Byte* source) {
  const tp_loop pixels = box.middle;
  const Index step = box.inner.source, planes = box.inner.times - first;
  const Index ahead = ahead_in_plane(pixels.times * E, outer.times > 1 ? outer.source : Block::kChannels * step);
  const Prefetcher fetch;
  TP_FOR_PLACES(to, from, Turns{outer, target + first * E, source + first * step}) {
    const Index skew = step % kHalfLine ? 0 : before_a_line(from) % kHalfLine / E & ~1;
    Index second = 0;  // the two planes of a vector take turns to be fetched, if both exist
    const Index turn = planes > Block::kChannels / 2 ? Block::kChannels / 2 * step : 0;
    TP_FOR_PLACES(to, from, InBlocks{pixels, kHalfLine / E, skew, to, from}) {
      second ^= turn;
      Block::template run<F>(to, pixels.target, from, step, planes, second + ahead, fetch);
    }
  }
}

template <int E, int Width, Fetched F>
void half_squares_to_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const Index width = box->middle.target / E;
  const tp_loop alike = width * E == Width ? box->outer : tp_loop{1};
  for (Index o = 0; o < box->outer.times; o += alike.times) {
    for (Index first = 0; first < width; first += Width / E) {
      const auto band = first + Width / E > box->inner.times
                            ? band_of_half_squares<HalfSquare<E, Width, true>, E, F>
                            : band_of_half_squares<HalfSquare<E, Width, false>, E, F>;
      band(*box, alike, first, target + o * box->outer.target, source + o * box->outer.source);
    }
  }
}

// Pixels (the inner loop) with half a line of channels (the middle loop).
template <int E, bool Fetch>
void half_squares_to_planes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr int K = kLane / E;
  static constexpr int64_t kOrder[2][8] = {{0, 8, 4, 12, 2, 10, 6, 14}, {1, 9, 5, 13, 3, 11, 7, 15}};
  const tp_loop pixels = box->inner;
  const Index step = box->middle.target, ahead = ahead_in_plane(pixels.times * E, box->outer.target);
  const Prefetcher fetch;
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source}) {
    const Index skew = step % kHalfLine ? 0 : before_a_line(to) % kHalfLine / E;
    Index second = 0;
    TP_FOR_PLACES(to, from, InBlocks{pixels, 2 * K, skew, to, from}) {
      Bytes woven[2][K / 2];
      TP_UNROLL for (int group = 0; group < 2; ++group) {
        weave<E>(woven[group], [&](int i) TP_INLINE_LAMBDA {
          const Byte* pixel = from + (group * K / 2 + i) * kHalfLine;
          return Bytes::join(Bytes::Half::load(pixel), Bytes::Half::load(pixel + K * kHalfLine));
        });
      }
      second ^= K * step;
      TP_UNROLL for (int c = 0; c < K; ++c, to += step) {
        keep_running(to);
        if (Fetch) fetch(to + second + ahead), fetch(from + kAhead + c * kCacheLine);
        const Bytes planes = permute_eights(woven[0][c / 2], woven[1][c / 2], Bytes::load(kOrder[c % 2]));
        planes.half(0).store(to), planes.half(1).store(to + K * step);
      }
    }
  }
}

// Each line of a plane is visited twice, so the planes must not evict each other. They are fetched in advance where
// they are more than the hardware follows, and from memory.
template <int E, tp_size S>
tp_kernel pick_half_squares_for(const tp_box& box) {
  constexpr bool kHuge = S == TP_HUGE;
  if (!makes_dense_pixels(box)) {
    if (kHuge && box.inner.times * E >= kCacheLine) return nullptr;  // whole lines are better
    const bool fits = box.inner.source == kHalfLine && box.middle.times * E == kHalfLine && !box.padding;
    const bool pays = box.inner.times * E >= kHalfLine && rows_per_set(box.middle.times, box.middle.target) < kWays;
    return fits && pays ? half_squares_to_planes<E, S != TP_SMALL> : nullptr;
  }
  const Index pixel = box.middle.target, band = lesser<Index>(pixel, kCacheLine);
  if ((pixel != kHalfLine && pixel % kCacheLine) || box.middle.times * E < kHalfLine) return nullptr;
  const bool could_stream = greater(box.middle.times * E, magnitude(box.inner.source)) >= kLongPlane;
  if (kHuge && could_stream) return nullptr;
  if (has_few_byte_planes(box)) return nullptr;
  if (box.padding >= band || rows_per_set(lesser(box.inner.times, band / E), box.inner.source) > kWays) return nullptr;
  return with_at_least<kHalfLine, kCacheLine>(band, [&](auto width) -> tp_kernel {
    if (S != TP_SMALL && tp_tuned.slow_last_cache) return half_squares_to_pixels<E, width.value, Fetched::kBothSides>;
    if constexpr (S == TP_SMALL && E > 1) {
      if (pixel == band) return half_squares_to_pixels<E, width.value, Fetched::kNothing>;
    }
    return half_squares_to_pixels<E, width.value, Fetched::kSource>;
  });
}

template <tp_size S>
tp_kernel pick_half_squares(const tp_box& box) {
  if (box.element > 4) return nullptr;
  return with_at_least<1, 2, 4>(box.element, [&](auto size) { return pick_half_squares_for<size.value, S>(box); });
}

}  // namespace
