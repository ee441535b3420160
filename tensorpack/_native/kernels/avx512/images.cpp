// Offers the image kernels for rows that fill whole vectors.
#include "vec/vec.h"

#include "avx512/gather.h"
#include "image/decode.h"
#include "image/encode.h"
#include "offers.h"

namespace {

template <tp_pick Pick>
tp_kernel if_it_fills_vectors(const tp_box& box) {
  return fills_vectors(box.inner.times) ? Pick(box) : nullptr;
}

}  // namespace

TP_OFFERS(images,
          {TP_DECODE, TP_PLAIN, if_it_fills_vectors<pick_decode>},
          {TP_ENCODE, TP_PLAIN, if_it_fills_vectors<pick_encode>},
          {TP_AVERAGE, TP_PLAIN, if_it_fills_vectors<pick_average>})
