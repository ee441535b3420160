// Every tier's table, by the tier's name. The portable tier is compiled here, with the extension's own flags.
#pragma once

#include "vec_portable.h"
// After the vector layer that it is to use.
#include "kernels.h"

namespace avx2 { extern const TpGgmlKernels ggml; }
namespace avx512 { extern const TpGgmlKernels ggml; }
namespace neon { extern const TpGgmlKernels ggml; }

static const TpGgmlKernels* tp_ggml_kernels(const char* tier) {
#ifdef TP_HAS_AVX2
  if (!strcmp(tier, "avx2")) return &avx2::ggml;
#endif
#ifdef TP_HAS_AVX512
  if (!strcmp(tier, "avx512")) return &avx512::ggml;
#endif
#ifdef TP_HAS_NEON
  if (!strcmp(tier, "neon")) return &neon::ggml;
#endif
  return &kKernels;
}
