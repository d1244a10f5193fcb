#pragma once

#include <boost/hana/at.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/building/operation.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/assign.hpp>
#include <typeflow/ops/effects/variable.hpp>

namespace typeflow {
namespace detail {

template <class Wanted, class Given>
struct stream_needs_an_input_of_shape;

/// The shape rule of a step: (Batch..., Inputs), where the cell's `kernel` has a row for each input.
template <class Cell, std::size_t... Batch>
struct TakesStream : ShapeRule {
  using Weights = decltype(Cell::kernel);
  using Wanted = Shape<Batch..., Weights::shape::extents[0]>;

  template <class T, class Given>
  static constexpr auto infer(Spec<T, Given> x) {
    return first_refusal(SameDtype<SpecOf<Weights>, Spec<T, Given>>{},
                         Require<std::same_as<Wanted, Given>, stream_needs_an_input_of_shape<Wanted, Given>>{}, x);
  }
};

template <class Structure>
auto state_variables(const Structure& initial, Site site) {
  return map_leaves(initial, [&](const auto& value) {
    return leave_out_of_models(decltype(Variable(value))(value, {.trainable = false, .name = "stream_state"}, site));
  });
}

}  // namespace detail

namespace layers {

/// Carries a cell's state from one run to the next. `Batch` is the input's leading axes.
/// Hana does not reflect it, so even as a member of a model it is no part of that model's parameters or checkpoints.
template <class Cell, std::size_t... Batch>
struct StreamState {
  using Variables = decltype(detail::state_variables(Cell::template zero_state<Batch...>(), {}));

  /// In the form of the cell's state, and not trainable.
  Variables variables;

  StreamState(detail::Site site = detail::Site::current())
      : variables(detail::state_variables(Cell::template zero_state<Batch...>(), site)) {}

  /// A node that moves the state on by the input `x`, and yields the cell's output: the first part of its state.
  template <class X>
    requires detail::accepts<detail::TakesStream<Cell, Batch...>, X>
  auto step(const Cell& cell, const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    const auto assigned = assign_all(cell(x, variables));
    return control_dependencies(assigned, [&] { return *detail::hana::at_c<0>(detail::leaves(assigned)); });
  }
  template <class X>
  auto step(const Cell&, const X&) const -> detail::Mistake<detail::TakesStream<Cell, Batch...>, X>;

  /// A node that zeroes the state. It also serves as the state's initializer.
  auto reset(detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return group(assign_all(Cell::template zero_state<Batch...>()));
  }

 private:
  auto assign_all(const auto& values) const {
    return detail::zip_leaves(variables, values,
                              [](const auto& part, const auto& value) { return assign(part, value); });
  }
};

}  // namespace layers
}  // namespace typeflow
