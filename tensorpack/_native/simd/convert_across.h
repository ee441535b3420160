// Converts between float32 planes and pixels of int8 or float16, a line of each plane at a time. The middle loop has
// the pixels, and the inner one their channels, which share one set of option values.
//
// Four int8 travel as one element, a quad. That halves the zips, and the arithmetic parts or joins them at no cost.
#pragma once

#include "blocks.h"
#include "convert_quads.h"
#include "gather.h"
#include "plane.h"

namespace {

// Only a shortcut's values are worth registers.
struct SharedValues {
  const Byte* values;
  tp_table table;
  Floats first = load(TP_FIRST), second = load(TP_SECOND);

  TP_INLINE Floats load(tp_row r) const { return Floats::all(load_scalar<float>(values + r * table.row_bytes)); }
  TP_INLINE Floats operator()(tp_row r, int) const { return r == TP_FIRST ? first : r == TP_SECOND ? second : load(r); }
};

// Dense pixels of half a line. Where they are `Padded`, the last plane repeats to the end of its quad.
template <class Math, bool Padded, bool Stream>
TP_NOINLINE void planes_to_quads(const tp_box& box, Byte* target, const Byte* source, const SharedValues shared) {
  constexpr int kQuads = kCacheLine / 2 / kQuad;
  const tp_loop pixels = box.middle, channels = box.inner;
  const Index last = channels.times - 1;
  const Bytes whole = tabulate([](Byte i) { return i % kQuad * kQuad + i % kLane / kQuad; });
  const Bytes partial = whole | tabulate([=](Byte i) { return i % kQuad > Byte(last % kQuad) ? 0x80 : 0; });
  Leg(box.outer).each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    const Index skew = channels.source % kCacheLine ? 0 : before_a_line(from) / kQuad & ~1;
    in_blocks(pixels, kFloats, skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
      OneLane lines[kQuads];
      weave<kQuad>(lines, [&](int quad) TP_INLINE_LAMBDA {
        if (Padded && quad * kQuad > last) return OneLane::zero();
        const Byte* planes[kQuad];
        TP_EACH_VECTOR {
          planes[i] = from;
          if (Stream) prefetch_lightly(from + kAheadInPlane, 1);
          if (!Padded || quad * kQuad + i < last) from += channels.source;
          keep_running(from);
        }
        const auto load = [&](int i) TP_INLINE_LAMBDA { return Floats::load(planes[i]); };
        Byte lanes[Bytes::kSize];
        Math::template convert<ByLane<Integer8<true>>>(lanes, load, shared.table.options, shared);
        if (Padded && TP_UNLIKELY(quad == last / kQuad)) return OneLane{shuffle(Bytes::load(lanes), partial)};
        return OneLane{shuffle(Bytes::load(lanes), whole)};
      });
      TP_UNROLL for (int i = 0; i < kQuads; ++i) put_line<Stream>(lines[i], to + i * kCacheLine);
    });
  });
  if (Stream) finish_streaming();
}

template <bool Padded, bool Stream>
void quantize_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const auto run = with_math<Float32, Integer8<true>>(
      table, [](auto math) { return planes_to_quads<decltype(math), Padded, Stream>; });
  run(*box, target, source, {values, table});
}

// Each way converts a lane of channels of `kPixels` pixels, and gives `put` the lines of one plane after the other.

template <class Math>
struct FromQuads {
  static constexpr int kChannels = kLane, kPixels = kFloats;

  template <class Put>
  static TP_INLINE void run(const Byte* from, Index pixel, const SharedValues& shared, Put put) {
    Bytes quads[kQuad];
    Tall<Bytes, kQuad>::load(quads, from, pixel, 0);
    TP_UNROLL for (int quad = 0; quad < kQuad; ++quad) {
      const auto load = [&](int i) TP_INLINE_LAMBDA { return to_floats(signed_byte(as_ints(quads[quad]), i)); };
      Byte lines[kQuad * kCacheLine];
      Math::template convert<Float32>(lines, load, shared.table.options, shared);
      TP_EACH_VECTOR put(lines + i * kCacheLine);
    }
  }
};

struct FromHalves {
  static constexpr int kChannels = kLane / Float16::kSize, kPixels = 2 * kFloats;

  template <class Put>
  static TP_INLINE void run(const Byte* from, Index pixel, const SharedValues&, Put put) {
    Bytes planes[kChannels];
    Tall<Bytes, Float16::kSize>::load(planes, from, pixel, 0);
    TP_UNROLL for (int c = 0; c < kChannels; ++c) {
      Byte halves[kCacheLine / 2], lines[2 * kCacheLine];
      TP_UNROLL for (int i = 0; i < 2; ++i)
        planes[c].half(i).store(halves), Float16::load(halves).store(lines + i * kCacheLine);
      put(lines);
    }
  }
};

template <class Way, bool Stream>
TP_NOINLINE void pixels_to_floats(const tp_box& box, Byte* target, const Byte* source, const SharedValues shared) {
  const tp_loop pixels = box.middle, channels = box.inner;
  Leg(box.outer).each(target, source, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    const Index skew = channels.target % kCacheLine ? 0 : before_a_line(to) / Float32::kSize;
    in_blocks(channels, Way::kChannels, 0, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
      in_blocks(pixels, Way::kPixels, skew, to, from, [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
        if (Stream) prefetch_lightly(from + kAhead, Way::kPixels * 2 * kLane);
        Way::run(from, pixels.source, shared, [&](const Byte* lines) TP_INLINE_LAMBDA {
          TP_UNROLL for (int at = 0; at < Way::kPixels * Float32::kSize; at += kCacheLine)
            put_line<Stream>(Bytes::load(lines + at), to + at);
          to += channels.target;
          keep_running(to);
        });
      });
    });
  });
  if (Stream) finish_streaming();
}

template <bool Stream>
void dequantize_planes(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const auto run = with_math<Integer8<true>, Float32>(
      table, [](auto math) { return pixels_to_floats<FromQuads<decltype(math)>, Stream>; });
  run(*box, target, source, {values, table});
}

template <bool Stream>
void widen_planes(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  pixels_to_floats<FromHalves, Stream>(*box, target, source, {values, load_scalar<tp_table>(header)});
}

// Within the caches, two steps are faster where the planes evict each other, or where a pixel is mostly padding.
template <bool Huge>
tp_kernel pick_quantize_pixels(const tp_box& box) {
  if (box.inner.second || box.middle.target != kCacheLine / 2 || box.inner.times <= kQuad) return nullptr;
  if (Huge && box.middle.times * Float32::kSize >= kLongPlane)
    return box.padding ? quantize_pixels<true, true> : quantize_pixels<false, true>;
  if (rows_per_set(box.inner.times, box.inner.source) > kWays) return nullptr;
  return box.padding ? quantize_pixels<true, false> : quantize_pixels<false, false>;
}

TP_INLINE bool can_stream_planes(const tp_box& box) {
  return box.inner.target % kCacheLine == 0 && box.middle.times * Float32::kSize >= kLongPlane;
}

template <bool Huge>
tp_kernel pick_dequantize_planes(const tp_box& box) {
  if (box.inner.second) return nullptr;
  if (Huge && can_stream_planes(box)) return dequantize_planes<true>;
  return rows_per_set(kLane, box.inner.target) > kWays ? nullptr : dequantize_planes<false>;
}

template <bool Huge>
tp_kernel pick_widen_planes(const tp_box& box) {
  return Huge && can_stream_planes(box) ? widen_planes<true> : widen_planes<false>;
}

}  // namespace
