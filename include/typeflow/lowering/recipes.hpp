#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <typeflow/core/structure.hpp>
#include <typeflow/graph/definition.hpp>
#include <typeflow/graph/fold.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/lowering/fusion.hpp>
#include <typeflow/lowering/region_type.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/in_place.hpp>
#include <typeflow/plan/recipe.hpp>

// The only place where a graph's kernels are instantiated, so a type that no root reaches costs no code.
namespace typeflow::detail {

/// An operation that is computed by a kernel, which it makes for a region with itself at the root.
struct Computed : Operation {
  template <class Region>
  static constexpr std::size_t scratch_bytes = 0;
  /// Several threads may run the kernel at once, each on its Share.
  template <class Region>
  static constexpr bool is_divisible = false;
  /// The kernel may write its output over an operand of the same size, and is large enough to gain by it.
  template <class Region>
  static constexpr bool works_in_place = false;
  static constexpr auto plan = &plan_kernel;
};

template <class Op>
concept has_kernel = std::is_base_of_v<Computed, Op>;

template <class Op>
concept has_demand = requires { Op::demand; };

template <class D, RegionBits Bits>
consteval Recipe recipe_for() {
  using Op = decltype(op_of(D{}));
  Recipe recipe{&D::type, Bits, D::type.arity, nullptr, 0, nullptr, Op::plan, false};
  if constexpr (has_kernel<Op>) {
    using Region = typename RegionType<D, Bits>::type;
    recipe.leaves = Region::leaves;
    recipe.kernel = Op::template kernel<Region>;
    recipe.scratch_bytes = Op::template scratch_bytes<Region>;
    recipe.is_divisible = Op::template is_divisible<Region>;
    if constexpr (Op::template works_in_place<Region>) recipe.plan = &plan_in_place;
  }
  if constexpr (has_demand<Op>) recipe.demand = Op::demand;
  return recipe;
}

/// A pack expansion, since recursion would reach the compiler's depth limit on a deep graph.
template <const auto& Fusion, std::size_t... I>
consteval auto recipes_for(std::index_sequence<I...>) {
  return std::array<Recipe, sizeof...(I)>{
      recipe_for<typename fold::Bound<Fusion.stored[I].digest.high, Fusion.stored[I].digest.low>::type,
                 Fusion.stored[I].region>()...};
}

template <class Roots, class Fed>
inline constexpr auto recipe_table =
    recipes_for<fusion<Roots, Fed>>(std::make_index_sequence<fusion<Roots, Fed>.size>{});

/// The recipes for fetching nodes of the types `Roots` while nodes of the types `Fed` are fed.
template <class Roots, class Fed = TypeList<>>
inline constexpr Recipes recipes{recipe_table<Roots, Fed>};

/// The same, for nodes that a Session may run. In a unit that includes debug.hpp, before or after the call, argument-
/// dependent lookup finds a `compile_unfused`, which leaves the debugger a second set. The result is the same either
/// way.
template <class Roots, class Fed = TypeList<>>
const Recipes& recipes_to_run() {
  if constexpr (requires { compile_unfused(Roots{}); }) compile_unfused(Roots{});
  return recipes<Roots, Fed>;
}

}  // namespace typeflow::detail
