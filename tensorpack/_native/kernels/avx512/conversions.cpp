// Offers the conversions of runs that were timed ahead of AVX2's.
#include "vec/vec.h"

#include "avx512/convert_wide.h"
#include "avx512/lookup.h"
#include "offers.h"

namespace {

template <bool Stream>
tp_kernel pick_runs(const tp_box& box) {
  if (const tp_kernel kernel = pick_look_up_runs<Stream>(box)) return kernel;
  return Stream && box.source_type == TP_UINT8 ? nullptr : pick_convert_wide(box);  // AVX2 streams those
}

}  // namespace

TP_OFFERS(conversions,
          {TP_CONVERT, TP_PLAIN, pick_runs<false>},
          {TP_CONVERT, TP_STREAMING, pick_runs<true>})
