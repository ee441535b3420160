// Offers the kernels for block scales, whose arithmetic gains from whole lines.
#include "vec/vec.h"

#include "blocks/scaling.h"
#include "offers.h"

TP_OFFERS(blocks,
          {TP_QUANTIZE, TP_PLAIN, pick_quantize},
          {TP_DEQUANTIZE, TP_PLAIN, pick_dequantize<false>},
          {TP_DEQUANTIZE, TP_STREAMING, pick_dequantize<true>})
