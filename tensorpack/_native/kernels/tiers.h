// The tiers that this build has, and the families that fill the table of each.
#pragma once

#include "cpu.h"
#include "offers.h"

#define TP_FAMILIES(X) X(copies) X(pixels) X(transposes) X(conversions) X(fusions) X(images) X(blocks) X(resampling)

// Hidden, so that the linker refuses a family that is missing.
#define TP_DECLARE(family) extern const tp_offers family __attribute__((visibility("hidden")));
#define TP_ADDRESS(family) &family,
#define TP_GATHER(tier)                                          \
  namespace tier {                                               \
  TP_FAMILIES(TP_DECLARE)                                        \
  const tp_offers* const kFamilies[] = {TP_FAMILIES(TP_ADDRESS)}; \
  }

#ifdef TP_HAS_AVX2
TP_GATHER(avx2)
#endif
#ifdef TP_HAS_AVX512
TP_GATHER(avx512)
#endif
#ifdef TP_HAS_NEON
TP_GATHER(neon)
#endif

struct tp_tier {
  const char* name;
  bool (*runs)();
  tp_offers offers;
};

template <int N>
static tp_offers tp_joined(const tp_offers* const (&families)[N]) {
  tp_offers all = {};
  for (const tp_offers* family : families)
    for (int kernel = 0; kernel < TP_KERNELS; ++kernel)
      for (int form = 0; form < TP_FORMS; ++form)
        if (const tp_pick pick = family->picks[kernel][form]) all.picks[kernel][form] = pick;
  return all;
}

// Weakest first. Each leaves the boxes that it does not take to the one before it.
static const tp_tier tp_tiers[] = {
    {"portable", [] { return true; }, {}},
#ifdef TP_HAS_AVX2
    {"avx2", tp_runs_avx2, tp_joined(avx2::kFamilies)},
#endif
#ifdef TP_HAS_AVX512
    {"avx512", tp_runs_avx512, tp_joined(avx512::kFamilies)},
#endif
#ifdef TP_HAS_NEON
    {"neon", [] { return true; }, tp_joined(neon::kFamilies)},  // every AArch64 CPU has it
#endif
};
enum { TP_TIERS = sizeof tp_tiers / sizeof *tp_tiers };
