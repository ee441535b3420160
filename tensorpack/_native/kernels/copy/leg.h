// The loop round a block of a moving kernel.
#pragma once

#include "kernel.h"

namespace {

// One direction of a walk. Its last step may be shorter, so that the last block overlaps the one before it.
struct Leg {
  Index times = 1, to = 0, from = 0, last_to = 0, last_from = 0;

  Leg() = default;
  // Covers `extent` places, which are `to_step` and `from_step` apart, `block` at a time.
  TP_INLINE Leg(Index extent, Index block, Index to_step, Index from_step)
      : times((extent + block - 1) / block), to(block * to_step), from(block * from_step) {
    const Index last = extent - (times - 1) * block;
    last_to = last * to_step, last_from = last * from_step;
  }
  explicit TP_INLINE Leg(const tp_loop& loop) : Leg(loop.times, 1, loop.target, loop.source) {}
  template <class Visit>
  TP_INLINE void each(Byte* target, const Byte* source, Visit visit) const {
    for (Index left = times;;) {
      visit(target, source);
      if (!TP_UNLIKELY(--left <= 1)) target += to, source += from;
      else if (left) target += last_to, source += last_from;
      else return;
    }
  }
};

// How many of `times` turns, each `step` further on, start within `room` bytes of the first; none if that is negative.
TP_INLINE Index turns_within(Index room, Index step, Index times) {
  return room < 0 ? 0 : room >= (times - 1) * step ? times : room / step + 1;
}

}  // namespace
