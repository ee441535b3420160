// Weighted sums of colour components on AVX2 and AVX-512. Each function serves one vector of pixels.
//
// A tier keeps samples and sums in whatever order suits its multiplier. Only `Bytes` are in the pixels' order.
#pragma once

#include "image/picker.h"
#include "vec/weave.h"

#ifdef TP_TIER_AVX512
#define TP_X86(name) _mm512_##name
#else
#define TP_X86(name) _mm256_##name
#endif

namespace {

TP_INLINE Bytes in_every_pair(int first, int second) { return {TP_X86(set1_epi16)(int16_t(first + second * 256))}; }

// Pairs of the even bytes of a and b, and of the odd ones.
TP_INLINE Bytes even_bytes(Bytes a, Bytes b) {
  return (a & in_every_pair(255, 0)) | Bytes{TP_X86(slli_epi16)(b.raw, 8)};
}
TP_INLINE Bytes odd_bytes(Bytes a, Bytes b) {
  return Bytes{TP_X86(srli_epi16)(a.raw, 8)} | (b & in_every_pair(0, 255));
}

#ifdef TP_TIER_AVX512

TP_INLINE Bytes lanes_from_halves(Bytes v) {
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), v.raw)};
}
// Half a vector from each place. Every lane gets its first half from one, and its second from the other.
TP_INLINE Bytes load_halves_of_lanes(const Byte* first, const Byte* second) {
  return lanes_from_halves(Bytes::join(Bytes32::load(first), Bytes32::load(second)));
}
// The even or the odd lanes of two vectors.
TP_INLINE Bytes load_alternate_lanes(const Byte* from, bool odd) {
  return every_other_lane(odd, Bytes::load(from), Bytes::load(from + Bytes::kSize));
}
// The first halves of all lanes, then the second halves.
TP_INLINE Bytes halves_apart(Bytes v) {
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v.raw)};
}
TP_INLINE void store_halves(Byte* first, Byte* second, Bytes v) { v.half(0).store(first), v.half(1).store(second); }

#else

TP_INLINE Bytes load_halves_of_lanes(const Byte* first, const Byte* second) {
  const auto both = [](const Byte* from) TP_INLINE_LAMBDA { return _mm256_castsi256_pd(Bytes::repeat_lane(from).raw); };
  return {_mm256_castpd_si256(_mm256_shuffle_pd(both(first), both(second), 0b1100))};
}
TP_INLINE Bytes load_alternate_lanes(const Byte* from, bool odd) {
  return Bytes::load_lanes(from + odd * kLane, 2 * kLane);
}
TP_INLINE Bytes halves_apart(Bytes v) { return {_mm256_permute4x64_epi64(v.raw, 0xD8)}; }
TP_INLINE void store_halves(Byte* first, Byte* second, Bytes v) { v.lane(0).store(first), v.lane(1).store(second); }

#endif

// ---- Decoding: any weights, in 32 bits.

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

  static TP_INLINE Sums all(int32_t value) { return {Ints::all(value), Ints::all(value)}; }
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

// ---- Encoding: the weights of a colour standard, in 16 bits.

// R, G and B, less 128, as pairs (R, G) and (G, B) of two halves of the pixels.
template <bool kHalvesOfLanes>
struct Colours {
  Bytes front[2], back[2];
};

TP_INLINE Bytes centred(Bytes v) { return v ^ in_every_pair(128, 128); }

TP_INLINE Colours<true> colours_of(Bytes red, Bytes green, Bytes blue) {
  red = centred(red), green = centred(green), blue = centred(blue);
  return {{zip_low<1>(red, green), zip_high<1>(red, green)}, {zip_low<1>(green, blue), zip_high<1>(green, blue)}};
}

template <int Size>
TP_INLINE auto colours_of(const Picker<Size>& picker, const Byte* pixels) {
  Colours<Picker<Size>::kPixels == kLane / 2> colours;
  TP_UNROLL for (int half = 0; half < 2; ++half) {
    picker(colours.front[half], colours.back[half], pixels + half * Picker<Size>::kPixels * Size);
    colours.front[half] = centred(colours.front[half]), colours.back[half] = centred(colours.back[half]);
  }
  return colours;
}

constexpr int high_bytes(int i) { return 2 * i + 1; }

// Component K of Y, U and V. The multiplier takes weights without a sign, so it relies on theirs: see tp_colour.
template <int K>
struct Component {
  Bytes of_front, of_back, constant;

  explicit TP_INLINE Component(const tp_mix& mix) {
    const int red = mix.weights[0], green = mix.weights[1], blue = mix.weights[2];
    of_front = K == 0 ? in_every_pair(red, green) : K == 1 ? in_every_pair(-red, -green) : in_every_pair(red, 0);
    of_back = K == 2 ? in_every_pair(-green, -blue) : in_every_pair(0, blue);
    constant = in_every_pair(mix.constant + 128 * (red + green + blue) - 128 * 256, 0);
  }
  // In 256ths, less 128 * 256. Only the last step can overflow, and it saturates.
  TP_INLINE Bytes sums(Bytes front, Bytes back) const {
    const auto a = TP_X86(maddubs_epi16)(of_front.raw, front.raw), b = TP_X86(maddubs_epi16)(of_back.raw, back.raw);
    const auto begun = TP_X86(add_epi16)(K == 1 ? b : a, constant.raw);
    return {K == 0 ? TP_X86(adds_epi16)(begun, b) : TP_X86(subs_epi16)(begun, K == 1 ? a : b)};
  }
  template <bool kHalvesOfLanes>
  TP_INLINE Bytes operator()(const Colours<kHalvesOfLanes>& colours) const {
    const Bytes halves[] = {sums(colours.front[0], colours.back[0]), sums(colours.front[1], colours.back[1])};
#ifdef TP_TIER_AVX512
    if constexpr (!kHalvesOfLanes) return centred(permute<2>(halves, table_of<high_bytes>()));
#endif
    return centred({TP_X86(packus_epi16)(TP_X86(srli_epi16)(halves[0].raw, 8), TP_X86(srli_epi16)(halves[1].raw, 8))});
  }
};

// The sum of each cell's bytes. A cell is two pixels wide.
struct Cells {
  Bytes words;

  static TP_INLINE Cells of(Bytes row) { return {{TP_X86(maddubs_epi16)(row.raw, in_every_pair(1, 1).raw)}}; }
  TP_INLINE Cells plus(Bytes row) const { return {{TP_X86(add_epi16)(words.raw, of(row).words.raw)}}; }
  // Rounded half up.
  template <int Rows>
  TP_INLINE Cells means() const { return {{TP_X86(mulhrs_epi16)(words.raw, in_every_pair(0, 64 / Rows).raw)}}; }
};

// The means as bytes: in pairs, or all of a and then all of b.
TP_INLINE Bytes paired(Cells a, Cells b) { return a.words | Bytes{TP_X86(slli_epi16)(b.words.raw, 8)}; }
TP_INLINE Bytes in_halves(Cells a, Cells b) { return halves_apart({TP_X86(packus_epi16)(a.words.raw, b.words.raw)}); }

// Stores the bytes of a and b in turn.
TP_INLINE void store_zipped(Byte* to, Bytes a, Bytes b) {
#ifdef TP_TIER_AVX512
  a = lanes_from_halves(a), b = lanes_from_halves(b);
  zip_low<1>(a, b).store(to), zip_high<1>(a, b).store(to + Bytes::kSize);
#else
  Bytes::store_by_lane(to, {zip_low<1>(a, b), zip_high<1>(a, b)});
#endif
}

}  // namespace
