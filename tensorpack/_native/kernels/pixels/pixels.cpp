// Offers the kernels that move narrow pixels.
#include "vec/vec.h"

#include "offers.h"
#include "pixels/deinterleave.h"
#include "pixels/interleave.h"
#include "pixels/regroup.h"

TP_OFFERS(pixels,
          {TP_INTERLEAVE, TP_PLAIN, pick_interleave},
          {TP_DEINTERLEAVE, TP_PLAIN, pick_deinterleave},
          {TP_DEINTERLEAVE, TP_STREAMING, pick_deinterleave},
          {TP_REGROUP, TP_PLAIN, pick_regroup})
