// Offers the image kernels.
#include "vec/vec.h"

#include "image/decode.h"
#include "image/encode.h"
#include "image/half_steps.h"
#include "offers.h"

TP_OFFERS(images,
          {TP_DECODE, TP_PLAIN, pick_decode},
          {TP_ENCODE, TP_PLAIN, pick_encode},
          {TP_AVERAGE, TP_PLAIN, pick_average},
          {TP_HALF_STEPS, TP_PLAIN, pick_half_steps})
