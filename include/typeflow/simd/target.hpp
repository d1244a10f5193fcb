// The instruction set this unit is compiled for.
#pragma once

#include <cstddef>

// GCC 12 warns about the deliberately undefined registers inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

// Names the inline namespace, so that units built for different instruction sets share no symbol. A namespace can only
// be reopened by its name, hence a macro; simd.hpp undefines it.
#if defined(__AVX512BW__) && defined(__AVX512DQ__)
#define TYPEFLOW_SIMD_TARGET avx512
#elif defined(__AVX512F__)
#define TYPEFLOW_SIMD_TARGET avx512f
#elif defined(__AVX2__) && defined(__FMA__)
#define TYPEFLOW_SIMD_TARGET avx2_fma
#elif defined(__AVX2__)
#define TYPEFLOW_SIMD_TARGET avx2
#elif defined(__FMA__)
#define TYPEFLOW_SIMD_TARGET avx_fma
#elif defined(__AVX__)
#define TYPEFLOW_SIMD_TARGET avx
#elif defined(__SSE4_1__)
#define TYPEFLOW_SIMD_TARGET sse4
#elif defined(__SSE2__)
#define TYPEFLOW_SIMD_TARGET sse2
#elif defined(__aarch64__)
#define TYPEFLOW_SIMD_TARGET neon
#else
#error "typeflow needs SSE2 or 64-bit NEON"
#endif

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

#if defined(__AVX512F__)
inline constexpr std::size_t register_bytes = 64;
#elif defined(__AVX__)
inline constexpr std::size_t register_bytes = 32;
#else
inline constexpr std::size_t register_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t register_count = 32;
#else
inline constexpr std::size_t register_count = 16;
#endif

/// Chosen by width, not by default, as xsimd may prefer a vector unit (SVE) that the rest of this folder does not use.
#if defined(__aarch64__)
using Architecture = xsimd::neon64;
#else
using Architecture = xsimd::default_arch;
#endif

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
