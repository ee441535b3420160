// The horizontal pass. One load and one prepared shuffle fetch the next few taps of several neighbouring results.
//
// A window's 32-bit slots each sum two taps at a time. If the results lie too far apart for each slot to have its own,
// 2 or 4 slots share one, and are added in the end: that is a `depth` of 1 or 2. A group is one vector of slots.
// arrange_taps writes, for all rows and channels:
//
//   a line with the depth | for each group, its shuffle and then its weights, step by step | each window's start
#pragma once

#include "resample/products.h"
#include "resample/taps.h"

namespace {

constexpr int kSlots = kWindow / 4, kDeepest = 2;
constexpr int kResults = 2 * kFloats;  // that are stored at once

struct Arrangement {
  int depth;
  Index steps, groups, group_bytes;

  TP_INLINE Arrangement(const tp_taps& taps, int depth)
      : depth(depth),
        steps((taps.longest + taps_per_step() - 1) >> (depth + 1)),
        groups((taps.count + kResults - 1) / kResults * 2 << depth),
        group_bytes((1 + steps * (taps.low_bytes ? 2 : 1)) * Bytes::kSize) {}
  TP_INLINE int taps_per_step() const { return 2 << depth; }
  TP_INLINE Index starts_offset() const { return kCacheLine + groups * group_bytes; }
};

// Where the taps of `number` results begin. Results past the end repeat the last.
struct Spread {
  int32_t least = INT32_MAX, most = 0;

  TP_INLINE Spread(const tp_taps& taps, Index first, int number) {
    for (Index i = first; i < first + number; ++i) {
      const int32_t start = taps.firsts[lesser<Index>(i, taps.count - 1)];
      least = lesser(least, start), most = greater(most, start);
    }
  }
};

inline bool windows_hold(const tp_taps& taps, int depth) {
  for (Index first = 0; first < taps.count; first += kSlots >> depth) {
    const Spread spread(taps, first, kSlots >> depth);
    if (spread.most - spread.least + (2 << depth) > kWindow) return false;
  }
  return true;
}

template <int Depth>
void arrange_at_depth(const tp_taps taps, Byte* arranged) {
  constexpr int kTaps = 2 << Depth, kSharing = kSlots >> Depth;
  const Arrangement shape(taps, Depth);
  int32_t* starts = reinterpret_cast<int32_t*>(arranged + shape.starts_offset());
  for (Index group = 0; group < shape.groups; ++group) {
    for (int window = 0; window < kWindows; ++window) {
      const Index first = (group >> Depth) * kFloats + window * kSlots + group % (1 << Depth) * kSharing;
      const int32_t start = *starts++ = Spread(taps, first, kSharing).least;
      for (int i = 0; i < kSharing; ++i) {
        const Index result = lesser<Index>(first + i, taps.count - 1);
        Byte* to = arranged + kCacheLine + group * shape.group_bytes + window * kWindow + i * 2 * kTaps;
        uint16_t picks[kTaps];
        for (int k = 0; k < kTaps; ++k) picks[k] = uint16_t(0x8000 + taps.firsts[result] - start + k);
        memcpy(to, picks, sizeof picks);
        for (Index step = 0, place = result * taps.pitch; step < shape.steps; ++step, place += kTaps) {
          memcpy(to += Bytes::kSize, taps.weights + place, 2 * kTaps);
          if (taps.low_bytes) memcpy(to += Bytes::kSize, taps.low_bytes + place, 2 * kTaps);
        }
      }
    }
  }
}

void arrange_taps(const tp_box*, Byte* arranged, const Byte*, const Byte* second, Byte*) {
  const tp_taps taps = load_scalar<tp_taps>(second);
  int depth = 0;
  while (depth < kDeepest && !windows_hold(taps, depth)) ++depth;
  arranged[0] = Byte(depth);
  with_at_least<0, 1, 2>(depth, [&](auto constant) { arrange_at_depth<constant.value>(taps, arranged); });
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
TP_NOINLINE void filter_planes(const tp_loop& channels, Byte* target, const Byte* source, const tp_taps& taps,
                               const Byte* arranged) {
  const Arrangement shape(taps, Depth);
  const int32_t* starts = reinterpret_cast<const int32_t*>(arranged + shape.starts_offset());
  Across<Channels, Kind> across = {source, arranged + kCacheLine, starts, channels.source, shape.steps};
  const Ints half = Ints::all(taps.half), bits = Ints::all(taps.bits);
  const Bytes top = all_shorts(int16_t(taps.top));
  const Index target_step = channels.target;
  for (const Byte* end = target + 2 * Index(taps.count); target < end; target += Bytes::kSize) {
    Ints first[Channels], second[Channels];
    across.template sum<Depth>(first), across.template sum<Depth>(second);
    TP_UNROLL for (int c = 0; c < Channels; ++c) {
      const Bytes levels = narrow_to_u16(shift_down(first[c] + half, bits), shift_down(second[c] + half, bits));
      min_u16(levels, top).store(target + c * target_step);
    }
  }
}

// Three channels share the loads of their shuffles and weights. Any others go one by one.
template <Weights Kind>
void filter_across(const tp_box* box, Byte* target, const Byte* source, const Byte* second, Byte* arranged) {
  const tp_taps& taps = *reinterpret_cast<const tp_taps*>(second);
  const tp_loop& channels = box->middle;
  with_at_least<0, 1, 2>(arranged[0], [&](auto depth) {
    Index c = 0;
    if (channels.times >= 3) filter_planes<3, Kind, depth.value>(channels, target, source, taps, arranged), c = 3;
    for (; c < channels.times; ++c)
      filter_planes<1, Kind, depth.value>(channels, target + c * channels.target, source + c * channels.source, taps,
                                          arranged);
  });
}

// Both kernels get one box, so one tier takes both. Its `element` is the bytes of a weight, its outer loop has the
// taps, and `inner.source` is the most pixels between the first taps of any four results that start a multiple of four.
inline bool takes_spread(const tp_box& box) {
  static_assert(kSlots >> kDeepest == 1 || kSlots >> kDeepest == 4);
  return kSlots >> kDeepest == 1 || box.inner.source + (2 << kDeepest) <= kWindow;
}

inline tp_kernel pick_arrange_taps(const tp_box& box) { return takes_spread(box) ? arrange_taps : nullptr; }

inline tp_kernel pick_filter_across(const tp_box& box) {
  if (!takes_spread(box)) return nullptr;
  return box.element > 2 ? filter_across<kLong> : box.outer.times > 2 ? filter_across<kShort> : filter_across<kOneStep>;
}

}  // namespace
