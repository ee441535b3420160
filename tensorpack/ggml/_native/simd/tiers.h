// Every tier's table, by the tier's name. The portable tier is compiled here, with the extension's own flags.
#pragma once

#include "vec_portable.h"
// After the vector layer that it is to use.
#include "kernels.h"

extern const TpGgmlKernels tp_ggml_avx2, tp_ggml_avx512, tp_ggml_neon;

static const TpGgmlKernels* tp_ggml_kernels(const char* tier) {
#ifdef TP_HAS_AVX2
  if (!strcmp(tier, "avx2")) return &tp_ggml_avx2;
#endif
#ifdef TP_HAS_AVX512
  if (!strcmp(tier, "avx512")) return &tp_ggml_avx512;
#endif
#ifdef TP_HAS_NEON
  if (!strcmp(tier, "neon")) return &tp_ggml_neon;
#endif
  return &kKernels;
}
