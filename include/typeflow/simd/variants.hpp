// One program for many processors: a source file is compiled once for each Variant, and the best one is chosen at run
// time. CMake's `typeflow_add_variants` does the compiling.
#pragma once

#include <cstdint>
#include <type_traits>

#include <typeflow/simd/target.hpp>

namespace typeflow {

/// `baseline` has the program's own flags, which on x86-64 give SSE2 by default. Other processors have only that one.
enum class Variant : std::uint8_t { baseline, avx2, avx512 };

/// The variant that this unit is compiled as. It is not inline, since each unit has its own.
#if defined(TYPEFLOW_VARIANT)
[[maybe_unused]] constexpr Variant this_variant = Variant::TYPEFLOW_VARIANT;
#else
[[maybe_unused]] constexpr Variant this_variant = Variant::baseline;
#endif

/// Calls `function(variant)`, with a constant for the widest variant that this processor runs.
template <class Function>
decltype(auto) with_best_variant(Function&& function) {
#if TYPEFLOW_X86 && defined(__x86_64__)
  const auto has = xsimd::available_architectures();
  bool has_avx2 = has.fma3_avx2;
  bool has_avx512 = has_avx2 && has.avx512f && has.avx512cd && has.avx512dq && has.avx512bw;
#if XSIMD_VERSION_MAJOR < 13  // It does not ask whether the operating system saves the wide registers.
  __builtin_cpu_init();
  has_avx2 = has_avx2 && __builtin_cpu_supports("avx2");
  has_avx512 = has_avx512 && __builtin_cpu_supports("avx512f");
#endif
  if (has_avx512) return function(std::integral_constant<Variant, Variant::avx512>{});
  if (has_avx2) return function(std::integral_constant<Variant, Variant::avx2>{});
#endif
  return function(std::integral_constant<Variant, Variant::baseline>{});
}

}  // namespace typeflow
