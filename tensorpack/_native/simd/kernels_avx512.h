// The kernels that were timed ahead of AVX2's, by the planner's names. Every other box goes to AVX2, whose templates
// would gain nothing here: placing four lanes costs more shuffles than the wider vector saves.
#pragma once

#include "colour.h"
#include "convert_quads.h"
#include "convert_wide.h"
#include "finder.h"
#include "gather_pixels.h"
#include "gather_planes.h"
#include "lookup.h"
#include "run.h"
#include "squares.h"
#include "squares_of_runs.h"

namespace {

// Without the prefetches of AVX2's, which cost Zen 4 a tenth.
void copy_one_run(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  copy_run<kLong>(target, source, box->element);
}

tp_kernel pick_copying(const tp_box& box) {
  const bool one_long_run = box.outer.times * box.middle.times == 1 && !box.padding && box.element >= 64 << 10;
  return one_long_run ? copy_one_run : pick_copy_squares<false>(box);
}

template <bool Stream>
tp_kernel pick_transposing(const tp_box& box) {
  const tp_kernel kernel = pick_gather_planes<Stream>(box);
  return kernel ? kernel : pick_squares<Stream>(box);
}

template <bool Stream>
tp_kernel pick_runs(const tp_box& box) {
  if (const tp_kernel kernel = pick_look_up_runs<Stream>(box)) return kernel;
  return Stream && box.source_type == TP_UINT8 ? nullptr : pick_convert_wide(box);  // AVX2 streams those
}

template <bool Stream>
tp_kernel pick_pixels(const tp_box& box) {
  if (box.source_type == TP_UINT8) return pick_look_up_pixels<Stream>(box);
  return with_codec(box.target_type, [&](auto to) -> tp_kernel {
    if constexpr (decltype(to)::kSize == 1) return pick_convert_quads<FromPlanes, decltype(to)>(box);
    else return nullptr;
  });
}

template <tp_kernel Kernel>
tp_kernel pick_wide_colour(const tp_box& box) {
  return fills_vectors(box.inner.times * box.inner.target) ? Kernel : nullptr;
}

constexpr Named kKernels[] = {
    {"copy", pick_copying},
    {"copy_streaming", pick_copy_squares<true>},
    {"transpose", pick_transposing<false>},
    {"transpose_streaming", pick_transposing<true>},
    {"deinterleave", pick_gather_planes<false>},
    {"deinterleave_streaming", pick_gather_planes<true>},
    {"regroup", pick_gather_pixels},
    {"convert", pick_runs<false>},
    {"convert_streaming", pick_runs<true>},
    {"convert_pixels", pick_pixels<false>},
    {"convert_pixels_streaming", pick_pixels<true>},
    {"convert_planes", pick_look_up_pixels<false>},
    {"mix_pairs", pick_wide_colour<mix_pairs>},
    {"mix_planes", pick_wide_colour<colour_rows<MixPlanes>>},
    {"average", pick_wide_colour<colour_rows<Average>>},
};

}  // namespace
