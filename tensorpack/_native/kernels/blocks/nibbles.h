// Splits runs (the inner loop) of half bytes into bytes, and joins them again. `second` is their order.
#pragma once

#include "vec/lanes.h"
#include "blocks/nibble_edges.h"

namespace {

template <class V>
struct Splitter {
  const V order, widened;

  Splitter(const tp_box& box, const Byte* order) : order(V::repeat_lane(order)), widened(V::repeat_lane(widened_codes(box))) {}
  TP_INLINE void operator()(Byte* to, const Byte* nibbles) const {
    const auto pairs = as<Byte>(V::load(byte_at(nibbles)));
    const V low = shuffle(widened, back<V>(pairs & 15)), high = shuffle(widened, back<V>(pairs >> 4));
    const V halves[] = {shuffle(zip_low<1>(low, high), order), shuffle(zip_high<1>(low, high), order)};
    V::store_by_lane(to, halves);
  }
};

template <class V>
struct Joiner {
  const V order;
  const Saturation saturation;

  Joiner(const tp_box& box, const Byte* order)
      : order(shuffle(V::repeat_lane(order), V::repeat_lane(kEvenThenOdd))), saturation(box) {}
  TP_INLINE V sorted(const Byte* from) const {
    const auto numbers = as<Byte>(V::load_lanes(from, 2 * kLane)) ^ saturation.flip;
    const auto least = decltype(numbers){} + saturation.least, most = decltype(numbers){} + saturation.most;
    return shuffle(back<V>(each_lesser(each_greater(numbers, least), most) & 15), order);
  }
  TP_INLINE void operator()(Byte* nibbles, const Byte* from) const {
    const V a = sorted(from), b = sorted(from + kLane);
    (zip_low<8>(a, b) | back<V>(as<uint16_t>(zip_high<8>(a, b)) << 4)).store(byte_at(nibbles));
  }
};

// The last vector of a run overlaps the one before it. Short runs are each a stream too brief for the hardware to
// follow, so a later one is fetched meanwhile.
template <class V, bool Joins>
void pair_runs(const tp_box* box, Byte* target, const Byte* source, const Byte* order, Byte*) {
  constexpr Index kStep = 2 * V::kSize, kRunsAhead = 8;
  const auto vector = [&] {
    if constexpr (Joins) return Joiner<V>(*box, order);
    else return Splitter<V>(*box, order);
  }();
  const auto singly = [&](Byte* to, const Byte* from, Index count) {
    if constexpr (Joins) join_some(to, from, count, order, Saturation(*box));
    else split_some(to, from, count, order, widened_codes(*box));
  };
  const Index length = box->inner.times, apart = Joins ? box->middle.target : box->middle.source;
  const Index ahead = length < 2 * kAhead && box->middle.times > 1 ? kRunsAhead * apart : 2 * kAhead;
  bool in_order = true;
  for (int i = 0; i < kLane; ++i) in_order &= order[i] == i;

  each_run(*box, target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    Index count = length;
    if (TP_UNLIKELY(shift_at(Joins ? to : from))) {
      if (!in_order || count <= kStep) return singly(to, from, count);
      singly(to++, from++, 1), --count;
    }
    if (TP_UNLIKELY(count % 2)) --count, singly(to + count, from + count, 1);
    for (Index at = 0; at < count - kStep; at += kStep) {
      __builtin_prefetch(byte_at((Joins ? to : from) + at + ahead));
      vector(to + at, from + at);
    }
    __builtin_prefetch(byte_at((Joins ? to : from) + count - 1 + ahead));
    vector(to + count - kStep, from + count - kStep);
  });
}

template <bool Joins>
tp_kernel pick_pair_runs(const tp_box& box) {
  const Index bytes = box.inner.times / 2;
  return bytes >= Bytes::kSize ? pair_runs<Bytes, Joins> : bytes >= kLane ? pair_runs<Bytes16, Joins> : nullptr;
}

}  // namespace
