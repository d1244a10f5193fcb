#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>
#include <tuple>

#include <typeflow/building/operation.hpp>
#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/elementwise/activations.hpp>
#include <typeflow/ops/elementwise/transcendental.hpp>
#include <typeflow/ops/shapes/split.hpp>
#include <typeflow/ops/values/fill.hpp>

// A cell is one step of a recurrent layer. It keeps no state: `cell(x, state)` gives the next one.
namespace typeflow {

template <class Wanted, class... Given>
struct cell_needs_a_state_of_shape;
template <class...>
struct LSTMCell_needs_a_tuple_of_h_and_c_as_its_state;
template <class...>
struct GRUCell_needs_one_tensor_as_its_state;

namespace detail {

/// The shape rule of a cell: (..., Inputs), and (..., Units) for each part of its state.
template <class T, std::size_t Inputs, std::size_t Units>
struct TakesInputAndState : ShapeRule {
  template <class X, class... Parts>
  static constexpr auto infer(X x, Parts...) {
    using Wanted = decltype(with_features<typename X::shape, Units>());
    return first_refusal(TakesFeatures<T, Inputs>::infer(x), SameDtype<X, Parts...>{},
                         Require<(std::same_as<Wanted, typename Parts::shape> && ...),
                                 cell_needs_a_state_of_shape<Wanted, typename Parts::shape...>>{},
                         x);
  }
};

}  // namespace detail

namespace layers {

/// (..., Inputs) and a tuple (h, c) of (..., Units) -> the next (h, c). The output is h.
/// The weights' columns are the input gate's, the forget gate's, the candidate's and then the output gate's.
template <std::size_t Inputs, std::size_t Units, std::floating_point T = float>
struct LSTMCell {
  BOOST_HANA_DEFINE_STRUCT(LSTMCell, (Variable<T, Inputs, 4 * Units>, kernel),
                           (Variable<T, Units, 4 * Units>, recurrent_kernel), (Variable<T, 4 * Units>, bias));

  [[gnu::cold]] LSTMCell(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Inputs, 4 * Units>(), detail::part_of(options, "lstm_cell", "kernel"), site),
        recurrent_kernel(detail::orthogonal<T, Units, 4 * Units>(),
                         detail::part_of(options, "lstm_cell", "recurrent_kernel"), site),
        bias(unit_forget_bias(), detail::part_of(options, "lstm_cell", "bias"), site) {}

  /// `Batch` is the input's leading axes.
  template <std::size_t... Batch>
  static auto zero_state() {
    return std::tuple{zeros<T, Batch..., Units>(), zeros<T, Batch..., Units>()};
  }

  template <class X, class H, class C>
    requires detail::accepts<detail::TakesInputAndState<T, Inputs, Units>, X, H, C>
  auto operator()(const X& x, const std::tuple<H, C>& state, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(advance(project_input(x), state));
  }
  template <class X, class H, class C>
  auto operator()(const X&, const std::tuple<H, C>&) const
      -> decltype(detail::mistake<detail::TakesInputAndState<T, Inputs, Units>, X, H, C>());
  template <class X, detail::operand State>
  auto operator()(const X&, const State&) const -> LSTMCell_needs_a_tuple_of_h_and_c_as_its_state<>;

  /// A step in two parts. The first needs no state, so a stream does it for a whole block in one product.
  auto project_input(const auto& x) const { return detail::project(x, kernel) + bias; }
  auto advance(const auto& projected, const auto& state) const {
    const auto& [h, c] = state;
    const auto [input, forget, candidate, output] = split<4, -1>(projected + detail::project(h, recurrent_kernel));
    const auto next_c = sigmoid(forget) * c + sigmoid(input) * tanh(candidate);
    return std::tuple{sigmoid(output) * tanh(next_c), next_c};
  }

 private:
  /// A forget gate that starts open lets gradients reach far back.
  static auto unit_forget_bias() {
    Array<T, 4 * Units> initial{};
    for (std::size_t unit = 0; unit != Units; ++unit) initial(Units + unit) = 1;
    return initial;
  }
};

/// (..., Inputs) and h of (..., Units) -> the next h, which is also the output.
/// The weights' columns are the update gate's, the reset gate's and then the candidate's. The reset gate acts after the
/// recurrent product (Keras's `reset_after`), so `bias` has a row for each product.
template <std::size_t Inputs, std::size_t Units, std::floating_point T = float>
struct GRUCell {
  BOOST_HANA_DEFINE_STRUCT(GRUCell, (Variable<T, Inputs, 3 * Units>, kernel),
                           (Variable<T, Units, 3 * Units>, recurrent_kernel), (Variable<T, 2, 3 * Units>, bias));

  [[gnu::cold]] GRUCell(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Inputs, 3 * Units>(), detail::part_of(options, "gru_cell", "kernel"), site),
        recurrent_kernel(detail::orthogonal<T, Units, 3 * Units>(),
                         detail::part_of(options, "gru_cell", "recurrent_kernel"), site),
        bias(detail::all_equal_to<T, 2, 3 * Units>(0), detail::part_of(options, "gru_cell", "bias"), site) {}

  /// `Batch` is the input's leading axes.
  template <std::size_t... Batch>
  static auto zero_state() {
    return zeros<T, Batch..., Units>();
  }

  template <class X, class H>
    requires detail::accepts<detail::TakesInputAndState<T, Inputs, Units>, X, H>
  auto operator()(const X& x, const H& h, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(advance(project_input(x), h));
  }
  template <class X, class H>
  auto operator()(const X&, const H&) const
      -> decltype(detail::mistake<detail::TakesInputAndState<T, Inputs, Units>, X, H>());
  template <class X, detail::tuple State>
  auto operator()(const X&, const State&) const -> GRUCell_needs_one_tensor_as_its_state<>;

  /// A step in two parts, as for `LSTMCell`.
  auto project_input(const auto& x) const { return detail::project(x, kernel) + std::get<0>(unstack(bias)); }
  auto advance(const auto& projected, const auto& h) const {
    const auto [x_update, x_reset, x_candidate] = split<3, -1>(projected);
    const auto [h_update, h_reset, h_candidate] =
        split<3, -1>(detail::project(h, recurrent_kernel) + std::get<1>(unstack(bias)));
    const auto update = sigmoid(x_update + h_update);
    const auto candidate = tanh(x_candidate + sigmoid(x_reset + h_reset) * h_candidate);
    return update * h + (1 - update) * candidate;
  }
};

}  // namespace layers
}  // namespace typeflow
