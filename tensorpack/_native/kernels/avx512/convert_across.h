// Converts between float32 planes and pixels of int8 or float16, a line of each plane at a time. The middle loop has
// the pixels, and the inner one their channels, which share one set of option values.
//
// Four int8 travel as one element, a quad. That halves the zips, and the arithmetic parts or joins them at no cost.
#pragma once

#include "avx512/gather.h"
#include "convert/quads.h"
#include "transpose/blocks.h"
#include "transpose/matrix.h"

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
template <class Math, bool Padded>
TP_NOINLINE void planes_to_quads(const tp_box& box, bool stream, Byte* target, const Byte* source,
                                 const SharedValues shared) {
  constexpr int kQuads = kCacheLine / 2 / kQuad;
  const tp_loop pixels = box.middle, channels = box.inner;
  const Index last = channels.times - 1;
  const Bytes whole = tabulate([](Byte i) { return i % kQuad * kQuad + i % kLane / kQuad; });
  const Bytes partial = whole | tabulate([=](Byte i) { return i % kQuad > Byte(last % kQuad) ? 0x80 : 0; });
  const Prefetcher fetch;
  TP_FOR_PLACES(to, from, Turns{box.outer, target, source}) {
    const Index skew = channels.source % kCacheLine ? 0 : before_a_line(from) / kQuad & ~1;
    TP_FOR_PLACES(to, from, InBlocks{pixels, kFloats, skew, to, from}) {
      OneLane lines[kQuads];
      weave<kQuad>(lines, [&](int quad) TP_INLINE_LAMBDA {
        if (Padded && quad * kQuad > last) return OneLane::zero();
        const Byte* planes[kQuad];
        TP_EACH_VECTOR {
          planes[i] = from;
          if (!Padded || quad * kQuad + i < last) from += channels.source;
          keep_running(from);
        }
        if (stream) TP_EACH_VECTOR fetch(planes[i] + kAheadInPlane);
        const auto load = [&](int i) TP_INLINE_LAMBDA { return Floats::load(planes[i]); };
        Byte lanes[Bytes::kSize];
        Math::template convert<ByLane<Integer8<true>>>(lanes, load, shared.table.options, shared);
        if (Padded && TP_UNLIKELY(quad == last / kQuad)) return OneLane{shuffle(Bytes::load(lanes), partial)};
        return OneLane{shuffle(Bytes::load(lanes), whole)};
      });
      if (stream && !before_a_line(to)) TP_UNROLL for (int i = 0; i < kQuads; ++i) lines[i].stream(to + i * kCacheLine);
      else TP_UNROLL for (int i = 0; i < kQuads; ++i) lines[i].store(to + i * kCacheLine);
    }
  }
}

template <bool Padded, bool Stream>
void quantize_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const auto run =
      with_math<Float32, Integer8<true>>(table, [](auto math) { return planes_to_quads<decltype(math), Padded>; });
  run(*box, Stream, target, source, {values, table});
  if (Stream) finish_streaming();
}

// Each way converts a lane of channels, and gives `put` a line of one plane after the other.

template <class Math>
struct FromQuads {
  static constexpr int kChannels = kLane;

  template <class Put>
  static TP_INLINE void run(const Byte* from, Index pixel, const SharedValues& shared, Put put) {
    Bytes quads[kQuad];
    Tall<Bytes, kQuad>::load(quads, from, pixel, 0);
    TP_UNROLL for (int quad = 0; quad < kQuad; ++quad) {
      const auto load = [&](int i) TP_INLINE_LAMBDA { return to_floats(signed_byte(as_ints(quads[quad]), i)); };
      Byte lines[kQuad * kCacheLine];
      Math::template convert<Float32>(lines, load, shared.table.options, shared);
      TP_EACH_VECTOR put(Bytes::load(lines + i * kCacheLine));
    }
  }
};

struct FromHalves {
  static constexpr int kChannels = kLane / Float16::kSize;

  template <class Put>
  static TP_INLINE void run(const Byte* from, Index pixel, const SharedValues&, Put put) {
    Bytes::Half planes[kChannels];
    Tall<Bytes::Half, Float16::kSize>::load(planes, from, pixel, 0);
    TP_UNROLL for (int c = 0; c < kChannels; ++c) put(as_bytes(bits_of(Floats::load_f16(&planes[c]))));
  }
};

// A band of channels goes along all pixels. A last one that is not full has fewer lanes, which may overlap.
template <class Way, bool Stream>
TP_NOINLINE void pixels_to_floats(const tp_box& box, Byte* target, const Byte* source, const SharedValues shared) {
  constexpr Index kBand = 16;  // planes
  const tp_loop pixels = box.middle, channels = box.inner;
  const Prefetcher fetch;
  const auto lane = [&](Byte* to, const Byte* from) TP_INLINE_LAMBDA {
    Way::run(from, pixels.source, shared, [&](Bytes line) TP_INLINE_LAMBDA {
      put_line<Stream>(line, to);
      to += channels.target;
      keep_running(to);
    });
  };
  TP_FOR_PLACES(target, source, Turns{box.outer, target, source}) {
    const Index skew = channels.target % kCacheLine ? 0 : before_a_line(target) / Float32::kSize;
    for (Index done = 0; done < channels.times; done += kBand) {
      const Index first = lesser(done, channels.times - Way::kChannels);
      const Index second = lesser(kBand, channels.times - first) - Way::kChannels;  // from the first lane
      Byte* const band = target + first * channels.target;
      TP_FOR_PLACES(to, from, InBlocks{pixels, kFloats, skew, band, source + first * channels.source}) {
        if (Stream) fetch(from + kAhead, kFloats * kHalfLine);
        lane(to, from);
        if (Way::kChannels < kBand && second) lane(to + second * channels.target, from + second * channels.source);
      }
    }
  }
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
