// Converts runs (the inner loop) that are contiguous on both sides.
#pragma once

#include "arithmetic.h"
#include "copy.h"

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

// Runs of `count` elements whose option values are `step` bytes apart and repeat after `period`.
struct Runs {
  tp_loop loop;
  Index count, step, period;
};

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

struct Periodic {
  const Pattern& pattern;
  uint32_t last_phase, period = pattern.period, turn = kBlockSize % period, phase = 0;

  TP_INLINE void start() { phase = 0; }
  TP_INLINE void advance() { phase = lesser(phase + turn, phase + turn - period); }
  TP_INLINE void to_last() { phase = last_phase; }
  TP_INLINE Floats operator()(tp_row r, int i) const { return Floats::load(pattern.row[r] + phase + i * kFloats); }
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
      if constexpr (!To::kStreams) prefetch((To::kSize > From::kSize ? out : in) + ahead, kBlockSize * kWider);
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

template <class From, class To, class Math>
void convert_periodic(const Runs& runs, Byte* target, const Byte* source, const Byte* values, tp_table table) {
  Pattern pattern;
  pattern.fill(Math::rows(table.options), values, table.row_bytes, runs.step, uint32_t(runs.period));
  const Periodic periodic = {pattern, uint32_t((runs.count - kBlockSize) % pattern.period)};
  convert_runs<From, To, Math>(target, source, runs.loop, runs.count, table.options, periodic);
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

// Long runs of bytes that become wider numbers are nearly all writing. Others gain too little to be worth the code.
template <class To>
void convert_streaming(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  using From = Integer8<false>;
  const tp_table table = load_scalar<tp_table>(header);
  if ((uintptr_t(target) | box->outer.target | box->middle.target | box->inner.times * To::kSize) % kLane)
    return convert<From, To>(box, target, source, values, header);
  const Converter converter =
      with_math<From, To>(table, [](auto math) { return convert_uniform<From, Streamed<To>, decltype(math)>; });
  ConvertDriver{converter, From::kSize, To::kSize, table}.run(*box, target, source, values);
  finish_streaming();
}

tp_kernel pick_convert_streaming(const tp_box& box) {
  if (!kCanStream || box.source_type != TP_UINT8 || box.inner.second || box.inner.times < 8 * kBlockSize)
    return pick_convert(box);
  return with_codec(box.target_type, [&](auto to) -> tp_kernel {
    if constexpr (decltype(to)::kSize > 1) return convert_streaming<decltype(to)>;
    else return pick_convert(box);
  });
}

}  // namespace
