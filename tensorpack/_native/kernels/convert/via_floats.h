// Converts a pair of types that has no loop of its own: a batch becomes float32 in the first cache, and goes on from
// there with the options.
#pragma once

#include "convert/casts.h"
#include "convert/limits.h"

namespace {

template <auto PickDirect>
struct ViaFloats {
  static constexpr Index kBatch = 2048, kSlack = 256;  // numbers; the slack keeps a run's last batch from being short

  static tp_box to_floats(tp_box box) {
    box.target_type = TP_FLOAT32, box.has_options = false, box.inner.target = kFloat, box.inner.second = 0;
    return box;
  }
  static tp_box from_floats(tp_box box) {
    box.source_type = TP_FLOAT32, box.element = box.inner.source = kFloat;
    return box;
  }
  // Options apply to the nearest float32. A bare cast must round only once.
  static tp_kernel reader(const tp_box& box) {
    if (const tp_kernel odd = box.has_options ? nullptr : pick_cast_of_long<Odd>(box.source_type)) return odd;
    const tp_kernel cast = pick_cast_to_float32(box.source_type);
    return cast ? cast : PickDirect(to_floats(box));
  }

  static void run(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
    const tp_loop outer = box->outer, middle = box->middle, inner = box->inner;
    tp_box in = to_floats(*box), out = from_floats(*box);
    const tp_kernel read = reader(*box), write = PickDirect(out);
    const Index together = greater<Index>(kBatch / inner.times, 1);
    alignas(kCacheLine) Byte floats[(kBatch + kSlack) * kFloat];
    tp_table no_options = {};
    in.outer = out.outer = {1};
    for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source, values += outer.second) {
      for (Index m = 0; m < middle.times; m += together) {
        for (Index first = 0, count; first < inner.times; first += count) {
          const Index runs = lesser(together, middle.times - m), left = inner.times - first;
          count = left <= kBatch + kSlack ? left : kBatch;
          const bool dense = middle.source == count * box->element;
          in.middle = {dense ? 1 : runs, count * kFloat, middle.source}, in.inner.times = dense ? runs * count : count;
          out.middle = {runs, middle.target, count * kFloat, middle.second}, out.inner.times = count;
          read(&in, floats, source + m * middle.source + first * inner.source, values, (Byte*)&no_options);
          write(&out, target + m * middle.target + first * inner.target, floats,
                values + m * middle.second + first * inner.second, header);
        }
      }
    }
  }

  static tp_kernel pick(const tp_box& box) { return reader(box) && PickDirect(from_floats(box)) ? run : nullptr; }
};

}  // namespace
