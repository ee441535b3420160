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
  Fetcher<Block::kShape.lines(), Block::kShape.narrow> fetch_source(walk.source, source);
  Fetcher<Block::kShape.lines(), false> fetch_target(walk.target, target);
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

// All that differs between blocks, so that the code which plans their walks exists once.
struct Walker {
  BlockShape block;
  void (*run)(const Walk&, const Plane&, Index rows, Byte* target, const Byte* source);

  // `groups` times, `group` target rows from `first` on go across all columns.
  TP_NOINLINE void walk_groups(const Plane& plane, Index first, Index group, Index groups, Byte* target,
                               const Byte* source) const {
    Walk walk;
    const Index rows = lesser(groups * group, plane.rows - first);
    walk.source = fetch_source(plane, block, rows, group);
    walk.target = fetch_target(plane, block, rows, group);
    const Leg copies(plane.copies, 1, plane.copy_to, plane.copy_from);
    const bool copies_inside = share_lines(plane.copy_to, plane.copy_from);
    if (copies_inside) walk.add(copies);
    walk.add(Leg(group, block.rows, block.element, plane.from_step));
    walk.add(Leg(greater(plane.columns, block.columns), block.columns, plane.to_step, block.element));
    if (walk.source.blocks || walk.target.blocks) walk.count = 3;  // fetching starts afresh for each group
    walk.add(Leg(groups, 1, group * block.element, group * plane.from_step));
    if (!copies_inside) walk.add(copies);
    target += first * block.element, source += first * plane.from_step;
    walk.legs[3].each(target, source,
                      [&](Byte* to, const Byte* from) { run(walk, plane, plane.rows - first, to, from); });
  }

  TP_NOINLINE void walk(const Plane& plane, Index first, Index end, Index group, Byte* target,
                        const Byte* source) const {
    if (plane.columns <= block.columns || end - first <= group)
      return walk_groups(plane, first, end - first, 1, target, source);
    const Index groups = (end - first) / group, done = first + groups * group, rest = lesser(done, end - block.rows);
    walk_groups(plane, first, group, groups, target, source);
    if (done < end) walk_groups(plane, rest, end - rest, 1, target, source);
  }
};

// Target rows [first, end), which hold a whole block: `group` of them across all columns, then the next.
template <class Block>
TP_INLINE void walk(const Plane& plane, Index first, Index end, Index group, Byte* target, const Byte* source) {
  static constexpr Walker kWalker = {Block::kShape, run_blocks<Block>};
  kWalker.walk(plane, first, end, group, target, source);
}

}  // namespace
