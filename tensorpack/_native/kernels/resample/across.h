// The horizontal pass over planes. One load and one prepared shuffle fetch the next few taps of several results.
//
// A window's 32-bit slots each sum two taps at a time. If the results lie too far apart for each slot to have its own,
// 2 or 4 slots share one, and are added in the end: that is a depth of 1 or 2. A group is one vector of slots.
#pragma once

#include "resample/arranged.h"

namespace {

constexpr int kSlots = kWindow / 4, kDeepest = 2;

template <int Depth>
TP_INLINE Index steps_of(const tp_taps& taps) { return (taps.longest + (2 << Depth) - 1) / (2 << Depth); }

template <int Depth>
void arrange_at_depth(const tp_box& box, const tp_taps taps, Arranged& arranged) {
  constexpr int kTaps = 2 << Depth, kSharing = kSlots >> Depth;
  const Index steps = steps_of<Depth>(taps), groups = 2 * stores_of(taps) << Depth;
  const Index group_bytes = (1 + steps * (taps.low_bytes ? 2 : 1)) * Bytes::kSize;
  arranged = {box, taps, kSharing, groups * group_bytes};
  int32_t* starts = arranged.starts();
  for (Index group = 0; group < groups; ++group) {
    for (int window = 0; window < kWindows; ++window) {
      const Index first = (group >> Depth) * kFloats + window * kSlots + group % (1 << Depth) * kSharing;
      const int32_t start = *starts++ = Spread(taps, first, kSharing).least;
      for (int i = 0; i < kSharing; ++i) {
        const Index result = within(taps, first + i);
        Byte* to = arranged.groups() + group * group_bytes + window * kWindow + i * 2 * kTaps;
        uint16_t picks[kTaps];
        for (int k = 0; k < kTaps; ++k) picks[k] = uint16_t(0x8000 + taps.firsts[result] - start + k);
        memcpy(to, picks, sizeof picks);
        for (Index step = 0, place = result * taps.pitch; step < steps; ++step, place += kTaps) {
          memcpy(to += Bytes::kSize, taps.weights + place, 2 * kTaps);
          if (taps.low_bytes) memcpy(to += Bytes::kSize, taps.low_bytes + place, 2 * kTaps);
        }
      }
    }
  }
}

void arrange_slots(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_taps taps = load_scalar<tp_taps>(source);
  int depth = 0;
  while (depth < kDeepest && widest_spread(taps, kSlots >> depth) + (2 << depth) > kWindow) ++depth;
  with_at_least<0, 1, 2>(depth, [&](auto constant) {
    arrange_at_depth<constant.value>(*box, taps, *reinterpret_cast<Arranged*>(target));
  });
}

// How much there is to multiply: OpenCV's two taps need no loop, and Pillow's weights come in two parts.
enum Weights { kOneStep, kShort, kLong };

template <int Channels, Weights Kind>
struct Across {
  const Byte *planes, *group;
  const int32_t* starts;
  Index plane_step, steps;

  template <int Taps>
  TP_INLINE void sum_group(Ints (&totals)[Channels]) {
    PairSums high[Channels], low[Channels];
    const Bytes table = Bytes::load(group);
    const Byte* from = planes;
    Index left = steps;
    group += Bytes::kSize;
    do {
      TP_UNROLL for (int c = 0; c < Channels; ++c) {
        const Bytes x = gather_shorts(from + c * plane_step, starts, table);
        high[c].add(x, Bytes::load(group));
        if constexpr (Kind == kLong) low[c].add(x, Bytes::load(group + Bytes::kSize));
      }
      from += Taps, group += (Kind == kLong ? 2 : 1) * Bytes::kSize;
    } while (Kind != kOneStep && --left);
    starts += kWindows;
    TP_UNROLL for (int c = 0; c < Channels; ++c)
      totals[c] = Kind == kLong ? shift_left<8>(high[c].total()) + low[c].total() : high[c].total();
  }

  // A vector of results for each channel.
  template <int Depth, int Left = Depth>
  TP_INLINE void sum(Ints (&totals)[Channels]) {
    if constexpr (Left == 0) {
      sum_group<2 << Depth>(totals);
    } else {
      Ints later[Channels];
      sum<Depth, Left - 1>(totals), sum<Depth, Left - 1>(later);
      TP_UNROLL for (int c = 0; c < Channels; ++c) totals[c] = add_neighbours(totals[c], later[c]);
    }
  }
};

template <int Channels, Weights Kind, int Depth>
TP_NOINLINE void filter_slots(const tp_loop& channels, Byte* target, const Byte* source, const Byte* later_row,
                              Arranged& arranged) {
  const tp_taps& taps = arranged.taps;
  const Index steps = steps_of<Depth>(taps);
  Across<Channels, Kind> across = {source, arranged.groups(), arranged.starts(), channels.source, steps};
  const Rounding rounded(taps);
  const Index step = channels.target;
  Ahead ahead(later_row, arranged);
  for (const Byte* end = target + 2 * Index(taps.count); target < end; target += Bytes::kSize) {
    Ints first[Channels], second[Channels];
    across.template sum<Depth>(first), across.template sum<Depth>(second), ahead.fetch();
    TP_UNROLL for (int c = 0; c < Channels; ++c)
      min_u16(narrow_to_u16(rounded(first[c]), rounded(second[c])), rounded.top).store(target + c * step);
  }
}

// Three channels share the loads of their shuffles and weights. Any others go one by one.
template <Weights Kind>
void filter_planes(const tp_box* box, Byte* target, const Byte* source, const Byte* later_row, Byte* third) {
  Arranged& arranged = *reinterpret_cast<Arranged*>(third);
  const tp_loop& channels = box->middle;
  with_at_least<0, 1, 2>(__builtin_ctz(kSlots) - __builtin_ctz(arranged.sharing), [&](auto depth) {
    for (Index c = 0; c < channels.times; later_row = nullptr) {
      const bool three = channels.times - c >= 3;
      const auto filter = three ? filter_slots<3, Kind, depth.value> : filter_slots<1, Kind, depth.value>;
      filter(channels, target + c * channels.target, source + c * channels.source, later_row, arranged);
      c += three ? 3 : 1;
    }
  });
}

// At the greatest depth a narrow window has one result, and a wide one has four, which must lie close enough.
inline bool takes_planes(const tp_box& box) {
  static_assert(kSlots >> kDeepest == 1 || kSlots >> kDeepest == 4);
  return kSlots >> kDeepest == 1 || box.inner.second + (2 << kDeepest) <= kWindow;
}

}  // namespace
