// Cuts a box into the runs that a conversion's loop takes, and lays out their option values.
#pragma once

#include "convert/runs.h"
#include "copy/run.h"

namespace {

// Option values that repeat along the run. They are written out a block beyond one period, so no load wraps round.
struct Pattern {
  static constexpr Index kLongest = 256;
  alignas(kCacheLine) float row[TP_ROWS][kLongest + 2 * kBlockSize];
  uint32_t period;

  // Where it fits, the period grows to whole vectors, which keeps the loads aligned.
  TP_NOINLINE void fill(int rows, const Byte* first, Index row_bytes, Index step, uint32_t count) {
    for (period = count; period % kFloats && period + count <= kLongest;) period += count;
    for (int r = 0; r < TP_ROWS; ++r) {
      if (!(rows >> r & 1)) continue;
      for (uint32_t i = 0; i < count; ++i) {
        const float value = load_scalar<float>(first + r * row_bytes + i * step);
        for (uint32_t at = i; at < period + kBlockSize; at += count) row[r][at] = value;
      }
    }
  }
};

struct Periodic {
  const Pattern& pattern;
  uint32_t last_phase, period = pattern.period, turn = kBlockSize % period, phase = 0;

  TP_INLINE void start() { phase = 0; }
  TP_INLINE void advance() { phase = lesser(phase + turn, phase + turn - period); }
  TP_INLINE void to_last() { phase = last_phase; }
  TP_INLINE Floats operator()(tp_row r, int i) const { return Floats::load(pattern.row[r] + phase + i * kFloats); }
};

template <class From, class To, class Math>
void convert_periodic(const Runs& runs, Byte* target, const Byte* source, const Byte* values, tp_table table) {
  Pattern pattern;
  pattern.fill(Math::rows(table.options), values, table.row_bytes, runs.step, uint32_t(runs.period));
  const Periodic periodic = {pattern, uint32_t((runs.count - kBlockSize) % pattern.period)};
  convert_runs<From, To, Math>(target, source, runs.loop, runs.count, table.options, periodic);
}

template <class From, class To, class Math>
TP_INLINE Converter converter_for(const tp_box& box) {
  if constexpr (Math::kHasValues) {
    if (box.inner.second) return convert_periodic<From, To, Math>;
  }
  return convert_uniform<From, To, Math>;
}

// Brings a box into the form that converters take: runs of at least a block, with one short pattern of values.
struct ConvertDriver {
  Converter converter;
  Index from_size, to_size;
  tp_table table;

  // Short runs that share their values join up in buffers.
  TP_NOINLINE void joined_up(const Runs& runs, Byte* target, const Byte* source, const Byte* values) const {
    constexpr Index kNumbers = 1024;
    alignas(kCacheLine) Byte in[kNumbers * 4], out[kNumbers * 8];
    const tp_loop loop = runs.loop;
    const Index read = runs.count * from_size, written = runs.count * to_size, at_once = kNumbers / runs.count;
    memset(in, 0, kBlockSize * 4);  // a last batch may not fill a block
    for (Index first = 0; first < loop.times; first += at_once) {
      const Index some = lesser(at_once, loop.times - first);
      copy_rows(in, read, source + first * loop.source, loop.source, some, read);
      converter({{1}, greater<Index>(some * runs.count, kBlockSize), runs.step, runs.period}, out, in, values, table);
      copy_rows(target + first * loop.target, loop.target, out, written, some, written);
    }
  }

  // Other runs that are shorter than a block take a whole one in buffers.
  void any_length(Runs runs, Byte* target, const Byte* source, const Byte* values) const {
    if (runs.count >= kBlockSize) return converter(runs, target, source, values, table);
    if (!runs.loop.second) return joined_up(runs, target, source, values);
    constexpr Index kAtOnce = 16, kIn = kBlockSize * 4, kOut = kBlockSize * 8;  // bytes, for the widest types
    Byte in[kAtOnce * kIn] = {}, out[kAtOnce * kOut];
    const tp_loop loop = runs.loop;
    for (Index first = 0; first < loop.times; first += kAtOnce) {
      const Index some = lesser(kAtOnce, loop.times - first);
      copy_rows(in, kIn, source + first * loop.source, loop.source, some, runs.count * from_size);
      converter({{some, kOut, kIn, loop.second}, kBlockSize, runs.step, runs.period}, out, in,
                values + first * loop.second, table);
      copy_rows(target + first * loop.target, loop.target, out, kOut, some, runs.count * to_size);
    }
  }

  void plane(const tp_loop& outer, const tp_loop& inner, Byte* target, const Byte* source, const Byte* values) const {
    if (!inner.second) return any_length({outer, inner.times, 0, 1}, target, source, values);
    for (Index first = 0; first < inner.times; first += Pattern::kLongest) {
      const Index count = lesser(Pattern::kLongest, inner.times - first);
      const tp_loop alike = outer.second ? tp_loop{1} : outer;
      for (Index o = 0; o < outer.times; o += alike.times)
        any_length({alike, count, inner.second, count}, target + o * outer.target + first * to_size,
                   source + o * outer.source + first * from_size, values + o * outer.second + first * inner.second);
    }
  }

  TP_NOINLINE void run(const tp_box& box, Byte* target, const Byte* source, const Byte* values) const {
    const tp_loop outer = box.outer, middle = box.middle, inner = box.inner;
    // Short runs that follow each other, such as RGB pixels, are one long run.
    const bool joined = inner.second && !middle.second && inner.times <= Pattern::kLongest &&
                        middle.target == inner.times * to_size && middle.source == inner.times * from_size;
    const tp_loop alike = joined && !outer.second ? outer : tp_loop{1};
    for (Index o = 0; o < outer.times; o += alike.times) {
      if (joined) any_length({alike, middle.times * inner.times, inner.second, inner.times}, target, source, values);
      else plane(middle, inner, target, source, values);
      target += outer.target, source += outer.source, values += outer.second;
    }
  }
};

}  // namespace
