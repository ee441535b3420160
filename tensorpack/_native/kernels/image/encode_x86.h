// The arithmetic of encoding on AVX2 and AVX-512: a standard's weights, with sums of 16 bits.
#pragma once

#include "image/picker.h"
#include "image/x86.h"

namespace {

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
