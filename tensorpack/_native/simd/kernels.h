// Every SIMD kernel, by the name that the planner uses.
#pragma once

#include "convert.h"
#include "copy.h"
#include "deinterleave.h"
#include "interleave.h"
#include "regroup.h"
#include "transpose.h"

namespace {

tp_kernel find_kernel(const char* name, const tp_box& box) {
  const struct {
    const char* name;
    tp_kernel (*pick)(const tp_box&);
  } kernels[] = {
      {"copy", pick_copy},
      {"fill", pick_copy},
      {"transpose", pick_transpose},
      {"interleave", pick_interleave},
      {"deinterleave", pick_deinterleave},
      {"regroup", pick_regroup},
      {"convert", pick_convert},
  };
  for (const auto& kernel : kernels)
    if (!strcmp(name, kernel.name)) return kernel.pick(box);
  return nullptr;
}

}  // namespace
