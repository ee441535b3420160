// R, G and B to Y, U and V, with chroma averaged, in one step; and that averaging alone. See tp_colour.
#pragma once

#include "image/rows.h"

#ifdef TP_TIER_NEON
#include "image/encode_neon.h"
#else
#include "image/encode_x86.h"
#endif

namespace {

// Each reader gives the colours from a row's pixel `at` on. The row's address is that of its first red.

struct FromPlanes {
  Index step;

  explicit TP_INLINE FromPlanes(const tp_box& box) : step(box.colour.channel_step) {}
  TP_INLINE auto operator()(const Byte* row, Index at) const {
    return colours_of(Bytes::load(row + at), Bytes::load(row + step + at), Bytes::load(row + 2 * step + at));
  }
  TP_INLINE void fetch(const Byte* row, Index at) const {
    TP_UNROLL for (int channel = 0; channel < 3; ++channel) prefetch(row + channel * step + at, Bytes::kSize);
  }
};

template <int Size>
struct FromPixels {
  Index red;
  Picker<Size> picker;

  explicit TP_INLINE FromPixels(const tp_box& box) : red(1 - box.colour.channel_step), picker(red) {}
  TP_INLINE auto operator()(const Byte* row, Index at) const { return colours_of(picker, row - red + at * Size); }
  TP_INLINE void fetch(const Byte* row, Index at) const { prefetch(row + at * Size, Bytes::kSize * Size); }
};

// How the target holds the components.
enum Storage { kFullPlanes, kHalfPlanes, kPairedChroma, kPackedPairs };

struct Targets {
  Byte *luma, *u, *v;
};

// The last pixel of an odd row, or of two. Packed pairs have room for a second luma, which is padding.
TP_NOINLINE void encode_half_cell(const tp_box& box, Targets to, const Byte* from) {
  const Index rows = box.middle.times, step = box.colour.channel_step;
  int u = 0, v = 0;
  for (Index row = 0; row < rows; ++row, from += box.middle.source) {
    const auto mixed = [&](int k) { return mix_one(box.colour.mixes[k], from[0], from[step], from[2 * step]); };
    to.luma[row * box.middle.target] = mixed(0), u += mixed(1), v += mixed(2);
  }
  *to.u = Byte((u + rows - 1) >> (rows - 1)), *to.v = Byte((v + rows - 1) >> (rows - 1));
  if (box.inner.target == 2) to.luma[2] = 0;
}

template <class Reader, Storage kStorage, int Rows>
void encode(const tp_box* box, Byte* luma, const Byte* source, const Byte* second, Byte* third) {
  const tp_loop outer = box->outer, middle = box->middle, inner = box->inner;
  const Index count = whole_cells_of(*box);
  const Reader reader(*box);
  const Component<0> to_y(box->colour.mixes[0]);
  const Component<1> to_u(box->colour.mixes[1]);
  const Component<2> to_v(box->colour.mixes[2]);
  Targets to = {luma, const_cast<Byte*>(second), third};
  const bool v_leads = to.v < to.u, chroma_leads = lesser(to.u, to.v) < to.luma;

  for (Index o = 0; o < outer.times; ++o) {
    along_pixels(count, [&](Index at) TP_INLINE_LAMBDA {
      TP_UNROLL for (int r = 0; r < Rows; ++r) {  // the hardware loses track of so many short streams
        reader.fetch(source + outer.source + r * middle.source, at);
        if (kStorage != kPackedPairs) prefetch(to.luma + outer.target + r * middle.target + at, Bytes::kSize);
      }
      const auto upper = reader(source, at);
      const Bytes y = to_y(upper);
      if constexpr (kStorage != kPackedPairs) y.store(to.luma + at);
      if constexpr (kStorage == kFullPlanes) {
        to_u(upper).store(to.u + at), to_v(upper).store(to.v + at);
        return;
      }
      Cells u = Cells::of(to_u(upper)), v = Cells::of(to_v(upper));
      if constexpr (Rows == 2) {
        const auto lower = reader(source + middle.source, at);
        to_y(lower).store(to.luma + middle.target + at);
        u = u.plus(to_u(lower)), v = v.plus(to_v(lower));
      }
      u = u.means<Rows>(), v = v.means<Rows>();
      if constexpr (kStorage == kHalfPlanes) return store_halves(to.u + (at >> 1), to.v + (at >> 1), in_halves(u, v));
      const Bytes chroma = v_leads ? paired(v, u) : paired(u, v);
      if constexpr (kStorage == kPairedChroma) chroma.store(lesser(to.u, to.v) + at);
      else if (chroma_leads) store_zipped(to.luma - 1 + 2 * at, chroma, y);
      else store_zipped(to.luma + 2 * at, y, chroma);
    });
    if (count < inner.times) {
      const Index cells = count / 2;
      const Targets last = {to.luma + count * inner.target, to.u + cells * inner.second, to.v + cells * inner.third};
      encode_half_cell(*box, last, source + count * inner.source);
    }
    source += outer.source, to.luma += outer.target, to.u += outer.second, to.v += outer.third;
  }
}

template <class Reader>
tp_kernel pick_encode_for(const tp_box& box) {
  const bool two_rows = box.middle.times == 2;
  if (box.colour.sharers == 1) return encode<Reader, kFullPlanes, 1>;
  if (box.inner.target == 2) return encode<Reader, kPackedPairs, 1>;
  if (box.inner.second == 2) return two_rows ? encode<Reader, kPairedChroma, 2> : encode<Reader, kPairedChroma, 1>;
  return two_rows ? encode<Reader, kHalfPlanes, 2> : encode<Reader, kHalfPlanes, 1>;
}

tp_kernel pick_encode(const tp_box& box) {
  if (whole_cells_of(box) < Bytes::kSize) return nullptr;
  if (box.inner.source == 1) return pick_encode_for<FromPlanes>(box);
  return box.inner.source == 3 ? pick_encode_for<FromPixels<3>>(box) : pick_encode_for<FromPixels<4>>(box);
}

// The inner loop's bytes are the means of squares, from a row of `upper` and one of `lower`.
void average(const tp_box* box, Byte* target, const Byte* upper, const Byte* lower, Byte*) {
  const tp_loop outer = box->outer;
  const Index count = box->inner.times;
  for (Index o = 0; o < outer.times; ++o, target += outer.target, upper += outer.source, lower += outer.second) {
    const auto means = [&](Index at) TP_INLINE_LAMBDA {
      return Cells::of(Bytes::load(upper + at)).plus(Bytes::load(lower + at)).means<2>();
    };
    along_pixels(count, [&](Index at) TP_INLINE_LAMBDA {
      in_halves(means(2 * at), means(2 * at + Bytes::kSize)).store(target + at);
    });
  }
}

tp_kernel pick_average(const tp_box& box) { return box.inner.times >= Bytes::kSize ? average : nullptr; }

}  // namespace
