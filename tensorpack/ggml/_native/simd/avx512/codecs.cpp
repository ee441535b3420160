#include "vec/vec.h"
// After the vector layer that they are to use.
#include "simd/codec.h"
#include "simd/grid_search.h"
#include "simd/iq4.h"
#include "simd/k_quants.h"
#include "simd/simple.h"

namespace avx2 {
extern const TpGgmlKernels ggml;
}

namespace {

// These were timed ahead of AVX2's. The other types have too little arithmetic to gain, and so has interleaving.
TpCodec find_codec(const char* type_name) {
  static constexpr NamedCodec kCodecs[] = {
      {"q5_0", kByEither<Centred<5>>},
      {"q5_1", kByEither<FromMinimum<5>>},
      {"q2_K", kBySearch<Q2_K>},
      {"q3_K", kBySearch<Q3_K>},
      {"q4_K", kBySearch<SixBitScaled<4>>},
      {"q5_K", kBySearch<SixBitScaled<5>>},
      {"q6_K", kBySearch<Q6_K>},
      {"iq4_nl", kBySearch<IQ4_NL>},
      {"iq4_xs", kBySearch<IQ4_XS>},
  };
  const TpCodec codec = codec_named(kCodecs, type_name);
  return codec.decode ? codec : avx2::ggml.codec(type_name);
}

bool all_within(const float* values, Index count, float limit) { return avx2::ggml.all_within(values, count, limit); }

TpWeave find_weaver(int rows, int width, int field_size, bool undo) {
  return avx2::ggml.weaver(rows, width, field_size, undo);
}

}  // namespace

namespace avx512 {
extern const TpGgmlKernels ggml = {find_codec, search_grid, all_within, find_weaver};
}
