// The kernels that were timed ahead of AVX2's, by the planner's names. Every other box goes to AVX2, whose templates
// would gain nothing here: placing four lanes costs more shuffles than the wider vector saves. The planner uses a name
// that only this table has after asking whether it gives a kernel.
#pragma once

#include "bands.h"
#include "colour.h"
#include "convert_across.h"
#include "convert_quads.h"
#include "convert_wide.h"
#include "finder.h"
#include "gather_pixels.h"
#include "gather_planes.h"
#include "half_squares.h"
#include "lookup.h"
#include "run.h"
#include "scatter_planes.h"
#include "squares.h"
#include "squares_of_runs.h"
#include "whole_pixels.h"
#include "wide_pixels.h"

namespace {

// Without the prefetches of AVX2's, which cost Zen 4 a tenth.
void copy_one_run(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  copy_run<kLong>(target, source, box->element);
}

tp_kernel pick_copying(const tp_box& box) {
  const bool one_long_run = box.outer.times * box.middle.times == 1 && !box.padding && box.element >= 64 << 10;
  return one_long_run && !is_intel() ? copy_one_run : pick_copy_squares<false>(box);
}

template <auto... Picks>
tp_kernel first_of(const tp_box& box) {
  tp_kernel kernel = nullptr;
  return ((kernel = Picks(box)) || ...) ? kernel : nullptr;
}

template <auto... Picks>
tp_kernel for_long_rows(const tp_box& box) {
  return has_short_rows(box) ? nullptr : first_of<Picks...>(box);
}

// AMD's cores get lines from the last cache in time by themselves.
template <auto Pick>
tp_kernel on_intel(const tp_box& box) {
  return is_intel() ? Pick(box) : nullptr;
}

template <Size S>
tp_kernel pick_cached_transpose(const tp_box& box) {
  if (is_intel() && box.element > 1 && box.middle.target == kLinePair && makes_dense_pixels(box)) return nullptr;
  return first_of<pick_gather_planes<S>, pick_bands_first, pick_half_squares<S>, pick_whole_pixels<S>,
                  pick_squares<false>, pick_bands<false>, pick_wide_pixels_to_planes<false>>(box);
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
    {"transpose", pick_cached_transpose<Size::kSmall>},
    {"transpose_fetching", on_intel<pick_cached_transpose<Size::kLarge>>},
    {"transpose_lines", for_long_rows<pick_gather_planes<Size::kHuge>, pick_bands<true>, pick_squares<true>,
                                      pick_half_squares<Size::kHuge>, pick_whole_pixels<Size::kHuge>,
                                      pick_wide_pixels_to_planes<true>>},
    {"interleave", pick_scatter_planes<Size::kSmall>},
    {"interleave_fetching", on_intel<pick_scatter_planes<Size::kLarge>>},
    {"interleave_streaming", for_long_rows<pick_scatter_planes<Size::kHuge>>},
    {"deinterleave", pick_gather_planes<Size::kSmall>},
    {"deinterleave_fetching", on_intel<pick_gather_planes<Size::kLarge>>},
    {"deinterleave_streaming", for_long_rows<pick_gather_planes<Size::kHuge>>},
    {"regroup", pick_gather_pixels},
    {"convert", pick_runs<false>},
    {"convert_streaming", pick_runs<true>},
    {"convert_pixels", pick_pixels<false>},
    {"convert_pixels_streaming", pick_pixels<true>},
    {"convert_planes", pick_look_up_pixels<false>},
    {"quantize_pixels", pick_quantize_pixels<false>},
    {"quantize_pixels_streaming", pick_quantize_pixels<true>},
    {"dequantize_planes", pick_dequantize_planes<false>},
    {"dequantize_planes_streaming", pick_dequantize_planes<true>},
    {"cast_planes", pick_widen_planes<false>},
    {"cast_planes_streaming", pick_widen_planes<true>},
    {"mix_pairs", pick_wide_colour<mix_pairs>},
    {"mix_planes", pick_wide_colour<colour_rows<MixPlanes>>},
    {"average", pick_wide_colour<colour_rows<Average>>},
};

}  // namespace
