// AVX-512's intrinsics on top of AVX2, so that the tier's logic can be tested on any x86 CPU. See .ci/avx512.
// SIMDe supplies most of them. Those that its release 0.8.2 lacks are written out here, one element at a time.
#pragma once

#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

namespace emulated {
namespace {

// Applies `step` to each of the 16 elements of `from`.
template <class Result, class To, class From, class Vector, class Step>
Result each_of_16(const Vector& from, Step step) {
  From in[16];
  To out[16];
  static_assert(sizeof in == sizeof from && sizeof out == sizeof(Result));
  memcpy(in, &from, sizeof in);
  for (int i = 0; i < 16; ++i) out[i] = step(in[i]);
  Result result;
  memcpy(&result, out, sizeof out);
  return result;
}

template <class From, class Vector>
simde__m512i widen(Vector from) {
  return each_of_16<simde__m512i, int32_t, From>(from, [](From value) { return value; });
}

inline __m256i to_halves(simde__m512 from) {
  return each_of_16<__m256i, uint16_t, float>(from, [](float x) { return _cvtss_sh(x, _MM_FROUND_TO_NEAREST_INT); });
}

inline simde__m512 from_halves(__m256i from) {
  return each_of_16<simde__m512, float, uint16_t>(from, [](uint16_t bits) { return _cvtsh_ss(bits); });
}

inline simde__m512i round_to_ints(simde__m512 from) {
  return each_of_16<simde__m512i, int32_t, float>(from, [](float x) { return _mm_cvtss_si32(_mm_set_ss(x)); });
}

inline simde__m512i truncate_to_ints(simde__m512 from) {
  return each_of_16<simde__m512i, int32_t, float>(from, [](float x) { return _mm_cvttss_si32(_mm_set_ss(x)); });
}

inline simde__m512 to_floats(simde__m512i from) {
  return each_of_16<simde__m512, float, int32_t>(from, [](int32_t value) { return float(value); });
}

inline simde__m512i shift_down(simde__m512i from, simde__m512i counts) {
  int32_t bits[16], *next = bits;
  memcpy(bits, &counts, sizeof bits);
  return each_of_16<simde__m512i, int32_t, int32_t>(from, [&](int32_t value) { return value >> *next++; });
}

// Bytes outside the mask are not touched, so they cannot fault.
inline void copy_masked(void* to, uint64_t mask, const void* from) {
  for (int i = 0; i < 64; ++i)
    if (mask >> i & 1) static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
}

inline simde__m512i load_masked(uint64_t mask, const void* from) {
  simde__m512i value = simde_mm512_setzero_si512();
  copy_masked(&value, mask, from);
  return value;
}

inline void store_masked(void* to, uint64_t mask, simde__m512i value) { copy_masked(to, mask, &value); }

// The real instruction faults on an address that is not aligned.
inline void stream(void* to, simde__m512i value) {
  if (uintptr_t(to) % 64) __builtin_trap();
  memcpy(to, &value, 64);
}

// Some kernels are for one generation only, so the environment says which this is.
inline bool cpu_is(const char* name) {
  static const char* const generation = getenv("TENSORPACK_EMULATED_CPU");
  if (generation && !strcmp(generation, "intel")) return !strcmp(name, "intel");
  const bool is_zen5 = generation && !strcmp(generation, "zen5");
  return !strcmp(name, "amd") || (!strcmp(name, "amdfam19h") && !is_zen5);
}

}  // namespace
}  // namespace emulated

#define __builtin_cpu_is emulated::cpu_is
#undef _mm512_cvtepu8_epi32
#define _mm512_cvtepu8_epi32 emulated::widen<uint8_t>
#undef _mm512_cvtepi8_epi32
#define _mm512_cvtepi8_epi32 emulated::widen<int8_t>
#undef _mm512_cvtepu16_epi32
#define _mm512_cvtepu16_epi32 emulated::widen<uint16_t>
#undef _mm512_cvtepi16_epi32
#define _mm512_cvtepi16_epi32 emulated::widen<int16_t>
#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(from, to_nearest) emulated::to_halves(from)
#undef _mm512_cvtph_ps
#define _mm512_cvtph_ps emulated::from_halves
#undef _mm512_cvtps_epi32
#define _mm512_cvtps_epi32 emulated::round_to_ints
#undef _mm512_cvttps_epi32
#define _mm512_cvttps_epi32 emulated::truncate_to_ints
#undef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps emulated::to_floats
#undef _mm512_srav_epi32
#define _mm512_srav_epi32 emulated::shift_down
#undef _mm512_maskz_loadu_epi8
#define _mm512_maskz_loadu_epi8 emulated::load_masked
#undef _mm512_mask_storeu_epi8
#define _mm512_mask_storeu_epi8 emulated::store_masked
#undef _mm512_stream_si512
#define _mm512_stream_si512 emulated::stream
