// Converts bytes by looking their results up. That takes two permutes for each byte of a result, whatever the options.
#pragma once

#include "avx512/gather.h"
#include "convert/arithmetic.h"

namespace {

constexpr int kByteValues = 256, kTableVectors = kByteValues / Bytes::kSize;
constexpr Index kLeastLookedUp = 8 * kByteValues;  // elements that pay for working a table out

// What one channel makes of every byte, with a table for each byte of the result.
template <int Size>
struct Results {
  Bytes tables[Size][kTableVectors];
};

template <class From, class To>
TP_NOINLINE void work_out(Results<To::kSize>& results, const Byte* values, const tp_table& table) {
  const auto value = [&](tp_row r, int) { return Floats::all(load_scalar<float>(values + r * table.row_bytes)); };
  Byte all[kByteValues];
  for (int i = 0; i < kByteValues; ++i) all[i] = Byte(i);
  with_math<From, To>(table, [&](auto math) {
    _Pragma("GCC unroll 1") for (int part = 0; part < kTableVectors; ++part) {
      const auto load = [&](int i) { return From::load(all + part * kBlockSize + i * kFloats); };
      Bytes numbers[To::kSize];
      decltype(math)::template convert<To>(reinterpret_cast<Byte*>(numbers), load, table.options, value);
      TP_UNROLL for (int byte = 0; byte < To::kSize; ++byte) {
        const Bytes places = tabulate([=](Byte i) { return i * To::kSize + byte; });
        results.tables[byte][part] = permute<To::kSize>(numbers, places);
      }
    }
  });
}

// Turns pixels of at most K bytes into `Planes` rows of ones of `Width` bytes, which hold `Live` results and padding.
template <int K, int Size, int Planes, int Live, int Width, bool Stream>
struct LookUp {
  static constexpr int kChannels = Planes * Live;
  static constexpr bool kStreams = Stream;

  static TP_NOINLINE void run(const tp_box& box, const Results<Size>* shared, Byte* target, const Byte* source) {
    const tp_loop pixels = box.middle, channels = box.inner;  // copies, which no store can touch, stay in registers
    const Footprint footprint(channels, pixels.source, Bytes::kSize, 1);
    const BlockMask<K> mask(footprint.size);
    Results<Size> results[kChannels];
    Bytes places[kChannels];
    TP_UNROLL for (int c = 0; c < kChannels; ++c) {
      results[c] = shared[c];
      const Byte first = Byte(c * channels.source - footprint.low), step = Byte(pixels.source);
      places[c] = tabulate([=](Byte i) TP_INLINE_LAMBDA { return first + before_zips(i, kLane / Width) * step; });
    }
    const bool fetches = tp_tuned.masks_hide_streams;
    TP_FOR_PLACES(to, from, Turns{box.outer, target, source + footprint.low}) {
      TP_FOR_PLACES(to, from, along_row(pixels, Bytes::kSize, to, from)) {
        Bytes loaded[K], woven[Width];
        if (fetches) prefetch(from + kAhead, K * Bytes::kSize);
        mask.load(loaded, from);
        TP_UNROLL for (int plane = 0; plane < Planes; ++plane, to += channels.target) {
          if (plane && plane >= channels.times) break;
          weave<1, Width, Live * Size>(woven, [&](int byte) TP_INLINE_LAMBDA {
            const int c = plane + byte / Size;
            const Bytes bytes = K * Width > 1 ? permute<K>(loaded, places[c]) : loaded[0];
            return permute<kTableVectors>(results[c].tables[byte % Size], bytes);
          });
          TP_UNROLL for (int i = 0; i < Width; ++i) put_line<Stream>(woven[i], to + i * Bytes::kSize);
        }
      }
    }
  }
};

// The middle loop has uint8 pixels, and the inner one their channels.
template <class To, class Way>
void look_up_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  Results<To::kSize> results[Way::kChannels];
  for (Index c = 0; c < Way::kChannels; ++c) {
    if (c < box->inner.times) work_out<Integer8<false>, To>(results[c], values + c * box->inner.second, table);
    else results[c] = {};
  }
  Way::run(*box, results, target, source);
  if (Way::kStreams) finish_streaming();
}

