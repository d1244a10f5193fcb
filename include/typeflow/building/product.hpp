#pragma once

#include <cstddef>

#include <typeflow/building/operation.hpp>
#include <typeflow/kernels/epilogue.hpp>
#include <typeflow/lowering/recipes.hpp>

namespace typeflow::detail {

/// An operation that sums products of two operands, by the `Method` that kernels/epilogue.hpp describes. The
/// elementwise operations that follow it can run as its epilogue.
struct Product : Computed {
  static constexpr Traits with_kind(Traits traits) {
    traits.fuses_as = Fusing::product;
    return traits;
  }

  template <class Region>
  static constexpr KernelInfo kernel{.run = sized_for<Region, &product_kernel<Region>>(),
                                     .scratch_bytes = MethodOf<Region>::scratch_bytes,
                                     .is_divisible = product_is_divisible<Region>,
                                     .packing = packing_of<Region>};
};

}  // namespace typeflow::detail
