// Offers the kernels that convert and move at once.
#include "vec/vec.h"

#include "convert/cast_across.h"
#include "convert/pixels.h"
#include "convert/planes.h"
#include "offers.h"

TP_OFFERS(fusions,
          {TP_CONVERT_PIXELS, TP_PLAIN, pick_convert_pixels<false>},
          {TP_CONVERT_PIXELS, TP_STREAMING, pick_convert_pixels<true>},
          {TP_CONVERT_PLANES, TP_PLAIN, pick_convert_planes},
          {TP_CAST_PIXELS, TP_PLAIN, pick_cast_pixels},
          {TP_CAST_PLANES, TP_PLAIN, pick_cast_planes})
