// Converts uint8 pixels (the middle loop) of up to four bytes to planes (the inner loop), in registers.
#pragma once

#include "convert/byte_pixels.h"

namespace {

// `Count` is that of the planes, or 0 for any.
template <class To, class Math, int Count>
TP_NOINLINE void convert_to_planes(const tp_loop& planes, Byte* target, const Byte* from, Index blocks,
                                   const FromBytePixels& reader, const ChannelValues& values) {
  const FromBytePixels read = reader;  // copies, which no store can touch, stay in registers
  const ChannelValues channels = values;
  const Index count = planes.times, plane_step = planes.target;
  for (; blocks; --blocks, target += kBlockSize * To::kSize) {
    Bytes pixels[kBlockVectors];
    TP_EACH_VECTOR {
      pixels[i] = read.load(from);
      from += kFloats * read.pixel;
      keep_running(from);
    }
    const auto convert = [&](Index c) TP_INLINE_LAMBDA {
      const auto load = [&](int i) TP_INLINE_LAMBDA { return read.pick(pixels[i], c); };
      const auto value = [&](tp_row r, int) TP_INLINE_LAMBDA { return Floats::all(channels.of[c][r]); };
      Math::template convert<To>(target + c * plane_step, load, channels.options, value);
    };
    TP_UNROLL for (int c = 0; c < Count; ++c) convert(c);
    _Pragma("GCC unroll 1") for (Index c = 0; !Count && c < count; ++c) convert(c);
  }
}

template <class To>
void convert_planes(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const auto blocks = with_math<Integer8<false>, To>(table, [&](auto math) {
    using Math = decltype(math);
    return box->inner.times == 3 ? convert_to_planes<To, Math, Math::kIsBrief ? 3 : 0> : convert_to_planes<To, Math, 0>;
  });
  const FromBytePixels reader(*box);
  const ChannelValues channels(box->inner, values, table);
  cover_rows<kBlockSize>(*box, reader.stray, target, source, [&](Byte* to, const Byte* from, Index count) {
    blocks(box->inner, to, from, count, reader, channels);
  });
}

tp_kernel pick_convert_planes(const tp_box& box) {
  return with_codec(box.target_type, [](auto to) -> tp_kernel { return convert_planes<decltype(to)>; });
}

}  // namespace
