// Every SIMD kernel, by the name that the planner uses.
#pragma once

#include "cast_across.h"
#include "colour.h"
#include "convert.h"
#include "convert_pixels.h"
#include "convert_planes.h"
#include "copy_streaming.h"
#include "deinterleave.h"
#include "finder.h"
#include "half_steps.h"
#include "interleave.h"
#include "regroup.h"
#include "relay.h"
#include "transpose.h"

namespace {

constexpr Named kKernels[] = {
    {"copy", pick_copy},
    {"copy_streaming", pick_copy_streaming},
    {"fill", pick_copy},
    {"strided", pick_copy},
    {"transpose", pick_transpose<false>},
    {"transpose_streaming", pick_transpose<true>},
    {"transpose_relayed", pick_transpose_relayed},
    {"interleave", pick_interleave},
    {"deinterleave", pick_deinterleave},
    {"deinterleave_streaming", pick_deinterleave},
    {"regroup", pick_regroup},
    {"convert", pick_convert},
    {"convert_streaming", pick_convert_streaming},
    {"convert_pixels", pick_convert_pixels<false>},
    {"convert_pixels_streaming", pick_convert_pixels<true>},
    {"convert_planes", pick_convert_planes},
    {"cast_pixels", pick_cast_pixels},
    {"cast_planes", pick_cast_planes},
    {"mix_pairs", pick_colour<mix_pairs>},
    {"mix_planes", pick_colour<colour_rows<MixPlanes>>},
    {"average", pick_colour<colour_rows<Average>>},
    {"half_steps", pick_half_steps},
};

}  // namespace
