#pragma once

#include <concepts>
#include <cstddef>
#include <iosfwd>

#include <typeflow/building/operand.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/graph/expression.hpp>

namespace typeflow::detail {

/// What a random operation gives on Arrays alone. It cannot know whether its result is wanted now or in a graph, where
/// an Array would be a constant, so the result is both: numbers that were drawn now, and a node that draws anew in each
/// run. Further operations on it and on Arrays keep both.
template <expression E>
struct Drawn : E {
  using Values = ArrayOf<SpecOf<E>>;
  Values values;

  operator Values() const { return values; }
  operator typename E::dtype() const
    requires(E::shape::rank == 0)
  {
    return values;
  }

  static constexpr std::size_t size() { return Values::size(); }
  auto data() const { return values.data(); }
  auto begin() const { return values.begin(); }
  auto end() const { return values.end(); }
  auto operator()(std::integral auto... indices) const { return values(indices...); }
  auto operator[](std::integral auto index) const { return values[index]; }

  template <class F>
  friend bool operator==(const Drawn& left, const Drawn<F>& right) {
    return left.values == right.values;
  }
  friend bool operator==(const Drawn& left, const Values& right) { return left.values == right; }
  friend bool operator==(const Values& left, const Drawn& right) { return left == right.values; }
  friend std::ostream& operator<<(std::ostream& stream, const Drawn& drawn) { return stream << drawn.values; }
};

template <class X>
inline constexpr bool is_drawn = false;
template <class E>
inline constexpr bool is_drawn<Drawn<E>> = true;

/// Its numbers are at hand without a run.
template <class X>
concept known_now = !node_like<X> || is_drawn<X>;

template <class E>
const E& without_values(const Drawn<E>& x) {
  return x;
}
const auto& without_values(const auto& x) { return x; }

template <class E>
const auto& without_node(const Drawn<E>& x) {
  return x.values;
}
const auto& without_node(const auto& x) { return x; }

}  // namespace typeflow::detail
