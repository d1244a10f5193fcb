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

inline constexpr bool has_vectors = TYPEFLOW_X86 || TYPEFLOW_NEON || TYPEFLOW_WASM;

#if TYPEFLOW_X86 && (defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__)) || !defined(__AVX__))
#define TYPEFLOW_MULTIPLIES_PAIRS 1

/// Each lane of `a` and `b` is a pair of int16. The sum of their two products.
[[gnu::always_inline]] inline Words multiply_pairs(Words a, Words b) {
  const auto x = reinterpret<Vector<long long>>(a.raw());
  const auto y = reinterpret<Vector<long long>>(b.raw());
#if defined(__AVX512BW__)
  return Words::from_raw(_mm512_madd_epi16(x, y));
#elif defined(__AVX2__)
  return Words::from_raw(_mm256_madd_epi16(x, y));
#else
  return Words::from_raw(_mm_madd_epi16(x, y));
#endif
}
#else
#define TYPEFLOW_MULTIPLIES_PAIRS 0
#endif

#if TYPEFLOW_X86 && (defined(__AVX512VNNI__) || (defined(__AVXVNNI__) && !defined(__AVX512F__)))
using DotInput = std::uint8_t;
using DotWeight = std::int8_t;

[[gnu::always_inline]] inline Words add_dots(Words sums, Words inputs, Words weights) {
  // With the intrinsic, g++ 12 copies each sum to another register and back at every step.
  Vector<std::int32_t> raw = sums.raw();
#if defined(__AVX512VNNI__)
  __asm__("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(raw) : "v"(inputs.raw()), "v"(weights.raw()));
#else
  __asm__("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(raw) : "x"(inputs.raw()), "x"(weights.raw()));
#endif
  return Words::from_raw(raw);
}

#elif TYPEFLOW_NEON == 64 && defined(__ARM_FEATURE_DOTPROD)
using DotInput = std::int8_t;
using DotWeight = std::int8_t;

[[gnu::always_inline]] inline Words add_dots(Words sums, Words inputs, Words weights) {
  return Words::from_raw(
      vdotq_s32(sums.raw(), reinterpret<int8x16_t>(inputs.raw()), reinterpret<int8x16_t>(weights.raw())));
}

#elif TYPEFLOW_MULTIPLIES_PAIRS
using DotInput = std::int16_t;
using DotWeight = std::int16_t;

[[gnu::always_inline]] inline Words add_dots(Words sums, Words inputs, Words weights) {
  return sums + multiply_pairs(inputs, weights);
}

#else
using DotInput = std::int32_t;
using DotWeight = std::int32_t;

[[gnu::always_inline]] inline Words add_dots(Words sums, Words inputs, Words weights) {
  return sums + inputs * weights;
}
#endif

inline constexpr std::size_t dot_length = sizeof(std::int32_t) / sizeof(DotInput);

/// A factor that fits 16 bits, in the form that `multiply_short` takes.
[[gnu::always_inline]] inline Words as_short_factor(Words factor) {
  return TYPEFLOW_MULTIPLIES_PAIRS ? factor & 0xffff : factor;
}

/// The product of lanes that fit 16 bits, which x86 finds sooner than that of any two.
[[gnu::always_inline]] inline Words multiply_short(Words x, Words short_factor) {
#if TYPEFLOW_MULTIPLIES_PAIRS
  return multiply_pairs(x, short_factor);
#else
  return x * short_factor;
#endif
}

#undef TYPEFLOW_MULTIPLIES_PAIRS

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
