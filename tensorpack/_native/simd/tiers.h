// The tiers that this build has. Each target_<tier>.cpp defines one finder.
#pragma once

#include <string.h>

#include "kernel.h"

tp_kernel tp_find_avx2(const char* name, const tp_box* box);
tp_kernel tp_find_avx512(const char* name, const tp_box* box);
tp_kernel tp_find_neon(const char* name, const tp_box* box);

static inline tp_finder tp_finder_of(const char* tier) {
#ifdef TP_HAS_AVX2
  if (!strcmp(tier, "avx2")) return tp_find_avx2;
#endif
#ifdef TP_HAS_AVX512
  if (!strcmp(tier, "avx512")) return tp_find_avx512;
#endif
#ifdef TP_HAS_NEON
  if (!strcmp(tier, "neon")) return tp_find_neon;
#endif
  return nullptr;
}
