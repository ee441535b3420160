// The loop round a block of a moving kernel.
#pragma once

#include "vec/base.h"

// A loop over the places of a walk, which gives its body `to` and `from` to change at will. It is no function of a
// lambda, since GCC optimises a body anew for each that it is inlined into: that took a quarter of the build.
#define TP_FOR_PLACES(to, from, ...)                            \
  for (auto cursor = __VA_ARGS__; cursor.more; cursor.advance()) \
    if (Byte* to = cursor.target; true)                         \
      if (const Byte* from = cursor.source; true)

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
};

// Where a walk along a leg has got to.
struct Along {
  const Leg& leg;
  Byte* target;
  const Byte* source;
  Index left = leg.times;
  bool more = true;

  TP_INLINE void advance() {
    if (!TP_UNLIKELY(--left <= 1)) target += leg.to, source += leg.from;
    else if (left) target += leg.last_to, source += leg.last_from;
    else more = false;
  }
};

// The same for every turn of a loop.
struct Turns {
  const tp_loop loop;
  Byte* target;
  const Byte* source;
  Index left = loop.times;
  bool more = true;

  TP_INLINE void advance() { target += loop.target, source += loop.source, more = --left; }
};

// How many of `times` turns, each `step` further on, start within `room` bytes of the first; none if that is negative.
TP_INLINE Index turns_within(Index room, Index step, Index times) {
  return room < 0 ? 0 : room >= (times - 1) * step ? times : room / step + 1;
}

}  // namespace
