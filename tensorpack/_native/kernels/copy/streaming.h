// Copies runs of bytes past the caches.
#pragma once

#include "copy/copy.h"

namespace {

// The hardware follows a very long run best by itself. Loads go in bursts, so that few wait behind a streamed store.
TP_INLINE void in_bursts(Byte* to, const Byte* from, Index size, const tp_loop& runs) {
  constexpr int kBurst = 4 * kCacheLine, kVectors = kBurst / Bytes::kSize;
  Index at = -uintptr_t(to) % kCacheLine;
  memcpy(to, from, at);
  for (; at + kBurst <= size; at += kBurst) {
    Bytes burst[kVectors];
    TP_UNROLL for (int i = 0; i < kVectors; ++i) burst[i] = Bytes::load(from + at + i * Bytes::kSize);
    TP_UNROLL for (int i = 0; i < kVectors; ++i) burst[i].stream(to + at + i * Bytes::kSize);
  }
  past_the_caches(to + at, from + at, size - at, runs);
}

template <auto Way>
void stream_runs(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  copy_long_runs<Way>(box, target, source, limit, nullptr);
  finish_streaming();
}

// Runs whose padding makes whole vectors of them. The last vector with data is masked, so no byte is written twice.
void stream_padded_runs(const tp_box* box, Byte* target, const Byte* source, const Byte* limit, Byte*) {
  const tp_loop outer = box->outer, runs = box->middle;
  const Index width = box->element + box->padding, whole = box->element & -Bytes::kSize;
  Byte is_data[Bytes::kSize];
  for (int i = 0; i < Bytes::kSize; ++i) is_data[i] = whole + i < box->element ? 0xFF : 0;
  const Bytes mask = Bytes::load(is_data);
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source) {
    const bool aligned = uintptr_t(target) % Bytes::kSize == 0;
    const Index streamed = aligned ? turns_within(limit - source - whole - Bytes::kSize, runs.source, runs.times) : 0;
    Byte* to = target;
    const Byte* from = source;
    for (Index left = streamed; left; --left, to += runs.target, from += runs.source) {
      Index at = 0;
      for (; at < whole; at += Bytes::kSize) Bytes::load(from + at).stream(to + at);
      (Bytes::load(from + at) & mask).stream(to + at);
      for (at += Bytes::kSize; at < width; at += Bytes::kSize) Bytes::zero().stream(to + at);
    }
    if (streamed == runs.times) continue;
    const tp_box rest = {{1}, {runs.times - streamed, runs.target, runs.source}, {1}, box->element, box->padding};
    pick_exact_runs(rest)(&rest, to, from, limit, nullptr);
  }
  finish_streaming();
}

tp_kernel pick_copy_streaming(const tp_box& box) {
  if (!kCanStream) return pick_copy(box);
  if (box.padding) {
    const Index width = box.element + box.padding;
    const bool fills_lines = box.middle.target == width && box.middle.times * width >= 16 * kCacheLine;
    return box.element && fills_lines && width % Bytes::kSize == 0 ? stream_padded_runs : pick_copy(box);
  }
  if (box.element < 4 * kCacheLine) return pick_copy(box);
  return box.element >= kVeryLongRun ? stream_runs<in_bursts> : stream_runs<past_the_caches>;
}

}  // namespace
