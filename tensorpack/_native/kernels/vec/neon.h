// The vector layer on AArch64 NEON. avx2.h documents the names.
#pragma once

#include <arm_neon.h>

#include "vec/base.h"

// This tier can interleave up to so many rows as it stores them, and take them apart as it loads them.
#define TP_STRUCTURE_ROWS 4

namespace {

// ld2 to ld4, and st2 to st4: K rows of E-byte elements.
template <int E, int K>
struct Structure;

#define TP_NEON_STRUCTURE(K, bits, count)                                                                          \
  template <>                                                                                                      \
  struct Structure<bits / 8, K> {                                                                                  \
    using Row = uint##bits##x##count##_t;                                                                          \
    using Rows = uint##bits##x##count##x##K##_t;                                                                   \
    static TP_INLINE Rows load(const Byte* from) { return vld##K##q_u##bits((const uint##bits##_t*)from); }        \
    static TP_INLINE void store(Byte* to, Rows rows) { vst##K##q_u##bits((uint##bits##_t*)to, rows); }             \
  };
#define TP_NEON_STRUCTURES(bits, count) \
  TP_NEON_STRUCTURE(2, bits, count) TP_NEON_STRUCTURE(3, bits, count) TP_NEON_STRUCTURE(4, bits, count)

TP_NEON_STRUCTURES(8, 16)
TP_NEON_STRUCTURES(16, 8)
TP_NEON_STRUCTURES(32, 4)
TP_NEON_STRUCTURES(64, 2)

struct Bytes16 {
  static constexpr int kLanes = 1, kSize = 16;
  using Half = Bytes16;
  uint8x16_t raw;

  static TP_INLINE Bytes16 zero() { return {vdupq_n_u8(0)}; }
  static TP_INLINE Bytes16 load(const void* from) { return {vld1q_u8((const Byte*)from)}; }
  static TP_INLINE Bytes16 load_lanes(const Byte* from, Index) { return load(from); }
  static TP_INLINE Bytes16 load_some_lanes(const Byte* from, Index, Index lanes) {
    return lanes > 0 ? load(from) : zero();
  }
  static TP_INLINE Bytes16 load_half_lanes(const Byte* from, Index) {
    return {vcombine_u8(vld1_u8(from), vdup_n_u8(0))};
  }
  static TP_INLINE Bytes16 repeat_lane(const void* from) { return load(from); }
  template <class Lane>
  static TP_INLINE Bytes16 from_lanes(Lane lane) { return lane(0); }
  TP_INLINE Bytes16 lane(int) const { return *this; }
  static TP_INLINE Bytes16 load_narrowed(const Byte* from) {
    const float16x4_t low = vcvt_f16_f32((float32x4_t)vld1q_u8(from));
    return {(uint8x16_t)vcvt_high_f16_f32(low, (float32x4_t)vld1q_u8(from + kSize))};
  }
  TP_INLINE void store_widened(Byte* to) const {
    vst1q_u8(to, (uint8x16_t)vcvt_f32_f16(vget_low_f16((float16x8_t)raw)));
    vst1q_u8(to + kSize, (uint8x16_t)vcvt_high_f32_f16((float16x8_t)raw));
  }
  TP_INLINE void store(void* to) const { vst1q_u8((Byte*)to, raw); }
  TP_INLINE void stream(void* to) const { store(to); }  // never picked: see kCanStream
  template <int K>
  static TP_INLINE void store_by_lane(Byte* to, const Bytes16 (&v)[K]) {
    TP_UNROLL for (int i = 0; i < K; ++i) v[i].store(to + i * kSize);
  }
  template <int E, int K>
  static TP_INLINE void store_structures(Byte* to, const Bytes16 (&v)[K]) {
    typename Structure<E, K>::Rows rows;
    TP_UNROLL for (int i = 0; i < K; ++i) rows.val[i] = typename Structure<E, K>::Row(v[i].raw);
    Structure<E, K>::store(to, rows);
  }
  template <int E, int K>
  static TP_INLINE void load_structures(Bytes16 (&v)[K], const Byte* from) {
    const auto rows = Structure<E, K>::load(from);
    TP_UNROLL for (int i = 0; i < K; ++i) v[i].raw = uint8x16_t(rows.val[i]);
  }
};

#define TP_NEON_ZIP(name, zip)                                                                                     \
  template <int E>                                                                                                 \
  TP_INLINE Bytes16 name(Bytes16 a, Bytes16 b) {                                                                   \
    if constexpr (E == 1) return {zip##_u8(a.raw, b.raw)};                                                         \
    else if constexpr (E == 2) return {(uint8x16_t)zip##_u16((uint16x8_t)a.raw, (uint16x8_t)b.raw)};               \
    else if constexpr (E == 4) return {(uint8x16_t)zip##_u32((uint32x4_t)a.raw, (uint32x4_t)b.raw)};               \
    else return {(uint8x16_t)zip##_u64((uint64x2_t)a.raw, (uint64x2_t)b.raw)};                                     \
  }

TP_NEON_ZIP(zip_low, vzip1q)
TP_NEON_ZIP(zip_high, vzip2q)

TP_INLINE Bytes16 shuffle(Bytes16 v, Bytes16 table) { return {vqtbl1q_u8(v.raw, table.raw)}; }
TP_INLINE Bytes16 operator&(Bytes16 a, Bytes16 b) { return {vandq_u8(a.raw, b.raw)}; }
TP_INLINE Bytes16 operator|(Bytes16 a, Bytes16 b) { return {vorrq_u8(a.raw, b.raw)}; }
TP_INLINE Bytes16 operator^(Bytes16 a, Bytes16 b) { return {veorq_u8(a.raw, b.raw)}; }
TP_INLINE Bytes16 blend(Bytes16 mask, Bytes16 a, Bytes16 b) { return {vbslq_u8(mask.raw, a.raw, b.raw)}; }

// Nothing is streamed: Cortex-A cores do that by themselves when whole lines are written in order.
constexpr bool kCanStream = false;
constexpr bool kFetchesOneStream = true;
TP_INLINE void finish_streaming() {}

TP_INLINE float half_to_float(uint16_t bits) { return vgetq_lane_f32(vcvt_f32_f16((float16x4_t)vdup_n_u16(bits)), 0); }
TP_INLINE uint16_t float_to_half(float value) { return vget_lane_u16((uint16x4_t)vcvt_f16_f32(vdupq_n_f32(value)), 0); }

using Bytes = Bytes16;
constexpr int kFloats = 4;

struct Mask {
  uint32x4_t raw;
};

struct Ints {
  int32x4_t raw;

  static TP_INLINE Ints all(int32_t value) { return {vdupq_n_s32(value)}; }
  static TP_INLINE Ints load(const void* from) { return {(int32x4_t)Bytes::load(from).raw}; }
  static TP_INLINE Ints load_u8(const void* from) {
    return {(int32x4_t)vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(load_scalar<uint32_t>(from)))))};
  }
  static TP_INLINE Ints load_i8(const void* from) {
    return {vmovl_s16(vget_low_s16(vmovl_s8((int8x8_t)vdup_n_u32(load_scalar<uint32_t>(from)))))};
  }
  static TP_INLINE Ints load_u16(const void* from) {
    return {(int32x4_t)vmovl_u16((uint16x4_t)vld1_u8((const Byte*)from))};
  }
  TP_INLINE void store(void* to) const { Bytes{(uint8x16_t)raw}.store(to); }
};

struct Floats {
  float32x4_t raw;

  static TP_INLINE Floats all(float value) { return {vdupq_n_f32(value)}; }
  static TP_INLINE Floats load(const void* from) { return {(float32x4_t)Bytes::load(from).raw}; }
  static TP_INLINE Floats load_f16(const void* from) { return {vcvt_f32_f16((float16x4_t)vld1_u8((const Byte*)from))}; }
  TP_INLINE void store(void* to) const { Bytes{(uint8x16_t)raw}.store(to); }
  TP_INLINE void store_f16(void* to) const { vst1_u8((Byte*)to, (uint8x8_t)vcvt_f16_f32(raw)); }
};

TP_INLINE Floats operator+(Floats a, Floats b) { return {vaddq_f32(a.raw, b.raw)}; }
TP_INLINE Floats operator-(Floats a, Floats b) { return {vsubq_f32(a.raw, b.raw)}; }
TP_INLINE Floats operator*(Floats a, Floats b) { return {vmulq_f32(a.raw, b.raw)}; }
TP_INLINE Floats operator/(Floats a, Floats b) { return {vdivq_f32(a.raw, b.raw)}; }
TP_INLINE Floats fused(Floats a, Floats b, Floats c) { return {vfmaq_f32(c.raw, a.raw, b.raw)}; }
TP_INLINE Floats min(Floats a, Floats b) { return {vminq_f32(a.raw, b.raw)}; }
TP_INLINE Floats max(Floats a, Floats b) { return {vmaxq_f32(a.raw, b.raw)}; }
TP_INLINE Mask operator<(Floats a, Floats b) { return {vcltq_f32(a.raw, b.raw)}; }
TP_INLINE Mask is_nan(Floats a) { return {vmvnq_u32(vceqq_f32(a.raw, a.raw))}; }
TP_INLINE Floats select(Mask mask, Floats a, Floats b) { return {vbslq_f32(mask.raw, a.raw, b.raw)}; }

TP_INLINE Ints operator+(Ints a, Ints b) { return {(int32x4_t)vaddq_u32((uint32x4_t)a.raw, (uint32x4_t)b.raw)}; }
TP_INLINE Ints operator-(Ints a, Ints b) { return {(int32x4_t)vsubq_u32((uint32x4_t)a.raw, (uint32x4_t)b.raw)}; }
TP_INLINE Ints operator*(Ints a, Ints b) { return {vmulq_s32(a.raw, b.raw)}; }
TP_INLINE Ints operator&(Ints a, Ints b) { return {vandq_s32(a.raw, b.raw)}; }
TP_INLINE Ints operator|(Ints a, Ints b) { return {vorrq_s32(a.raw, b.raw)}; }
TP_INLINE Ints min(Ints a, Ints b) { return {vminq_s32(a.raw, b.raw)}; }
TP_INLINE Ints max(Ints a, Ints b) { return {vmaxq_s32(a.raw, b.raw)}; }
template <int Bits>
TP_INLINE Ints shift_left(Ints a) { return {(int32x4_t)vshlq_n_u32((uint32x4_t)a.raw, Bits)}; }
template <int Bits>
TP_INLINE Ints shift_right(Ints a) { return {(int32x4_t)vshrq_n_u32((uint32x4_t)a.raw, Bits)}; }
TP_INLINE Ints operator>>(Ints a, int bits) { return {(int32x4_t)((uint32x4_t)a.raw >> bits)}; }
TP_INLINE bool any_bit(Ints a) { return vmaxvq_u32((uint32x4_t)a.raw) != 0; }

TP_INLINE Bytes load_i8_as_i16(const void* from) { return {(uint8x16_t)vmovl_s8(vld1_s8((const int8_t*)from))}; }

// Whole vectors of float16. Halves of them would go through memory.
TP_INLINE Bytes narrow_to_f16(Floats a, Floats b) { return {(uint8x16_t)vcvt_high_f16_f32(vcvt_f16_f32(a.raw), b.raw)}; }
TP_INLINE Floats widen_f16(Bytes a, bool high) {
  return {high ? vcvt_high_f32_f16((float16x8_t)a.raw) : vcvt_f32_f16(vget_low_f16((float16x8_t)a.raw))};
}

TP_INLINE Bytes as_bytes(Ints a) { return {(uint8x16_t)a.raw}; }
TP_INLINE Ints as_ints(Bytes a) { return {(int32x4_t)a.raw}; }
TP_INLINE Ints bits_of(Floats a) { return {(int32x4_t)a.raw}; }
TP_INLINE Floats from_bits(Ints a) { return {(float32x4_t)a.raw}; }
TP_INLINE Floats to_floats(Ints a) { return {vcvtq_f32_s32(a.raw)}; }
TP_INLINE Ints round_to_ints(Floats a) { return {vcvtnq_s32_f32(a.raw)}; }
TP_INLINE Ints truncate_to_ints(Floats a) { return {vcvtq_s32_f32(a.raw)}; }

TP_INLINE Bytes narrow_to_u16(Ints a, Ints b) { return {(uint8x16_t)vqmovun_high_s32(vqmovun_s32(a.raw), b.raw)}; }
template <bool Signed>
TP_INLINE Bytes lanes_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const int16x8_t low = vqmovn_high_s32(vqmovn_s32(a.raw), b.raw), high = vqmovn_high_s32(vqmovn_s32(c.raw), d.raw);
  return {Signed ? (uint8x16_t)vqmovn_high_s16(vqmovn_s16(low), high) : vqmovun_high_s16(vqmovun_s16(low), high)};
}
TP_INLINE Bytes in_order(Bytes lanes) { return lanes; }

TP_INLINE bool any_fraction_below(Ints a, Ints b, Ints c, Ints d, uint16_t limit) {
  const uint16x8_t low = vuzp1q_u16((uint16x8_t)a.raw, (uint16x8_t)b.raw);
  return vminvq_u16(vminq_u16(low, vuzp1q_u16((uint16x8_t)c.raw, (uint16x8_t)d.raw))) < limit;
}
template <bool Signed>
TP_INLINE Bytes whole_parts_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const int16x8_t low = vuzp2q_s16((int16x8_t)a.raw, (int16x8_t)b.raw);
  const int16x8_t high = vuzp2q_s16((int16x8_t)c.raw, (int16x8_t)d.raw);
  return {Signed ? (uint8x16_t)vqmovn_high_s16(vqmovn_s16(low), high) : vqmovun_high_s16(vqmovun_s16(low), high)};
}

}  // namespace
