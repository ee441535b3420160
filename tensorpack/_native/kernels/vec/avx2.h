// The vector layer on AVX2. Every tier's header offers these names with these meanings.
//
// Bytes16, Bytes32, ...: raw bytes, for moving data. `Bytes` is the widest, and `Half` leads to the next narrower.
// Floats, Ints: as many 32-bit numbers as `Bytes` holds (`kFloats`), for arithmetic.
#pragma once

#include <immintrin.h>

#include "vec/base.h"

namespace {

// The compiler would mix up the streamed parts of several lines. Intel's cores then take twice as long.
TP_INLINE void keep_order() { __asm__ volatile("" : : "i"(0)); }

struct Bytes16 {
  static constexpr int kLanes = 1, kSize = 16;
  using Half = Bytes16;
  __m128i raw;

  static TP_INLINE Bytes16 zero() { return {_mm_setzero_si128()}; }
  static TP_INLINE Bytes16 load(const void* from) { return {_mm_loadu_si128((const __m128i*)from)}; }
  // Lane i comes from `from + i * step`.
  static TP_INLINE Bytes16 load_lanes(const Byte* from, Index) { return load(from); }
  // Likewise the first `lanes` of them, which may be any number; the others are zero, and are not read.
  static TP_INLINE Bytes16 load_some_lanes(const Byte* from, Index, Index lanes) {
    return lanes > 0 ? load(from) : zero();
  }
  // Likewise the first half of each lane. The second may hold anything, and is not read.
  static TP_INLINE Bytes16 load_half_lanes(const Byte* from, Index) { return {_mm_loadl_epi64((const __m128i*)from)}; }
  static TP_INLINE Bytes16 repeat_lane(const void* from) { return load(from); }
  // Lane i is `lane(i)`.
  template <class Lane>
  static TP_INLINE Bytes16 from_lanes(Lane lane) { return lane(0); }
  TP_INLINE Bytes16 lane(int) const { return *this; }
  // A lane of float16, from and to as many float32.
  static TP_INLINE Bytes16 load_narrowed(const void* from) {
    return {_mm256_cvtps_ph(_mm256_loadu_ps((const float*)from), _MM_FROUND_TO_NEAREST_INT)};
  }
  TP_INLINE void store_widened(void* to) const { _mm256_storeu_ps((float*)to, _mm256_cvtph_ps(raw)); }
  TP_INLINE void store(void* to) const { _mm_storeu_si128((__m128i*)to, raw); }
  // Past the caches; `to` is aligned to the vector. Call finish_streaming() before another thread reads it.
  TP_INLINE void stream(void* to) const { _mm_stream_si128((__m128i*)to, raw), keep_order(); }
  // Stores lane 0 of all K vectors, then lane 1 of all, and so on, without gaps.
  template <int K>
  static TP_INLINE void store_by_lane(Byte* to, const Bytes16 (&v)[K]) {
    TP_UNROLL for (int i = 0; i < K; ++i) v[i].store(to + i * kSize);
  }
};

struct Bytes32 {
  static constexpr int kLanes = 2, kSize = 32;
  using Half = Bytes16;
  __m256i raw;

