#pragma once

#include <cstddef>

#include <typeflow/system/target.hpp>

// A slice, a reshape or a transposition computes nothing. It only maps each index of its result to one of its operand,
// so a kernel can often apply that map as it reads, and no copy is made.
namespace typeflow::detail {

/// As std::gcd, whose header takes long to compile.
constexpr std::size_t common_divisor(std::size_t a, std::size_t b) { return b == 0 ? a : common_divisor(b, a % b); }

/// What fusion needs to know of a map. Columns 8 to 11 of a (5,16) matrix have runs of 4, with an alignment of 4.
struct IndexMap {
  /// The elements come in runs of this many neighbours.
  std::size_t run = 0;
  /// It divides `run`, and the position at which each run starts.
  std::size_t alignment = 0;

  /// The runs that are left where the operand, of `size` elements, can itself be read only in runs of `readable`.
  constexpr std::size_t run_over(std::size_t readable, std::size_t size) const {
    return readable == size ? run : common_divisor(alignment, readable);
  }

  /// Whether it keeps all `size` elements of its operand in their order, as a reshape does.
  constexpr bool is_identity(std::size_t size) const { return run == size; }
};

}  // namespace typeflow::detail
