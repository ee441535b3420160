// Converts up to four channels (the inner loop), of float32 planes or of uint8 pixels, to pixels of four bytes (the
// middle loop). A block is one vector of each channel, so narrowing it does most of the interleaving. The shuffle
// that does the rest also turns repeated channels into padding.
#pragma once

#include "convert/channels.h"

namespace {

// Leaves a block as narrowing does.
template <class To>
struct ByLane : To {
  static TP_INLINE void place(Byte* to, Bytes lanes) { lanes.store(to); }
  static TP_INLINE void store(Byte* to, const FloatBlock& x) { place(to, To::by_lane(x)); }
};

// With three `Live` channels, the compiler sees that the fourth is a repeat, and leaves out its sums.
template <class Reader, class To, class Math, int Live>
TP_NOINLINE void quad_blocks(Index blocks, Byte* target, const Byte* source, const Reader& reader,
                             const ChannelValues& channels, const LaneTable& order) {
  const Reader read = reader;  // copies, which no store can touch, stay in registers
  const Bytes by_pixel = order.in_every_lane<Bytes>();
  const int options = channels.options;
  Floats shortcut[Live][2];
  TP_UNROLL for (int c = 0; c < Live; ++c)
    TP_UNROLL for (int r = 0; r < 2; ++r) shortcut[c][r] = Floats::all(channels.of[c][TP_FIRST + r]);
  const auto values = [&](tp_row r, int i) TP_INLINE_LAMBDA {
    const int c = lesser(i, Live - 1);
    return r >= TP_FIRST ? shortcut[c][r - TP_FIRST] : Floats::all(channels.of[c][r]);
  };
  const Index step = kFloats * read.pixel;
  for (const Byte* end = target + blocks * Bytes::kSize; target < end; target += Bytes::kSize, source += step) {
    keep_running(source);
    const auto load = [&](int i) TP_INLINE_LAMBDA { return read(source, lesser(i, Live - 1)); };
    Byte lanes[Bytes::kSize];
    Math::template convert<ByLane<To>>(lanes, load, options, values);
    shuffle(Bytes::load(lanes), by_pixel).store(target);
  }
}

template <class Reader, class To, int Live>
void convert_quads(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const auto blocks = with_math<typename Reader::From, To>(
      table, [](auto math) { return quad_blocks<Reader, To, decltype(math), Live>; });
  const ChannelValues channels(box->inner, values, table);
  LaneTable by_pixel;
  for (Index c = 0; c < box->inner.times; ++c)
    for (int pixel = 0; pixel < kQuad; ++pixel) by_pixel.set(kQuad * pixel + c, kQuad * c + pixel, 1);
  const Reader reader(*box);
  cover_rows<kFloats>(*box, reader.stray, target, source, [&](Byte* to, const Byte* from, Index count) {
    blocks(count, to, from, reader, channels, by_pixel);
  });
}

template <class Reader, class To>
tp_kernel pick_convert_quads(const tp_box& box) {
  return with_at_least<3, 4>(box.inner.times,
                             [](auto live) -> tp_kernel { return convert_quads<Reader, To, live.value>; });
}

}  // namespace
