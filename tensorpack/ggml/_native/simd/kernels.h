// Instantiates every kernel over the vector layer that was included first.
#pragma once

#include "codec.h"
#include "iq4.h"
#include "k_quants.h"
#include "plain.h"
#include "simple.h"
#include "weave.h"

namespace {

template <class T>
constexpr TpCodec kCast = {cast_from<T>, cast_to<T>};

TpCodec find_codec(const char* type_name) {
  static constexpr NamedCodec kCodecs[] = {
      {"i8", kCast<int8_t>},
      {"i16", kCast<int16_t>},
      {"i32", kCast<int32_t>},
      {"i64", kCast<int64_t>},
      {"f64", kCast<double>},
      {"f32", kCast<float>},
      {"f16", {widen<Float16>, narrow<Float16>}},
      {"bf16", {widen<BFloat16>, narrow<BFloat16>}},
      {"q4_0", kCodec<Centred<4>>},
      {"q5_0", kCodec<Centred<5>>},
      {"q4_1", kCodec<FromMinimum<4>>},
      {"q5_1", kCodec<FromMinimum<5>>},
      {"q8_0", kCodec<SignedBytes<false>>},
      {"q8_1", kCodec<SignedBytes<true>>},
      {"q2_K", kCodec<Q2_K>},
      {"q3_K", kCodec<Q3_K>},
      {"q4_K", kCodec<SixBitScaled<4>>},
      {"q5_K", kCodec<SixBitScaled<5>>},
      {"q6_K", kCodec<Q6_K>},
      {"iq4_nl", kCodec<IQ4_NL>},
      {"iq4_xs", kCodec<IQ4_XS>},
  };
  return codec_named(kCodecs, type_name);
}

constexpr TpGgmlKernels kKernels = {find_codec, all_within, find_weaver};

}  // namespace
