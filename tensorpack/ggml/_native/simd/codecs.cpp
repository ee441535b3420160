#include "vec/vec.h"
// After the vector layer that it is to use.
#include "kernels.h"

namespace TP_TIER {
extern const TpGgmlKernels ggml = kKernels;
}
