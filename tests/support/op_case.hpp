// Runs a recorded operation twice: in a graph on fed placeholders, and eagerly on Arrays.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "recorded_array.hpp"
#include "support/catch.hpp"

namespace recorded {

template <std::size_t Index, class T, auto... Extents>
auto placeholder_for(const typeflow::Array<T, Extents...>& /*input*/) {
  constexpr char name[] = {static_cast<char>('a' + Index), '\0'};
  return typeflow::placeholder<name, T, Extents...>();
}

template <class Op, std::size_t... Indices, class... Inputs>
auto run_in_graph(const Op& op, std::index_sequence<Indices...> /*indices*/, const Inputs&... inputs) {
  typeflow::Session sess;
  // A placeholder's name is its identity, so the one that is fed need not be the object that was used.
  return sess.run(op(placeholder_for<Indices>(inputs)...), typeflow::feed(placeholder_for<Indices>(inputs), inputs)...);
}

enum class Mode { graph, graph_and_eager };

template <Mode Runs = Mode::graph_and_eager, class Op, class Expected, class... Inputs>
void check_op(const Op& op, const Expected& expected, const Inputs&... inputs) {
  check_array("graph", run_in_graph(op, std::index_sequence_for<Inputs...>{}, inputs...), expected);
  if constexpr (Runs != Mode::graph) check_array("eager", op(inputs...), expected);
}

inline void check_error(const char* mode, const std::string& message, const std::function<void()>& action) {
  CAPTURE(mode);
  CHECK_THROWS_AS(action(), typeflow::Error);
  CHECK_THROWS_WITH(action(), contains(message));
}

/// Where TensorFlow's gradient is None.
inline constexpr std::tuple<> none;

/// The gradient of `y` with respect to `x`. If `expected` is none, then asking for it must be refused.
template <class X, class Expected>
auto gradient_or_none(const auto& y, const X& x, const auto& upstream, const Expected& /*expected*/) {
  if constexpr (!std::is_same_v<Expected, std::tuple<>>) {
    return typeflow::gradients(y, x, upstream);
  } else {
    if constexpr (std::is_floating_point_v<typeflow::dtype_of<X>>) {
      check_error("gradient", "no gradient reaches it",
                  [&] { static_cast<void>(typeflow::gradients(y, x, upstream)); });
    } else {
      static_assert(!requires { typeflow::gradients(y, x, upstream); });
    }
    return none;
  }
}

/// As `check_op`. The gradients are fetched in the same run as the results, which compiles faster than a second would.
template <Mode Runs = Mode::graph_and_eager, class Op, class Expected, class... Gradients, class... Inputs>
void check_op_and_gradients(const Op& op, const Expected& expected, const Expected& upstream,
                            const std::tuple<Gradients...>& gradients, const Inputs&... inputs) {
  [&]<std::size_t... I>(std::index_sequence<I...> indices) {
    const auto with_gradients = [&](const auto&... xs) {
      const auto y = op(xs...);
      return std::make_tuple(y, gradient_or_none(y, xs, upstream, std::get<I>(gradients))...);
    };
    const auto results = run_in_graph(with_gradients, indices, inputs...);
    check_array("graph", std::get<0>(results), expected);
    (check_array("gradient", std::get<I + 1>(results), std::get<I>(gradients)), ...);
  }(std::index_sequence_for<Inputs...>{});
  if constexpr (Runs != Mode::graph) check_array("eager", op(inputs...), expected);
}

template <class Op, class... Inputs>
void check_op_fails(const Op& op, const std::string& message, const Inputs&... inputs) {
  check_error("graph", message, [&] { run_in_graph(op, std::index_sequence_for<Inputs...>{}, inputs...); });
  check_error("eager", message, [&] { static_cast<void>(op(inputs...)); });
}

}  // namespace recorded
