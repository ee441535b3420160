// Converts uint8 pixels (the middle loop) of up to four bytes to dense ones of four or eight numbers, in registers.
// The shuffle that widens the channels (the inner loop) also picks, orders and pads them: one pixel goes to each lane.
#pragma once

#include "blocks.h"
#include "convert.h"
#include "deinterleave.h"

namespace {

constexpr int kChannelsPerLane = 4, kBlockPixels = kBlockSize / kChannelsPerLane;

// Option values for each lane's pixel. Those of padding turn its zero into zero.
struct PerPixel {
  Floats row[TP_ROWS];

  static float for_padding(int row, tp_table table) {
    if (row == TP_SECOND && table.shortcut == TP_FIXED_POINT) return 1 << 15;  // a half, which raises no doubt
    return row == TP_SOURCE_SCALE || row == TP_STD || row == TP_SCALE;
  }
  PerPixel(const Byte* first, const tp_loop& channels, tp_table table) {
    for (int r = 0; r < TP_ROWS; ++r, first += table.row_bytes) {
      float lanes[kFloats];
      for (int i = 0; i < kFloats; ++i) {
        const Index c = i % kChannelsPerLane;
        lanes[i] = c < channels.times ? load_scalar<float>(first + c * channels.second) : for_padding(r, table);
      }
      row[r] = Floats::load(lanes);
    }
  }
  TP_INLINE Floats operator()(tp_row r, int) const { return row[r]; }
};

// One load brings four pixels. It starts `early` bytes before them.
struct PixelReader {
  static constexpr int kVectorsPerLoad = kChannelsPerLane / Bytes::kLanes;
  Bytes widen[kVectorsPerLoad];
  Index offset, step;

  PixelReader(const tp_box& box, Index early) : step(kChannelsPerLane * box.middle.source) {
    offset = Footprint(box.inner, 0, 1, 1).low - early;
    LaneTable tables[kChannelsPerLane];
    for (int pixel = 0; pixel < kChannelsPerLane; ++pixel)
      for (Index c = 0; c < box.inner.times; ++c)
        tables[pixel].set(4 * c, pixel * box.middle.source + c * box.inner.source - offset, 1);
    for (int i = 0; i < kVectorsPerLoad; ++i) widen[i] = Bytes::load(tables + i * Bytes::kLanes);
  }
  TP_INLINE Floats operator()(const Byte* from, int i) const {
    const Bytes pixels = Bytes::repeat_lane(from + offset + i / kVectorsPerLoad * step);
    return to_floats(as_ints(shuffle(pixels, widen[i % kVectorsPerLoad])));
  }
};

template <class To, class Math, int Width, bool Stream>
TP_NOINLINE void convert_blocks(Byte* to, const Byte* from, Index blocks, const PixelReader& reader, int options,
                                const PerPixel& per_pixel) {
  const PixelReader read = reader;  // copies, which no store can touch, stay in registers
  const PerPixel values = per_pixel;
  for (; blocks; --blocks, from += Bytes::kLanes * read.step, to += kBlockPixels * Width * To::kSize) {
    const auto load = [&](int i) TP_INLINE_LAMBDA { return read(from, i); };
    if constexpr (Width == kChannelsPerLane && !Stream) {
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
        if constexpr (Width == kChannelsPerLane) {
          put<Stream>(lane, to + i);
        } else {
          put<Stream>(zip_low<8>(lane, Bytes16::zero()), to + 2 * i);
          put<Stream>(zip_high<8>(lane, Bytes16::zero()), to + 2 * i + kLane);
        }
      }
    }
  }
}

// The planner gives it at least 64 pixels. The last blocks load from before their pixels, so as not to pass the end.
template <class To, int Width, bool Stream>
void convert_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  using From = Integer8<false>;
  const auto blocks =
      with_math<From, To>(table, [](auto math) { return convert_blocks<To, decltype(math), Width, false>; });
  const auto aligned =
      with_math<From, To>(table, [](auto math) { return convert_blocks<To, decltype(math), Width, Stream>; });
  const tp_loop outer = box->outer, pixels = box->middle;
  const Index spare = kLane - Footprint(box->inner, pixels.source, kChannelsPerLane, 1).size;
  const PixelReader ahead(*box, 0), behind(*box, spare);
  const Index safe = (pixels.times - (spare + pixels.source - 1) / pixels.source) / kBlockPixels;
  const PerPixel per_pixel(values, box->inner, table);
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source) {
    (uintptr_t(target) % kLane ? blocks : aligned)(target, source, safe, ahead, table.options, per_pixel);
    const Index rest = (pixels.times + kBlockPixels - 1) / kBlockPixels - safe;
    const Index first = pixels.times - rest * kBlockPixels;
    blocks(target + first * pixels.target, source + first * pixels.source, rest, behind, table.options, per_pixel);
  }
  if (Stream) finish_streaming();
}

template <bool Stream>
tp_kernel pick_convert_pixels(const tp_box& box) {
  return with_codec(box.target_type, [&](auto to) -> tp_kernel {
    using To = decltype(to);
    constexpr bool kStream = Stream && kCanStream && To::kSize > 1;  // byte results are bound by the arithmetic
    if constexpr (To::kSize == 2) {
      if (box.middle.target == kLane) return convert_pixels<To, 2 * kChannelsPerLane, kStream>;
    }
    return convert_pixels<To, kChannelsPerLane, kStream>;
  });
}

}  // namespace
