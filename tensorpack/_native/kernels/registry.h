// Chooses the code for a kernel and a box: first a form that suits the size, then the strongest tier that takes it.
#pragma once

#include "avx512/limits.h"
#include "blocks/limits.h"
#include "blocks/magnitudes.h"
#include "blocks/nibble_edges.h"
#include "convert/limits.h"
#include "copy/limits.h"
#include "pixels/limits.h"
#include "tiers.h"
#include "transpose/limits.h"

struct tp_choice {
  tp_kernel run;
  const char *name, *tier;
};

struct tp_entry {
  const char* names[TP_FORMS];
  tp_fusion fusion;
  bool streams_on_every_tier, optional;
  double (*cycles)(const tp_box&);
  bool (*takes)(const tp_box&), (*thrashes)(const tp_box&), (*streams_well)(const tp_box&);
  bool (*reads_in_order)(const tp_box&), (*reads_few_streams)(const tp_box&);
};

#define TP_ENTRY(id, name, L, portable)                                                                              \
  {{name, name "_fetching", name "_streaming", name "_lines"}, L::kFusion, L::kStreamsOnEveryTier, L::kOptional,     \
   L::cycles, L::takes, L::thrashes, L::streams_well, L::reads_in_order, L::reads_few_streams},
static constexpr tp_entry tp_entries[TP_KERNELS] = {TP_KERNEL_LIST(TP_ENTRY)};

// A macro, because the portable kernels are Cython's, which declares them after it has included this.
#define TP_PORTABLE(id, name, limits, portable) portable,
#define TP_PORTABLE_KERNEL(kernel)                                                \
  [](tp_kernel_id id) {                                                           \
    static constexpr tp_kernel table[TP_KERNELS] = {TP_KERNEL_LIST(TP_PORTABLE)}; \
    return table[id];                                                             \
  }(kernel)

// Without `run` if the tier has none for the box.
static inline tp_choice tp_offer(int tier, tp_kernel_id kernel, tp_form form, const tp_box& box) {
  const tp_pick pick = tp_tiers[tier].offers.picks[kernel][form];
  return {pick ? pick(box) : nullptr, tp_entries[kernel].names[form], tp_tiers[tier].name};
}

// A way to stream that not every tier has.
static inline tp_choice tp_own_streaming(int tier, tp_kernel_id kernel, const tp_box& box) {
  return tp_offer(tier, kernel, tp_entries[kernel].streams_on_every_tier ? TP_LINES : TP_STREAMING, box);
}

// `tier` is the strongest in use. Without `run` if only the portable kernel takes the box.
static inline tp_choice tp_choose(int tier, tp_kernel_id kernel, tp_size size, const tp_box& box) {
  const bool streams = size == TP_HUGE && tp_entries[kernel].streams_on_every_tier;
  tp_choice choice = {};
  if (size == TP_HUGE) choice = tp_own_streaming(tier, kernel, box);
  if (!choice.run && size != TP_SMALL && !streams) choice = tp_offer(tier, kernel, TP_FETCHING, box);
  for (; !choice.run && tier >= 0; --tier) choice = tp_offer(tier, kernel, streams ? TP_STREAMING : TP_PLAIN, box);
  return choice;
}
