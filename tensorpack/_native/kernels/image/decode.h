// Three components to up to three channels, in one step. See tp_colour.
#pragma once

#include "image/rows.h"

#ifdef TP_TIER_NEON
#include "image/decode_neon.h"
#else
#include "image/decode_x86.h"
#endif

namespace {

// That of a vector's even pixels, and that of the odd.
struct Chroma {
  Pairs even, odd;
};

struct Components {
  const Byte *luma, *second, *third;

  TP_INLINE Components after(Index turns, const tp_loop& loop) const {
    return {luma + turns * loop.source, second + turns * loop.second, third + turns * loop.third};
  }
  TP_INLINE const Byte* chroma() const { return lesser(second, third); }
  // So many bytes of each of the two.
  template <bool kPaired>
  TP_INLINE void fetch_chroma(Index at, Index bytes) const {
    if constexpr (kPaired) prefetch(chroma() + 2 * at, 2 * bytes);
    else prefetch(second + at, bytes), prefetch(third + at, bytes);
  }
};

// Each reader gives the luma and the chroma from a row's pixel `at` on. One that `kKeepsOrder` has the chroma in the
// order of memory. Only with `kSharesRows` is it worth looking for two rows with the same chroma.

// A plane of luma, and of chroma one if `kPaired`, or else two. Two neighbours share their chroma.
template <int Bits, bool kPaired>
struct HalfChroma {
  static constexpr int kBits = Bits, kLumaStep = Bits == 8 ? 1 : 2;
  static constexpr bool kKeepsOrder = kPaired, kSharesRows = true;
  int low_bit;

  TP_INLINE HalfChroma(const tp_box& box, Components) : low_bit(box.colour.low_bit) {}
  TP_INLINE Pairs luma(const Byte* row, Index at) const {
    return Bits == 8 ? Pairs::of(Bytes::load(row + at)) : Pairs::load_words(row + 2 * at).ten_bits_from(low_bit);
  }
  TP_INLINE Chroma chroma(Components row, Index at) const {
    const Pairs shared = kPaired     ? luma(row.chroma(), at)
                         : Bits == 8 ? Pairs::load_bytes(row.second + (at >> 1), row.third + (at >> 1))
                                     : Pairs::load_words(row.second + at, row.third + at).ten_bits_from(low_bit);
    return {shared, shared};
  }
  TP_INLINE void fetch_chroma(Components row, Index at) const {
    row.fetch_chroma<kPaired>(at * kLumaStep >> 1, Bytes::kSize * kLumaStep / 2);
  }
};

// Luma and chroma take turns.
struct PackedPairs {
  static constexpr int kBits = 8, kLumaStep = 2;
  static constexpr bool kKeepsOrder = true, kSharesRows = false;
  int luma_place;

  TP_INLINE PackedPairs(const tp_box&, Components row) : luma_place(row.luma > row.chroma()) {}
  TP_INLINE Pairs words(const Byte* row, Index at) const { return Pairs::load_words(row - luma_place + 2 * at); }
  TP_INLINE Pairs luma(const Byte* row, Index at) const { return words(row, at).byte(luma_place); }
  TP_INLINE Chroma chroma(Components row, Index at) const {
    const Pairs shared = words(row.luma, at).byte(1 - luma_place);
    return {shared, shared};
  }
  TP_INLINE void fetch_chroma(Components, Index) const {}
};

// Each pixel has its own chroma.
template <bool kPaired>
struct FullChroma {
  static constexpr int kBits = 8, kLumaStep = 1;
  static constexpr bool kKeepsOrder = kPaired, kSharesRows = false;

