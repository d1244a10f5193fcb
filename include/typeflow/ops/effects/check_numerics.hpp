#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/core/non_finite.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/printer.hpp>

namespace typeflow {
namespace detail {

/// Fails in TensorFlow's words, and adds where.
template <class T>
void require_finite(const T* data, const Layout& layout, const Origin& origin, std::string_view message) {
  const NonFinite found = find_non_finite(data, layout.size);
  if (!found.any()) return;
  std::size_t first = 0;
  while (!find_non_finite(data + first, 1).any()) ++first;
  fail_at(origin, {message, " : Tensor had ",
                   !found.nan  ? "Inf"
                   : found.inf ? "Inf and NaN"
                               : "NaN",
                   " values", layout.rank == 0 ? "" : join({", the first at ", index_text(layout, first)})});
}

/// (S) -> (S), in its operand's memory. As in TensorFlow, its gradient is checked too, after the value itself.
template <class T>
struct CheckNumerics : Operation {
  static constexpr auto traits =
      Traits{.name = "check_numerics", .is_effect = true, .is_action = true, .rows = RowRule::passed_on};
  static constexpr auto derivative = Derivative{.ties_effects = true};
  static constexpr auto infer(auto x) { return first_refusal(Floats<T>{}, x); }

  static auto of(const auto& x, std::string_view message, Site site) {
    auto checked_x = build<CheckNumerics>(site, x);
    append(attach<TextValue>(*checked_x.node_).text, {message});
    return checked_x;
  }

  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return of(build<After>(Site{}, grad, out), attributes_of<TextValue>(out).text, Site{});
  }

  struct Planned {
    const Node* node;
    const Layout* layout;
  };

  static void plan(Draft& draft, Task& task) {
    plan_alias(draft, task);
    draft.emit(task, &check, {task.value}).step.arguments.context =
        &draft.plan.records.make<Planned>(task.node, &task.live_layout());
  }

  static void check(const Arguments& arguments) {
    const auto [node, layout] = *static_cast<const Planned*>(arguments.context);
    require_finite(arguments.get<const T>(0), *layout, node->origin, node->template as<TextValue>().text);
  }
};

}  // namespace detail

/// Passes `tensor` through, and fails the run with `message` if it, or its gradient, holds an inf or a NaN. An Array is
/// checked now.
template <detail::tensor_like X>
  requires detail::accepts<detail::CheckNumerics<typename X::dtype>, X>
auto check_numerics(const X& tensor, std::string_view message, detail::Site site = detail::Site::current()) {
  using Op = detail::CheckNumerics<typename X::dtype>;
  if constexpr (detail::node_like<X>) {
    return Op::of(detail::to_node(tensor), message, site);
  } else {
    detail::require_finite(tensor.data(), detail::SpecOf<X>::layout, {Op::traits.name, {}, site}, message);
    return tensor;
  }
}
template <detail::tensor_like X>
auto check_numerics(const X&, std::string_view)
    -> decltype(detail::mistake<detail::CheckNumerics<typename X::dtype>, X>());

}  // namespace typeflow
