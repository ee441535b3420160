// Splits pixels (the inner loop) into planes (the middle loop), a line of each plane at a time. The channels may be any
// evenly spaced ones of the pixel.
#pragma once

#include "avx512/gather.h"
#include "pixels/rotate.h"
#include "transpose/matrix.h"

namespace {

// Each way loads a block as K vectors, and gives `use` each plane's line.

// Where byte i of a run of one channel lies among the pixels.
TP_INLINE auto places_in(const tp_box& box) {
  const Byte shift = Byte(__builtin_ctz(box.element)), within = Byte(box.element - 1), step = Byte(box.inner.source);
  return [=](Byte i) TP_INLINE_LAMBDA { return Byte(Byte(i >> shift) * step + (i & within)); };
}

// One permute reaches all of the block.
template <int K>
struct PermuteEach {
  static constexpr int kLoads = K;
  BlockMask<K> mask;
  Bytes places[K];

  TP_INLINE PermuteEach(const tp_box& box, const Footprint& block) : mask(block.size) {
    const auto place = places_in(box);
    TP_UNROLL for (int plane = 0; plane < K; ++plane) {
      const Byte first = Byte(plane * box.middle.source - block.low);
      places[plane] = tabulate([&](Byte i) TP_INLINE_LAMBDA { return first + place(i); });
    }
  }
  template <class Use>
  TP_INLINE void operator()(const Byte* from, Index planes, Use use) const {
    Bytes pixels[K];
    mask.load(pixels, from);
    TP_UNROLL for (int plane = 0; plane < K; ++plane) {
      if (plane && plane >= planes) return;
      use(permute<K>(pixels, places[plane]));
    }
  }
};

// A permute sorts the pixels of two loads by channel, and zips join the parts up. There are at most `Live` planes.
template <int K, int Live>
struct PermuteAndZip {
  static constexpr int kLoads = K, kPairs = K / 2, kPart = Bytes::kSize / kPairs;
  static constexpr int kSorts = Live > kPairs ? 2 : 1, kPerSort = Live / kSorts;
  BlockMask<K> mask;
  Bytes sorts[kSorts];

  TP_INLINE PermuteAndZip(const tp_box& box, const Footprint& block)
      : mask(block.size, (kPart >> __builtin_ctz(box.element)) * box.inner.source) {
    const auto place = places_in(box);
    TP_UNROLL for (int sort = 0; sort < kSorts; ++sort) {
      const Byte step = Byte(box.middle.source), first = Byte(sort * kPairs * step - block.low);
      sorts[sort] = tabulate([&](Byte i) TP_INLINE_LAMBDA { return first + i / kPart * step + place(i % kPart); });
    }
  }
  template <class Use>
  TP_INLINE void operator()(const Byte* from, Index planes, Use use) const {
    Bytes pixels[K];
    mask.load(pixels, from);
    TP_UNROLL for (int sort = 0; sort < kSorts; ++sort) {
      OneLane rows[kPairs];
      weave<kPart, kPairs>(rows, [&](int pair) TP_INLINE_LAMBDA {
        return OneLane{permute<2>(pixels + 2 * pair, sorts[sort])};
      });
      TP_UNROLL for (int i = 0; i < kPerSort; ++i) {
        if (sort * kPairs + i >= planes) return;
        use(rows[i]);
      }
    }
  }
};

template <class Way, bool Fetches>
TP_NOINLINE void gather_rows(const tp_box* box, bool huge, Byte* target, const Byte* source) {
  const tp_loop planes = box->middle, pixels = box->inner;
  const Index block = lesser<Index>(pixels.times, Bytes::kSize >> __builtin_ctz(box->element));
  const Footprint footprint(planes, pixels.source, block, box->element);
  const Way way(*box, footprint);
  const Part row = Part::of(block * box->element);
  const Index run = pixels.times * box->element, next = greater<Index>(box->outer.target, 1);
  const bool stream = Fetches && huge && run >= kVeryLongPlane && planes.target % kCacheLine == 0;
  const bool fetches = Fetches || tp_tuned.masks_hide_streams;
  const Index ahead = run < kVeryLongPlane ? (kAhead / next + 1) * next : 2 * kAheadInPlane;
  const Prefetcher fetch;
  TP_FOR_PLACES(to, from, Turns{box->outer, target, source + footprint.low}) {
    const StreamedBlocks streamed(stream, to, run, kCacheLine);
    TP_FOR_PLACES(to, from, along_row(pixels, block, to, from)) {
      const bool streams = streamed.has(to);
      if (fetches) fetch(from + kAhead, Way::kLoads * Bytes::kSize);
      way(from, planes.times, [&](Bytes line) TP_INLINE_LAMBDA {
        if (streams) line.stream(to);
        else row.store(to, line);
        if (Fetches && !stream) fetch(to + ahead);
        to += planes.target;
        keep_running(to);
      });
    }
  }
}

template <class Way, tp_size S>
void gather_planes(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  gather_rows<Way, S != TP_SMALL>(box, S == TP_HUGE, target, source);
  if (S == TP_HUGE) finish_streaming();
}

template <tp_size S>
tp_kernel pick_gather_planes(const tp_box& box) {
  const Index planes = box.middle.times, step = box.inner.source, run = box.inner.times * box.element;
  const Index pixel = greater(Footprint(box.middle, 0, 1, box.element).size, planes * box.element);
  if (box.padding || step < pixel || run <= Bytes::kSize / 2) return nullptr;
  if (step > kLane && step != 2 * kLane && step > 4 * box.element) return nullptr;  // AVX2 loads less of wide pixels
  if (S == TP_HUGE && step > kLane && run < kVeryLongPlane) return nullptr;
  const Index loads = (step + box.element - 1) / box.element;
  if (loads <= 4)
    return with_at_least<2, 3, 4>(loads, [](auto k) -> tp_kernel { return gather_planes<PermuteEach<k.value>, S>; });
  if (planes <= 4)
    return with_at_least<8, 16, 32>(
        loads, [](auto k) -> tp_kernel { return gather_planes<PermuteAndZip<k.value, 4>, S>; });
  if (step > kLane || rotates(planes) || (run > Bytes::kSize && !fills_vectors(run))) return nullptr;
  if (loads <= 8) return gather_planes<PermuteAndZip<8, 8>, S>;
  if (S == TP_HUGE || collides(box.middle.target)) return nullptr;
  return gather_planes<PermuteAndZip<16, 16>, TP_SMALL>;
}

}  // namespace
