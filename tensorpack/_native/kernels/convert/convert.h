// Converts runs (the inner loop) that are contiguous on both sides.
#pragma once

#include "convert/driver.h"
#include "convert/pairs.h"
#include "convert/via_floats.h"

namespace {

template <class From, class To>
void convert(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const Converter converter =
      with_math<From, To>(table, [&](auto math) { return converter_for<From, To, decltype(math)>(*box); });
  ConvertDriver{converter, From::kSize, To::kSize, table}.run(*box, target, source, values);
}

tp_kernel pick_direct(const tp_box& box) {
  return with_direct_pair(box, [](auto from, auto to) -> tp_kernel { return convert<decltype(from), decltype(to)>; });
}

tp_kernel pick_convert(const tp_box& box) {
  if (const tp_kernel kernel = pick_plain_cast(box)) return kernel;
  if (const tp_kernel kernel = pick_direct(box)) return kernel;
  return ViaFloats<pick_direct>::pick(box);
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
  const tp_kernel kernel = with_codec(box.target_type, [&](auto to) -> tp_kernel {
    if constexpr (decltype(to)::kSize > 1) return convert_streaming<decltype(to)>;
    else return nullptr;
  });
  return kernel ? kernel : pick_convert(box);
}

}  // namespace
