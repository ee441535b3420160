// A transpose of any box whose target rows hold a line. A band of columns (the middle loop) goes along a stretch of
// rows (the inner loop), and then the next band does, while the stretch is still in the caches.
//
// Zen 5 starts on the lines of many stores at once. If too many of those share a set of the first cache, they evict
// each other, and take up to ten times as long. So in a `Crowded` target only `kWays` columns of a band are written at
// once. The others wait in a buffer, and follow one by one.
#pragma once

#include "avx512/squares.h"
#include "transpose/blocks.h"

namespace {

// `Band` bytes of columns: a lane, or else a line, which reads rows that compete only once.
template <int E, int Band, class Put>
TP_INLINE void transpose_band(Byte* to, Index to_step, const Byte* from, Index from_step, Put put) {
  if constexpr (Band == kLane) {
    Bytes lines[kLane / E];
    Tall<Bytes, E>::load(lines, from, from_step, 0);
    TP_UNROLL for (int column = 0; column < kLane / E; ++column, to += to_step)
      keep_running(to), put(lines[column], to, column);
  } else {
    const auto row = [&](int) TP_INLINE_LAMBDA {
      prefetch(from + 2 * kCacheLine, 1);
      return load_and_step(from, from_step);
    };
    transpose_square<E>(to, to_step, row, put);
  }
}

// At least a line, in stores that each keep to one.
TP_INLINE void copy_by_lines(bool stream, Byte* to, const Byte* from, Index size) {
  const Index head = before_a_line(to), end = size - (size - head) % kCacheLine;
  if (head) Part::of(head).store(to, Bytes::load(from));
  for (Index at = head; at < end; at += kCacheLine) {
    if (stream) Bytes::load(from + at).stream(to + at);
    else Bytes::load(from + at).store(to + at);
  }
  if (end < size) Part::of(size - end).store(to + end, Bytes::load(from + end));
}

template <int E, int Band, bool Crowded, bool Huge>
void transpose_bands(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr Index kSide = Bytes::kSize / E, kColumns = Band / E;
  constexpr Index kStretch = 256;  // rows; a line of each fits the first cache
  constexpr Index kWaiting = Crowded ? greater<Index>(kColumns - kWays, 0) : 0;
  constexpr Index kApart = kStretch * E + 3 * kCacheLine;  // in the buffer, with room for a last stretch and its skew
  const tp_loop rows = box->inner, columns = box->middle;
  const Index stretch = Band == kLane && rows_per_set(kStretch, rows.source) > kWays ? kStretch / 2 : kStretch;
  const Index pace = rows.source * kCacheLine / (((columns.times + kColumns - 1) & -kColumns) * E);
  const bool fills_lines = !before_a_line(target) || rows.times * E >= kVeryLongPlane;
  const bool stream = Huge && columns.target % kCacheLine == 0 && fills_lines;
  const bool fetches = Huge ? !stream : tp_tuned.slow_last_cache;
  const Index ahead = Huge || rows.times * E <= kAheadInPlane ? kColumns * columns.target : kCacheLine;
  const Part padding = Part::of(box->padding);
  alignas(kCacheLine) Byte buffer[kWaiting * kApart + kCacheLine];
  Leg(box->outer).each(target, source, [&](Byte* target, const Byte* source) TP_INLINE_LAMBDA {
    for (Index first = 0, count; first < rows.times; first += count) {
      Byte* const to = target + first * E;
      const Byte* const from = source + first * rows.source;
      const Index left = rows.times - first, skew = before_a_line(to) / E;
      count = left < stretch + kSide ? left : stretch - (kSide - skew) % kSide;
      const Byte* next = from + count * rows.source;
      const Index band_skew = rows.source % Band ? 0 : before_a_line(from) % Band / E;
      in_blocks(columns, kColumns, band_skew, to, from, [&](Byte* band, const Byte* from) TP_INLINE_LAMBDA {
        Byte* const waiting = buffer + uintptr_t(band) % kCacheLine;
        in_blocks({count, E, rows.source}, kSide, skew, band, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
          Byte* const seat = waiting + (to - band);
          const bool streams = stream && !before_a_line(to);
          const auto put = [&](Bytes line, Byte* to, int column) TP_INLINE_LAMBDA {
            if (Huge) prefetch(next, 1), next += pace, keep_running(next);
            if (fetches) prefetch(to + ahead, 1);
            if (column >= kColumns - kWaiting) line.store(seat + (kColumns - 1 - column) * kApart);
            else if (streams) line.stream(to);
            else line.store(to);
          };
          transpose_band<E, Band>(to, columns.target, from, rows.source, put);
        });
        for (Index i = 0; i < kWaiting; ++i)
          copy_by_lines(stream, band + (kColumns - 1 - i) * columns.target, waiting + i * kApart, count * E);
        for (Index i = 0; box->padding && count == left && i < kColumns; ++i)
          padding.store(band + i * columns.target + count * E, Bytes::zero());
      });
    }
  });
  if (Huge) finish_streaming();
}

TP_INLINE bool is_crowded(const tp_box& box) {
  return rows_per_set(lesser<Index>(box.middle.times, 64), box.middle.target) > kWays + kWays / 2;
}

template <int E, bool Huge>
tp_kernel pick_bands_for(const tp_box& box) {
  const bool in_lines = box.middle.times * E >= kCacheLine && box.inner.source % (E == 4 ? 512 : 256) == 0;
  if (in_lines && collides(box.middle.target)) return transpose_bands<E, kCacheLine, true, Huge>;
  if (in_lines) return transpose_bands<E, kCacheLine, false, Huge>;
  if (E == 1 && box.middle.target % kSameSet == 0) return transpose_bands<E, kLane, E == 1, Huge>;
  return transpose_bands<E, kLane, false, Huge>;
}

template <bool Huge>
tp_kernel any_bands(const tp_box& box) {
  const Index size = box.element, data = box.middle.times * size;
  if (size > 4 || box.padding > kCacheLine) return nullptr;
  if (data < kLane || box.inner.times * size < kCacheLine) return nullptr;
  if (Huge && (box.inner.source < data || box.inner.source > data + kLane)) return nullptr;  // it fetches one stream
  return with_at_least<1, 2, 4>(size, [&](auto size) { return pick_bands_for<size.value, Huge>(box); });
}

template <bool Huge>
tp_kernel pick_bands(const tp_box& box) {
  return tp_tuned.bands_win ? any_bands<Huge>(box) : nullptr;
}

// Where bands are ahead of the more special kernels too.
tp_kernel pick_bands_first(const tp_box& box) {
  if (!tp_tuned.bands_win_ragged_planes) return is_crowded(box) ? pick_bands<false>(box) : nullptr;
  const bool to_planes = magnitude(box.middle.target) > magnitude(box.inner.source) || collides(box.inner.source);
  return to_planes && !makes_dense_pixels(box) && box.middle.target % kCacheLine ? any_bands<false>(box) : nullptr;
}

}  // namespace
