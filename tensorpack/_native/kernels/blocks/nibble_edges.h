// Half bytes, one at a time. An address that counts half bytes is twice a byte's, plus one for its high half.
//
// The portable kernels are made of these, and the others finish their runs with them.
#pragma once

#include "vec/base.h"

namespace {

inline Byte* byte_at(const Byte* nibble) { return (Byte*)(uintptr_t(nibble) >> 1); }
inline int shift_at(const Byte* nibble) { return uintptr_t(nibble) & 1 ? 4 : 0; }

// The byte's other half may be another thread's to write.
inline void put_nibble(Byte* nibble, int code) {
  const int shift = shift_at(nibble), old = __atomic_load_n(byte_at(nibble), __ATOMIC_RELAXED);
  __atomic_fetch_xor(byte_at(nibble), Byte((old ^ code << shift) & 15 << shift), __ATOMIC_RELAXED);
}

// Element i of a run comes from this place in the source's. `order` rearranges each lane, or each part of one, alike.
inline Index place_of(Index i, const Byte* order) { return (i & -kLane) + order[i % kLane]; }

// What splitting makes of each code: itself, or the same number in a type of eight bits.
inline const Byte* widened_codes(const tp_box& box) {
  static constexpr Byte kSame[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  static constexpr Byte kInt8[] = {0, 1, 2, 3, 4, 5, 6, 7, 0xF8, 0xF9, 0xFA, 0xFB, 0xFC, 0xFD, 0xFE, 0xFF};
  static constexpr Byte kFp8[] = {0x00, 0x30, 0x38, 0x3C, 0x40, 0x44, 0x48, 0x4C,
                                  0x80, 0xB0, 0xB8, 0xBC, 0xC0, 0xC4, 0xC8, 0xCC};
  return box.target_type == TP_INT8 ? kInt8 : box.target_type == TP_FP8 ? kFp8 : kSame;
}

// Joining saturates integers of eight bits. With its top bit flipped, a signed one compares as an unsigned one does.
struct Saturation {
  Byte flip = 0, least = 0, most = 255;

  explicit Saturation(const tp_box& box) {
    if (box.source_type == TP_INT8) flip = 128, least = 128 - 8, most = 128 + 7;
    if (box.source_type == TP_UINT8) most = 15;
  }
  int operator()(Byte number) const { return lesser(greater(Byte(number ^ flip), least), most) & 15; }
};

inline void split_some(Byte* to, const Byte* nibbles, Index count, const Byte* order, const Byte* widened) {
  for (Index i = 0; i < count; ++i) {
    const Byte* nibble = nibbles + place_of(i, order);
    to[i] = widened[*byte_at(nibble) >> shift_at(nibble) & 15];
  }
}

inline void join_some(Byte* nibbles, const Byte* from, Index count, const Byte* order, Saturation saturated) {
  const auto code = [&](Index i) { return saturated(from[place_of(i, order)]); };
  Index i = 0;
  if (shift_at(nibbles)) put_nibble(nibbles, code(i++));
  for (; i + 1 < count; i += 2) *byte_at(nibbles + i) = Byte(code(i) | code(i + 1) << 4);
  if (i < count) put_nibble(nibbles + i, code(i));
}

inline void zero_nibbles(Byte* nibbles, Index count) {
  if (shift_at(nibbles)) put_nibble(nibbles++, 0), --count;
  memset(byte_at(nibbles), 0, count / 2);
  if (count % 2) put_nibble(nibbles + count - 1, 0);
}

template <class Run>
TP_INLINE void each_run(const tp_box& box, Byte* target, const Byte* source, Run run) {
  const tp_loop outer = box.outer, middle = box.middle;
  for (Index o = 0; o < outer.times; ++o)
    for (Index m = 0; m < middle.times; ++m)
      run(target + o * outer.target + m * middle.target, source + o * outer.source + m * middle.source);
}

inline void tp_split_nibbles(const tp_box* box, Byte* target, const Byte* source, const Byte* order, Byte*) {
  const Byte* widened = widened_codes(*box);
  each_run(*box, target, source, [&](Byte* to, const Byte* from) { split_some(to, from, box->inner.times, order, widened); });
}

inline void tp_join_nibbles(const tp_box* box, Byte* target, const Byte* source, const Byte* order, Byte*) {
  const Saturation saturated(*box);
  each_run(*box, target, source, [&](Byte* to, const Byte* from) { join_some(to, from, box->inner.times, order, saturated); });
}

inline void tp_fill_nibbles(const tp_box* box, Byte* target, const Byte* source, const Byte*, Byte*) {
  each_run(*box, target, source, [&](Byte* to, const Byte*) { zero_nibbles(to, box->padding); });
}

}  // namespace
