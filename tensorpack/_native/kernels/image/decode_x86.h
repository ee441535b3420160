// The arithmetic of decoding on AVX2 and AVX-512, for one vector of pixels: any weights, with sums of 32 bits.
//
// A tier keeps samples and sums in whatever order suits its multiplier. Only `Bytes` are in the pixels' order.
#pragma once

#include "image/x86.h"
#include "vec/weave.h"

namespace {

// Shuffles that widen bytes to words.
constexpr int of_first_word(int i) { return i % 2 ? 0x80 : i % kLane / 4 * 4 + i / 2 % 2; }
template <int First>
constexpr int from_both_halves(int i) { return i % 2 ? 0x80 : First + i % kLane / 4 + i / 2 % 2 * kLane / 2; }

// Samples taken two by two, as 16-bit numbers.
struct Pairs {
  Bytes low, high;

  static TP_INLINE Pairs of(Bytes v) { return {zip_low<1>(v, Bytes::zero()), zip_high<1>(v, Bytes::zero())}; }
  // One byte from each of two rows.
  static TP_INLINE Pairs load_bytes(const Byte* first, const Byte* second) {
    const Bytes v = load_halves_of_lanes(first, second);
    return {shuffle(v, table_of<from_both_halves<0>>()), shuffle(v, table_of<from_both_halves<4>>())};
  }
  // From 16-bit words: neighbours, or one from each of two rows.
  static TP_INLINE Pairs load_words(const Byte* from) {
    return {load_alternate_lanes(from, false), load_alternate_lanes(from, true)};
  }
  static TP_INLINE Pairs load_words(const Byte* first, const Byte* second) {
    const Bytes a = Bytes::load(first), b = Bytes::load(second);
    return {zip_low<2>(a, b), zip_high<2>(a, b)};
  }
  // Byte 0 or 1 of each word.
  TP_INLINE Pairs byte(int which) const {
    const Bytes table = table_of<low_byte>() | in_every_pair(which, 0);
    return {shuffle(low, table), shuffle(high, table)};
  }
  // The two bytes of each pair's first word, or of its second.
  TP_INLINE Pairs bytes_of(bool second) const {
    const Bytes table = table_of<of_first_word>() | in_every_pair(2 * second, 0);
    return {shuffle(low, table), shuffle(high, table)};
  }
  TP_INLINE Pairs ten_bits_from(int low_bit) const {
    const auto moved = [&](Bytes v) TP_INLINE_LAMBDA {
      return Bytes{TP_X86(srlv_epi32)(v.raw, Ints::all(low_bit).raw)} & in_every_pair(255, 3);
    };
    return {moved(low), moved(high)};
  }
};

// One 32-bit number for each pair.
struct Sums {
  Ints low, high;
};

// A `tp_mix`, for samples of `Bits` bits.
template <int Bits>
struct Mix {
  Ints constant, of_first, of_second, of_chroma;

  static TP_INLINE Ints both(int16_t a, int16_t b) { return Ints::all(int32_t(uint16_t(a) | uint32_t(b) << 16)); }

  TP_INLINE void set(int32_t offset, int16_t luma, int16_t first_chroma, int16_t second_chroma) {
    constant = Ints::all(offset * (1 << (Bits - 8)));
    of_first = both(luma, 0), of_second = both(0, luma), of_chroma = both(first_chroma, second_chroma);
  }
  TP_INLINE Sums chroma(Pairs p) const {
    return {constant + dot_pairs(p.low, of_chroma), constant + dot_pairs(p.high, of_chroma)};
  }
  // Adds the first or the second of each pair.
  TP_INLINE Sums plus_luma(Sums s, Pairs p, bool second) const {
    const Ints weights = second ? of_second : of_first;
    return {s.low + dot_pairs(p.low, weights), s.high + dot_pairs(p.high, weights)};
  }
};

// One channel of the even pixels and the odd ones: clamp(sum >> Bits, 0, 255), in the high bytes of words.
struct Channel {
  Bytes words[2];

