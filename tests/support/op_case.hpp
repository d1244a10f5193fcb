// Runs a recorded operation twice: in a graph on fed placeholders, and eagerly on Arrays.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "catch.hpp"
#include "recorded_array.hpp"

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

template <class Op, class Expected, class... Inputs>
void check_op(const Op& op, const Expected& expected, const Inputs&... inputs) {
  check_array("graph", run_in_graph(op, std::index_sequence_for<Inputs...>{}, inputs...), expected);
  check_array("eager", op(inputs...), expected);
}

inline void check_error(const char* mode, const std::string& message, const std::function<void()>& action) {
  CAPTURE(mode);
  CHECK_THROWS_AS(action(), typeflow::Error);
  CHECK_THROWS_WITH(action(), contains(message));
}

template <class Op, class... Inputs>
void check_op_fails(const Op& op, const std::string& message, const Inputs&... inputs) {
  check_error("graph", message, [&] { run_in_graph(op, std::index_sequence_for<Inputs...>{}, inputs...); });
  check_error("eager", message, [&] { static_cast<void>(op(inputs...)); });
}

}  // namespace recorded
