// Offers the kernels that convert runs.
#include "vec/vec.h"

#include "convert/convert.h"
#include "offers.h"

TP_OFFERS(conversions,
          {TP_CONVERT, TP_PLAIN, pick_convert},
          {TP_CONVERT, TP_STREAMING, pick_convert_streaming})
