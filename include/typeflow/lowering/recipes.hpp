#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <typeflow/core/structure.hpp>
#include <typeflow/graph/definition.hpp>
#include <typeflow/graph/fold.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/chunks.hpp>
#include <typeflow/lowering/fusion.hpp>
#include <typeflow/lowering/region_type.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/in_place.hpp>
#include <typeflow/plan/recipe.hpp>

// The only place where a graph's kernels are instantiated, so a type that no root reaches costs no code.
namespace typeflow::detail {

template <class Region, bool OnChunks>
consteval KernelInfo kernel_of() {
  if constexpr (OnChunks) {
    return ChunkedKernel<Region>::kernel;
  } else {
    return Region::op::template kernel<Region>;
  }
}

template <class D, RegionBits Bits>
consteval Recipe recipe_for() {
  using Op = decltype(op_of(D{}));
  Recipe recipe{&D::type, Bits, D::type.arity, nullptr, 0, nullptr, Op::plan, false};
  if constexpr (D::type.op->has_kernel) {
    using Region = typename RegionType<D, Bits>::type;
    constexpr KernelInfo kernel = kernel_of<Region, runs_on_chunks(D::type.op->rows) && D::type.touches_upto()>();
    recipe.leaves = Region::leaves;
    recipe.kernel = kernel.run;
    recipe.scratch_bytes = kernel.scratch_bytes;
    recipe.is_divisible = kernel.is_divisible;
    recipe.packing = kernel.packing;
    if constexpr (kernel.works_in_place) recipe.plan = &plan_in_place;
  }
  if constexpr (D::type.op->chooses_inputs) recipe.demand = Op::demand;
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

/// Never called, only instantiated, for each graph that a Session may run. A header that wants to compile more for such
/// graphs gives it a body; `recipes_to_run` is the same function with or without.
template <class Roots>
void note_runnable();

/// The same recipes, for nodes that a Session may run.
template <class Roots, class Fed = TypeList<>>
const Recipes& recipes_to_run() {
  static_cast<void>(&note_runnable<Roots>);
  return recipes<Roots, Fed>;
}

}  // namespace typeflow::detail
