// The conversion rule on one block, and its shortcuts. `values(row, i)` gives a table row for the block's vector i.
#pragma once

#include "convert/codecs.h"

namespace {

constexpr int row_bit(tp_row row) { return 1 << row; }
constexpr int kDequantizing = row_bit(TP_SOURCE_ZERO_POINT) | row_bit(TP_SOURCE_SCALE);
constexpr int kBeforeDividing = kDequantizing | row_bit(TP_MEAN);
constexpr int kShortcutRows = row_bit(TP_FIRST) | row_bit(TP_SECOND);

// The steps of `Rows` that are present. One test keeps the loops of a shortcut straight where none is.
template <int Rows = kBeforeDividing, class Values>
TP_INLINE void before_dividing(FloatBlock& x, int options, const Values& values) {
  options &= Rows;
  if (!TP_UNLIKELY(options)) return;
  if (options & row_bit(TP_SOURCE_ZERO_POINT)) TP_EACH_VECTOR x[i] = x[i] - values(TP_SOURCE_ZERO_POINT, i);
  if (options & row_bit(TP_SOURCE_SCALE)) TP_EACH_VECTOR x[i] = x[i] * values(TP_SOURCE_SCALE, i);
  if (options & row_bit(TP_MEAN)) TP_EACH_VECTOR x[i] = x[i] - values(TP_MEAN, i);
}

template <class To, class Values>
TP_INLINE void divide_and_store(Byte* to, FloatBlock& x, int options, const Values& values) {
  if (options & row_bit(TP_STD)) TP_EACH_VECTOR x[i] = x[i] / values(TP_STD, i);
  if (options & row_bit(TP_SCALE)) TP_EACH_VECTOR x[i] = x[i] / values(TP_SCALE, i);
  if constexpr (To::kInteger && To::kSize > 1) {
    const bool shifted = options & row_bit(TP_ZERO_POINT);
    TP_EACH_VECTOR x[i] = select(is_nan(x[i]), Floats::all(0), x[i]);
    To::quantize(to, x, shifted, [&](int i) TP_INLINE_LAMBDA { return values(TP_ZERO_POINT, i); });
  } else if constexpr (To::kInteger) {
    const Floats far = Floats::all(1024), zero = Floats::all(0), rounder = Floats::all(kRounder);
    TP_EACH_VECTOR x[i] = max(min(select(is_nan(x[i]), zero, x[i]), far), zero - far);
    if (options & row_bit(TP_ZERO_POINT)) TP_EACH_VECTOR x[i] = x[i] + rounder - rounder + values(TP_ZERO_POINT, i);
    To::store(to, x);
  } else {
    To::store(to, x);
  }
}

// Each says which rows it reads, and converts a block. `load(i)` gives the block's vector i.
// A brief one is worth unrolling further.

struct Cast {
  static constexpr bool kHasValues = false, kIsBrief = false;
  static int rows(int) { return 0; }
  template <class To, class Load, class Values>
  static TP_INLINE void convert(Byte* to, Load load, int, const Values&) {
    FloatBlock x;
    TP_EACH_VECTOR x[i] = load(i);
    To::store(to, x);
  }
};

struct Rule {
  static constexpr bool kHasValues = true, kIsBrief = false;
  static int rows(int options) { return options; }
  template <class To, class Load, class Values>
  static TP_INLINE void convert(Byte* to, Load load, int options, const Values& values) {
    FloatBlock x;
    TP_EACH_VECTOR x[i] = load(i);
    before_dividing(x, options, values);
    divide_and_store<To>(to, x, options, values);
  }
};

struct Affine {
  static constexpr bool kHasValues = true, kIsBrief = true;
  static int rows(int) { return kShortcutRows; }
  template <class To, class Load, class Values>
  static TP_INLINE void convert(Byte* to, Load load, int, const Values& values) {
    FloatBlock x;
    TP_EACH_VECTOR x[i] = load(i);
    TP_EACH_VECTOR x[i] = fused(x[i], values(TP_FIRST, i), values(TP_SECOND, i));
    To::store(to, x);
  }
};

struct SplitReciprocal {
  static constexpr bool kHasValues = true, kIsBrief = true;
  static int rows(int options) { return options | row_bit(TP_MEAN) | kShortcutRows; }
  template <class To, class Load, class Values>
  static TP_INLINE void convert(Byte* to, Load load, int options, const Values& values) {
    FloatBlock x;
    TP_EACH_VECTOR x[i] = load(i);
    before_dividing<kDequantizing>(x, options, values);
    TP_EACH_VECTOR x[i] = x[i] - values(TP_MEAN, i);  // 0 if there is none
    TP_EACH_VECTOR x[i] = fused(x[i], values(TP_FIRST, i), x[i] * values(TP_SECOND, i));
    To::store(to, x);
  }
};

// Most calls have no option `Before` the division, and their loops are too short to test for one.
template <bool Before>
struct FixedPoint {
  static constexpr bool kHasValues = true, kIsBrief = false;
  static int rows(int options) { return options | kShortcutRows; }
  template <class To, class Load, class Values>
  static TP_INLINE void convert(Byte* to, Load load, int options, const Values& values) {
    FloatBlock x;
    TP_EACH_VECTOR x[i] = load(i);
    if constexpr (Before) before_dividing(x, options, values);
    Ints q[kBlockVectors];
    TP_EACH_VECTOR q[i] = round_to_ints(fused(x[i], values(TP_FIRST, i), values(TP_SECOND, i)));
    if (!TP_UNLIKELY(any_fraction_below(q[0], q[1], q[2], q[3], 2 * TP_MARGIN)))
      return To::place(to, whole_parts_to_bytes<To::kSigned>(q[0], q[1], q[2], q[3]));
    __asm__("" ::: "memory");  // loading again spares the registers that would keep the block for this rare case
    Rule::convert<To>(to, load, options, values);
  }
};

// Calls `use` with the table's way. A shortcut that does not suit these types gives way to the rule.
template <class From, class To, class Use>
TP_INLINE auto with_math(const tp_table& table, Use use) {
  constexpr bool kFromBytes = From::kInteger && From::kSize == 1;
  if constexpr (!To::kInteger || (kFromBytes && To::kSize == 1)) {  // other integers come with a scale, or by casts.h
    if (!table.options) return use(Cast());
  }
  if constexpr (kFromBytes) {
    if (table.shortcut == TP_AFFINE) return use(Affine());
  }
  if constexpr (kFromBytes && To::kSize > 1) {
    if (table.shortcut == TP_SPLIT_RECIPROCAL) return use(SplitReciprocal());
  }
  if constexpr (To::kInteger && To::kSize == 1) {
    if (table.shortcut == TP_FIXED_POINT)
      return table.options & kBeforeDividing ? use(FixedPoint<true>()) : use(FixedPoint<false>());
  }
  return use(Rule());
}

}  // namespace
