// Offers the kernels for 4-bit numbers and block scales.
#include "vec/vec.h"

#include "blocks/look_up.h"
#include "blocks/narrow_blocks.h"
#include "blocks/nibbles.h"
#include "blocks/scaling.h"
#include "offers.h"

TP_OFFERS(blocks,
          {TP_SPLIT_NIBBLES, TP_PLAIN, pick_pair_runs<false>},
          {TP_JOIN_NIBBLES, TP_PLAIN, pick_pair_runs<true>},
          {TP_QUANTIZE, TP_PLAIN, pick_quantize},
          {TP_DEQUANTIZE, TP_PLAIN, pick_dequantize<false>},
          {TP_DEQUANTIZE, TP_STREAMING, pick_dequantize<true>},
          {TP_LOOK_UP_NIBBLES, TP_PLAIN, pick_look_up<false>},
          {TP_LOOK_UP_NIBBLES, TP_STREAMING, pick_look_up<true>},
          {TP_MAGNITUDES, TP_PLAIN, pick_magnitudes})
