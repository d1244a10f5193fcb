// How the target holds the result of a comparison: a bit for each lane on AVX-512, a lane of ones or zeros elsewhere.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <typeflow/simd/vector.hpp>
#include <typeflow/simd/vector_convert.hpp>

namespace typeflow::detail::simd {

enum class Relation { equal, unequal, less, less_or_equal };

#if defined(__AVX512BW__) && defined(__AVX512DQ__)

template <class T>
struct MaskRegister {
  using type = std::conditional_t<sizeof(T) == 1, __mmask64, std::conditional_t<sizeof(T) == 4, __mmask16, __mmask8>>;

  template <std::size_t Count>
  [[gnu::always_inline]] static type first() {
    return static_cast<type>(Count == 64 ? ~0ULL : (1ULL << Count % 64) - 1);
  }

  [[gnu::always_inline]] static bool any(type mask) { return mask != 0; }

  template <class From>
  [[gnu::always_inline]] static type from(typename MaskRegister<From>::type mask) {
    return static_cast<type>(mask);
  }

  template <Relation R>
  [[gnu::always_inline]] static type compare(Vector<T> a, Vector<T> b) {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr int code = predicate(R, _CMP_EQ_OQ, _CMP_NEQ_UQ, _CMP_LT_OQ, _CMP_LE_OQ);
      if constexpr (sizeof(T) == 4) return _mm512_cmp_ps_mask(a, b, code);
      if constexpr (sizeof(T) == 8) return _mm512_cmp_pd_mask(a, b, code);
    } else {
      constexpr int code = predicate(R, _MM_CMPINT_EQ, _MM_CMPINT_NE, _MM_CMPINT_LT, _MM_CMPINT_LE);
      const auto left = reinterpret<__m512i>(a), right = reinterpret<__m512i>(b);
      if constexpr (std::is_same_v<T, std::uint8_t>) return _mm512_cmp_epu8_mask(left, right, code);
      if constexpr (std::is_same_v<T, std::int8_t>) return _mm512_cmp_epi8_mask(left, right, code);
      if constexpr (sizeof(T) == 4) return _mm512_cmp_epi32_mask(left, right, code);
      if constexpr (sizeof(T) == 8) return _mm512_cmp_epi64_mask(left, right, code);
    }
  }

  [[gnu::always_inline]] static Vector<T> blend(type mask, Vector<T> yes, Vector<T> no) {
    if constexpr (std::is_same_v<T, float>) {
      return _mm512_mask_blend_ps(mask, no, yes);
    } else if constexpr (std::is_same_v<T, double>) {
      return _mm512_mask_blend_pd(mask, no, yes);
    } else {
      const auto set = reinterpret<__m512i>(yes), clear = reinterpret<__m512i>(no);
      if constexpr (sizeof(T) == 1) return reinterpret<Vector<T>>(_mm512_mask_blend_epi8(mask, clear, set));
      if constexpr (sizeof(T) == 4) return reinterpret<Vector<T>>(_mm512_mask_blend_epi32(mask, clear, set));
      if constexpr (sizeof(T) == 8) return reinterpret<Vector<T>>(_mm512_mask_blend_epi64(mask, clear, set));
    }
  }

 private:
  static constexpr int predicate(Relation relation, int equal, int unequal, int less, int less_or_equal) {
    const int codes[] = {equal, unequal, less, less_or_equal};
    return codes[static_cast<int>(relation)];
  }
};

#else

template <class T>
struct MaskRegister {
  using type = Vector<SignedOf<T>>;

  template <std::size_t Count>
  [[gnu::always_inline]] static type first() {
    return ones_before<Count>(std::make_index_sequence<lanes_of<T>>{});
  }

  [[gnu::always_inline]] static bool any(type mask) {
#if defined(__AVX__) && !defined(__AVX512F__)
    return !_mm256_testz_si256(reinterpret<__m256i>(mask), reinterpret<__m256i>(mask));
#elif defined(__SSE2__) && !defined(__AVX__)
    return _mm_movemask_epi8(reinterpret<__m128i>(mask)) != 0;
#else
    const auto words = reinterpret<Vector<std::uint64_t>>(mask);
    std::uint64_t found = 0;
    for (std::size_t i = 0; i < lanes_of<std::uint64_t>; ++i) found |= words[i];
    return found != 0;
#endif
  }

  template <class From>
  [[gnu::always_inline]] static type from(typename MaskRegister<From>::type mask) {
    return convert_vector<SignedOf<T>, SignedOf<From>>(mask);
  }

  template <Relation R>
  [[gnu::always_inline]] static type compare(Vector<T> a, Vector<T> b) {
    if constexpr (R == Relation::equal) return reinterpret<type>(a == b);
    if constexpr (R == Relation::unequal) return reinterpret<type>(a != b);
    if constexpr (R == Relation::less) return reinterpret<type>(a < b);
    if constexpr (R == Relation::less_or_equal) return reinterpret<type>(a <= b);
  }

  [[gnu::always_inline]] static Vector<T> blend(type mask, Vector<T> yes, Vector<T> no) {
#if defined(__AVX2__)
    return mask < 0 ? yes : no;  // The blend instructions read only the sign.
#else
    return reinterpret<Vector<T>>((mask & reinterpret<type>(yes)) | (~mask & reinterpret<type>(no)));
#endif
  }

 private:
  template <std::size_t Count, std::size_t... I>
  [[gnu::always_inline]] static type ones_before(std::index_sequence<I...>) {
    return type{(I < Count ? -1 : 0)...};
  }
};

#endif

}  // namespace typeflow::detail::simd
