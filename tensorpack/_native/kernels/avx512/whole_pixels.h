// Transposes between a line of each plane and as many lines of dense pixels, which are a few lanes wide. Zips work
// within each lane of channels, and moving whole lanes puts the pixels in order, whatever their width.
//
// The tensor's size is an argument, since these loops are too large to compile twice.
#pragma once

#include "avx512/gather.h"
#include "transpose/matrix.h"

namespace {

constexpr int kMostLanes = 7, kMostPaddedLanes = 2;

// The middle loop has the pixels, and the inner one their channels.
template <int E, int Lanes>
struct ToWholePixels {
  static constexpr int K = kLane / E, kWidth = Lanes * K;

  static TP_NOINLINE void run(const tp_box& box, tp_size size, Byte* target, const Byte* source) {
    const bool huge = size == TP_HUGE, fetches = size != TP_SMALL;
    const tp_loop pixels = box.middle, channels = box.inner;
    const Index ahead = ahead_in_plane(pixels.times * E, box.outer.source);
    const bool stream = huge && pixels.times * E >= kLongPlane;
    // So many pixels keep the target aligned. Planes that compete need their own alignment more.
    const Index unit = Lanes % 4 == 0 || (!stream && collides(channels.source)) ? 1 : Lanes % 2 ? 4 : 2;
    const Prefetcher fetch;
    TP_FOR_PLACES(to, from, Turns{box.outer, target, source}) {
      // Streaming needs the target aligned. Then the source is, as far as whole units get it.
      const Index skew = (stream ? pixels_to_a_line(to, pixels.target) : 0) +
                         (channels.source % kCacheLine ? 0 : before_a_line(from) / E & -unit);
      const StreamedBlocks streamed(stream, to, pixels.times * pixels.target, kWidth * kCacheLine);
      TP_FOR_PLACES(to, from, InBlocks{pixels, Bytes::kSize / E, skew, to, from}) {
        Bytes woven[Lanes][K], lines[Bytes::kLanes];
        TP_UNROLL for (int lane = 0; lane < Lanes; ++lane) {
          weave<E>(woven[lane], [&](int i) TP_INLINE_LAMBDA {
            if (lane >= Lanes - kMostPaddedLanes && TP_UNLIKELY(lane * K + i >= channels.times)) return Bytes::zero();
            fetch(from + ahead);
            return load_and_step(from, channels.source);
          });
        }
        const bool streams = streamed.has(to);
        const Byte* const next = to + kWidth * kCacheLine;
        TP_UNROLL for (int n = 0; n < kWidth; n += Bytes::kLanes, to += kCacheLine) {
          transpose_lanes(lines, [&](int i) TP_INLINE_LAMBDA { return woven[(n + i) % Lanes][(n + i) / Lanes]; });
          if (TP_UNLIKELY(streams)) TP_UNROLL for (int i = 0; i < 4; ++i) lines[i].stream(to + i * kWidth * kLane);
          else TP_UNROLL for (int i = 0; i < 4; ++i) lines[i].store(to + i * kWidth * kLane);
          if (TP_UNLIKELY(fetches && !stream)) fetch(next + n * kCacheLine, Bytes::kLanes * kCacheLine);
        }
      }
    }
  }
};

// The inner loop has the pixels, and the middle one the channels, which reach into a pixel's last lane.
template <int E, int Lanes>
struct FromWholePixels {
  static constexpr int K = kLane / E, kWidth = Lanes * K;

  static TP_NOINLINE void run(const tp_box& box, tp_size size, Byte* target, const Byte* source) {
    const bool huge = size == TP_HUGE, fetches = size != TP_SMALL;
    const tp_loop pixels = box.inner, channels = box.middle;
    const Index ahead = ahead_in_plane(pixels.times * E, box.outer.target);
    const bool stream = huge && pixels.times * E >= kLongPlane && channels.target % kCacheLine == 0;
    const Part last_line = Part::of(kCacheLine - (kWidth - channels.times) * E);
    const Prefetcher fetch;
    TP_FOR_PLACES(to, from, Turns{box.outer, target, source}) {
      const Index skew = channels.target % kCacheLine ? 0 : before_a_line(to) / E;
      const StreamedBlocks streamed(stream, to, pixels.times * E, kCacheLine);
      TP_FOR_PLACES(to, from, InBlocks{pixels, Bytes::kSize / E, skew, to, from}) {
        Bytes lanes[kWidth], lines[K];
        TP_UNROLL for (int n = 0; n < kWidth; n += Bytes::kLanes) {
          transpose_lanes(lanes + n, [&](int i) TP_INLINE_LAMBDA {
            const int at = (i * kWidth + n) * kLane;
            return at == (kWidth - 1) * kCacheLine ? last_line.load(from + at) : Bytes::load(from + at);
          });
        }
        const bool streams = streamed.has(to);
        TP_UNROLL for (int lane = 0; lane < Lanes; ++lane) {
          weave<E>(lines, [&](int i) TP_INLINE_LAMBDA { return lanes[i * Lanes + lane]; });
          const auto each_plane = [&](auto put) TP_INLINE_LAMBDA {
            TP_UNROLL for (int i = 0; i < K; ++i, to += channels.target) {
              if (lane == Lanes - 1 && TP_UNLIKELY(lane * K + i >= channels.times)) return;
              keep_running(to);
              put(i);
            }
          };
          if (TP_UNLIKELY(fetches)) fetch(from + (2 * kWidth + lane * K) * kCacheLine, K * kCacheLine);
          if (TP_UNLIKELY(streams)) each_plane([&](int i) TP_INLINE_LAMBDA { lines[i].stream(to); });
          else each_plane([&](int i) TP_INLINE_LAMBDA { fetch(to + ahead), lines[i].store(to); });
        }
      }
    }
  }
};

template <class Way, tp_size S>
void whole_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  Way::run(*box, S, target, source);
  if (S == TP_HUGE) finish_streaming();
}

template <template <int, int> class Way, tp_size S, int... Elements>
tp_kernel whole_pixels_of(Index element, Index pixel, Index pixels) {
  if (pixel % kLane || pixel < 2 * kLane || pixel > kMostLanes * kLane) return nullptr;
  if (((element != Elements) && ...) || pixels * element < Bytes::kSize) return nullptr;
  return with_at_least<Elements...>(element, [&](auto size) {
    return with_at_least<2, 3, 4, 5, 6, kMostLanes>(pixel / kLane, [](auto lanes) -> tp_kernel {
      return whole_pixels<Way<decltype(size)::value, lanes.value>, S>;
    });
  });
}

// Wider elements unpack as fast by AVX2 or by bands. Within the caches of some CPUs, so do bytes.
template <tp_size S>
tp_kernel pick_whole_pixels(const tp_box& box) {
  const Index size = box.element, pixel = box.inner.source, channels = box.middle.times;
  if (makes_dense_pixels(box)) {
    if (box.padding > kMostPaddedLanes * kLane || has_few_byte_planes(box)) return nullptr;
    return whole_pixels_of<ToWholePixels, S, 1, 2, 4>(size, box.middle.target, box.middle.times);
  }
  if (box.padding || channels * size <= pixel - kLane || channels * size > pixel) return nullptr;
  if (S != TP_HUGE && (tp_tuned.halves_split_bytes || collides(box.middle.target))) return nullptr;
  return whole_pixels_of<FromWholePixels, S, 1>(size, pixel, box.inner.times);
}

}  // namespace
