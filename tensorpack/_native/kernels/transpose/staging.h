// A block that reads more colliding rows than a set of the first cache holds finds their lines gone when it returns.
// So a few lines of each row go to a buffer first, where they do not collide.
#pragma once

#include "copy/leg.h"
#include "copy/run.h"

namespace {

constexpr int kMostStaged = 64;                        // rows
constexpr Index kStagedRun = 4 * kCacheLine;           // bytes of each; with fewer, the copy itself collides
constexpr Index kStagedStep = kStagedRun + 2 * kLane;  // in the buffer

// How many turns of the outer loop fill one run; none if they lie too far apart.
TP_INLINE Index planes_per_run(const tp_box& box) {
  const Index row = box.middle.times * box.element, apart = box.outer.source;
  return row >= kStagedRun ? 1 : row <= apart && apart <= kCacheLine ? (kStagedRun - row) / apart + 1 : 0;
}

TP_INLINE bool can_stage(const tp_box& box) {
  const Index planes = planes_per_run(box);
  return box.inner.times <= kMostStaged && 0 < planes && planes <= box.outer.times;
}

// The inner loop has the rows. The way takes `kColumns` at a time, and reads rows before `kFirstStaged` in place.
template <int E, class Way>
void through_stage(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_loop outer = box->outer, middle = box->middle, rows = box->inner;
  const Index planes = planes_per_run(*box), columns = lesser(middle.times, kStagedRun / E);
  const Index last_line = (planes - 1) * outer.source + columns * E - kCacheLine;
  const Leg down(outer.times, planes, outer.target, outer.source), across(middle.times, columns, middle.target, E);
  const Leg each_plane(planes, 1, outer.target, outer.source), blocks(columns, Way::kColumns, middle.target, E);
  const Way way(*box);
  alignas(kCacheLine) Byte buffer[kMostStaged * kStagedStep];
  TP_FOR_PLACES(to, from, Along{down, target, source}) {
    TP_FOR_PLACES(to, run, Along{across, to, from}) {
      for (Index row = Way::kFirstStaged; row < rows.times; ++row) {
        copy_fixed<kStagedRun - kCacheLine>(buffer + row * kStagedStep, run + row * rows.source);
        copy_fixed<kCacheLine>(buffer + row * kStagedStep + last_line, run + row * rows.source + last_line);
      }
      TP_FOR_PLACES(to, from, Along{each_plane, to, run}) {
        TP_FOR_PLACES(to, from, Along{blocks, to, from}) {
          way(to, buffer + (from - run), from, rows.source);
        }
      }
    }
  }
}

}  // namespace
