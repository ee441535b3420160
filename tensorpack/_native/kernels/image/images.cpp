// Offers the image kernels.
#include "vec/vec.h"

#include "image/colour.h"
#include "image/half_steps.h"
#include "offers.h"

TP_OFFERS(images,
          {TP_MIX_PAIRS, TP_PLAIN, pick_colour<mix_pairs>},
          {TP_MIX_PLANES, TP_PLAIN, pick_colour<colour_rows<MixPlanes>>},
          {TP_AVERAGE, TP_PLAIN, pick_colour<colour_rows<Average>>},
          {TP_HALF_STEPS, TP_PLAIN, pick_half_steps})
