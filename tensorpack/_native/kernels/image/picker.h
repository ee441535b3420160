// Takes the pairs (R, G) and (G, B) out of pixels of three or four bytes, whose first three are the channels.
#pragma once

#include "image/tables.h"

namespace {

// Adds `first` and `second` to the bytes of every pair.
TP_INLINE Bytes plus_places(Bytes table, Index first, Index second) {
  return as_bytes(as_ints(table) + Ints::all(int32_t((first + second * 256) * 0x10001)));
}

// It picks from half of a vector's pixels, and reads no further than the last one's channels. `red` is 0 or 2.
#ifdef TP_TIER_AVX512

// The second load overlaps the first, and has the later half of the pixels.
template <int Size>
struct Picker {
  static constexpr int kPixels = Bytes::kSize / 2, kSecondLoad = (kPixels - 1) * Size + 3 - Bytes::kSize;
  Bytes tables[2];

  static constexpr int start(int i) { return i / 2 * Size + (i < kPixels ? 0 : Bytes::kSize - kSecondLoad); }

  explicit TP_INLINE Picker(Index red)
      : tables{plus_places(table_of<start>(), red, 1), plus_places(table_of<start>(), 1, 2 - red)} {}
  TP_INLINE void operator()(Bytes& front, Bytes& back, const Byte* from) const {
    const Bytes pixels[] = {Bytes::load(from), Bytes::load(from + kSecondLoad)};
    front = permute<2>(pixels, tables[0]), back = permute<2>(pixels, tables[1]);
  }
};

#else

// Each lane has eight pixels of its sixteen, in two loads that overlap.
template <int Size>
struct Picker {
  static constexpr int kPixels = kLane / 2, kSecondLoad = (kPixels - 1) * Size + 3 - kLane;
  Bytes tables[2];

  static constexpr int start(int i) { return i / 2 % 4 * Size; }

  explicit TP_INLINE Picker(Index red) {
    tables[0] = zip_low<8>(plus_places(table_of<start>(), red, 1), plus_places(table_of<start>(), 1, 2 - red));
    tables[1] = plus_places(tables[0], 4 * Size - kSecondLoad, 4 * Size - kSecondLoad);
  }
  TP_INLINE void operator()(Bytes& front, Bytes& back, const Byte* from) const {
    const Bytes low = shuffle(Bytes::load_lanes(from, kLane * Size), tables[0]);
    const Bytes high = shuffle(Bytes::load_lanes(from + kSecondLoad, kLane * Size), tables[1]);
    front = zip_low<8>(low, high), back = zip_high<8>(low, high);
  }
};

#endif

}  // namespace
