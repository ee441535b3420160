#include "vec_avx512.h"
// After the vector layer that it is to use.
#include "kernels.h"

extern const TpGgmlKernels tp_ggml_avx512 = kKernels;
