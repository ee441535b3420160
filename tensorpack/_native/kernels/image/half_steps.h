// Bytes to float16 as (x - a - b) * c, with every step rounded to float16. a, b and c are the table's first rows.
#pragma once

#include "convert/driver.h"

namespace {

TP_INLINE Floats rounded_to_half(Floats x) {
  Byte halves[kFloats * Float16::kSize];
  x.store_f16(halves);
  return Floats::load_f16(halves);
}

// float32 has over twice the digits of float16, so rounding to it first changes nothing.
struct HalfSteps {
  static constexpr bool kHasValues = true;
  static int rows(int options) { return options; }
  template <class To, class Load, class Values>
  static TP_INLINE void convert(Byte* to, Load load, int, const Values& values) {
    FloatBlock x;
    TP_EACH_VECTOR x[i] = rounded_to_half(load(i) - values(tp_row(0), i));
    TP_EACH_VECTOR x[i] = rounded_to_half(x[i] - values(tp_row(1), i)) * values(tp_row(2), i);
    To::store(to, x);
  }
};

void half_steps(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  using From = Integer8<false>;
  const ConvertDriver driver = {converter_for<From, Float16, HalfSteps>(*box), From::kSize, Float16::kSize,
                                load_scalar<tp_table>(header)};
  driver.run(*box, target, source, values);
}

tp_kernel pick_half_steps(const tp_box&) { return half_steps; }

}  // namespace
