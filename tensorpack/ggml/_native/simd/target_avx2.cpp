#include "vec_avx2.h"
// After the vector layer that it is to use.
#include "kernels.h"

extern const TpGgmlKernels tp_ggml_avx2 = kKernels;
