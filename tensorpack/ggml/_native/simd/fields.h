// The ways in which blocks store numbers. Wide fields are little-endian, like the host.
#pragma once

#include "vec/base.h"

namespace {

template <class T>
TP_INLINE void write_field(Byte* field, T value) {
  memcpy(field, &value, sizeof value);
}

TP_INLINE float read_half(const Byte* field) { return half_to_float(load_scalar<uint16_t>(field)); }
TP_INLINE void write_half(Byte* field, float value) { write_field(field, float_to_half(value)); }

// Codes of `Bits` bits, in runs of `Run` bytes. A run's lowest bits hold its first `Run` codes, the bits above those
// the next `Run`, and so on. Split nibbles are Planes<4, n>, the 2-bit planes Planes<2, 32>.
template <int Bits, int Run>
struct Planes {
  static constexpr int kPlanes = 8 / Bits, kMask = (1 << Bits) - 1;

  static constexpr int byte_of(int e) { return e / (kPlanes * Run) * Run + e % Run; }
  static constexpr int shift_of(int e) { return e / Run % kPlanes * Bits; }

  static TP_INLINE int read_one(const Byte* field, int e) { return field[byte_of(e)] >> shift_of(e) & kMask; }

  // The codes from element e on.
  static TP_INLINE Ints read(const Byte* field, int e) {
    const Ints shifted = Ints::load_u8(field + byte_of(e)) >> shift_of(e);
    return shift_of(e) + Bits == 8 ? shifted : shifted & Ints::all(kMask);
  }

  // Stores the bits from `Lowest` up of `Count` codes.
  template <int Count, int Lowest = 0>
  static TP_INLINE void write(Byte* __restrict field, const Byte* __restrict codes) {
    for (int run = 0; run < Count / (kPlanes * Run); ++run, field += Run, codes += kPlanes * Run) {
      _Pragma("GCC unroll 1")  // unrolled first, the loop would not be vectorised
      for (int i = 0; i < Run; ++i) {
        Byte packed = 0;
        TP_UNROLL for (int p = 0; p < kPlanes; ++p) packed |= (codes[p * Run + i] >> Lowest & kMask) << p * Bits;
        field[i] = packed;
      }
    }
  }
};

// Eight scales and eight minimums of six bits each, in twelve bytes. Unpacked, each has a byte, the first lowest.
struct SixBitPack {
  static constexpr uint64_t kEach = 0x0101010101010101, kLowFour = 0x0F * kEach, kTopTwo = 0xC0 * kEach;
  uint64_t scales, minimums;

  // Byte by byte: numbers 0 to 3 have a byte of their own, and 4 to 7 its top two bits above a shared nibble.
  static TP_INLINE uint64_t early(uint64_t own) { return own & ~kTopTwo; }
  static TP_INLINE uint64_t late(uint64_t own, uint64_t shared) { return (shared & kLowFour) | (own & kTopTwo) >> 2; }

  static TP_INLINE SixBitPack read(const Byte* field) {
    const auto unpack = [](uint32_t own, uint32_t shared) { return early(own) | late(own, shared) << 32; };
    const uint32_t shared = load_scalar<uint32_t>(field + 8);
    return {unpack(load_scalar<uint32_t>(field), shared), unpack(load_scalar<uint32_t>(field + 4), shared >> 4)};
  }

  TP_INLINE void write(Byte* field) const {
    write_field<uint32_t>(field, scales | (scales >> 30 & kTopTwo));
    write_field<uint32_t>(field + 4, minimums | (minimums >> 30 & kTopTwo));
    write_field<uint32_t>(field + 8, (scales >> 32 & kLowFour) | (minimums >> 32 & kLowFour) << 4);
  }
};

}  // namespace
