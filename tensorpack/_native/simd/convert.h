// Converts runs (the inner loop) that are contiguous on both sides.
#pragma once

#include "arithmetic.h"
#include "copy.h"

namespace {

// Option values that are the same along the run.
struct Uniform {
  Floats row[TP_ROWS];

  TP_INLINE Uniform(const Byte* first, Index row_bytes) {
    TP_UNROLL for (int r = 0; r < TP_ROWS; ++r) row[r] = Floats::all(load_scalar<float>(first + r * row_bytes));
  }
  TP_INLINE void seek(Index) {}
  TP_INLINE void advance() {}
  TP_INLINE Floats operator()(tp_row r, int) const { return row[r]; }
};

// Option values that repeat along the run. They are written out a block beyond one period, so no load wraps round.
struct Pattern {
  static constexpr Index kLongest = 256;
  float row[TP_ROWS][kLongest + kBlockSize];

  TP_NOINLINE void fill(int rows, const Byte* first, Index row_bytes, Index step, Index period) {
    for (int r = 0; r < TP_ROWS; ++r) {
      if (!(rows >> r & 1)) continue;
      for (Index i = 0; i < period; ++i) {
        const float value = load_scalar<float>(first + r * row_bytes + i * step);
        for (Index at = i; at < period + kBlockSize; at += period) row[r][at] = value;
      }
    }
  }
};

struct Periodic {
  const Pattern& pattern;
  uint32_t period, turn = kBlockSize % period, phase = 0;

  TP_INLINE void seek(Index element) { phase = uint32_t(element) % period; }
  TP_INLINE void advance() { phase += turn - (phase + turn >= period ? period : 0); }
  TP_INLINE Floats operator()(tp_row r, int i) const { return Floats::load(pattern.row[r] + phase + i * kFloats); }
};

// The last block overlaps the one before it, and a run shorter than a block goes through buffers.
template <class From, class To, class Math, class Values>
TP_INLINE void convert_run(Byte* target, const Byte* source, Index count, int options, Values values) {
  Byte in[kBlockSize * From::kSize], out[kBlockSize * To::kSize];
  const bool buffered = count < kBlockSize;
  if (TP_UNLIKELY(buffered)) {
    memset(in, 0, sizeof in);
    copy_rows(in, 0, source, 0, 1, count * From::kSize);
  }
  const Byte* from = buffered ? in : source;
  Byte* to = buffered ? out : target;
  const Index last = greater<Index>(count - kBlockSize, 0);
  for (Index at = 0, end = last;; at = end = last, values.seek(last)) {
    for (; at <= end; at += kBlockSize, values.advance()) {
      FloatBlock x;
      TP_EACH_VECTOR x[i] = From::load(from + (at + i * kFloats) * From::kSize);
      Math::template finish<To>(to + at * To::kSize, x, options, values);
    }
    if (at >= count) break;
  }
  if (TP_UNLIKELY(buffered)) copy_rows(target, 0, out, 0, 1, count * To::kSize);
}

template <class From, class To, class Math>
void convert_uniform(const tp_box& box, Byte* target, const Byte* source, const Byte* values, const tp_table table) {
  const tp_loop runs = box.middle;
  const Index count = box.inner.times;
  for (Index r = 0; r < runs.times; ++r, target += runs.target, source += runs.source, values += runs.second)
    convert_run<From, To, Math>(target, source, count, table.options, Uniform(values, table.row_bytes));
}

template <class From, class To, class Math>
void convert_periodic(const tp_box& box, Byte* target, const Byte* source, const Byte* values, const tp_table table) {
  const tp_loop runs = box.middle, inner = box.inner;
  // Short runs that follow each other, such as RGB pixels, are one long run.
  const bool joined = inner.times <= Pattern::kLongest && !runs.second && runs.target == inner.times * To::kSize &&
                      runs.source == inner.times * From::kSize;
  Pattern pattern;
  for (Index first = 0; first < inner.times; first += Pattern::kLongest) {
    const Index period = lesser(Pattern::kLongest, inner.times - first);
    for (Index r = 0; r < (joined ? 1 : runs.times); ++r) {
      if (r == 0 || runs.second)
        pattern.fill(Math::rows(table.options), values + r * runs.second + first * inner.second, table.row_bytes,
                     inner.second, period);
      convert_run<From, To, Math>(target + r * runs.target + first * To::kSize,
                                  source + r * runs.source + first * From::kSize, joined ? period * runs.times : period,
                                  table.options, Periodic{pattern, uint32_t(period)});
    }
  }
}

using ConvertPlane = void (*)(const tp_box&, Byte*, const Byte*, const Byte*, tp_table);

template <class From, class To, class Math>
TP_INLINE ConvertPlane plane_converter(const tp_box& box) {
  return box.inner.second ? convert_periodic<From, To, Math> : convert_uniform<From, To, Math>;
}

// A shortcut that these types have no use for is ignored: the rule gives the same bits.
template <class From, class To>
TP_INLINE ConvertPlane plane_converter(const tp_box& box, const tp_table& table) {
  if (!table.options) return convert_uniform<From, To, Cast>;
  if constexpr (From::kInteger && To::kSize < 4) {
    if (table.shortcut == TP_AFFINE) return plane_converter<From, To, Affine>(box);
  }
  if constexpr (From::kInteger && !To::kInteger && To::kSize > 1) {
    if (table.shortcut == TP_SPLIT_RECIPROCAL) return plane_converter<From, To, SplitReciprocal>(box);
  }
  if constexpr (To::kInteger) {
    if (table.shortcut == TP_BRACKET) return plane_converter<From, To, Bracket>(box);
  }
  return plane_converter<From, To, Rule>(box);
}

template <class From, class To>
void convert(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const ConvertPlane plane = plane_converter<From, To>(*box, table);
  const tp_loop outer = box->outer;
  for (Index o = 0; o < outer.times; ++o)
    plane(*box, target + o * outer.target, source + o * outer.source, values + o * outer.second, table);
}

tp_kernel pick_convert(const tp_box& box) {
  return with_codec(box.source_type, [&](auto from) {
    return with_codec(box.target_type, [](auto to) -> tp_kernel { return convert<decltype(from), decltype(to)>; });
  });
}

}  // namespace
