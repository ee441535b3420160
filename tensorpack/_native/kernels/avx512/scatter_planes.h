// Interleaves a few planes (the inner loop) into dense pixels of at most a lane (the middle loop), a line of each plane
// at a time. Masks let a row be as short as it likes.
#pragma once

#include "avx512/gather.h"

namespace {

// Each way turns a line of each plane into `kStores` vectors of pixels.

// Pixels of K elements, a power of two. A permute puts each line into the order that zips within lanes put right.
template <int E, int K, int Live>
struct SortAndZip {
  static constexpr int kStores = K;
  Bytes order = tabulate([](Byte i) { return before_zips(i, kLane / K); });

  template <class Plane>
  TP_INLINE void operator()(Bytes (&pixels)[K], Plane plane) const {
    weave<E, K, Live>(pixels, [&](int i) TP_INLINE_LAMBDA {
      const Bytes line = plane(i);
      return permute<1>(&line, order);
    });
  }
};

template <int E>
struct PermuteThree {
  static constexpr int kStores = 3;
  Bytes places[3];

  TP_INLINE PermuteThree() {
    TP_UNROLL for (int n = 0; n < 3; ++n) {
      places[n] = tabulate([=](Byte i) TP_INLINE_LAMBDA {
        const Byte element = Byte(n * Bytes::kSize + i) / E;
        return element % 3 * Bytes::kSize + element / 3 * E + i % E;
      });
    }
  }
  template <class Plane>
  TP_INLINE void operator()(Bytes (&pixels)[3], Plane plane) const {
    const Bytes lines[3] = {plane(0), plane(1), plane(2)};
    TP_UNROLL for (int n = 0; n < 3; ++n) pixels[n] = permute<3>(lines, places[n]);
  }
};

template <int E, class Way, bool Short, bool Fetches>
TP_NOINLINE void scatter_rows(const tp_box* box, bool huge, Byte* target, const Byte* source) {
  const tp_loop pixels = box->middle, planes = box->inner;
  const Index block = Short ? pixels.times : Bytes::kSize / E, size = block * pixels.target;
  const Part row = Part::of(block * E), last = Part::of((size - 1) % Bytes::kSize + 1);
  const bool ragged = pixels.times * pixels.target % kCacheLine;
  const bool stream = Fetches && huge && pixels.times * E >= (ragged ? kVeryLongPlane : kLongPlane);
  const Way way;
  const Prefetcher fetch;
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source}) {
    const StreamedBlocks streamed(stream, to, pixels.times * pixels.target, size);
    const Index skew = stream ? pixels_to_a_line(to, pixels.target) : Short ? 0 : skew_of_row(pixels, block, to);
    TP_FOR_PLACES(to, from, InBlocks{pixels, block, skew, to, from}) {
      const bool streams = streamed.has(to);
      Bytes woven[Way::kStores];
      way(woven, [&](int plane) TP_INLINE_LAMBDA {
        if (plane && TP_UNLIKELY(plane >= planes.times)) return Bytes::zero();
        if (Fetches) fetch(from + kAhead);
        const Bytes line = Short ? row.load(from) : Bytes::load(from);
        from += planes.source;
        keep_running(from);
        return line;
      });
      TP_UNROLL for (int i = 0; i < Way::kStores; ++i, to += Bytes::kSize) {
        if (Short && (i + 1) * Bytes::kSize >= size) {
          last.store(to, woven[i]);
          break;
        }
        if (streams) woven[i].stream(to);
        else woven[i].store(to);
        if (Fetches && !streams) fetch(to + kAhead);
      }
    }
  }
}

template <int E, class Way, bool Short, tp_size S>
void scatter_planes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  scatter_rows<E, Way, Short, S != TP_SMALL>(box, S == TP_HUGE, target, source);
  if (S == TP_HUGE) finish_streaming();
}

template <int E, class Way, tp_size S>
tp_kernel scatter_with(const tp_box& box) {
  const bool is_short = box.middle.times * E < Bytes::kSize;
  return is_short ? scatter_planes<E, Way, true, TP_SMALL> : scatter_planes<E, Way, false, S>;
}

template <tp_size S>
tp_kernel pick_scatter_planes(const tp_box& box) {
  const Index width = box.middle.target / box.element, planes = box.inner.times;
  if (box.element > 4 || box.middle.target > kLane) return nullptr;
  return with_at_least<1, 2, 4>(box.element, [&](auto size) -> tp_kernel {
    constexpr int E = size.value;
    if (width == 3) return scatter_with<E, PermuteThree<E>, S>(box);
    if (width & (width - 1)) return nullptr;
    return with_at_least<2, 4, 8, 16>(width, [&](auto rounded) {
      constexpr int K = lesser(rounded.value, kLane / E);
      if (K > 2 && planes <= 3) return scatter_with<E, SortAndZip<E, K, lesser(K, 3)>, S>(box);
      return scatter_with<E, SortAndZip<E, K, K>, S>(box);
    });
  });
}

}  // namespace
