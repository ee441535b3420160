#include "vec_neon.h"
// The kernels are templates over the vector layer, so they come second.
#include "kernels.h"

tp_kernel tp_find_neon(const char* name, const tp_box* box) { return find_kernel(kKernels, name, *box); }
