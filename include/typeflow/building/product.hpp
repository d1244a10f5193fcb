#pragma once

#include <cstddef>

#include <typeflow/kernels/epilogue.hpp>
#include <typeflow/lowering/recipes.hpp>

namespace typeflow::detail {

/// An operation that sums products of two operands, by the `Method` that kernels/epilogue.hpp describes. The
/// elementwise operations that follow it can run as its epilogue.
struct Product : Computed {
  static constexpr Fusing fuses_as = Fusing::product;

  template <class Region>
  static constexpr Kernel kernel = sized_for<Region, &product_kernel<Region>>();
  template <class Region>
  static constexpr std::size_t scratch_bytes = MethodOf<Region>::scratch_bytes;
  template <class Region>
  static constexpr bool is_divisible = product_is_divisible<Region>;
};

}  // namespace typeflow::detail