  static TP_INLINE Bytes32 zero() { return {_mm256_setzero_si256()}; }
  static TP_INLINE Bytes32 load(const void* from) { return {_mm256_loadu_si256((const __m256i*)from)}; }
  template <class Lane>
  static TP_INLINE Bytes32 from_lanes(Lane lane) {
    return {_mm256_inserti128_si256(_mm256_castsi128_si256(lane(0).raw), lane(1).raw, 1)};
  }
  static TP_INLINE Bytes32 load_lanes(const Byte* from, Index step) {
    return from_lanes([=](int i) TP_INLINE_LAMBDA { return Half::load(from + i * step); });
  }
  static TP_INLINE Bytes32 load_some_lanes(const Byte* from, Index step, Index lanes) {
    return lanes > 1 ? load_lanes(from, step)
                     : Bytes32{_mm256_zextsi128_si256(Half::load_some_lanes(from, 0, lanes).raw)};
  }
  static TP_INLINE Bytes32 load_half_lanes(const Byte* from, Index step) {
    const __m256i low = _mm256_castsi128_si256(Half::load_half_lanes(from, 0).raw);
    return {_mm256_blend_epi32(low, _mm256_set1_epi64x(load_scalar<int64_t>(from + step)), 0xF0)};
  }
  TP_INLINE Bytes16 lane(int i) const { return {i ? _mm256_extracti128_si256(raw, 1) : _mm256_castsi256_si128(raw)}; }
  static TP_INLINE Bytes32 repeat_lane(const void* from) { return {_mm256_broadcastsi128_si256(Half::load(from).raw)}; }
  TP_INLINE void store(void* to) const { _mm256_storeu_si256((__m256i*)to, raw); }
  TP_INLINE void stream(void* to) const { _mm256_stream_si256((__m256i*)to, raw), keep_order(); }
  template <int K>
  static TP_INLINE void store_by_lane(Byte* to, const Bytes32 (&v)[K]) {
    TP_UNROLL for (int i = 0; i < K; ++i) {
      const __m256i a = v[2 * i % K].raw, b = v[(2 * i + 1) % K].raw;
      const __m256i pair = 2 * i + 1 < K ? _mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1)
                           : 2 * i < K   ? _mm256_blend_epi32(a, b, 0xF0)
                                         : _mm256_permute2x128_si256(a, b, 0x31);
      Bytes32{pair}.store(to + i * kSize);
    }
  }
};

