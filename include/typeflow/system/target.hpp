// Keeps apart the code of units that are built for different instruction sets. It comes before every other header.
//
// The linker keeps one copy of each inline function and template, from whichever unit it meets first. So all of
// `detail` lies in an inline namespace that is named for the target, and a public function has the target in its symbol
// because it takes a `detail::Site` or an Expression. The types that cross between units (Array, Tensor, Variable,
// Session, Callable) have one name and one layout everywhere.
//
// Clang leaves an inline namespace out of the symbols of one that is reopened through it. So the types that every
// kernel names, and every way to a kernel, carry the target as a tag too: Pack, Mask, Spec and Site. A
// function of `detail` that may be given only Arrays, as `compose` may, needs the tag itself.
#pragma once

#include <cstdint>

#if defined(__AVX512FP16__)
#define TYPEFLOW_PROCESSOR on_avx512fp16
#elif defined(__AVX512VBMI__)
#define TYPEFLOW_PROCESSOR on_avx512vbmi
#elif defined(__AVX512BW__) && defined(__AVX512DQ__)
#define TYPEFLOW_PROCESSOR on_avx512
#elif defined(__AVX512F__)
#define TYPEFLOW_PROCESSOR on_avx512f
#elif defined(__AVX2__) && defined(__FMA__)
#define TYPEFLOW_PROCESSOR on_avx2_fma
#elif defined(__AVX2__)
#define TYPEFLOW_PROCESSOR on_avx2
#elif defined(__FMA__)
#define TYPEFLOW_PROCESSOR on_avx_fma
#elif defined(__AVX__)
#define TYPEFLOW_PROCESSOR on_avx
#elif defined(__SSE4_2__)
#define TYPEFLOW_PROCESSOR on_sse42
#elif defined(__SSE4_1__)
#define TYPEFLOW_PROCESSOR on_sse41
#elif defined(__SSSE3__)
#define TYPEFLOW_PROCESSOR on_ssse3
#elif defined(__SSE2__)
#define TYPEFLOW_PROCESSOR on_sse2
#elif defined(__ARM_FEATURE_SVE)
#define TYPEFLOW_PROCESSOR on_sve
#elif defined(__aarch64__)
#define TYPEFLOW_PROCESSOR on_neon
#elif defined(__ARM_NEON)
#define TYPEFLOW_PROCESSOR on_neon32
#elif defined(__wasm_simd128__)
#define TYPEFLOW_PROCESSOR on_simd128
#else
#define TYPEFLOW_PROCESSOR on_scalars
#endif

// Whose vector instructions `simd` may name. With none of these, it leaves them all to the compiler.
#if defined(__SSE2__) && !defined(__wasm__) && !defined(TYPEFLOW_NO_SIMD)  // Emscripten can pretend to have SSE.
#define TYPEFLOW_X86 1
#else
#define TYPEFLOW_X86 0
#endif
#if !defined(__ARM_NEON) || defined(TYPEFLOW_NO_SIMD)
#define TYPEFLOW_NEON 0
#elif defined(__aarch64__)
#define TYPEFLOW_NEON 64
#else
#define TYPEFLOW_NEON 32
#endif
#if defined(__wasm_simd128__) && !defined(TYPEFLOW_NO_SIMD)
#define TYPEFLOW_WASM 1
#else
#define TYPEFLOW_WASM 0
#endif

#define TYPEFLOW_PASTE(first, second) first##second
#define TYPEFLOW_JOIN(first, second) TYPEFLOW_PASTE(first, second)
#if defined(TYPEFLOW_NO_SIMD)
#define TYPEFLOW_TARGET TYPEFLOW_JOIN(TYPEFLOW_PROCESSOR, _no_simd)
#elif defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
#define TYPEFLOW_TARGET TYPEFLOW_JOIN(TYPEFLOW_PROCESSOR, _dot)
#else
#define TYPEFLOW_TARGET TYPEFLOW_PROCESSOR
#endif

#define TYPEFLOW_QUOTE(name) #name
#define TYPEFLOW_SPELL(macro) TYPEFLOW_QUOTE(macro)
/// For those types, and for a public function that runs kernels but may be given none. typeflow.hpp undefines these
/// macros.
#define TYPEFLOW_PER_TARGET [[gnu::abi_tag(TYPEFLOW_SPELL(TYPEFLOW_TARGET))]]

namespace typeflow {

/// What a process has just one of, whatever its targets. Each is also marked visible, to reach across shared libraries.
namespace detail_global {}

// From here on, `namespace typeflow::detail` reopens this one.
inline namespace TYPEFLOW_TARGET {
namespace detail {

using namespace detail_global;

inline constexpr char target_scope[] = "typeflow::" TYPEFLOW_SPELL(TYPEFLOW_TARGET) "::";

}  // namespace detail
}  // namespace TYPEFLOW_TARGET

// The tag passes to whatever names an Expression, the user's own templates included.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
struct TYPEFLOW_PER_TARGET Expression;

}  // namespace typeflow
