// Exact sums of products of bytes, in the widest steps that the processor has.
//
// One step multiplies `dot_length` inputs by as many weights in each 32-bit lane, and adds all of that to the lane:
//
//   Processor                      DotInput   DotWeight   dot_length
//   x86 with VNNI                  uint8      int8        4
//   64-bit Arm with dot products   int8       int8        4
//   Other x86                      int16      int16       2
//   Any other                      int32      int32       1
//
// x86 can also multiply bytes without VNNI, but those sums saturate, and so give wrong results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/memory.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/resize.hpp>

namespace typeflow::detail::simd {

using Words = Pack<std::int32_t>;

inline constexpr bool has_vectors = TYPEFLOW_X86 + TYPEFLOW_NEON + TYPEFLOW_WASM != 0;

/// Sums stay in this one type all through a loop. As Packs, which hold another, g++ 12 would keep two copies of each.
using DotSums = Vector<std::int32_t>;

#if TYPEFLOW_X86 && (defined(__AVX512VNNI__) || (defined(__AVXVNNI__) && !defined(__AVX512F__)))
using DotInput = std::uint8_t;
using DotWeight = std::int8_t;

[[gnu::always_inline]] inline DotSums add_dots(DotSums sums, Words inputs, Words weights) {
#if defined(__AVX512VNNI__)
  return reinterpret<DotSums>(_mm512_dpbusd_epi32(reinterpret<__m512i>(sums), inputs.batch(), weights.batch()));
#else
  return reinterpret<DotSums>(_mm256_dpbusd_avx_epi32(reinterpret<__m256i>(sums), inputs.batch(), weights.batch()));
#endif
}

#elif TYPEFLOW_X86 && (defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__)) || !defined(__AVX__))
using DotInput = std::int16_t;
using DotWeight = std::int16_t;

[[gnu::always_inline]] inline DotSums add_dots(DotSums sums, Words inputs, Words weights) {
#if defined(__AVX512BW__)
  return sums + reinterpret<DotSums>(_mm512_madd_epi16(inputs.batch(), weights.batch()));
#elif defined(__AVX2__)
  return sums + reinterpret<DotSums>(_mm256_madd_epi16(inputs.batch(), weights.batch()));
#else
  return sums + reinterpret<DotSums>(_mm_madd_epi16(inputs.batch(), weights.batch()));
#endif
}

#elif TYPEFLOW_NEON == 64 && defined(__ARM_FEATURE_DOTPROD)
using DotInput = std::int8_t;
using DotWeight = std::int8_t;

[[gnu::always_inline]] inline DotSums add_dots(DotSums sums, Words inputs, Words weights) {
  return vdotq_s32(sums, reinterpret<int8x16_t>(inputs.raw()), reinterpret<int8x16_t>(weights.raw()));
}

#else
using DotInput = std::int32_t;
using DotWeight = std::int32_t;

[[gnu::always_inline]] inline DotSums add_dots(DotSums sums, Words inputs, Words weights) {
  return sums + inputs.raw() * weights.raw();
}
#endif

inline constexpr std::size_t dot_length = sizeof(std::int32_t) / sizeof(DotInput);

/// One byte to each of the first Count lanes. The others are zero.
template <std::size_t Count, class Byte>
[[gnu::always_inline]] inline Words load_widened(const Byte* source) {
  if constexpr (has_vectors) {
    const auto bytes = load_parts<Count, 16>(reinterpret_cast<const char*>(source));
#if TYPEFLOW_X86 && defined(__AVX512F__)  // These can take their bytes straight from memory.
    return Words::from_raw(std::is_signed_v<Byte> ? _mm512_maskz_cvtepi8_epi32(0xffff, reinterpret<__m128i>(bytes))
                                                  : _mm512_maskz_cvtepu8_epi32(0xffff, reinterpret<__m128i>(bytes)));
#elif TYPEFLOW_X86 && defined(__AVX2__)
    return Words::from_raw(std::is_signed_v<Byte> ? _mm256_cvtepi8_epi32(reinterpret<__m128i>(bytes))
                                                  : _mm256_cvtepu8_epi32(reinterpret<__m128i>(bytes)));
#else
    return convert<std::int32_t>(Pack<Byte>::from_raw(fill_register<false>(bytes)));
#endif
  } else {
    Vector<std::int32_t> words{};
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane != Count; ++lane) words[lane] = source[lane];
    return Words::from_raw(words);
  }
}

/// The low byte of each of the first Count lanes.
template <std::size_t Count, class Byte>
[[gnu::always_inline]] inline void store_narrowed(Byte* target, Words words) {
#if TYPEFLOW_X86 && defined(__AVX512F__)  // By way of a whole register, g++ 12 adds four needless moves.
  store_parts<Count, 16>(reinterpret_cast<char*>(target),
                         reinterpret<Part<16>>(_mm512_maskz_cvtepi32_epi8(0xffff, words.batch())));
#else
  if constexpr (has_vectors) {
    store<Count>(target, convert<Byte>(words));
  } else {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane != Count; ++lane) target[lane] = static_cast<Byte>(words[lane]);
  }
#endif
}

/// How many bytes `store_as_inputs` converts at once.
inline constexpr std::size_t inputs_at_once = dot_length == 1 ? 1 : lanes_of<DotInput>;

/// `target[i] = source[i] - offset`, for Count bytes.
template <std::size_t Count, class Byte>
[[gnu::always_inline]] inline void store_as_inputs(DotInput* target, const Byte* source, std::int32_t offset) {
  if constexpr (Count == 1) {
    *target = static_cast<DotInput>(*source - offset);
  } else {
    using Wrapping = std::make_unsigned_t<DotInput>;
    const auto bytes = slice_lanes<0, lanes_of<DotInput>>(load_padded<Count>(source).raw());
    const auto inputs = __builtin_convertvector(bytes, Vector<Wrapping>) - static_cast<Wrapping>(offset);
    store_parts<Count * sizeof(DotInput), register_bytes>(reinterpret_cast<char*>(target),
                                                          reinterpret<Part<register_bytes>>(inputs));
  }
}

}  // namespace typeflow::detail::simd