// zip_low, zip_high: in each lane, alternate the E-byte elements of that half of a and b.
// shuffle: byte i of each lane becomes byte table[i] of that lane, or zero where table[i] is 0x80.
#define TP_X86_BYTE_OPS(V, prefix, whole)                                                       \
  template <int E>                                                                              \
  TP_INLINE V zip_low(V a, V b) {                                                               \
    if constexpr (E == 1) return {prefix##_unpacklo_epi8(a.raw, b.raw)};                        \
    else if constexpr (E == 2) return {prefix##_unpacklo_epi16(a.raw, b.raw)};                  \
    else if constexpr (E == 4) return {prefix##_unpacklo_epi32(a.raw, b.raw)};                  \
    else return {prefix##_unpacklo_epi64(a.raw, b.raw)};                                        \
  }                                                                                             \
  template <int E>                                                                              \
  TP_INLINE V zip_high(V a, V b) {                                                              \
    if constexpr (E == 1) return {prefix##_unpackhi_epi8(a.raw, b.raw)};                        \
    else if constexpr (E == 2) return {prefix##_unpackhi_epi16(a.raw, b.raw)};                  \
    else if constexpr (E == 4) return {prefix##_unpackhi_epi32(a.raw, b.raw)};                  \
    else return {prefix##_unpackhi_epi64(a.raw, b.raw)};                                        \
  }                                                                                             \
  TP_INLINE V shuffle(V v, V table) { return {prefix##_shuffle_epi8(v.raw, table.raw)}; }       \
  TP_INLINE V operator&(V a, V b) { return {prefix##_and_##whole(a.raw, b.raw)}; }              \
  TP_INLINE V operator|(V a, V b) { return {prefix##_or_##whole(a.raw, b.raw)}; }               \
  TP_INLINE V operator^(V a, V b) { return {prefix##_xor_##whole(a.raw, b.raw)}; }

TP_X86_BYTE_OPS(Bytes16, _mm, si128)
TP_X86_BYTE_OPS(Bytes32, _mm256, si256)

// Bytes of a where the mask's are 0xFF, of b where they are 0.
TP_INLINE Bytes16 blend(Bytes16 mask, Bytes16 a, Bytes16 b) { return {_mm_blendv_epi8(b.raw, a.raw, mask.raw)}; }
TP_INLINE Bytes32 blend(Bytes32 mask, Bytes32 a, Bytes32 b) { return {_mm256_blendv_epi8(b.raw, a.raw, mask.raw)}; }

constexpr bool kCanStream = true;
TP_INLINE void finish_streaming() { _mm_sfence(); }

TP_INLINE float half_to_float(uint16_t bits) { return _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(bits))); }
TP_INLINE uint16_t float_to_half(float value) {
  return uint16_t(_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(value), _MM_FROUND_TO_NEAREST_INT)));
}

#ifndef TP_WIDER_THAN_AVX2

using Bytes = Bytes32;
constexpr bool kFetchesOneStream = true;  // whether a prefetch pays even where the hardware follows the stream
constexpr int kFloats = 8;

struct Mask {
  __m256 raw;
};

struct Ints {
  __m256i raw;

  static TP_INLINE Ints all(int32_t value) { return {_mm256_set1_epi32(value)}; }
  static TP_INLINE Ints load(const void* from) { return {Bytes::load(from).raw}; }
  static TP_INLINE Ints load_u8(const void* from) {
    return {_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i*)from))};
  }
  static TP_INLINE Ints load_i8(const void* from) {
    return {_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i*)from))};
  }
  static TP_INLINE Ints load_u16(const void* from) { return {_mm256_cvtepu16_epi32(Bytes16::load(from).raw)}; }
  TP_INLINE void store(void* to) const { Bytes{raw}.store(to); }
};

struct Floats {
  __m256 raw;

  static TP_INLINE Floats all(float value) { return {_mm256_set1_ps(value)}; }
  static TP_INLINE Floats load(const void* from) { return {_mm256_loadu_ps((const float*)from)}; }
  static TP_INLINE Floats load_f16(const void* from) { return {_mm256_cvtph_ps(Bytes16::load(from).raw)}; }
  TP_INLINE void store(void* to) const { _mm256_storeu_ps((float*)to, raw); }
  TP_INLINE void store_f16(void* to) const {
    __m128i halves = _mm256_cvtps_ph(raw, _MM_FROUND_TO_NEAREST_INT);
    __asm__("" : "+x"(halves));  // the form that converts straight to memory takes twice as long on Zen 3
    Bytes16{halves}.store(to);
  }
};

TP_INLINE Floats operator+(Floats a, Floats b) { return {_mm256_add_ps(a.raw, b.raw)}; }
TP_INLINE Floats operator-(Floats a, Floats b) { return {_mm256_sub_ps(a.raw, b.raw)}; }
TP_INLINE Floats operator*(Floats a, Floats b) { return {_mm256_mul_ps(a.raw, b.raw)}; }
TP_INLINE Floats operator/(Floats a, Floats b) { return {_mm256_div_ps(a.raw, b.raw)}; }
// a * b + c, rounded once.
TP_INLINE Floats fused(Floats a, Floats b, Floats c) { return {_mm256_fmadd_ps(a.raw, b.raw, c.raw)}; }
// Tiers differ on NaN and on the sign of zero: keep those away, or out of the result.
TP_INLINE Floats min(Floats a, Floats b) { return {_mm256_min_ps(a.raw, b.raw)}; }
TP_INLINE Floats max(Floats a, Floats b) { return {_mm256_max_ps(a.raw, b.raw)}; }
TP_INLINE Mask operator<(Floats a, Floats b) { return {_mm256_cmp_ps(a.raw, b.raw, _CMP_LT_OQ)}; }
TP_INLINE Mask is_nan(Floats a) { return {_mm256_cmp_ps(a.raw, a.raw, _CMP_UNORD_Q)}; }
TP_INLINE Floats select(Mask mask, Floats a, Floats b) { return {_mm256_blendv_ps(b.raw, a.raw, mask.raw)}; }

TP_INLINE Ints operator+(Ints a, Ints b) { return {_mm256_add_epi32(a.raw, b.raw)}; }
TP_INLINE Ints operator-(Ints a, Ints b) { return {_mm256_sub_epi32(a.raw, b.raw)}; }
TP_INLINE Ints operator*(Ints a, Ints b) { return {_mm256_mullo_epi32(a.raw, b.raw)}; }
TP_INLINE Ints operator&(Ints a, Ints b) { return {_mm256_and_si256(a.raw, b.raw)}; }
TP_INLINE Ints operator|(Ints a, Ints b) { return {_mm256_or_si256(a.raw, b.raw)}; }
TP_INLINE Ints min(Ints a, Ints b) { return {_mm256_min_epi32(a.raw, b.raw)}; }
TP_INLINE Ints max(Ints a, Ints b) { return {_mm256_max_epi32(a.raw, b.raw)}; }
template <int Bits>
TP_INLINE Ints shift_left(Ints a) { return {_mm256_slli_epi32(a.raw, Bits)}; }
// Zeros come in.
template <int Bits>
TP_INLINE Ints shift_right(Ints a) { return {_mm256_srli_epi32(a.raw, Bits)}; }
// shift_right, for a count that is only known once a loop is unrolled.
TP_INLINE Ints operator>>(Ints a, int bits) { return {_mm256_srli_epi32(a.raw, bits)}; }
TP_INLINE bool any_bit(Ints a) { return !_mm256_testz_si256(a.raw, a.raw); }

TP_INLINE Bytes load_i8_as_i16(const void* from) { return {_mm256_cvtepi8_epi16(Bytes16::load(from).raw)}; }

// The same bits, as another type.
TP_INLINE Bytes as_bytes(Ints a) { return {a.raw}; }
TP_INLINE Ints as_ints(Bytes a) { return {a.raw}; }
TP_INLINE Ints bits_of(Floats a) { return {_mm256_castps_si256(a.raw)}; }
TP_INLINE Floats from_bits(Ints a) { return {_mm256_castsi256_ps(a.raw)}; }

TP_INLINE Floats to_floats(Ints a) { return {_mm256_cvtepi32_ps(a.raw)}; }
// Ties go to even. NaN gives 0 or the least integer; a value that does not fit, the nearest or the least.
TP_INLINE Ints round_to_ints(Floats a) { return {_mm256_cvtps_epi32(a.raw)}; }
TP_INLINE Ints truncate_to_ints(Floats a) { return {_mm256_cvttps_epi32(a.raw)}; }

// Narrowing saturates, and keeps the order of the numbers.
TP_INLINE Bytes narrow_to_u16(Ints a, Ints b) {
  return {_mm256_permute4x64_epi64(_mm256_packus_epi32(a.raw, b.raw), 0xD8)};
}
// In each lane, four numbers of a, then of b, c and d, saturated.
template <bool Signed>
TP_INLINE Bytes lanes_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const __m256i low = _mm256_packs_epi32(a.raw, b.raw), high = _mm256_packs_epi32(c.raw, d.raw);
  return {Signed ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high)};
}
// From that order to all of a, then all of b, c and d.
TP_INLINE Bytes in_order(Bytes lanes) {
  return {_mm256_permutevar8x32_epi32(lanes.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
}

// Numbers with 16 bits of fraction: whether any fraction is below `limit`, and lanes_to_bytes of their whole parts.
TP_INLINE bool any_fraction_below(Ints a, Ints b, Ints c, Ints d, uint16_t limit) {
  const __m256i least = _mm256_min_epu16(_mm256_min_epu16(a.raw, b.raw), _mm256_min_epu16(c.raw, d.raw));
  // The sum has its top bit set in every whole part, and in every fraction but those.
  const uint32_t tops = _mm256_movemask_epi8(_mm256_adds_epu16(least, Ints::all(int32_t(0x80008000 - limit)).raw));
  return ~tops & 0xAAAAAAAA;
}
template <bool Signed>
TP_INLINE Bytes whole_parts_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const auto narrowed = [](Ints x, Ints y) TP_INLINE_LAMBDA {
    return _mm256_srli_epi16(Signed ? _mm256_packs_epi16(x.raw, y.raw) : _mm256_packus_epi16(x.raw, y.raw), 8);
  };
  return {_mm256_packus_epi16(narrowed(a, b), narrowed(c, d))};
}

// Products of 16-bit numbers, added two by two.
TP_INLINE Ints dot_pairs(Bytes a, Ints b) { return {_mm256_madd_epi16(a.raw, b.raw)}; }
// In each lane, a's numbers and then b's, saturated.
TP_INLINE Ints lanes_to_u16(Ints a, Ints b) { return {_mm256_packus_epi32(a.raw, b.raw)}; }
template <int Bits>
TP_INLINE Ints shift_u16_right(Ints a) { return {_mm256_srli_epi16(a.raw, Bits)}; }

#endif  // TP_WIDER_THAN_AVX2

}  // namespace
