// Which pairs of types have a loop of their own. One for every pair would take three times as long to compile.
#pragma once

#include "convert/wide_codecs.h"

namespace {

template <class A, class... Listed>
constexpr bool kIsOneOf = (__is_same(A, Listed) || ...);

template <class Type>
constexpr bool kIsWide = Type::kSize > 4 || (Type::kInteger && Type::kSize > 1);

template <class From, class To>
constexpr bool converts_directly() {
  if (kIsOneOf<From, Float32> || kIsOneOf<To, Float32>) return From::kSize <= 2 || kIsOneOf<From, Float32, Integer32>;
  if (kIsWide<From> || kIsWide<To>) return From::kSize == 2 && kIsOneOf<To, Float16>;
  if (From::kSize == 1 && To::kSize == 1) return From::kInteger && kIsOneOf<To, From, Integer8<true>>;
  return !kIsOneOf<From, BFloat16> || !kIsOneOf<To, Integer8<false>>;
}

// Calls `use` with the box's codecs, if they are such a pair.
template <class Use>
TP_INLINE tp_kernel with_direct_pair(const tp_box& box, Use use) {
  return with_any_codec(box.source_type, [&](auto from) {
    using From = decltype(from);
    return with_any_codec(box.target_type, [&](auto to) -> tp_kernel {
      if constexpr (converts_directly<From, decltype(to)>()) return use(From(), to);
      else return nullptr;
    });
  });
}

}  // namespace
