// Constant vectors, given by a formula.
#pragma once

namespace {

template <int (*Formula)(int)>
struct Table {
  Byte bytes[Bytes::kSize] = {};

  constexpr Table() {
    for (int i = 0; i < Bytes::kSize; ++i) bytes[i] = Byte(Formula(i));
  }
};

// Byte i is `Formula(i)`.
template <int (*Formula)(int)>
TP_INLINE Bytes table_of() {
  static constexpr Table<Formula> kTable;
  return Bytes::load(kTable.bytes);
}

// The shuffle that keeps the low byte of each word.
constexpr int low_byte(int i) { return i % 2 ? 0x80 : i % kLane; }

}  // namespace
