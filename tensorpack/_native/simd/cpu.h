// Whether a tier was built and can run here. __builtin_cpu_supports checks that the OS saves the registers too.
#pragma once

#ifdef TP_HAS_AVX2
#include <cpuid.h>
#endif

static inline bool tp_runs_avx2() {
#ifdef TP_HAS_AVX2
  unsigned eax, ebx, ecx, edx;  // Clang before 19 cannot ask for F16C by name.
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  return f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

static inline bool tp_runs_avx512() {
#if defined(TP_AVX512_EMULATED)
  return tp_runs_avx2();
#elif defined(TP_HAS_AVX512)
  return tp_runs_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512vbmi");
#else
  return false;
#endif
}

static inline bool tp_runs_neon() {
#ifdef TP_HAS_NEON
  return true;  // Every AArch64 CPU has it.
#else
  return false;
#endif
}