  TP_INLINE FullChroma(const tp_box&, Components) {}
  TP_INLINE Pairs luma(const Byte* row, Index at) const { return Pairs::of(Bytes::load(row + at)); }
  TP_INLINE Chroma chroma(Components row, Index at) const {
    if constexpr (kPaired) {
      const Pairs words = Pairs::load_words(row.chroma() + 2 * at);
      return {words.bytes_of(false), words.bytes_of(true)};
    }
    const Bytes a = Bytes::load(row.second + at), b = Bytes::load(row.third + at);
    return {Pairs::of(even_bytes(a, b)), Pairs::of(odd_bytes(a, b))};
  }
  TP_INLINE void fetch_chroma(Components row, Index at) const { row.fetch_chroma<kPaired>(at, Bytes::kSize); }
};

// The pixels at the ends of rows whose partners lie outside the box.
TP_NOINLINE void decode_ends(const tp_box& box, const tp_mix* mixes, int channels, Byte* target, Components source) {
  const tp_loop inner = box.inner;
  const auto sample = [&](const Byte* at) -> int {
    return box.element == 1 ? *at : load_scalar<uint16_t>(at) >> box.colour.low_bit & 1023;
  };
  const auto decode_pixel = [&](Byte* to, Components row, Index x) {
    const Components cell = row.after((box.colour.phase + x) / 2, inner);
    const int luma = sample(row.luma + x * inner.source), second = sample(cell.second), third = sample(cell.third);
    if (inner.target == 4) to[4 * x + 3] = box.colour.filler;
    for (int k = 0; k < channels; ++k, to += box.colour.channel_step)
      to[x * inner.target] = mix_one(mixes[k], luma, second, third, box.element == 1 ? 8 : 10);
  };
  for (Index o = 0; o < box.outer.times; ++o) {
    for (Index m = 0; m < box.middle.times; ++m) {
      const Components row = source.after(o, box.outer).after(m, box.middle);
      Byte* to = target + o * box.outer.target + m * box.middle.target;
      if (box.colour.phase) decode_pixel(to, row, 0);
      if ((box.colour.phase + inner.times) % 2) decode_pixel(to, row, inner.times - 1);
    }
  }
}

// K channels at once, as planes or as pixels of `Step` bytes. They have one weight for luma, whose products they
// share, as `Rows` turns of the middle loop share those of chroma.
// The hardware loses track of so many short streams, so the outer loop's next turn is fetched meanwhile.
template <class Reader, int K, int Step, int Rows>
TP_INLINE void decode_rows(const tp_box& box, const tp_mix* given, Byte* target, Components source) {
  const tp_loop outer = box.outer, middle = box.middle, inner = box.inner;
  const Index lead = box.colour.phase, count = whole_cells_of(box), plane_step = box.colour.channel_step;
  const Reader reader(box, source.after(lead, inner));
  const bool swapped = Reader::kKeepsOrder && source.third < source.second;
  const Bytes filler = as_bytes(Ints::all(int32_t(box.colour.filler * 0x01010101u)));
  Mix<Reader::kBits> mixes[K];
  TP_UNROLL for (int k = 0; k < K; ++k)
    mixes[k].set(given[k].constant, given[0].weights[0], given[k].weights[1 + swapped], given[k].weights[2 - swapped]);

  for (Index o = 0; o < outer.times; ++o) {
    for (Index m = 0; m < middle.times; m += Rows) {
      const Components row = source.after(o, outer).after(m, middle).after(lead, inner);
      Byte* const to = target + o * outer.target + m * middle.target + lead * Step;
      const Components next = row.after(1, outer);
      along_pixels(count, [&](Index at) TP_INLINE_LAMBDA {
        reader.fetch_chroma(next, at);
        const Chroma chroma = reader.chroma(row, at);
        Sums even[K], odd[K];
        TP_UNROLL for (int k = 0; k < K; ++k)
          even[k] = mixes[k].chroma(chroma.even), odd[k] = mixes[k].chroma(chroma.odd);
        TP_UNROLL for (int r = 0; r < Rows; ++r) {
          prefetch(next.luma + r * middle.source + at * Reader::kLumaStep, Bytes::kSize * Reader::kLumaStep);
          TP_UNROLL for (int k = 0; k < (Step == 1 ? K : 1); ++k)
            prefetch(to + outer.target + r * middle.target + k * plane_step + Step * at, Step * Bytes::kSize);
          const Pairs luma = reader.luma(row.luma + r * middle.source, at);
          Channel channels[K];
          TP_UNROLL for (int k = 0; k < K; ++k) {
            channels[k] = Channel::of<Reader::kBits>(mixes[0].plus_luma(even[k], luma, false),
                                                     mixes[0].plus_luma(odd[k], luma, true));
            if constexpr (Step == 1) channels[k].bytes().store(to + r * middle.target + k * plane_step + at);
          }
          if constexpr (Step == 3) store_pixels(to + r * middle.target + Step * at, channels);
          if constexpr (Step == 4) store_pixels(to + r * middle.target + Step * at, channels, filler);
        }
      });
    }
  }
  if (count < inner.times) decode_ends(box, given, K, target, source);
}

template <class Reader, int Step, int Rows>
void decode_together(const tp_box* box, Byte* target, const Byte* luma, const Byte* second, Byte* third) {
  decode_rows<Reader, 3, Step, Rows>(*box, box->colour.mixes, target, {luma, second, third});
}

template <class Reader>
void decode_in_turn(const tp_box* box, Byte* target, const Byte* luma, const Byte* second, Byte* third) {
  for (int k = 0; k < box->colour.channels; ++k, target += box->colour.channel_step)
    decode_rows<Reader, 1, 1, 1>(*box, box->colour.mixes + k, target, {luma, second, third});
}

template <class Reader>
tp_kernel pick_decode_for(const tp_box& box) {
  const auto weight = [&](int k) { return box.colour.mixes[k].weights[0]; };
  if (box.colour.channels < 3 || weight(0) != weight(1) || weight(0) != weight(2)) return decode_in_turn<Reader>;
  const bool shares_rows = box.middle.times == 2 && !box.middle.second && !box.middle.third;
  return with_at_least<1, 3, 4>(box.inner.target, [&](auto step) -> tp_kernel {
    return shares_rows ? decode_together<Reader, step.value, Reader::kSharesRows ? 2 : 1>
                       : decode_together<Reader, step.value, 1>;
  });
}

template <bool kPaired>
tp_kernel pick_decode_of_planes(const tp_box& box) {
  if (box.element == 2) return pick_decode_for<HalfChroma<10, kPaired>>(box);
  if (box.colour.sharers == 2) return pick_decode_for<HalfChroma<8, kPaired>>(box);
  return pick_decode_for<FullChroma<kPaired>>(box);
}

tp_kernel pick_decode(const tp_box& box) {
  if (whole_cells_of(box) < Bytes::kSize) return nullptr;
  if (box.inner.source != box.element) return pick_decode_for<PackedPairs>(box);
  return box.inner.second == box.element ? pick_decode_of_planes<false>(box) : pick_decode_of_planes<true>(box);
}

}  // namespace
