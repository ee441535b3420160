// Offers the transposes.
#include "vec/vec.h"

#include "offers.h"
#include "transpose/relay.h"
#include "transpose/transpose.h"

TP_OFFERS(transposes,
          {TP_TRANSPOSE, TP_PLAIN, pick_transpose<false>},
          {TP_TRANSPOSE, TP_STREAMING, pick_transpose<true>},
          {TP_TRANSPOSE_RELAYED, TP_PLAIN, pick_transpose_relayed})
