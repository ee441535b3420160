// How a family of kernels fills its part of a tier's table. Its .cpp file is compiled once for each tier.
#pragma once

#include "kernel.h"

// A fetching form asks for lines in advance, and a streaming one writes past the caches. TP_LINES is a tier's better
// way for some boxes of a kernel that streams on every tier.
enum tp_form { TP_PLAIN, TP_FETCHING, TP_STREAMING, TP_LINES, TP_FORMS };

typedef tp_kernel (*tp_pick)(const tp_box&);  // gives null for a box that it leaves to a weaker tier

struct tp_offers {
  tp_pick picks[TP_KERNELS][TP_FORMS];
};

namespace {

struct Offer {
  tp_kernel_id kernel;
  tp_form form;
  tp_pick pick;
};

template <int N>
constexpr tp_offers by_id(const Offer (&offers)[N]) {
  tp_offers table = {};
  for (const Offer& offer : offers) table.picks[offer.kernel][offer.form] = offer.pick;
  return table;
}

}  // namespace

// A constant, since no code of a tier may run before the CPU is known to have it. tiers.h lists the families.
#define TP_OFFERS(family, ...) \
  namespace TP_TIER {          \
  extern constexpr tp_offers family = by_id({__VA_ARGS__}); \
  }
