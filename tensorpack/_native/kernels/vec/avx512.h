// The vector layer on AVX-512 (F, BW, DQ, VL, VBMI). avx2.h documents the names, and supplies the narrower vectors.
#pragma once

// GCC 12 warns about the deliberately undefined vectors in its own AVX-512 header.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#define TP_WIDER_THAN_AVX2
#include "vec/avx2.h"

namespace {

struct Bytes64 {
  static constexpr int kLanes = 4, kSize = 64;
  using Half = Bytes32;
  __m512i raw;

  static TP_INLINE Bytes64 zero() { return {_mm512_setzero_si512()}; }
  static TP_INLINE Bytes64 load(const void* from) { return {_mm512_loadu_si512(from)}; }
  template <class Lane>
  static TP_INLINE Bytes64 from_lanes(Lane lane) {
    const Half low = Half::from_lanes(lane);
    return join(low, Half::from_lanes([&](int i) TP_INLINE_LAMBDA { return lane(i + 2); }));
  }
  static TP_INLINE Bytes64 load_lanes(const Byte* from, Index step) {
    return from_lanes([=](int i) TP_INLINE_LAMBDA { return Bytes16::load(from + i * step); });
  }
  static TP_INLINE Bytes64 join(Half low, Half high) {
    return {_mm512_inserti64x4(_mm512_castsi256_si512(low.raw), high.raw, 1)};
  }
  static TP_INLINE Bytes64 repeat_lane(const void* from) { return {_mm512_broadcast_i32x4(Bytes16::load(from).raw)}; }
  TP_INLINE Half half(int i) const { return {i ? _mm512_extracti64x4_epi64(raw, 1) : _mm512_castsi512_si256(raw)}; }
  TP_INLINE void store(void* to) const { _mm512_storeu_si512(to, raw); }
  TP_INLINE void stream(void* to) const { _mm512_stream_si512((__m512i*)to, raw); }
};

TP_X86_BYTE_OPS(Bytes64, _mm512, si512)

// Only this tier has what follows, up to `Bytes`.

// The first bytes of a vector. The others are neither read nor written, and load as zero.
struct Part {
  __mmask64 raw;

  static TP_INLINE Part of(Index bytes) { return {bytes >= 64 ? ~0ull : (1ull << greater<Index>(bytes, 0)) - 1}; }
  TP_INLINE Bytes64 load(const void* from) const { return {_mm512_maskz_loadu_epi8(raw, from)}; }
  TP_INLINE void store(void* to, Bytes64 v) const { _mm512_mask_storeu_epi8(to, raw, v.raw); }
};

// Byte i becomes byte index[i] of N vectors, up to four, that follow each other.
template <int N>
TP_INLINE Bytes64 permute(const Bytes64* v, Bytes64 index) {
  if constexpr (N == 1) return {_mm512_permutexvar_epi8(index.raw, v[0].raw)};
  else if constexpr (N == 2) return {_mm512_permutex2var_epi8(v[0].raw, index.raw, v[1].raw)};
  else {
    const __mmask64 high = _mm512_movepi8_mask(index.raw);
    if constexpr (N == 3) return {_mm512_mask_permutexvar_epi8(permute<2>(v, index).raw, high, index.raw, v[2].raw)};
    else return {_mm512_mask_blend_epi8(high, permute<2>(v, index).raw, permute<2>(v + 2, index).raw)};
  }
}

TP_INLINE Bytes64 operator+(Bytes64 a, Bytes64 b) { return {_mm512_add_epi8(a.raw, b.raw)}; }

// The even or the odd lanes of a, and then of b.
TP_INLINE Bytes64 every_other_lane(bool odd, Bytes64 a, Bytes64 b) {
  return {odd ? _mm512_shuffle_i32x4(a.raw, b.raw, 0xDD) : _mm512_shuffle_i32x4(a.raw, b.raw, 0x88)};
}

// The same for elements of eight bytes: element i becomes element index[i] of a and b.
TP_INLINE Bytes64 permute_eights(Bytes64 a, Bytes64 b, Bytes64 index) {
  return {_mm512_permutex2var_epi64(a.raw, index.raw, b.raw)};
}

// A vector whose zips treat all of it as one lane. They take elements of at least four bytes.
struct OneLane : Bytes64 {
  static TP_INLINE OneLane zero() { return {Bytes64::zero()}; }
  template <int Words, int Half>
  struct Order {
    int32_t of[16] = {};
    constexpr Order() {
      for (int i = 0; i < 16; ++i) of[i] = i / Words % 2 * 16 + Half * 8 + i / (2 * Words) * Words + i % Words;
    }
  };
  template <int E, int Half>
  static TP_INLINE OneLane zip(OneLane a, OneLane b) {
    static constexpr Order<E / 4, Half> kOrder;
    return {{_mm512_permutex2var_epi32(a.raw, load(kOrder.of).raw, b.raw)}};
  }
};

template <int E>
TP_INLINE OneLane zip_low(OneLane a, OneLane b) { return OneLane::zip<E, 0>(a, b); }
template <int E>
TP_INLINE OneLane zip_high(OneLane a, OneLane b) { return OneLane::zip<E, 1>(a, b); }

using Bytes = Bytes64;
constexpr bool kFetchesOneStream = false;
constexpr int kFloats = 16;

struct Mask {
  __mmask16 raw;
};

struct Ints {
  __m512i raw;

