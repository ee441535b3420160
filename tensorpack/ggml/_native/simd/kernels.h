// Instantiates every kernel over the vector layer that was included first.
#pragma once

#include "codec.h"
#include "grid_search.h"
#include "iq4.h"
#include "k_quants.h"
#include "plain.h"
#include "simple.h"
#include "weave.h"

namespace {

template <class T>
constexpr TpCodec kCast = {cast_from<T>, cast_to<T>, nullptr};

TpCodec find_codec(const char* type_name) {
  static constexpr NamedCodec kCodecs[] = {
      {"i8", kCast<int8_t>},
      {"i16", kCast<int16_t>},
      {"i32", kCast<int32_t>},
      {"i64", kCast<int64_t>},
      {"f64", kCast<double>},
      {"f32", kCast<float>},
      {"f16", {widen<Float16>, narrow<Float16>, nullptr}},
      {"bf16", {widen<BFloat16>, narrow<BFloat16>, nullptr}},
      {"q4_0", kByEither<Centred<4>>},
      {"q5_0", kByEither<Centred<5>>},
      {"q4_1", kByEither<FromMinimum<4>>},
      {"q5_1", kByEither<FromMinimum<5>>},
      {"q8_0", kByRule<SignedBytes<false>>},
      {"q8_1", kByRule<SignedBytes<true>>},
      {"q2_K", kBySearch<Q2_K>},
      {"q3_K", kBySearch<Q3_K>},
      {"q4_K", kBySearch<SixBitScaled<4>>},
      {"q5_K", kBySearch<SixBitScaled<5>>},
      {"q6_K", kBySearch<Q6_K>},
      {"iq4_nl", kBySearch<IQ4_NL>},
      {"iq4_xs", kBySearch<IQ4_XS>},
  };
  return codec_named(kCodecs, type_name);
}

constexpr TpGgmlKernels kKernels = {find_codec, search_grid, all_within, find_weaver};

}  // namespace
