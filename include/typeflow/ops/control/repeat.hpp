#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include <typeflow/system/target.hpp>

namespace typeflow {
namespace detail {

/// A tuple of state is spread over the function's parameters, unless the function takes it whole.
template <class Function, class State>
inline constexpr bool takes_spread = false;
template <class Function, class... Parts>
inline constexpr bool takes_spread<Function, std::tuple<Parts...>> = std::is_invocable_v<Function&, const Parts&...>;

}  // namespace detail

/// `body(body(... body(state)))`, `Count` times. It is unrolled, so the graph stays a type and the steps can fuse.
template <std::size_t Count, class State, class Body>
auto repeat(const State& state, Body&& body) {
  if constexpr (Count == 0) {
    return state;
  } else if constexpr (Count > 1) {
    // By halves, so that the depth of instantiation is logarithmic.
    return repeat<Count - Count / 2>(repeat<Count / 2>(state, body), body);
  } else if constexpr (detail::takes_spread<Body, State>) {
    return std::apply(body, state);
  } else {
    return body(state);
  }
}

}  // namespace typeflow
