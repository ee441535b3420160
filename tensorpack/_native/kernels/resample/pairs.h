// The horizontal pass for two taps, straight from the source's pixels: it looks only at those that it samples.
//
// A group is two vectors. In each, every lane gets the two neighbours of two results, channel by channel.
#pragma once

#include "resample/arranged.h"

namespace {

constexpr int kPairs = kFloats / 2;  // of neighbours, in a vector
constexpr int kPair = 8;             // bytes
constexpr int kMostSharing = kPairs / kWindows;

template <int Sharing>
TP_INLINE Bytes gather_pairs(const Byte* row, const int32_t* starts, Bytes table) {
#if defined(TP_TIER_AVX512)
  if constexpr (Sharing == 1) {
    __m512i pairs = _mm512_set1_epi64(load_scalar<int64_t>(row + starts[0]));
    TP_UNROLL for (int i = 1; i < kPairs; ++i)
      pairs = _mm512_mask_set1_epi64(pairs, __mmask8(1 << i), load_scalar<int64_t>(row + starts[i]));
    return shuffle(Bytes{pairs}, table);
  } else {
    const __m512i pairs = _mm512_permutexvar_epi8(table.raw, Bytes::load(row + starts[0]).raw);
    if constexpr (Sharing == kPairs) return {pairs};
    else return {_mm512_mask_permutexvar_epi8(pairs, ~0ull << 32, table.raw, Bytes::load(row + starts[1]).raw)};
  }
#else
  if constexpr (Sharing > 1) return gather(row, starts, table);
#if defined(TP_TIER_NEON)
  return shuffle({vcombine_u8(vld1_u8(row + starts[0]), vld1_u8(row + starts[1]))}, table);
#else
  const auto pair = [=](int i) TP_INLINE_LAMBDA { return _mm256_set1_epi64x(load_scalar<int64_t>(row + starts[i])); };
  const __m256i low = _mm256_blend_epi32(pair(0), pair(1), 0x0C), high = _mm256_blend_epi32(pair(2), pair(3), 0xC0);
  return shuffle(Bytes{_mm256_blend_epi32(low, high, 0xF0)}, table);
#endif
#endif
}

// No window reaches past the row's last byte, since the source may end there.
void arrange_pairs(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_taps taps = load_scalar<tp_taps>(source);
  const Index pixel = box->inner.source, row_bytes = box->inner.third, channel = box->middle.source;
  const Index reach = pixel + (box->middle.times - 1) * channel + 1;
  const auto holds = [&](int sharing) { return widest_spread(taps, sharing) * pixel + reach <= kWindow; };
  int sharing = 1;
  if (row_bytes >= kWindow && holds(kMostSharing / 2)) sharing = holds(kMostSharing) ? kMostSharing : kMostSharing / 2;
  const Index groups = 2 * stores_of(taps), last_start = row_bytes - (sharing > 1 ? kWindow : kPair);
  Arranged& arranged = *reinterpret_cast<Arranged*>(target) = {*box, taps, sharing, groups * 3 * Bytes::kSize};

  int32_t* starts = arranged.starts();
  for (Index first = 0; first < groups * kFloats; first += sharing) {
    const Index start = *starts++ = int32_t(lesser(Spread(taps, first, sharing).least * pixel, last_start));
    for (size_t i = first; i < size_t(first + sharing); ++i) {
      const Index vector = i / kPairs % 2, lane = i % kPairs / 2, odd = i % 2;
      const Index at = taps.firsts[within(taps, i)] * pixel - start + (sharing > 1 ? 0 : odd * kPair);
      Byte* to = arranged.groups() + i / kFloats * 3 * Bytes::kSize + lane * kLane;
      TP_UNROLL for (Index c = 0; c < 4; ++c) {
        const uint16_t picks = uint16_t((at + c * channel) * 0x101 + (pixel << 8));
        memcpy(to + vector * Bytes::kSize + 4 * c + 2 * odd, &picks, 2);
      }
      memcpy(to + 2 * Bytes::kSize + 8 * vector + 4 * odd, taps.weights + within(taps, i) * taps.pitch, 4);
    }
  }
}

template <int Channels, int Sharing>
TP_INLINE void filter_pairs(const tp_box& box, Byte* target, const Byte* row, const Byte* later_row,
                            Arranged& arranged) {
  const Byte* group = arranged.groups();
  const int32_t* starts = arranged.starts();
  const Index step = box.middle.target;
  const Ints bits = Ints::all(arranged.taps.bits);
  Ahead ahead(later_row, arranged);
  const auto sum = [&](Ints (&totals)[Channels]) TP_INLINE_LAMBDA {
    const Bytes a = gather_pairs<Sharing>(row, starts, Bytes::load(group));
    const Bytes b = gather_pairs<Sharing>(row, starts + kPairs / Sharing, Bytes::load(group + Bytes::kSize));
    TP_UNROLL for (int c = 0; c < Channels; ++c) {
      const Bytes two_channels = c < 2 ? zip_low<4>(a, b) : zip_high<4>(a, b);
      PairSums sums;
      sums.add(c % 2 ? zip_high<1>(two_channels, Bytes::zero()) : zip_low<1>(two_channels, Bytes::zero()),
               Bytes::load(group + 2 * Bytes::kSize));
      totals[c] = shift_down(sums.total(), bits);
    }
    group += 3 * Bytes::kSize, starts += kFloats / Sharing;
  };
  for (const Byte* end = target + 2 * Index(arranged.taps.count); target < end; target += Bytes::kSize) {
    Ints first[Channels], second[Channels];
    sum(first), sum(second), ahead.fetch();
    TP_UNROLL for (int c = 0; c < Channels; ++c) in_order(to_shorts(first[c], second[c])).store(target + c * step);
  }
}

template <int Channels>
void filter_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte* later_row, Byte* third) {
  Arranged& arranged = *reinterpret_cast<Arranged*>(third);
  with_at_least<1, kMostSharing / 2, kMostSharing>(arranged.sharing, [&](auto sharing) {
    filter_pairs<Channels, sharing.value>(*box, target, source, later_row, arranged);
  });
}

}  // namespace
