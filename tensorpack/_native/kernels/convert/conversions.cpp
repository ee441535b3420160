// Offers the kernels that convert and scan runs.
#include "vec/vec.h"

#include "convert/convert.h"
#include "convert/scan.h"
#include "offers.h"

TP_OFFERS(conversions,
          {TP_CONVERT, TP_PLAIN, pick_convert},
          {TP_CONVERT, TP_STREAMING, pick_convert_streaming},
          {TP_SCAN, TP_PLAIN, pick_scan})