  static TP_INLINE Ints all(int32_t value) { return {_mm512_set1_epi32(value)}; }
  static TP_INLINE Ints load(const void* from) { return {Bytes::load(from).raw}; }
  static TP_INLINE Ints load_u8(const void* from) { return {_mm512_cvtepu8_epi32(Bytes16::load(from).raw)}; }
  static TP_INLINE Ints load_i8(const void* from) { return {_mm512_cvtepi8_epi32(Bytes16::load(from).raw)}; }
  static TP_INLINE Ints load_u16(const void* from) { return {_mm512_cvtepu16_epi32(Bytes32::load(from).raw)}; }
  TP_INLINE void store(void* to) const { Bytes{raw}.store(to); }
};

struct Floats {
  __m512 raw;

  static TP_INLINE Floats all(float value) { return {_mm512_set1_ps(value)}; }
  static TP_INLINE Floats load(const void* from) { return {_mm512_loadu_ps(from)}; }
  static TP_INLINE Floats load_f16(const void* from) { return {_mm512_cvtph_ps(Bytes32::load(from).raw)}; }
  TP_INLINE void store(void* to) const { _mm512_storeu_ps(to, raw); }
  TP_INLINE void store_f16(void* to) const { Bytes32{_mm512_cvtps_ph(raw, _MM_FROUND_TO_NEAREST_INT)}.store(to); }
};

TP_INLINE Floats operator+(Floats a, Floats b) { return {_mm512_add_ps(a.raw, b.raw)}; }
TP_INLINE Floats operator-(Floats a, Floats b) { return {_mm512_sub_ps(a.raw, b.raw)}; }
TP_INLINE Floats operator*(Floats a, Floats b) { return {_mm512_mul_ps(a.raw, b.raw)}; }
TP_INLINE Floats operator/(Floats a, Floats b) { return {_mm512_div_ps(a.raw, b.raw)}; }
TP_INLINE Floats fused(Floats a, Floats b, Floats c) { return {_mm512_fmadd_ps(a.raw, b.raw, c.raw)}; }
TP_INLINE Floats min(Floats a, Floats b) { return {_mm512_min_ps(a.raw, b.raw)}; }
TP_INLINE Floats max(Floats a, Floats b) { return {_mm512_max_ps(a.raw, b.raw)}; }
TP_INLINE Mask operator<(Floats a, Floats b) { return {_mm512_cmp_ps_mask(a.raw, b.raw, _CMP_LT_OQ)}; }
TP_INLINE Mask is_nan(Floats a) { return {_mm512_cmp_ps_mask(a.raw, a.raw, _CMP_UNORD_Q)}; }
TP_INLINE Floats select(Mask mask, Floats a, Floats b) { return {_mm512_mask_blend_ps(mask.raw, b.raw, a.raw)}; }

TP_INLINE Ints operator+(Ints a, Ints b) { return {_mm512_add_epi32(a.raw, b.raw)}; }
TP_INLINE Ints operator-(Ints a, Ints b) { return {_mm512_sub_epi32(a.raw, b.raw)}; }
TP_INLINE Ints operator*(Ints a, Ints b) { return {_mm512_mullo_epi32(a.raw, b.raw)}; }
TP_INLINE Ints operator&(Ints a, Ints b) { return {_mm512_and_si512(a.raw, b.raw)}; }
TP_INLINE Ints operator|(Ints a, Ints b) { return {_mm512_or_si512(a.raw, b.raw)}; }
TP_INLINE Ints min(Ints a, Ints b) { return {_mm512_min_epi32(a.raw, b.raw)}; }
TP_INLINE Ints max(Ints a, Ints b) { return {_mm512_max_epi32(a.raw, b.raw)}; }
template <int Bits>
TP_INLINE Ints shift_left(Ints a) { return {_mm512_slli_epi32(a.raw, Bits)}; }
template <int Bits>
TP_INLINE Ints shift_right(Ints a) { return {_mm512_srli_epi32(a.raw, Bits)}; }
TP_INLINE Ints operator>>(Ints a, int bits) { return {_mm512_srlv_epi32(a.raw, Ints::all(bits).raw)}; }
// Byte i of each number, as a signed one. Only this tier has it.
TP_INLINE Ints signed_byte(Ints a, int i) {
  return {_mm512_srai_epi32(_mm512_sllv_epi32(a.raw, Ints::all(24 - 8 * i).raw), 24)};
}
TP_INLINE bool any_bit(Ints a) { return _mm512_test_epi32_mask(a.raw, a.raw) != 0; }

TP_INLINE Bytes load_i8_as_i16(const void* from) { return {_mm512_cvtepi8_epi16(Bytes32::load(from).raw)}; }

TP_INLINE Bytes as_bytes(Ints a) { return {a.raw}; }
TP_INLINE Ints as_ints(Bytes a) { return {a.raw}; }
TP_INLINE Ints bits_of(Floats a) { return {_mm512_castps_si512(a.raw)}; }
TP_INLINE Floats from_bits(Ints a) { return {_mm512_castsi512_ps(a.raw)}; }
TP_INLINE Floats to_floats(Ints a) { return {_mm512_cvtepi32_ps(a.raw)}; }
TP_INLINE Ints round_to_ints(Floats a) { return {_mm512_cvtps_epi32(a.raw)}; }
TP_INLINE Ints truncate_to_ints(Floats a) { return {_mm512_cvttps_epi32(a.raw)}; }

TP_INLINE Bytes narrow_to_u16(Ints a, Ints b) {
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), _mm512_packus_epi32(a.raw, b.raw))};
}
template <bool Signed>
TP_INLINE Bytes lanes_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const __m512i low = _mm512_packs_epi32(a.raw, b.raw), high = _mm512_packs_epi32(c.raw, d.raw);
  return {Signed ? _mm512_packs_epi16(low, high) : _mm512_packus_epi16(low, high)};
}
TP_INLINE Bytes in_order(Bytes lanes) {
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return {_mm512_permutexvar_epi32(order, lanes.raw)};
}

TP_INLINE bool any_fraction_below(Ints a, Ints b, Ints c, Ints d, uint16_t limit) {
  const __m512i least = _mm512_min_epu16(_mm512_min_epu16(a.raw, b.raw), _mm512_min_epu16(c.raw, d.raw));
  return any_bit({_mm512_subs_epu16(Ints::all(limit).raw, least)});
}
template <bool Signed>
TP_INLINE Bytes whole_parts_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const auto narrowed = [](Ints x, Ints y) TP_INLINE_LAMBDA {
    return _mm512_srli_epi16(Signed ? _mm512_packs_epi16(x.raw, y.raw) : _mm512_packus_epi16(x.raw, y.raw), 8);
  };
  return {_mm512_packus_epi16(narrowed(a, b), narrowed(c, d))};
}

TP_INLINE Ints dot_pairs(Bytes a, Ints b) { return {_mm512_madd_epi16(a.raw, b.raw)}; }
TP_INLINE Ints lanes_to_u16(Ints a, Ints b) { return {_mm512_packus_epi32(a.raw, b.raw)}; }
template <int Bits>
TP_INLINE Ints shift_u16_right(Ints a) { return {_mm512_srli_epi16(a.raw, Bits)}; }

}  // namespace
