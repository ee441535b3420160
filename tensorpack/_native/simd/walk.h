// Runs a transpose's blocks over a plane. The loops are as lean as can be, since a block takes only 4 to 32 cycles.
#pragma once

#include "blocks.h"
#include "fetch.h"
#include "leg.h"

namespace {

struct Walk {
  Leg legs[4];  // innermost first
  int count = 0;
  Fetch source, target;

  TP_INLINE void add(const Leg& leg) {
    if (leg.times > 1) legs[count++] = leg;
  }
};

// The three innermost legs.
template <class Block>
TP_NOINLINE void run_blocks(const Walk& walk, const Plane& plane, Index rows, Byte* target, const Byte* source) {
  const Index to_step = plane.to_step, from_step = plane.from_step, columns = plane.columns;
  Fetcher<Block, Block::kNarrow> fetch_source(walk.source, source);
  Fetcher<Block, false> fetch_target(walk.target, target);
  const Leg inner = walk.legs[0];
  walk.legs[2].each(target, source, [&](Byte* target, const Byte* source) TP_INLINE_LAMBDA {
    walk.legs[1].each(target, source, [&](Byte* target, const Byte* source) TP_INLINE_LAMBDA {
      inner.each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
        fetch_source();
        fetch_target();
        Block::run(to, to_step, from, from_step, rows, columns);
      });
    });
  });
}

// `groups` times, `group` target rows from `first` on go across all columns.
template <class Block>
TP_NOINLINE void walk_groups(const Plane& plane, Index first, Index group, Index groups, Byte* target,
                             const Byte* source) {
  constexpr int E = Block::kElement;
  Walk walk;
  const Index rows = lesser(groups * group, plane.rows - first);
  walk.source = fetch_source<Block>(plane, rows, group);
  walk.target = fetch_target<Block>(plane, rows, group);
  const Leg copies(plane.copies, 1, plane.copy_to, plane.copy_from);
  const bool copies_inside = share_lines(plane.copy_to, plane.copy_from);
  if (copies_inside) walk.add(copies);
  walk.add(Leg(group, Block::kRows, E, plane.from_step));
  walk.add(Leg(greater<Index>(plane.columns, Block::kColumns), Block::kColumns, plane.to_step, E));
  if (walk.source.blocks || walk.target.blocks) walk.count = 3;  // fetching starts afresh for each group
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
