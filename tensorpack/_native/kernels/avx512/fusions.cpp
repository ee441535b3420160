// Offers the kernels that convert and move at once, where they were timed ahead of AVX2's, or of two steps.
#include "vec/vec.h"

#include "avx512/convert_across.h"
#include "avx512/lookup.h"
#include "convert/quads.h"
#include "offers.h"

namespace {

template <bool Stream>
tp_kernel pick_pixels(const tp_box& box) {
  if (box.source_type == TP_UINT8) return pick_look_up_pixels<Stream>(box);
  return with_codec(box.target_type, [&](auto to) -> tp_kernel {
    if constexpr (decltype(to)::kSize == 1) return pick_convert_quads<FromPlanes, decltype(to)>(box);
    else return nullptr;
  });
}

}  // namespace

TP_OFFERS(fusions,
          {TP_CONVERT_PIXELS, TP_PLAIN, pick_pixels<false>},
          {TP_CONVERT_PIXELS, TP_STREAMING, pick_pixels<true>},
          {TP_CONVERT_PLANES, TP_PLAIN, pick_look_up_pixels<false>},
          {TP_QUANTIZE_PIXELS, TP_PLAIN, pick_quantize_pixels<false>},
          {TP_QUANTIZE_PIXELS, TP_STREAMING, pick_quantize_pixels<true>},
          {TP_DEQUANTIZE_PLANES, TP_PLAIN, pick_dequantize_planes<false>},
          {TP_DEQUANTIZE_PLANES, TP_STREAMING, pick_dequantize_planes<true>},
          {TP_CAST_PLANES, TP_PLAIN, pick_widen_planes<false>},
          {TP_CAST_PLANES, TP_STREAMING, pick_widen_planes<true>})
