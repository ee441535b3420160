// Offers the image kernels for rows that fill whole vectors.
#include "vec/vec.h"

#include "avx512/gather.h"
#include "image/colour.h"
#include "offers.h"

namespace {

template <tp_kernel Kernel>
tp_kernel pick_wide_colour(const tp_box& box) {
  return fills_vectors(box.inner.times * box.inner.target) ? Kernel : nullptr;
}

}  // namespace

TP_OFFERS(images,
          {TP_MIX_PAIRS, TP_PLAIN, pick_wide_colour<mix_pairs>},
          {TP_MIX_PLANES, TP_PLAIN, pick_wide_colour<colour_rows<MixPlanes>>},
          {TP_AVERAGE, TP_PLAIN, pick_wide_colour<colour_rows<Average>>})
