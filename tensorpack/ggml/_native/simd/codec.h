// Makes a type's routines for one block, and for one batch, into an entry of a tier's table.
#pragma once

#include "groups.h"
#include "table.h"

namespace {

template <class Type>
void decode_blocks(const Byte* __restrict blocks, float* __restrict values, Index count) {
  for (Index i = 0; i < count; ++i) Type::decode(blocks + i * Type::kBytes, values + i * Type::kValues);
}

template <class Type>
void encode_blocks(const float* values, Byte* blocks, Index count) {
  const auto encode = [](const float* batch, const float*, Byte* encoded) { Type::encode(batch, encoded); };
  in_batches<Type::kValues, Type::kBytes>(values, nullptr, blocks, count, encode);
}

template <class Type>
void search_blocks(const float* values, const float* importance, Byte* blocks, Index count) {
  in_batches<Type::kValues, Type::kBytes>(values, importance, blocks, count, Type::search);
}

template <class Type>
constexpr TpCodec kByRule = {decode_blocks<Type>, encode_blocks<Type>, nullptr};
template <class Type>
constexpr TpCodec kBySearch = {decode_blocks<Type>, nullptr, search_blocks<Type>};
template <class Type>
constexpr TpCodec kByEither = {decode_blocks<Type>, encode_blocks<Type>, search_blocks<Type>};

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
