#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <utility>

#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/graph/definition.hpp>
#include <typeflow/lowering/recipes.hpp>

namespace typeflow {
namespace detail {

/// A leaf to the compiler. Its node has one input, and the recipes for everything above it.
template <class S>
struct Erased : Operation {
  static constexpr auto traits = Traits{.name = "Tensor", .role = Role::erasure};
  static constexpr auto derivative =
      Derivative{.excuse =
                     "has erased its graph's type; keep the expression as auto, and loop with "
                     "tf::sequential, tf::repeat or tf::scan"};
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_alias;
};

/// It belongs to its input's scope, so naming a value in a branch does not trap it there.
[[gnu::noinline]] inline NodePtr erase(const NodeType& erased, const NodePtr& input, const Recipes& recipes) {
  NodePtr node = make_node(erased, Site{}, {&input});
  node->scope = input->scope;
  node->recipes = &recipes;
  return node;
}

/// An operand of exactly this dtype and shape.
template <class X, class S>
concept operand_of =
    static_cast<bool>(std::same_as<KindOf<X>, S> || (number_for<X, typename S::dtype> && S::shape::rank == 0));

}  // namespace detail

/// Any expression of this dtype and shape, with its graph type erased: what a loop reassigns, and what a function that
/// is not a template returns. Converting to it compiles the expression, and nothing fuses across it. `Tensor<void>`
/// holds a node that has no value, such as a `print` or a `group`.
template <class T, std::size_t... Extents>
  requires dtype<T> || (std::is_void_v<T> && sizeof...(Extents) == 0)
class Tensor : public detail::NodeOf<detail::Erased<detail::Spec<T, Shape<Extents...>>>> {
  using Spec = detail::Spec<T, Shape<Extents...>>;
  using Base = detail::NodeOf<detail::Erased<Spec>>;

 public:
  /// Empty: using it throws, until it is assigned.
  Tensor() : Base{{{nullptr}}} {}

  template <detail::operand_of<Spec> X>
  Tensor(const X& value) : Base{{{erase(detail::to_node(detail::as_tensor<T>(value)))}}} {}

 private:
  template <class E>
  static detail::NodePtr erase(const E& value) {
    return detail::erase(detail::DefinitionOf<Base>::type, value.node_,
                         detail::recipes_to_run<detail::TypeList<E, Base>>());
  }
};

template <class T, std::size_t... Extents>
Tensor(const detail::Typed<T, Shape<Extents...>>&) -> Tensor<T, Extents...>;
template <class T, std::size_t... Extents>
Tensor(const Array<T, Extents...>&) -> Tensor<T, Extents...>;

}  // namespace typeflow
