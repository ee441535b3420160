// Converts uint8 pixels (the middle loop) of up to four bytes to planes (the inner loop), in registers.
// Each lane holds four pixels, and the shuffle that widens a channel also picks it out of them.
#pragma once

#include "arithmetic.h"
#include "deinterleave.h"

namespace {

constexpr int kPixelsPerLane = 4, kMostPlanes = 4;

// All that one plane needs, in one place, so that the loop over planes has a single pointer.
struct PlaneRecipe {
  LaneTable widen;
  float values[TP_ROWS];

  TP_INLINE Floats operator()(tp_row r, int) const { return Floats::all(values[r]); }
};

// A lane's load starts `early` bytes before its pixels.
struct PlanePicker {
  PlaneRecipe planes[kMostPlanes];
  Index offset;

  TP_NOINLINE PlanePicker(const tp_box& box, Index early, const Byte* values, Index row_bytes)
      : offset(Footprint(box.inner, 0, 1, 1).low - early) {
    for (Index c = 0; c < box.inner.times; ++c, values += box.inner.second) {
      for (int pixel = 0; pixel < kPixelsPerLane; ++pixel)
        planes[c].widen.set(4 * pixel, pixel * box.middle.source + c * box.inner.source - offset, 1);
      for (int r = 0; r < TP_ROWS; ++r) planes[c].values[r] = load_scalar<float>(values + r * row_bytes);
    }
  }
};

template <class To, class Math>
TP_NOINLINE void convert_to_planes(const tp_box& box, Byte* target, const Byte* from, Index blocks,
                                   const PlanePicker& picker, int options) {
  const PlaneRecipe* const end = picker.planes + box.inner.times;
  const Index lane_step = kPixelsPerLane * box.middle.source, plane_step = box.inner.target;
  for (from += picker.offset; blocks; --blocks, target += kBlockSize * To::kSize) {
    Bytes pixels[kBlockVectors];
    TP_EACH_VECTOR {
      pixels[i] = Bytes::load_lanes(from, lane_step);
      from += Bytes::kLanes * lane_step;
      keep_running(from);
    }
    Byte* to = target;
    _Pragma("GCC unroll 1") for (const PlaneRecipe* plane = picker.planes; plane < end; ++plane, to += plane_step) {
      const Bytes widen = plane->widen.in_every_lane<Bytes>();
      const auto load = [&](int i) TP_INLINE_LAMBDA { return to_floats(as_ints(shuffle(pixels[i], widen))); };
      Math::template convert<To>(to, load, options, *plane);
    }
  }
}

// The planner gives it at least 80 pixels. The last block loads from before its pixels, so as not to pass the end.
template <class To>
void convert_planes(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const auto blocks =
      with_math<Integer8<false>, To>(table, [](auto math) { return convert_to_planes<To, decltype(math)>; });
  const tp_loop outer = box->outer, pixels = box->middle;
  const Index spare = kLane - Footprint(box->inner, pixels.source, kPixelsPerLane, 1).size;
  const PlanePicker ahead(*box, 0, values, table.row_bytes), behind(*box, spare, values, table.row_bytes);
  const Index safe = pixels.times - (spare + pixels.source - 1) / pixels.source, last = pixels.times - kBlockSize;
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source) {
    const auto run = [&](Index first, Index count, const PlanePicker& picker) {
      blocks(*box, target + first * To::kSize, source + first * pixels.source, count, picker, table.options);
    };
    // Stores that straddle two vectors' places take twice as long.
    const Index skew = pixels.times >= 8 * kBlockSize ? -uintptr_t(target) % Bytes::kSize / To::kSize : 0;
    const Index whole = (safe - skew) / kBlockSize;
    if (skew) run(0, 1, ahead);
    run(skew, whole, ahead);
    if (skew + whole * kBlockSize < last) run(safe - kBlockSize, 1, ahead);
    run(last, 1, behind);
  }
}

tp_kernel pick_convert_planes(const tp_box& box) {
  return with_codec(box.target_type, [](auto to) -> tp_kernel { return convert_planes<decltype(to)>; });
}

}  // namespace
