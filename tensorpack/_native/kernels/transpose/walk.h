// Runs a transpose's blocks over a plane. The loops are as lean as can be, since a block takes only 4 to 32 cycles.
#pragma once

#include "copy/leg.h"
#include "transpose/blocks.h"
#include "transpose/fetch.h"
#include "tuning.h"

namespace {

// One kind of block, over some of a plane's rows.
struct Walk {
  void (*run)(const Walk&, Byte* target, const Byte* source);  // takes the three innermost legs
  Index to, from;                                              // where it starts
  Steps steps;
  Leg legs[4];  // innermost first
  Fetch source, target;
};

template <class Block>
TP_NOINLINE void run_blocks(const Walk& walk, Byte* target, const Byte* source) {
  static constexpr BlockShape kShape = Block::kShape;
  Fetcher<kShape.lines(), kShape.narrow> fetch_source(walk.source, source);
  TargetFetcher<kShape.lines(), kShape.columns> fetch_target(walk.target, target);
  Steps steps = walk.steps;  // copies, which no store can touch, stay in registers
  const Leg inner = walk.legs[0];
  TP_FOR_PLACES(target, source, Along{walk.legs[2], target, source}) {
    const Byte* const last_block = source + (walk.steps.columns - kShape.columns) * kShape.element;
    TP_FOR_PLACES(target, source, Along{walk.legs[1], target, source}) {
      if (kShape.shares) steps.columns = source == last_block ? kShape.columns : walk.legs[1].from / kShape.element;
      TP_FOR_PLACES(to, from, Along{inner, target, source}) {
        fetch_source();
        fetch_target(to);
        Block::run(to, from, steps);
      }
    }
  }
}

// All that differs between blocks, so that the code which plans their walks exists once.
struct Walker {
  BlockShape block;
  decltype(Walk::run) run;
};

template <class Block>
constexpr Walker kWalker = {Block::kShape, run_blocks<Block>};

// The walks that cover a strip. Planning takes as long as several blocks, so strips that are alike share one tour.
class Tour {
 public:
  Tour() {}

  void clear() { count_ = 0; }
  TP_INLINE void add(const Walk& walk) { walks_[count_++] = walk; }

  // Target rows [first, end), which hold a whole block: `group` of them across all columns, then the next.
  TP_NOINLINE void add(const Walker& walker, const Matrix& plane, Index first, Index end, Index group) {
    if (plane.columns <= walker.block.columns || end - first <= group)
      return add_groups(walker, plane, first, end - first, 1);
    const Index groups = (end - first) / group, done = first + groups * group;
    const Index rest = lesser(done, end - walker.block.rows);
    add_groups(walker, plane, first, group, groups);
    if (done < end) add_groups(walker, plane, rest, end - rest, 1);
  }

  TP_NOINLINE void run(Byte* target, const Byte* source) const {
    for (const Walk* walk = walks_; walk < walks_ + count_; ++walk)
      TP_FOR_PLACES(to, from, Along{walk->legs[3], target + walk->to, source + walk->from})
        walk->run(*walk, to, from);
  }

 private:
  static TP_INLINE Index share_of(Index columns, Index most) {
    const Index blocks = greater<Index>((columns + most - 1) / most, 1);
    return greater((columns + blocks - 1) / blocks, most / 2);
  }

  TP_NOINLINE void add_groups(const Walker& walker, const Matrix& plane, Index first, Index group, Index groups) {
    const BlockShape& block = walker.block;
    Walk& walk = walks_[count_++];
    walk.run = walker.run, walk.to = first * block.element, walk.from = first * plane.from_step;
    const Index rows = lesser(groups * group, plane.rows - first);
    walk.source = fetch_source(plane, block, rows, group);
    walk.target =
        tp_tuned.slow_last_cache ? fetch_with_stores(plane, block) : fetch_target(plane, block, rows, group);
    walk.steps = {plane.to_step, plane.from_step, plane.rows - first, plane.columns, plane.jump, plane.zeros};

    int depth = 0;
    const auto nest = [&](const Leg& leg) {
      if (leg.times > 1) walk.legs[depth++] = leg;
    };
    for (Leg& leg : walk.legs) leg = Leg();
    const Leg copies(plane.copies, 1, plane.copy_to, plane.copy_from);
    const bool copies_inside = share_lines(plane.copy_to, plane.copy_from) && !(block.shares && group > block.rows);
    if (copies_inside) nest(copies);
    nest(Leg(group, block.rows, block.element, plane.from_step));
    const Index spare = greater<Index>(plane.columns - block.columns, 0);  // columns before the last block
    const Index share = block.shares ? share_of(spare, block.columns) : block.columns;
    if (block.shares) depth = 1;  // run_blocks expects the columns just outside one other leg
    nest(Leg(spare + share, share, plane.to_step, block.element));
    if (walk.source.blocks || walk.target.blocks) depth = 3;  // fetching starts afresh for each group
    nest(Leg(groups, 1, group * block.element, group * plane.from_step));
    if (!copies_inside) nest(copies);
  }

  union {  // left uninitialised
    Walk walks_[8];  // up to two each for the rows before, in and after whole lines; the last rows; the zeros
  };
  int count_ = 0;
};

}  // namespace
