// Offers the kernels that copy and zero runs.
#include "vec/vec.h"

#include "copy/copy.h"
#include "copy/streaming.h"
#include "offers.h"

TP_OFFERS(copies,
          {TP_COPY, TP_PLAIN, pick_copy},
          {TP_COPY, TP_STREAMING, pick_copy_streaming},
          {TP_FILL, TP_PLAIN, pick_copy},
          {TP_STRIDED, TP_PLAIN, pick_copy})
