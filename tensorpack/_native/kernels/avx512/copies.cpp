// Offers the copies that were timed ahead of AVX2's.
#include "vec/vec.h"

#include "avx512/squares_of_runs.h"
#include "copy/run.h"
#include "offers.h"
#include "tuning.h"

namespace {

// Without the prefetches of AVX2's, which cost Zen 4 a tenth.
void copy_one_run(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  copy_run<kLong>(target, source, box->element);
}

tp_kernel pick_copying(const tp_box& box) {
  const bool one_long_run = box.outer.times * box.middle.times == 1 && !box.padding && box.element >= 64 << 10;
  return one_long_run && !tp_tuned.slow_last_cache ? copy_one_run : pick_copy_squares<false>(box);
}

}  // namespace

TP_OFFERS(copies,
          {TP_COPY, TP_PLAIN, pick_copying},
          {TP_COPY, TP_STREAMING, pick_copy_squares<true>})
