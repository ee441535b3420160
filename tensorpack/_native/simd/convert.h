// Converts runs (the inner loop) that are contiguous on both sides.
#pragma once

#include "arithmetic.h"
#include "copy.h"

namespace {

// Option values that are the same along a run.
struct Uniform {
  const Byte* first;
  Index step, row_bytes;
  int rows;
  Floats row[TP_ROWS] = {};

  TP_INLINE void start(Index run) {
    if (run && !step) return;
    TP_UNROLL for (int r = 0; r < TP_ROWS; ++r)
      if (rows >> r & 1) row[r] = Floats::all(load_scalar<float>(first + run * step + r * row_bytes));
  }
  TP_INLINE void seek(Index) {}
  TP_INLINE void advance() {}
  TP_INLINE Floats operator()(tp_row r, int) const { return row[r]; }
};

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
  uint32_t period = pattern.period, turn = kBlockSize % period, phase = 0;

  TP_INLINE void start(Index) { phase = 0; }
  TP_INLINE void seek(Index element) { phase = uint32_t(element) % period; }
  TP_INLINE void advance() { phase = lesser(phase + turn, phase + turn - period); }
  TP_INLINE Floats operator()(tp_row r, int i) const { return Floats::load(pattern.row[r] + phase + i * kFloats); }
};

// `runs` runs of `count` elements, at least a block. The last block overlaps the one before it, and so does the
// second if that aligns a long run of float32 results. The wider side's next run is fetched meanwhile: it is a new
// stream, which the hardware would notice too late.
template <class From, class To, class Math, class Values>
TP_INLINE void convert_runs(Byte* to, const Byte* from, const tp_loop runs, Index count, int options, Values values) {
  const Index last = count - kBlockSize;
  for (Index run = 0; run < runs.times; ++run, to += runs.target, from += runs.source) {
    constexpr int kWider = greater(To::kSize, From::kSize);
    Index resume = count >= 8 * kBlockSize && To::kSize == 4 ? -uintptr_t(to) % Bytes::kSize / To::kSize : 0;
    // After the last run comes, most likely, the first one's continuation in the next tile.
    const Index apart = To::kSize > From::kSize ? runs.target : runs.source;
    const Index next = run + 1 < runs.times ? apart : count * kWider - run * apart;
    values.start(run);
    for (Index at = 0, end = resume ? 0 : last;; values.seek(at)) {
      const Byte* in = from + at * From::kSize;
      Byte* out = to + at * To::kSize;
      do {
        prefetch((To::kSize > From::kSize ? out : in) + next, kBlockSize * kWider);
        const auto load = [in](int i) TP_INLINE_LAMBDA { return From::load(in + i * kFloats * From::kSize); };
        Math::template convert<To>(out, load, options, values);
        in += kBlockSize * From::kSize, out += kBlockSize * To::kSize, at += kBlockSize;
        keep_running(in), keep_running(out);
        values.advance();
      } while (at <= end);
      if (at >= count) break;
      at = resume ? resume : last;
      end = last, resume = 0;
    }
  }
}

// Runs of `count` elements whose option values are `step` bytes apart and repeat after `period`.
struct Runs {
  tp_loop loop;
  Index count, step, period;
};

template <class From, class To, class Math>
void convert_uniform(const Runs& runs, Byte* target, const Byte* source, const Byte* values, tp_table table) {
  const Uniform uniform = {values, runs.loop.second, table.row_bytes, Math::rows(table.options)};
  convert_runs<From, To, Math>(target, source, runs.loop, runs.count, table.options, uniform);
}

template <class From, class To, class Math>
void convert_periodic(const Runs& runs, Byte* target, const Byte* source, const Byte* values, tp_table table) {
  Pattern pattern;
  pattern.fill(Math::rows(table.options), values, table.row_bytes, runs.step, uint32_t(runs.period));
  convert_runs<From, To, Math>(target, source, runs.loop, runs.count, table.options, Periodic{pattern});
}

using Converter = void (*)(const Runs&, Byte*, const Byte*, const Byte*, tp_table);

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

  // A run shorter than a block goes through buffers.
  void any_length(Runs runs, Byte* target, const Byte* source, const Byte* values) const {
    if (runs.count >= kBlockSize) return converter(runs, target, source, values, table);
    constexpr Index kAtOnce = 16, kPitch = kBlockSize * 4;
    Byte in[kAtOnce * kPitch] = {}, out[kAtOnce * kPitch];
    const tp_loop loop = runs.loop;
    for (Index first = 0; first < loop.times; first += kAtOnce) {
      const Index some = lesser(kAtOnce, loop.times - first);
      copy_rows(in, kPitch, source + first * loop.source, loop.source, some, runs.count * from_size);
      converter({{some, kPitch, kPitch, loop.second}, kBlockSize, runs.step, runs.period}, out, in,
                values + first * loop.second, table);
      copy_rows(target + first * loop.target, loop.target, out, kPitch, some, runs.count * to_size);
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

template <class From, class To>
void convert(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const Converter converter =
      with_math<From, To>(table, [&](auto math) { return converter_for<From, To, decltype(math)>(*box); });
  ConvertDriver{converter, From::kSize, To::kSize, table}.run(*box, target, source, values);
}

tp_kernel pick_convert(const tp_box& box) {
  return with_codec(box.source_type, [&](auto from) {
    return with_codec(box.target_type, [](auto to) -> tp_kernel { return convert<decltype(from), decltype(to)>; });
  });
}

}  // namespace
