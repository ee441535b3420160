// Offers the moves of narrow pixels that were timed ahead of AVX2's.
#include "vec/vec.h"

#include "avx512/gather_pixels.h"
#include "avx512/gather_planes.h"
#include "avx512/picks.h"
#include "avx512/scatter_planes.h"
#include "offers.h"

TP_OFFERS(pixels,
          {TP_INTERLEAVE, TP_PLAIN, pick_scatter_planes<TP_SMALL>},
          {TP_INTERLEAVE, TP_FETCHING, for_slow_last_cache<pick_scatter_planes<TP_LARGE>>},
          {TP_INTERLEAVE, TP_STREAMING, for_long_rows<pick_scatter_planes<TP_HUGE>>},
          {TP_DEINTERLEAVE, TP_PLAIN, pick_gather_planes<TP_SMALL>},
          {TP_DEINTERLEAVE, TP_FETCHING, for_slow_last_cache<pick_gather_planes<TP_LARGE>>},
          {TP_DEINTERLEAVE, TP_STREAMING, for_long_rows<pick_gather_planes<TP_HUGE>>},
          {TP_REGROUP, TP_PLAIN, pick_gather_pixels})
