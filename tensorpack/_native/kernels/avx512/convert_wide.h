// Converts runs (the inner loop) that each have one set of option values, on a tier with masks.
#pragma once

#include "avx512/gather.h"
#include "convert/pairs.h"
#include "convert/runs.h"
#include "convert/via_floats.h"

namespace {

// Runs of at most one block.
template <class From, class To, class Math>
void convert_masked(const Runs& runs, Byte* to, const Byte* from, const Byte* values, tp_table table) {
  const tp_loop loop = runs.loop;
  const BlockMask<From::kSize> read(runs.count * From::kSize);
  const BlockMask<To::kSize> written(runs.count * To::kSize);
  Uniform uniform = {values, loop.second, table.row_bytes};
  const bool fetches = tp_tuned.masks_hide_streams || tp_tuned.slow_last_cache;
  for (Index left = loop.times; left; --left, to += loop.target, from += loop.source) {
    Bytes in[From::kSize], out[To::kSize];
    if (fetches) prefetch(from + kAhead, From::kSize * Bytes::kSize), prefetch(to + kAhead, To::kSize * Bytes::kSize);
    read.load(in, from);
    uniform.start();
    const auto load = [&](int i) TP_INLINE_LAMBDA { return From::load((const Byte*)in + i * kFloats * From::kSize); };
    Math::template convert<To>((Byte*)out, load, table.options, uniform);
    written.store(to, out);
  }
}

template <class From, class To, bool Short>
void convert_wide(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const Converter converter = with_math<From, To>(table, [](auto math) -> Converter {
    if constexpr (Short) return convert_masked<From, To, decltype(math)>;
    else return convert_uniform<From, To, decltype(math)>;
  });
  const tp_loop outer = box->outer, runs = box->middle;
  const Index count = box->inner.times;
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source, values += outer.second) {
    // A first block of their own aligns the stores of long runs.
    const bool aligns = count >= 16 * kBlockSize && (runs.times == 1 || runs.target % kCacheLine == 0);
    const Index skew = aligns ? before_a_line(target) / To::kSize : 0;
    converter({runs, count - skew, 0, 1}, target + skew * To::kSize, source + skew * From::kSize, values, table);
    if (skew) converter({runs, kBlockSize, 0, 1}, target, source, values, table);
  }
}

// For runs that fill vectors, or else for `Short` ones.
template <bool Short>
tp_kernel pick_direct(const tp_box& box) {
  return with_direct_pair(box, [&](auto from, auto to) -> tp_kernel {
    using From = decltype(from);
    using To = decltype(to);
    // Long runs between bytes are looked up, and the widest types wait for memory anyway. Numbers of two bytes are too
    // slow to get in and out of a masked block.
    constexpr int kProduct = From::kSize * To::kSize;
    if constexpr (Short ? kProduct == 4 && To::kSize != 2 : kProduct > 1 && To::kSize < 8)
      return convert_wide<From, To, Short>;
    else return nullptr;
  });
}

tp_kernel pick_convert_wide(const tp_box& box) {
  if (box.inner.second) return nullptr;
  if (box.inner.times < kBlockSize) return pick_direct<true>(box);
  if (!fills_vectors(box.inner.times)) return nullptr;
  if (const tp_kernel kernel = pick_direct<false>(box)) return kernel;
  const bool is_plain_cast = !box.has_options && (box.target_type == TP_FLOAT32 || box.target_type >= TP_INT4);
  return is_plain_cast ? nullptr : ViaFloats<pick_direct<false>>::pick(box);
}

}  // namespace
