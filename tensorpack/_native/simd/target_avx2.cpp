#include "vec_avx2.h"
// The kernels are templates over the vector layer, so they come second.
#include "kernels.h"

tp_kernel tp_find_avx2(const char* name, const tp_box* box) { return find_kernel(kKernels, name, *box); }
