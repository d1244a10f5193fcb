#pragma once

#include <type_traits>

namespace typeflow {

/// One step of a recurrent layer, which keeps no state of its own:
///
///   template <std::size_t... Batch> static auto zero_state();     the first state: a tensor, or a tuple of them
///   auto operator()(const auto& x, const auto& state) const;      the next one, whose first tensor is the output
///
/// A cell for one batch shape may leave out `Batch`. It is known by its `zero_state`.
template <class Cell>
concept recurrent_cell =
    requires(const Cell& cell) { cell.zero_state(); } || requires(const Cell& cell) { cell.template zero_state<1>(); };

namespace detail {

/// A loop's function takes the state first, as in `tf.scan`, but a cell takes its input first, as in Keras.
template <class Function>
decltype(auto) next_state(Function& function, const auto& state, const auto& input) {
  if constexpr (recurrent_cell<std::remove_cvref_t<std::unwrap_ref_decay_t<Function>>>) {
    return function(input, state);
  } else {
    return function(state, input);
  }
}

}  // namespace detail
}  // namespace typeflow
