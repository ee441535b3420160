// Looks a kernel up in a tier's table.
#pragma once

#include "kernel.h"

namespace {

struct Named {
  const char* name;
  tp_kernel (*pick)(const tp_box&);  // gives null for a box that it leaves to a weaker tier
};

template <int N>
tp_kernel find_kernel(const Named (&kernels)[N], const char* name, const tp_box& box) {
  for (const Named& kernel : kernels)
    if (!strcmp(name, kernel.name)) return kernel.pick(box);
  return nullptr;
}

}  // namespace
