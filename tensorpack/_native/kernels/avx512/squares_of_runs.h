// Copies runs of a lane to a line that follow each other along one loop in the target, and along the other in the
// source. That is a transpose too, whose squares have only a few rows.
#pragma once

#include "avx512/gather.h"

namespace {

struct RowsAndColumns {
  tp_loop rows, columns;

  explicit RowsAndColumns(const tp_box& box)
      : rows(box.outer.target == box.element ? box.outer : box.middle),
        columns(box.outer.target == box.element ? box.middle : box.outer) {}
};

// Each column gets `Lines` at once, since memory takes bursts best. Meanwhile the next rows are fetched.
template <int Size, int Lines, bool Stream>
void copy_squares(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  constexpr int kSide = Bytes::kSize / Size, kRows = Lines * kSide;
  const RowsAndColumns loops(*box);
  const tp_loop rows = loops.rows, columns = loops.columns;
  const Prefetcher fetch;
  TP_FOR_PLACES(to, from, InBlocks{rows, kRows, before_a_line(target) / Size, target, source}) {
    TP_FOR_PLACES(to, from, InBlocks{columns, kSide, 0, to, from}) {
      OneLane woven[Lines][kSide];
      TP_UNROLL for (int line = 0; line < Lines; ++line) {
        weave<Size>(woven[line], [&](int) TP_INLINE_LAMBDA {
          if (Stream) fetch(from + kRows * rows.source);
          return OneLane{load_and_step(from, rows.source)};
        });
      }
      TP_UNROLL for (int column = 0; column < kSide; ++column, to += columns.target)
        TP_UNROLL for (int i = 0; i < Lines; ++i) put_line<Stream>(woven[i][column], to + i * kCacheLine);
    }
  }
  if (Stream) finish_streaming();
}

// Within the caches, only runs of one lane gain from being put together.
template <bool Stream>
tp_kernel pick_copy_squares(const tp_box& box) {
  const RowsAndColumns loops(box);
  const Index size = box.element, width = loops.rows.times * size;
  if (size != kLane && !(Stream && (size == 2 * kLane || size == kCacheLine))) return nullptr;
  if (box.padding || loops.rows.target != size || loops.columns.source != size) return nullptr;
  if (loops.columns.times * size < kCacheLine || loops.columns.target % kCacheLine) return nullptr;
  return with_at_least<kLane, 2 * kLane, kCacheLine>(size, [&](auto run) -> tp_kernel {
    constexpr int kSize = Stream ? run.value : kLane, kBurst = 4 * kCacheLine;
    if (width % kBurst == 0 || width > 8 * kBurst) return copy_squares<kSize, 4, Stream>;
    return width == kCacheLine && loops.columns.target == width ? copy_squares<kSize, 1, Stream> : nullptr;
  });
}

}  // namespace