// The inner loop has runs of any type of one byte, each with one set of option values.
template <class From, class To, bool Stream>
void look_up_runs(const tp_box* box, Byte* target, const Byte* source, const Byte* values, Byte* header) {
  const tp_table table = load_scalar<tp_table>(header);
  const tp_loop outer = box->outer, middle = box->middle;
  const tp_box alike = {middle.second ? tp_loop{1} : middle, box->inner, {1}};
  Results<To::kSize> results;
  const Byte* known = nullptr;
  for (Index o = 0; o < outer.times; ++o, target += outer.target, source += outer.source, values += outer.second) {
    for (Index m = 0; m < middle.times; m += alike.outer.times) {
      if (known != values + m * middle.second) work_out<From, To>(results, known = values + m * middle.second, table);
      LookUp<1, To::kSize, 1, 1, To::kSize, Stream>::run(alike, &results, target + m * middle.target,
                                                         source + m * middle.source);
    }
  }
  if (Stream) finish_streaming();
}

// Calls `use` with the target's codec, if tables pay for so many rows with one set of option values.
template <class Use>
TP_INLINE tp_kernel with_looked_up(const tp_box& box, Index rows, Index length, Use use) {
  if (length < Bytes::kSize || rows * length < kLeastLookedUp) return nullptr;
  return with_codec(box.target_type, [&](auto to) -> tp_kernel {
    if constexpr (decltype(to)::kSize <= 2) return use(to);
    else return nullptr;
  });
}

template <bool Stream>
tp_kernel pick_look_up_pixels(const tp_box& box) {
  return with_looked_up(box, box.outer.times, box.middle.times, [&](auto to) {
    return with_at_least<3, 4>(greater(box.middle.source, box.inner.times), [&](auto loads) {
      return with_at_least<3, 4>(box.inner.times, [&](auto channels) -> tp_kernel {
        using To = decltype(to);
        constexpr int K = decltype(loads)::value, kLive = lesser(K, channels.value), kSize = To::kSize;
        if (box.middle.target == kSize) return look_up_pixels<To, LookUp<K, kSize, kLive, 1, kSize, false>>;
        if constexpr (__is_same(To, Float16)) {
          if (box.middle.target == 4 && box.padding) return look_up_pixels<To, LookUp<K, kSize, 1, 1, 4, Stream>>;
          if (box.middle.target == 4) return look_up_pixels<To, LookUp<K, kSize, 1, 2, 4, Stream>>;
        }
        if constexpr (kSize == 2) {
          if (box.middle.target == kLane) return look_up_pixels<To, LookUp<K, kSize, 1, kLive, kLane, Stream>>;
        }
        return look_up_pixels<To, LookUp<K, kSize, 1, kLive, 4 * kSize, Stream>>;
      });
    });
  });
}

// Any byte but 0 is true.
struct Boolean : Codec<1> {
  static TP_INLINE Floats load(const Byte* from) { return to_floats(min(Ints::load_u8(from), Ints::all(1))); }
};

template <bool Stream>
tp_kernel pick_look_up_runs(const tp_box& box) {
  if (box.inner.second) return nullptr;
  const Index alike = box.middle.second ? 1 : box.middle.times * (box.outer.second ? 1 : box.outer.times);
  return with_looked_up(box, alike, box.inner.times, [&](auto to) {
    using To = decltype(to);
    if (box.source_type == TP_BOOL) return tp_kernel(look_up_runs<Boolean, To, Stream>);
    return with_codec(box.source_type, [](auto from) -> tp_kernel {
      if constexpr (decltype(from)::kSize == 1) return look_up_runs<decltype(from), To, Stream>;
      else return nullptr;
    });
  });
}

}  // namespace
