// Makes a type's routines for one block, and for one batch, into an entry of a tier's table.
#pragma once

#include "groups.h"
#include "table.h"

namespace {

template <class Type>
void decode_blocks(const Byte* __restrict blocks, float* __restrict values, Index count) {
  for (Index i = 0; i < count; ++i) Type::decode(blocks + i * Type::kBytes, values + i * Type::kValues);
}

// Encoders take a whole batch, so the last few blocks go through a zero-padded one.
template <class Type>
void encode_blocks(const float* values, Byte* blocks, Index count) {
  constexpr int kBlocks = kBatch / Type::kValues;
  for (; count >= kBlocks; count -= kBlocks, values += kBatch, blocks += kBlocks * Type::kBytes) {
    Type::encode(values, blocks);
  }
  if (count == 0) return;
  float padded[kBatch] = {};
  Byte encoded[kBlocks * Type::kBytes];
  memcpy(padded, values, count * Type::kValues * sizeof(float));
  Type::encode(padded, encoded);
  memcpy(blocks, encoded, count * Type::kBytes);
}

template <class Type>
constexpr TpCodec kCodec = {decode_blocks<Type>, encode_blocks<Type>};

struct NamedCodec {
  const char* name;
  TpCodec codec;
};

// Null where the type has none.
template <int N>
TpCodec codec_named(const NamedCodec (&codecs)[N], const char* type_name) {
  for (const NamedCodec& entry : codecs) {
    if (!strcmp(entry.name, type_name)) return entry.codec;
  }
  return {};
}

}  // namespace
