// The vector layer of the tier being compiled. The kernels are templates over it, so a .cpp file includes it first.
#pragma once

#if defined(TP_TIER_AVX512)
#include "vec/avx512.h"
#elif defined(TP_TIER_AVX2)
#include "vec/avx2.h"
#elif defined(TP_TIER_NEON)
#include "vec/neon.h"
#endif
