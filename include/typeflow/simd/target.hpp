// The instruction set that this unit is compiled for, and its types in xsimd.
#pragma once

#include <concepts>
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

#if XSIMD_VERSION_MAJOR * 100 + XSIMD_VERSION_MINOR < 801
#error "typeflow needs xsimd 8.1 or later"
#endif

namespace typeflow::detail::simd {

#if defined(__aarch64__)
using Architecture = xsimd::neon64;  // xsimd might prefer SVE, whose registers the compiler cannot shuffle.
#elif defined(XSIMD_DEFAULT_ARCH) && XSIMD_VERSION_MAJOR >= 11
using Architecture = xsimd::best_arch;  // The user has made the default another, perhaps narrower, one.
#else
using Architecture = xsimd::default_arch;
#endif

/// What a Pack and a Mask hold. Only these two names say so, and another processor or a scalar stand-in goes here.
template <class T>
using Batch = xsimd::batch<T, Architecture>;
template <class T>
using BatchBool = typename Batch<T>::batch_bool_type;

inline constexpr std::size_t register_bytes = sizeof(Batch<float>);
template <class T>
inline constexpr std::size_t lanes_of = register_bytes / sizeof(T);

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t register_count = 32;
#else
inline constexpr std::size_t register_count = 16;
#endif

#if defined(__AVX512F__) || defined(__FMA__) || defined(__aarch64__)
template <class T>
inline constexpr bool has_fma = std::floating_point<T>;
#else
template <class T>
inline constexpr bool has_fma = false;
#endif

}  // namespace typeflow::detail::simd
