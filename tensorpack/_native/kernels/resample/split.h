// Takes one row of pixels apart into planes. Rows may be short, so a call sets up next to nothing.
#pragma once

namespace {

// Byte i of the table of channel c and vector v picks pixel i's channel, if that lies in vector v.
template <int Pixel>
struct SplitTables {
  Byte picks[Pixel][Pixel][kLane] = {};
  Byte anywhere[Pixel][64] = {};  // for a shuffle that spans all the vectors

  constexpr SplitTables() {
    for (int c = 0; c < Pixel; ++c) {
      for (int i = 0; i < 64; ++i) anywhere[c][i] = Byte(i * Pixel + c);
      for (int v = 0; v < Pixel; ++v)
        for (int i = 0; i < kLane; ++i) picks[c][v][i] = anywhere[c][i] / kLane == v ? anywhere[c][i] % kLane : 0x80;
    }
  }
};

template <int Pixel>
constexpr SplitTables<Pixel> kSplitTables;

template <int Pixel>
TP_INLINE void load_planes(Bytes (&planes)[Pixel], const Byte* from) {
  if constexpr (Pixel == 1) {
    planes[0] = Bytes::load(from);
  } else {
#if defined(TP_STRUCTURE_ROWS)
    Bytes::load_structures<1, Pixel>(planes, from);
#elif defined(TP_TIER_AVX512)
    Bytes pixels[Pixel];
    TP_UNROLL for (int v = 0; v < Pixel; ++v) pixels[v] = Bytes::load(from + v * Bytes::kSize);
    TP_UNROLL for (int c = 0; c < Pixel; ++c)
      planes[c] = permute<Pixel>(pixels, Bytes::load(kSplitTables<Pixel>.anywhere[c]));
#else
    TP_UNROLL for (int v = 0; v < Pixel; ++v) {
      const Bytes pixels = Bytes::load_lanes(from + v * kLane, Pixel * kLane);
      TP_UNROLL for (int c = 0; c < Pixel; ++c) {
        const Bytes part = shuffle(pixels, Bytes::repeat_lane(kSplitTables<Pixel>.picks[c][v]));
        planes[c] = v ? planes[c] | part : part;
      }
    }
#endif
  }
}

// The last vector overlaps the one before it. A last pixel with a spare byte goes alone: the source may end there.
template <int Pixel, int Channels>
void split_pixels(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const Index width = box->inner.times - (Channels < Pixel), last = width - Bytes::kSize, step = box->middle.target;
  const auto split = [&](Index x) TP_INLINE_LAMBDA {
    Bytes planes[Pixel];
    load_planes(planes, source + x * Pixel);
    TP_UNROLL for (int c = 0; c < Channels; ++c) planes[c].store(target + c * step + x);
  };
  for (Index x = 0; x < last; x += Bytes::kSize) split(x);
  split(last);
  for (int c = 0; Channels < Pixel && c < Channels; ++c) target[c * step + width] = source[width * Pixel + c];
}

// Channels that are not side by side.
template <int Pixel>
void split_each(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  const tp_loop channels = box->middle;
  for (Index c = 0; c < channels.times; ++c)
    split_pixels<Pixel, 1>(box, target + c * channels.target, source + c * channels.source, nullptr, nullptr);
}

inline tp_kernel pick_split_row(const tp_box& box) {
  const Index pixel = box.inner.source, together = box.middle.source == 1 ? box.middle.times : 1;
  if (box.inner.times <= Bytes::kSize || pixel < 1 || pixel > 4) return nullptr;
  if (pixel == 3 && together == 3) return split_pixels<3, 3>;
  if (pixel == 4 && together >= 3) return together == 3 ? split_pixels<4, 3> : split_pixels<4, 4>;
  return with_at_least<1, 2, 3, 4>(pixel, [](auto size) -> tp_kernel { return split_each<size.value>; });
}

}  // namespace
