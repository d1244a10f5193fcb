// The instruction set that this unit is compiled for, and its types in xsimd.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <typeflow/simd/portable_batch.hpp>
#include <typeflow/system/target.hpp>

#if TYPEFLOW_X86 || TYPEFLOW_NEON || TYPEFLOW_WASM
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
#endif

namespace typeflow::detail::simd {

#if TYPEFLOW_X86 || TYPEFLOW_NEON || (TYPEFLOW_WASM && defined(XSIMD_WITH_WASM) && XSIMD_WITH_WASM)

#if TYPEFLOW_WASM
using Architecture = xsimd::wasm;
#elif TYPEFLOW_NEON == 64
using Architecture = xsimd::neon64;  // xsimd might prefer SVE, whose registers the compiler cannot shuffle.
#elif defined(XSIMD_DEFAULT_ARCH) && XSIMD_VERSION_MAJOR >= 11
using Architecture = xsimd::best_arch;  // The user has made the default another, perhaps narrower, one.
#else
using Architecture = xsimd::default_arch;
#endif

/// What a Pack holds. The NEON of 32-bit Arm has no doubles, and cannot compare 64-bit integers.
#if TYPEFLOW_NEON == 32
template <class T>
using Batch = std::conditional_t<sizeof(T) == 8, portable::Batch<T>, xsimd::batch<T, Architecture>>;
#else
template <class T>
using Batch = xsimd::batch<T, Architecture>;
#endif

/// The functions on either kind of Batch.
namespace batches {
using namespace portable;
using namespace xsimd;
}  // namespace batches

#else

struct TYPEFLOW_PER_TARGET Architecture{};
template <class T>
using Batch = portable::Batch<T>;
namespace batches = portable;

#endif

/// What a Mask holds.
template <class T>
using BatchBool = typename Batch<T>::batch_bool_type;

inline constexpr std::size_t register_bytes = sizeof(Batch<float>);
template <class T>
inline constexpr std::size_t lanes_of = register_bytes / sizeof(T);

#if (TYPEFLOW_X86 && defined(__AVX512F__)) || TYPEFLOW_NEON == 64
inline constexpr std::size_t register_count = 32;
#elif TYPEFLOW_X86 || TYPEFLOW_NEON || TYPEFLOW_WASM
inline constexpr std::size_t register_count = 16;
#else
inline constexpr std::size_t register_count = 8;  // Of 32 scalar registers, four make one.
#endif

#if defined(__AVX512F__) || defined(__FMA__) || defined(__aarch64__) || defined(__FP_FAST_FMA)
template <class T>
inline constexpr bool has_fma = std::floating_point<T>;
#elif defined(__FP_FAST_FMAF)
template <class T>
inline constexpr bool has_fma = std::same_as<T, float>;
#else
template <class T>
inline constexpr bool has_fma = false;
#endif

}  // namespace typeflow::detail::simd
