#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <typeflow/building/inference.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/core/broadcast.hpp>
#include <typeflow/core/dtype.hpp>
#include <typeflow/kernels/any_length.hpp>
#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/epilogue.hpp>
#include <typeflow/lowering/recipes.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow {

template <class... Shapes>
struct shapes_do_not_broadcast;
template <class... Dtypes>
struct dtypes_differ_so_use_tf_cast;
template <class Given>
struct needs_float_or_double_not;
template <class Given>
struct needs_a_numeric_dtype_not;
template <class Given>
struct needs_an_integer_dtype_not;
template <class Given>
struct needs_bool_not;

namespace detail {

struct this_node_has_no_value;

// The dtypes that an operation is defined on.
template <class T>
using Floats = Require<std::floating_point<T>, needs_float_or_double_not<T>>;
template <class T>
using Numbers = Require<dtype<T> && !std::same_as<T, bool>, needs_a_numeric_dtype_not<T>>;
template <class T>
using Integers = Require<std::integral<T> && !std::same_as<T, bool>, needs_an_integer_dtype_not<T>>;
template <class T>
using Bools = Require<std::same_as<T, bool>, needs_bool_not<T>>;
template <class T>
using AnyDtype = Require<dtype<T>, this_node_has_no_value>;

template <class First, class... Rest>
using SameDtype = Require<(std::same_as<typename First::dtype, typename Rest::dtype> && ...),
                          dtypes_differ_so_use_tf_cast<typename First::dtype, typename Rest::dtype...>>;

/// A `T` of the shape that all of `Shapes` broadcast to.
template <class T, class... Shapes>
constexpr auto broadcast_spec() {
  if constexpr (broadcastable<Shapes...>) {
    return to_spec<T, broadcast({dims_of<Shapes>...})>();
  } else {
    return Refusal<shapes_do_not_broadcast<Shapes...>>{};
  }
}

/// Smaller tensors stay in the nearest cache wherever they are put.
inline constexpr std::size_t in_place_bytes = std::size_t{16} << 10U;

template <class Region>
concept has_product = !std::is_void_v<typename Region::product>;

template <class Region>
using KernelFor =
    std::conditional_t<has_product<Region>, EpilogueKernel<Region>,
                       std::conditional_t<shares_its_loop<Region>, AnyLengthKernel<Region>, ElementwiseKernel<Region>>>;

template <class Region>
inline constexpr bool gains_in_place =
    !has_product<Region> && !Region::op::traits.is_effect && Region::cost != 0 && !Region::permutes &&
    Region::spec::layout.bytes >= in_place_bytes && Region::spec::layout.bytes < streaming_bytes;

/// An operation that maps each element through its `apply`, a function of Packs (Masks for bool), and so fuses.
/// Its operands share a dtype that `Domain` accepts, and broadcast. Its dtype is theirs, unless `Result` is given.
/// If its traits have a `fault`, `faults(operands...)` marks the lanes that it rejects.
template <template <class> class Domain, class Result = void>
struct Elementwise : Computed {
  static constexpr Traits with_kind(Traits traits) {
    traits.fuses_as = traits.fuses = Fusing::elementwise;
    traits.rows = RowRule::independent;
    return traits;
  }

  template <class First, class... Rest>
  static constexpr auto infer(First, Rest...) {
    using T = typename First::dtype;
    return first_refusal(SameDtype<First, Rest...>{}, Domain<T>{},
                         broadcast_spec<std::conditional_t<std::is_void_v<Result>, T, Result>, typename First::shape,
                                        typename Rest::shape...>());
  }

  template <class Region>
  static constexpr KernelInfo kernel{.run = KernelFor<Region>::kernel,
                                     .scratch_bytes = KernelFor<Region>::scratch_bytes,
                                     .is_divisible = KernelFor<Region>::is_divisible,
                                     .works_in_place = gains_in_place<Region>,
                                     .packing = packing_of<typename Region::product>};
};

/// A comparison, or any other operation that gives bools.
template <template <class> class Domain>
struct Test : Elementwise<Domain, bool> {
  static constexpr Derivative derivative = passes_no_gradient;
};

/// A step function. As in TensorFlow, no gradient passes it.
template <template <class> class Domain>
struct Stepwise : Elementwise<Domain> {
  static constexpr Derivative derivative = passes_no_gradient;
};

/// An operation whose value is its operand's. It fuses, and where it has nothing to fuse it takes no step at all.
struct PassThrough : Elementwise<AnyDtype> {
  static auto apply(auto x) { return x; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/) { return grad; }
  static void plan(Draft& draft, Task& task) {
    (task.recipe->region == unfused ? plan_alias : plan_kernel)(draft, task);
  }
};

}  // namespace detail
}  // namespace typeflow
