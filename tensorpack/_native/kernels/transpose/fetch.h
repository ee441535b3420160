// Asks in advance for the lines of a transpose that the hardware would notice too late, a few with every block.
#pragma once

#include "transpose/matrix.h"

namespace {

// From `start` bytes ahead, each block takes as many lines as it fills, `step` apart, and a narrow one `more` bytes as
// well. After `blocks` comes a `jump`. With a step of 0 there is nothing to fetch.
struct Fetch {
  Index start = 0, step = 0, more = 0, blocks = 0, jump = 0;
  bool with_stores = false;  // instead, a line for each of the block's columns, `start` bytes ahead of its store
};

template <Index Lines, bool Narrow>
struct Fetcher {
  const Fetch& fetch;
  const Byte* ahead;
  Index step = fetch.step, until_jump = fetch.blocks;

  TP_INLINE Fetcher(const Fetch& fetch, const Byte* from) : fetch(fetch), ahead(from + fetch.start) {}
  TP_INLINE void operator()() {
    if (!step) return;
    TP_UNROLL for (Index line = 0; line < Lines; ++line, ahead += step) {
      keep_running(ahead);
      __builtin_prefetch(ahead);
    }
    if constexpr (Narrow) prefetch(ahead, fetch.more), ahead += fetch.more;
    if (!--until_jump) ahead += fetch.jump, until_jump = fetch.blocks;
  }
};

template <Index Lines, Index Columns>
struct TargetFetcher : Fetcher<Lines, false> {
  using Fetcher<Lines, false>::Fetcher;

  TP_INLINE void operator()(const Byte* to) {
    if (!this->step) return;
    if (!this->fetch.with_stores) return Fetcher<Lines, false>::operator()();
    to += this->fetch.start;
    TP_UNROLL for (Index column = 0; column < Columns; ++column, to += this->step) keep_running(to), prefetch(to, 1);
  }
};

constexpr Index kMostStreams = 16;  // that the hardware follows by itself

// `group` of the plane's `rows` go across all columns at once.
TP_INLINE Fetch fetch_source(const Matrix& plane, const BlockShape& block, Index rows, Index group) {
  const Index row_bytes = plane.columns * block.element, step = plane.from_step, lines = block.lines();
  if (plane.copies > 1 || step <= 0) return {};
  // Short rows that follow each other are one stream, which loads that hop between them hide.
  if (block.narrow && step <= kCacheLine) return {2 * kAhead, kCacheLine, block.rows * step - lines * kCacheLine};
  if (block.narrow) return {};
  // So are longer ones, padded or not. The pace allows for the padding, and for blocks that overlap.
  if (row_bytes <= step && step <= lesser<Index>(row_bytes + 2 * kLane, 1024) && rows > group) {
    const Index loaded = (plane.columns + block.columns - 1) & -block.columns;
    return {greater(group * step, kAhead), kCacheLine * step / (loaded * block.element)};
  }
  if (lesser(group, rows) > kMostStreams && row_bytes >= 4 * kCacheLine && lines && group % lines == 0)
    return {2 * kCacheLine, step, 0, group / lines, kCacheLine - group * step};
  return {};
}

// A group that gives one line to each of many target rows fetches their lines for the group after the next.
TP_INLINE Fetch fetch_target(const Matrix& plane, const BlockShape& block, Index rows, Index group) {
  const bool scatters = group * block.element == kCacheLine && rows > group && plane.columns > 2 * kMostStreams;
  if (block.streams || plane.copies > 1 || !scatters || collides(plane.to_step)) return {};
  return {2 * kCacheLine, plane.to_step, 0, PTRDIFF_MAX};
}

// For a slow last cache, each store asks for a later one's line instead: the next of its plane, or a later pixel's.
TP_INLINE Fetch fetch_with_stores(const Matrix& plane, const BlockShape& block) {
  if (block.streams || block.narrow) return {};
  const bool to_planes = magnitude(plane.to_step) > magnitude(plane.from_step);
  if (!to_planes && plane.to_step < kCacheLine && plane.columns * plane.to_step < 64 << 10) return {};
  return {to_planes ? kCacheLine : 32 * plane.to_step, plane.to_step, 0, 0, 0, true};
}

}  // namespace
