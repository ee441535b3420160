// Runs a transpose's blocks over a plane. The loops are as lean as can be, since a block takes only 4 to 32 cycles.
#pragma once

#include "blocks.h"
#include "leg.h"

namespace {

struct Plane {
  Index rows, from_step;  // `rows` in the source; the target has `width`
  Index columns, to_step;
  Index copies = 1, copy_to = 0, copy_from = 0;  // further planes
};

// Rows this far apart compete for one or two sets of the first cache, which holds only eight of them.
TP_INLINE bool collides(Index step) { return step % 2048 == 0; }

TP_INLINE bool share_lines(Index to_step, Index from_step) {
  return lesser(magnitude(to_step), magnitude(from_step)) <= kCacheLine;
}

// Source lines to ask for in advance. Each block takes as many as it fills, `step` apart, and a narrow one `more` bytes
// as well. After `blocks` comes a `jump`.
struct Fetch {
  Index start = 0, step = 0, more = 0, blocks = 0, jump = 0;
};

struct Walk {
  Leg legs[4];  // innermost first
  int count = 0;
  Fetch fetch;

  TP_INLINE void add(const Leg& leg) {
    if (leg.times > 1) legs[count++] = leg;
  }
};

template <class Block>
constexpr Index kLinesOf = Block::kRows * Block::kColumns * Block::kElement / kCacheLine;

// The three innermost legs.
template <class Block>
TP_NOINLINE void run_blocks(const Walk& walk, const Plane& plane, Index rows, Byte* target, const Byte* source) {
  const Index to_step = plane.to_step, from_step = plane.from_step, columns = plane.columns;
  const Fetch& fetch = walk.fetch;
  const Byte* ahead = source + fetch.start;
  Index fetch_step = fetch.step, until_jump = fetch.blocks;
  const Leg inner = walk.legs[0];
  walk.legs[2].each(target, source, [&](Byte* target, const Byte* source) TP_INLINE_LAMBDA {
    walk.legs[1].each(target, source, [&](Byte* target, const Byte* source) TP_INLINE_LAMBDA {
      inner.each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
        if (fetch_step) {
          _Pragma("GCC unroll 16") for (Index line = 0; line < kLinesOf<Block>; ++line, ahead += fetch_step) {
            keep_running(ahead);
            __builtin_prefetch(ahead);
          }
          if constexpr (Block::kNarrow) {
            prefetch(ahead, fetch.more);
            ahead += fetch.more;
          }
          if (!--until_jump) ahead += fetch.jump, until_jump = fetch.blocks;
        }
        Block::run(to, to_step, from, from_step, rows, columns);
      });
    });
  });
}

// Where the hardware would not fetch the source in time. `group` of the plane's `rows` go across at once.
template <class Block>
TP_INLINE Fetch fetch_for(const Plane& plane, Index rows, Index group) {
  constexpr Index kLines = kLinesOf<Block>, kMostStreams = 16;
  const Index row_bytes = plane.columns * Block::kElement, step = plane.from_step;
  if (plane.copies > 1 || step <= 0) return {};
  // Short rows that follow each other are one stream, which loads that hop between them hide.
  if (Block::kNarrow && step <= kCacheLine) return {2 * kAhead, kCacheLine, Block::kRows * step - kLines * kCacheLine};
  if (Block::kNarrow) return {};
  if (step == row_bytes && step <= 1024 && rows > group) return {greater(group * step, kAhead), kCacheLine};
  if (lesser(group, rows) > kMostStreams && row_bytes >= 4 * kCacheLine && group % kLines == 0)
    return {2 * kCacheLine, step, 0, group / kLines, kCacheLine - group * step};
  return {};
}

// `groups` times, `group` target rows from `first` on go across all columns.
template <class Block>
TP_NOINLINE void walk_groups(const Plane& plane, Index first, Index group, Index groups, Byte* target,
                             const Byte* source) {
  constexpr int E = Block::kElement;
  Walk walk;
  walk.fetch = fetch_for<Block>(plane, lesser(groups * group, plane.rows - first), group);
  const Leg copies(plane.copies, 1, plane.copy_to, plane.copy_from);
  const bool copies_inside = share_lines(plane.copy_to, plane.copy_from);
  if (copies_inside) walk.add(copies);
  walk.add(Leg(group, Block::kRows, E, plane.from_step));
  walk.add(Leg(greater<Index>(plane.columns, Block::kColumns), Block::kColumns, plane.to_step, E));
  if (walk.fetch.blocks) walk.count = 3;  // fetching starts afresh for each group
  walk.add(Leg(groups, 1, group * E, group * plane.from_step));
  if (!copies_inside) walk.add(copies);
  walk.legs[3].each(target + first * E, source + first * plane.from_step, [&](Byte* to, const Byte* from) {
    run_blocks<Block>(walk, plane, plane.rows - first, to, from);
  });
}

// Target rows [first, end), which hold a whole block: `group` of them across all columns, then the next.
template <class Block>
TP_INLINE void walk(const Plane& plane, Index first, Index end, Index group, Byte* target, const Byte* source) {
  if (plane.columns <= Block::kColumns || end - first <= group)
    return walk_groups<Block>(plane, first, end - first, 1, target, source);
  const Index groups = (end - first) / group, done = first + groups * group, rest = lesser(done, end - Block::kRows);
  walk_groups<Block>(plane, first, group, groups, target, source);
  if (done < end) walk_groups<Block>(plane, rest, end - rest, 1, target, source);
}

}  // namespace
