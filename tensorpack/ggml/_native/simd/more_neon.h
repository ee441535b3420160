// What the block codecs need beyond the vector layer, on NEON. more_avx2.h documents the names.
#pragma once

#include "vec_neon.h"

namespace {

TP_INLINE float half_to_float(uint16_t bits) { return vgetq_lane_f32(vcvt_f32_f16((float16x4_t)vdup_n_u16(bits)), 0); }
TP_INLINE uint16_t float_to_half(float value) { return vget_lane_u16((uint16x4_t)vcvt_f16_f32(vdupq_n_f32(value)), 0); }

TP_INLINE Bytes as_bytes(Ints a) { return {(uint8x16_t)a.raw}; }
TP_INLINE Ints as_ints(Bytes a) { return {(int32x4_t)a.raw}; }

TP_INLINE Ints operator>>(Ints a, int bits) { return {(int32x4_t)((uint32x4_t)a.raw >> bits)}; }

}  // namespace
