#include "vec_avx512.h"
// The kernels are templates over the vector layer, so they come second.
#include "kernels_avx512.h"

tp_kernel tp_find_avx512(const char* name, const tp_box* box) { return find_kernel(kKernels, name, *box); }
