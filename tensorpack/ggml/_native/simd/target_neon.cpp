#include "vec_neon.h"
// After the vector layer that it is to use.
#include "kernels.h"

extern const TpGgmlKernels tp_ggml_neon = kKernels;
