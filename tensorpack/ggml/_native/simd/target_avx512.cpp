#include "vec_avx512.h"
// After the vector layer that they are to use.
#include "codec.h"
#include "iq4.h"
#include "k_quants.h"
#include "simple.h"

extern const TpGgmlKernels tp_ggml_avx2;

namespace {

// These were timed ahead of AVX2's. The other types have too little arithmetic to gain, and so has interleaving.
TpCodec find_codec(const char* type_name) {
  static constexpr NamedCodec kCodecs[] = {
      {"q5_0", kCodec<Centred<5>>},
      {"q5_1", kCodec<FromMinimum<5>>},
      {"q2_K", kCodec<Q2_K>},
      {"q3_K", kCodec<Q3_K>},
      {"q4_K", kCodec<SixBitScaled<4>>},
      {"q5_K", kCodec<SixBitScaled<5>>},
      {"q6_K", kCodec<Q6_K>},
      {"iq4_nl", kCodec<IQ4_NL>},
  };
  const TpCodec codec = codec_named(kCodecs, type_name);
  return codec.decode ? codec : tp_ggml_avx2.codec(type_name);
}

bool all_within(const float* values, Index count, float limit) { return tp_ggml_avx2.all_within(values, count, limit); }

TpWeave find_weaver(int rows, int width, int field_size, bool undo) {
  return tp_ggml_avx2.weaver(rows, width, field_size, undo);
}

}  // namespace

extern const TpGgmlKernels tp_ggml_avx512 = {find_codec, all_within, find_weaver};
