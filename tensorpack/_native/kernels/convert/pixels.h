// Converts uint8 pixels (the middle loop) of up to four bytes to dense ones of two, four or eight wider numbers.
// The shuffle that widens the channels (the inner loop) also picks, orders and pads them: a lane has four numbers.
#pragma once

#include "convert/byte_pixels.h"
#include "convert/quads.h"
#include "transpose/blocks.h"

namespace {

// How many numbers are worked out for a pixel of `width`.
constexpr int worked_out(int width) { return lesser(width, kQuad); }

// Option values for each lane's pixels. Those of padding turn its zero into zero.
struct PerPixel {
  Floats row[TP_ROWS];

  static float for_padding(int row) { return row == TP_SOURCE_SCALE || row == TP_STD || row == TP_SCALE; }
  PerPixel(const ChannelValues& values, Index channels, int width) {
    for (int r = 0; r < TP_ROWS; ++r) {
      float lanes[kFloats];
      for (int i = 0; i < kFloats; ++i) {
        const int c = i & (width - 1);
        lanes[i] = c < channels ? values.of[c][r] : for_padding(r);
      }
      row[r] = Floats::load(lanes);
    }
  }
  TP_INLINE Floats operator()(tp_row r, int) const { return row[r]; }
};

// One load brings four pixels, which become `Width` numbers each.
template <int Width>
struct PixelReader {
  static constexpr int kVectorsPerLoad = Width / Bytes::kLanes;
  Bytes widen[kVectorsPerLoad];
  Index offset, step;
  Stray stray;

  explicit TP_NOINLINE PixelReader(const tp_box& box) : step(kQuad * box.middle.source) {
    const Footprint four(box.inner, box.middle.source, kQuad, 1);
    offset = four.low, stray = {0, kLane - four.size};
    LaneTable tables[Width];
    for (int pixel = 0; pixel < kQuad; ++pixel)
      for (Index c = 0; c < box.inner.times; ++c) {
        const Index place = pixel * box.middle.source + c * box.inner.source - offset;
        tables[pixel * Width / kQuad].set(kFloat * (pixel * Width + c), place, 1);
      }
    for (int i = 0; i < kVectorsPerLoad; ++i) widen[i] = Bytes::load(tables + i * Bytes::kLanes);
  }
  TP_INLINE Floats operator()(const Byte* from, int i) const {
    const Bytes pixels = Bytes::repeat_lane(from + offset + i / kVectorsPerLoad * step);
    return to_floats(as_ints(shuffle(pixels, widen[i % kVectorsPerLoad])));
  }
};

template <class To, class Math, int Width, bool Stream>
TP_NOINLINE void convert_blocks(Byte* to, const Byte* from, Index blocks, const PixelReader<worked_out(Width)>& reader,
                                int options, const PerPixel& per_pixel) {
  constexpr int kBlockPixels = kBlockSize / worked_out(Width);
  const auto read = reader;  // copies, which no store can touch, stay in registers
  const PerPixel values = per_pixel;
  for (; blocks; --blocks, from += kBlockPixels / kQuad * read.step, to += kBlockPixels * Width * To::kSize) {
    const auto load = [&](int i) TP_INLINE_LAMBDA { return read(from, i); };
    if constexpr (Width <= kQuad && Stream) {
      Math::template convert<Streamed<To>>(to, load, options, values);
    } else if constexpr (Width <= kQuad) {
      Math::template convert<To>(to, load, options, values);
    } else if constexpr (Bytes::kLanes == 1 && !Stream) {
      // Each pixel is read back as it was stored, in one piece, so that it never leaves its register.
      using Pixel = uint64_t __attribute__((vector_size(kLane)));
      Byte narrow[kBlockSize * To::kSize];
      Math::template convert<To>(narrow, load, options, values);
      TP_UNROLL for (int i = 0; i < kBlockPixels; ++i) {
        const Pixel pixel = {load_scalar<uint64_t>(narrow + 8 * i), 0};
        memcpy(to + i * kLane, &pixel, kLane);
      }
    } else {
      Byte narrow[kBlockSize * To::kSize];
      Math::template convert<To>(narrow, load, options, values);
      TP_UNROLL for (int i = 0; i < kBlockSize * To::kSize; i += kLane) {
        const Bytes16 lane = Bytes16::load(narrow + i);
        put<Stream>(zip_low<8>(lane, Bytes16::zero()), to + 2 * i);
        put<Stream>(zip_high<8>(lane, Bytes16::zero()), to + 2 * i + kLane);
      }
    }
  }
}

template <class To, int Width, bool Stream>
void convert_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  using From = Integer8<false>;
  const auto blocks =
      with_math<From, To>(table, [](auto math) { return convert_blocks<To, decltype(math), Width, false>; });
  const auto aligned =
      with_math<From, To>(table, [](auto math) { return convert_blocks<To, decltype(math), Width, Stream>; });
  constexpr int kNumbers = worked_out(Width), kBlockPixels = kBlockSize / kNumbers;
  const PixelReader<kNumbers> reader(*box);
  const PerPixel per_pixel(ChannelValues(box->inner, values, table), box->inner.times, kNumbers);
  cover_rows<kBlockPixels>(*box, reader.stray, target, source, [&](Byte* to, const Byte* from, Index count) {
    (uintptr_t(to) % kLane ? blocks : aligned)(to, from, count, reader, table.options, per_pixel);
  });
  if (Stream) finish_streaming();
}

template <bool Stream>
tp_kernel pick_convert_pixels(const tp_box& box) {
  return with_codec(box.target_type, [&](auto to) -> tp_kernel {
    using To = decltype(to);
    constexpr bool kStream = Stream && kCanStream;
    if constexpr (To::kSize == 2) {
      if (box.middle.target == kLane) return convert_pixels<To, 2 * kQuad, kStream>;
    }
    if constexpr (__is_same(To, Float16)) {
      if (box.middle.target == 2 * kHalf) return convert_pixels<To, 2, kStream>;
    }
    // Results of one byte are bound by the arithmetic, so they are never streamed.
    if constexpr (To::kSize > 1) return convert_pixels<To, kQuad, kStream>;
    else if (box.source_type == TP_FLOAT32) return pick_convert_quads<FromPlanes, To>(box);
    else return pick_convert_quads<FromBytePixels, To>(box);
  });
}

}  // namespace
