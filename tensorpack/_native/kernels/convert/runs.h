// The loop that converts runs of at least a block.
#pragma once

#include "convert/arithmetic.h"

namespace {

// Runs of `count` elements whose option values are `step` bytes apart and repeat after `period`.
struct Runs {
  tp_loop loop;
  Index count, step, period;
};

using Converter = void (*)(const Runs&, Byte*, const Byte*, const Byte*, tp_table);

// The option values of each block, as a run goes from its `start` by `advance` and `to_last`.

// Loading the same values anew for each block costs less than the registers that would keep them.
struct Uniform {
  const Byte* next;
  Index step, row_bytes;
  const Byte* first = nullptr;

  TP_INLINE void start() { first = next, next += step; }
  TP_INLINE void advance() {}
  TP_INLINE void to_last() {}
  TP_INLINE Floats operator()(tp_row r, int) const { return Floats::all(load_scalar<float>(first + r * row_bytes)); }
};

// Each run holds at least a block, and its last block overlaps the one before it. The wider side's next run is
// fetched meanwhile: it is a new stream, which the hardware would notice too late.
template <class From, class To, class Math, class Values>
TP_INLINE void convert_runs(Byte* to, const Byte* from, const tp_loop runs, Index count, int options, Values values) {
  constexpr int kWider = greater(To::kSize, From::kSize);
  const Index blocks = (count + kBlockSize - 1) / kBlockSize, last = count - kBlockSize;
  const Index apart = To::kSize > From::kSize ? runs.target : runs.source;
  // Runs that lie close together are one stream. After the last of others comes, most likely, the first one's
  // continuation in the next tile.
  const bool one_stream = runs.times == 1 || (0 < apart && apart < kAhead);
  const Index next = one_stream ? kAhead : apart;
  const Index after_last = one_stream ? kAhead : count * kWider - (runs.times - 1) * apart;
  for (Index left = runs.times; left; --left, to += runs.target, from += runs.source) {
    const Index ahead = left > 1 ? next : after_last;
    const Byte* in = from;
    Byte* out = to;
    values.start();
    for (Index remaining = blocks;;) {
      keep_running(in), keep_running(out);
      if (!To::kStreams && (kFetchesOneStream || !one_stream))
        prefetch((To::kSize > From::kSize ? out : in) + ahead, kBlockSize * kWider);
      const auto load = [in](int i) TP_INLINE_LAMBDA { return From::load(in + i * kFloats * From::kSize); };
      Math::template convert<To>(out, load, options, values);
      if (!TP_UNLIKELY(--remaining <= 1)) {
        in += kBlockSize * From::kSize, out += kBlockSize * To::kSize;
        values.advance();
      } else {
        if (!remaining) break;
        in = from + last * From::kSize, out = to + last * To::kSize;
        values.to_last();
      }
    }
  }
}

template <class From, class To, class Math>
void convert_uniform(const Runs& runs, Byte* target, const Byte* source, const Byte* values, tp_table table) {
  const Uniform uniform = {values, runs.loop.second, table.row_bytes};
  convert_runs<From, To, Math>(target, source, runs.loop, runs.count, table.options, uniform);
}

}  // namespace
