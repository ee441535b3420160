// Dequantizes half bytes straight to 16-bit floats. A block has only 16 results, so the rule makes a palette of them,
// and shuffles do the rest. Scales of one byte have only 256 palettes in all.
#pragma once

#include "blocks/factors.h"
#include "vec/lanes.h"
#include "blocks/nibble_edges.h"
#include "convert/arithmetic.h"

namespace {

struct Palette {
  Byte low[kLane], high[kLane];
};

inline const float* numbers_of(tp_type type) {
  static constexpr float kInt4[] = {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
  static constexpr float kUint4[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  static constexpr float kFp4[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
  return type == TP_INT4 ? kInt4 : type == TP_UINT4 ? kUint4 : kFp4;
}

// `count` is rounded up to what a block of vectors holds.
template <class To>
TP_NOINLINE void mix_palettes(Palette* palettes, const float* numbers, const Factors& factors, Index count) {
  constexpr int kAtOnce = kBlockSize / kLane;
  for (Index first = 0; first < count; first += kAtOnce) {
    FloatBlock x;
    TP_EACH_VECTOR {
      const Index block = lesser(first + i * kFloats / kLane, count - 1);
      const Floats whole = Floats::load(numbers + i * kFloats % kLane) - Floats::all(factors.zero_points[block]);
      x[i] = whole * Floats::all(factors.scales[block]);
    }
    Byte results[2 * kBlockSize];
    To::store(results, x);
    TP_UNROLL for (int i = 0; i < kAtOnce; ++i) {
      const auto sorted = [&](int half) TP_INLINE_LAMBDA {
        return shuffle(Bytes16::load(results + (2 * i + half) * kLane), Bytes16::load(kEvenThenOdd));
      };
      zip_low<8>(sorted(0), sorted(1)).store(palettes[first + i].low);
      zip_high<8>(sorted(0), sorted(1)).store(palettes[first + i].high);
    }
  }
}

// Each lane takes 16 elements, which `palette(lane)` is for.
template <class V, bool Stream, class Which>
TP_INLINE void paint(Byte* to, const Byte* pairs, Which palette) {
  const auto both = as<Byte>(V::load_half_lanes(pairs, kLane / 2));
  const V codes = back<V>(as<Byte>(zip_low<1>(back<V>(both), back<V>(as<uint16_t>(back<V>(both)) >> 4))) & 15);
  const V low = shuffle(V::from_lanes([&](int i) TP_INLINE_LAMBDA { return Bytes16::load(palette(i).low); }), codes);
  const V high = shuffle(V::from_lanes([&](int i) TP_INLINE_LAMBDA { return Bytes16::load(palette(i).high); }), codes);
  const V halves[] = {zip_low<1>(low, high), zip_high<1>(low, high)};
  if constexpr (Stream) {
    TP_UNROLL for (int i = 0; i < 2 * V::kLanes; ++i) halves[i % 2].lane(i / 2).stream(to + i * kLane);
  } else {
    V::store_by_lane(to, halves);
  }
}

// `groups` of 16 elements. Group g has the palette that `picks[(g >> shift) * step]` names.
struct Strokes {
  const Palette* palettes;
  const Byte* picks;
  Index step, groups;
  int shift;

  TP_INLINE const Palette& operator[](Index group) const { return palettes[picks[(group >> shift) * step]]; }
};

template <bool Stream>
TP_NOINLINE void paint_all(Byte* to, const Byte* nibbles, const Strokes strokes) {
  if (TP_UNLIKELY(shift_at(nibbles))) {
    for (Index i = 0; i < strokes.groups * kLane; ++i) {
      const int code = *byte_at(nibbles + i) >> shift_at(nibbles + i) & 15;
      to[2 * i] = strokes[i / kLane].low[code], to[2 * i + 1] = strokes[i / kLane].high[code];
    }
    return;
  }
  const Byte* pairs = byte_at(nibbles);
  Index group = 0;
  for (; group + Bytes::kLanes <= strokes.groups; group += Bytes::kLanes) {
    __builtin_prefetch(pairs + group * kLane / 2 + kAhead / 2);
    const auto palette = [&](int lane) TP_INLINE_LAMBDA -> const Palette& { return strokes[group + lane]; };
    paint<Bytes, Stream>(to + 2 * kLane * group, pairs + group * kLane / 2, palette);
  }
  if (group < strokes.groups)
    paint<Bytes16, Stream>(to + 2 * kLane * group, pairs + group * kLane / 2, [&](int) { return strokes[group]; });
}

template <class To, bool Stream>
void look_up(const tp_box* box, Byte* target, const Byte* source, const Byte* entry, Byte* header) {
  constexpr Index kCodes = 256;
  const tp_scales* table = (const tp_scales*)header;
  const tp_loop outer = box->outer, blocks = box->middle;
  const float* numbers = numbers_of(box->source_type);
  const Index width = box->inner.times;
  const bool dense = ScaleLimits::is_dense(*box) && is_power_of_two(width);
  const bool streams = Stream && !((uintptr_t(target) | outer.target | blocks.target) % kLane);
  const bool by_code = table->coded && outer.times * blocks.times > kCodes;
  const Index most = !dense ? 1 : by_code ? blocks.times : kBatch;

  alignas(kCacheLine) Palette palettes[kCodes];
  Factors factors;
  Byte in_turn[kCodes];
  for (int i = 0; i < kCodes; ++i) in_turn[i] = Byte(i);
  if (by_code) factors.read(table, in_turn, 1, kCodes, true), mix_palettes<To>(palettes, numbers, factors, kCodes);
  Strokes strokes = {palettes, in_turn, 1, 0, dense ? __builtin_ctzll(width / kLane) : Factors::kAll};
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source, entry += outer.second)
    for (Index first = 0; first < blocks.times; first += most) {
      const Index count = lesser(most, blocks.times - first);
      if (by_code) {
        strokes.picks = entry + first * blocks.second, strokes.step = blocks.second;
      } else {
        factors.read(table, entry + first * blocks.second, blocks.second, count, true);
        mix_palettes<To>(palettes, numbers, factors, count);
      }
      strokes.groups = count * width / kLane;
      (streams ? paint_all<Stream> : paint_all<false>)(target + first * blocks.target, source + first * blocks.source, strokes);
    }
  if (Stream) finish_streaming();
}

template <bool Stream>
tp_kernel pick_look_up(const tp_box& box) {
  if (Stream && !ScaleLimits::has_long_runs(box)) return pick_look_up<false>(box);
  return box.target_type == TP_FLOAT16 ? look_up<Float16, Stream && kCanStream> : look_up<BFloat16, Stream && kCanStream>;
}

}  // namespace