  template <int Bits>
  static TP_INLINE Channel of(Sums even, Sums odd) {
    const auto in_256ths = [](Ints sum) TP_INLINE_LAMBDA {
      return Bits == 8 ? sum.raw : TP_X86(srai_epi32)(sum.raw, Bits - 8);
    };
    return {{{TP_X86(packus_epi32)(in_256ths(even.low), in_256ths(even.high))},
             {TP_X86(packus_epi32)(in_256ths(odd.low), in_256ths(odd.high))}}};
  }
  TP_INLINE Bytes bytes() const { return odd_bytes(words[0], words[1]); }
};

// Pixels of three bytes fill three runs of `kRun`, the most that one shuffle reaches. That is 1 modulo 3, so place i of
// run k has channel (k + i) % 3. Each channel is shuffled to its places in all three runs, which are then blended.
#ifdef TP_TIER_AVX512
constexpr int kRun = Bytes::kSize;
#else
constexpr int kRun = kLane;
#endif

constexpr int pixel_at(int channel, int i) { return ((channel + 2 * (i % kRun)) % 3 * kRun + i % kRun) / 3; }

#ifdef TP_TIER_AVX512

constexpr int place_of(int pixel) { return pixel % 2 * Bytes::kSize + (pixel | 1); }  // in a Channel's words
template <int C>
constexpr int spreading(int i) { return place_of(pixel_at(C, i)); }
template <int C>
TP_INLINE Bytes spread(Channel channel) { return permute<2>(channel.words, table_of<spreading<C>>()); }
template <int Place>
TP_INLINE Bytes every_third(Bytes these, Bytes others) {
  return {_mm512_mask_blend_epi8(0x9249249249249249ull << Place, others.raw, these.raw)};
}
TP_INLINE void store_runs(Byte* to, const Bytes (&runs)[3]) {
  TP_UNROLL for (int k = 0; k < 3; ++k) runs[k].store(to + k * kRun);
}

// The bytes in such an order that weaving four vectors, lane by lane, puts them right.
constexpr int for_weaving(int i) { return place_of(i % kLane / 4 * kLane + i / kLane * 4 + i % 4); }
TP_INLINE Bytes before_weaving(Channel channel) { return permute<2>(channel.words, table_of<for_weaving>()); }

#else

template <int C, int Odd>
constexpr int spreading(int i) { return pixel_at(C, i) % 2 == Odd ? pixel_at(C, i) | 1 : 0x80; }
template <int C>
TP_INLINE Bytes spread(Channel channel) {
  return shuffle(channel.words[0], table_of<spreading<C, 0>>()) |
         shuffle(channel.words[1], table_of<spreading<C, 1>>());
}
template <int Place>
constexpr int third_places(int i) { return i % kRun % 3 == Place ? 0xFF : 0; }
template <int Place>
TP_INLINE Bytes every_third(Bytes these, Bytes others) { return blend(table_of<third_places<Place>>(), these, others); }
TP_INLINE void store_runs(Byte* to, const Bytes (&runs)[3]) { Bytes::store_by_lane(to, runs); }

TP_INLINE Bytes before_weaving(Channel channel) {
  return {_mm256_permutevar8x32_epi32(channel.bytes().raw, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7))};
}

#endif

TP_INLINE void store_pixels(Byte* to, const Channel (&channels)[3]) {
  const Bytes placed[] = {spread<0>(channels[0]), spread<1>(channels[1]), spread<2>(channels[2])};
  Bytes runs[3];
  TP_UNROLL for (int k = 0; k < 3; ++k)
    runs[k] = every_third<2>(placed[(k + 2) % 3], every_third<1>(placed[(k + 1) % 3], placed[k]));
  store_runs(to, runs);
}

// With a fourth byte.
TP_INLINE void store_pixels(Byte* to, const Channel (&channels)[3], Bytes filler) {
  Bytes pixels[4];
  weave<1, 4>(pixels, [&](int k) TP_INLINE_LAMBDA { return k < 3 ? before_weaving(channels[k]) : filler; });
  TP_UNROLL for (int i = 0; i < 4; ++i) pixels[i].store(to + i * Bytes::kSize);
}

}  // namespace
