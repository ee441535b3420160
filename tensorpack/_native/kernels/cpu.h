// What this CPU is. __builtin_cpu_supports checks that the OS saves the registers too.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>

static inline bool tp_runs_avx2() {
  unsigned eax, ebx, ecx, edx;  // Clang before 19 cannot ask for F16C by name.
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  return f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static inline bool tp_runs_avx512() {
#ifdef TP_AVX512_EMULATED
  return tp_runs_avx2();
#else
  return tp_runs_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512vbmi");
#endif
}
#endif

// The name of this CPU's row in tuning.h.
static inline const char* tp_kind_of_cpu() {
#ifdef __x86_64__
  if (__builtin_cpu_is("intel")) return "intel";
  unsigned eax, ebx, ecx, edx;  // Older compilers cannot ask for Zen 5 by name.
  const unsigned family = __get_cpuid(1, &eax, &ebx, &ecx, &edx) ? (eax >> 8 & 0xF) + (eax >> 20 & 0xFF) : 0;
  if (__builtin_cpu_is("amd") && family >= 0x1A) return "zen5";
#endif
  return "generic";
}
