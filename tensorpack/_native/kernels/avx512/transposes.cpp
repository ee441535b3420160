// Offers the transposes that were timed ahead of AVX2's. Its templates would gain nothing here: placing four lanes
// costs more shuffles than the wider vector saves.
#include "vec/vec.h"

#include "avx512/band_choice.h"
#include "avx512/half_squares.h"
#include "avx512/picks.h"
#include "avx512/square_pixels.h"
#include "avx512/whole_pixels.h"
#include "offers.h"

namespace avx512 {
extern const tp_offers pixels;
}

namespace {

// The kernel that splits narrow pixels takes some wider ones too.
template <tp_form Form>
tp_kernel pick_deinterleave(const tp_box& box) {
  return avx512::pixels.picks[TP_DEINTERLEAVE][Form](box);
}

template <tp_size S>
tp_kernel pick_cached(const tp_box& box) {
  const bool fills_pairs = box.element > 1 && box.middle.target == kLinePair && makes_dense_pixels(box);
  if (tp_tuned.fetches_line_pairs && fills_pairs) return nullptr;
  return first_of<pick_deinterleave<S == TP_SMALL ? TP_PLAIN : TP_FETCHING>, pick_any_rows_first, pick_half_squares<S>,
                  pick_whole_pixels<S>, pick_square_pixels<false>, pick_line_pixels<false>, pick_any_rows<false>,
                  pick_bands<WidePixels, false>>(box);
}

tp_kernel pick_lines(const tp_box& box) {
  return for_long_rows<pick_deinterleave<TP_STREAMING>, pick_any_rows<true>, pick_square_pixels<true>,
                       pick_line_pixels<true>, pick_half_squares<TP_HUGE>, pick_whole_pixels<TP_HUGE>,
                       pick_bands<WidePixels, true>>(box);
}

}  // namespace

TP_OFFERS(transposes,
          {TP_TRANSPOSE, TP_PLAIN, pick_cached<TP_SMALL>},
          {TP_TRANSPOSE, TP_FETCHING, for_slow_last_cache<pick_cached<TP_LARGE>>},
          {TP_TRANSPOSE, TP_LINES, pick_lines})
