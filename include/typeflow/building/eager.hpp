#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <utility>

#include <typeflow/building/operation.hpp>
#include <typeflow/building/view.hpp>
#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/expression.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/region.hpp>
#include <typeflow/lowering/recipes.hpp>
#include <typeflow/system/float_mode.hpp>

namespace typeflow::detail {

/// Not inlined, or the compiler might move the kernel's arithmetic across the change of mode.
[[gnu::noinline]] inline void run_in_kernel_mode(Kernel kernel, const Arguments& arguments) {
  FloatModeSwitch mode;
  const InKernelMode flushing(mode);
  kernel(arguments);
}

/// Runs `Op` on Arrays at once, with the kernel that a graph would use if it fused nothing.
template <has_kernel Op, array... Arrays>
auto run_eagerly(Site site, const Arrays&... operands) {
  using S = decltype(Op::infer(SpecOf<Arrays>{}...));
  ArrayOf<S> result{Uninitialized{}};
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    using Region = Fused<Op, S, Leaf<SpecOf<Arrays>, I>...>;
    constexpr KernelInfo kernel = Op::template kernel<Region>;
    AlignedBytes scratch;
    if constexpr (kernel.scratch_bytes != 0) scratch = AlignedBytes(kernel.scratch_bytes);
    void* const addresses[] = {const_cast<typename Arrays::dtype*>(operands.data())..., result.data(), scratch.data()};
    const Origin origin{Op::traits.name, {}, blamed_site(site)};
    const Arguments arguments{.addresses = addresses, .origin = &origin};
    if constexpr ((std::floating_point<typename S::dtype> || ... || std::floating_point<typename Arrays::dtype>)) {
      run_in_kernel_mode(kernel.run, arguments);
    } else {
      kernel.run(arguments);
    }
  }(std::index_sequence_for<Arrays...>{});
  return result;
}

/// Arrays own their numbers, so what is a view in a graph is a copy here.
template <view Op, array X>
auto run_eagerly(Site, const X& operand) {
  using Result = ArrayOf<decltype(Op::infer(SpecOf<X>{}))>;
  return Result(std::span(operand.data() + Op::first_element, Result::size()));
}

}  // namespace typeflow::detail
