// Conversion between elements of different sizes, with lane i going to lane i. xsimd 8 does that only through memory,
// an element at a time, and so does g++ 12 for bytes, which is why those have intrinsics here.
#pragma once

#include <cstdint>
#include <type_traits>

#include <typeflow/simd/as_written.hpp>
#include <typeflow/simd/vector.hpp>

namespace typeflow::detail::simd {

/// Sign- or zero-extends the first bytes.
template <class Byte>
[[gnu::always_inline]] inline Vector<std::int32_t> widen_bytes(Vector<Byte> bytes) {
  using Result = Vector<std::int32_t>;
#if TYPEFLOW_X86
  [[maybe_unused]] constexpr bool is_signed = std::is_signed_v<Byte>;
  [[maybe_unused]] const auto low = reinterpret<__m128i>(slice_lanes<0, 2>(reinterpret<Vector<std::int64_t>>(bytes)));
#endif
#if TYPEFLOW_X86 && defined(__AVX512F__)
  return reinterpret<Result>(is_signed ? _mm512_maskz_cvtepi8_epi32(0xffff, low)
                                       : _mm512_maskz_cvtepu8_epi32(0xffff, low));
#elif TYPEFLOW_X86 && defined(__AVX2__)
  return reinterpret<Result>(is_signed ? _mm256_cvtepi8_epi32(low) : _mm256_cvtepu8_epi32(low));
#elif TYPEFLOW_X86 && !defined(__AVX__)
  const __m128i twice = _mm_unpacklo_epi8(low, low);
  const __m128i four_times = _mm_unpacklo_epi16(twice, twice);
  return reinterpret<Result>(is_signed ? _mm_srai_epi32(four_times, 24) : _mm_srli_epi32(four_times, 24));
#else
  return __builtin_convertvector(slice_lanes<0, lanes_of<std::int32_t>>(bytes), Result);
#endif
}

/// Keeps the low byte of each lane.
template <class Byte>
[[gnu::always_inline]] inline Vector<Byte> narrow_to_bytes(Vector<std::int32_t> words) {
#if TYPEFLOW_X86 && defined(__AVX512F__)
  return reinterpret<Vector<Byte>>(
      fill_register<false>(_mm512_maskz_cvtepi32_epi8(0xffff, reinterpret<__m512i>(words))));
#elif TYPEFLOW_X86
  const auto masked = reinterpret<Vector<long long>>(words & 0xff);
  const __m128i zero{};
#if defined(__AVX__)
  const __m128i shorts = _mm_packs_epi32(slice_lanes<0, 2>(masked), slice_lanes<2, 2>(masked));
#else
  const __m128i shorts = _mm_packs_epi32(masked, zero);
#endif
  return reinterpret<Vector<Byte>>(fill_register<false>(_mm_packus_epi16(shorts, zero)));
#else
  return fill_register<false>(__builtin_convertvector(words, Vector<Byte, lanes_of<std::int32_t>>));
#endif
}

/// As static_cast on each lane, so a float must be in the range of the integer it becomes. Where four-byte lanes
/// outnumber those that they came from, they repeat them, as the spare lanes of a load do.
template <class To, class From>
[[gnu::always_inline]] inline Vector<To> convert_vector(Vector<From> from) {
  if constexpr (sizeof(To) == sizeof(From)) {
    return __builtin_convertvector(from, Vector<To>);
  } else if constexpr (sizeof(From) == 1) {
    return convert_vector<To, std::int32_t>(widen_bytes<From>(from));
  } else if constexpr (sizeof(To) == 1) {
    return narrow_to_bytes<To>(convert_vector<std::int32_t, From>(from));
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return fill_register<true>(__builtin_convertvector(from, Vector<To, lanes_of<From>>));
#if TYPEFLOW_X86 && defined(__AVX512F__)
  } else if constexpr (std::is_same_v<From, std::int32_t> && std::is_same_v<To, double>) {
    // The form below crashes GCC 12 at -O0.
    return _mm512_maskz_cvtepi32_pd(0xff, reinterpret<__m256i>(slice_lanes<0, 8>(from)));
#endif
  } else {
    // Widening all the lanes and dropping half is one instruction; GCC takes four to widen half of them.
    const auto wide = __builtin_convertvector(with_every_lane_computed(from), Vector<To, lanes_of<From>>);
    Vector<To> first_half;
    __builtin_memcpy(&first_half, &wide, sizeof first_half);
    return first_half;
  }
}

}  // namespace typeflow::detail::simd
