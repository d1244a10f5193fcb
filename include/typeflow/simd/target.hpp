// The instruction set this unit is compiled for.
#pragma once

#include <cstddef>

#include <typeflow/core/target.hpp>

// GCC 12 warns about the deliberately undefined registers inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

namespace typeflow::detail::simd {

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
#elif defined(XSIMD_DEFAULT_ARCH) && XSIMD_VERSION_MAJOR >= 11
using Architecture = xsimd::best_arch;  // The user has made the default another, perhaps narrower, one.
#else
using Architecture = xsimd::default_arch;
#endif

}  // namespace typeflow::detail::simd
