#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

#include <typeflow/building/inference.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/core/upto_array.hpp>
#include <typeflow/graph/definition.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/session/row_counts.hpp>

namespace typeflow {

template <class Input, class Wanted, class Given>
struct feed_has_the_wrong_dtype;
template <class Input, class Wanted, class Given>
struct feed_has_the_wrong_shape;
template <class Input, class Wanted, std::size_t Given>
struct feed_has_the_wrong_size;
template <class Input, class Given>
struct feed_must_be_an_Array_a_span_a_container_or_a_number_not;

namespace detail {

template <class Range>
inline constexpr std::size_t static_size = std::dynamic_extent;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<T[N]> = N;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<std::array<T, N>> = N;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<std::span<T, N>> = N;

template <class Range>
using ElementOf = std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>;

/// Whether a container of `Given` may hold whole rows of the shape `Wanted`, and no more than its bound.
template <class Input, class T, class Wanted, class Given>
constexpr auto rows_verdict() {
  if constexpr (array<Given> || upto_array<Given>) {
    using S = typename Given::shape;
    constexpr bool fits = std::same_as<WithFirstExtent<S, 0>, WithFirstExtent<Wanted, 0>> &&
                          (S::has_upto || S::first_extent <= upto_bound<Wanted>);
    return Require<fits, feed_has_the_wrong_shape<Input, Wanted, S>>{};
  } else {
    return Require<static_size<Given> == std::dynamic_extent ||
                       fills_rows_of(Spec<T, Wanted>::layout, static_size<Given>),
                   feed_has_the_wrong_size<Input, Wanted, static_size<Given>>>{};
  }
}

/// Whether a `Given` can be the value of an input of spec `S`. `Input` names that input in a refusal.
template <class Input, class S, class Given>
constexpr auto feed_verdict() {
  using T = typename S::dtype;
  using Wanted = typename S::shape;
  if constexpr (number<Given>) {
    return first_refusal(Require<number_for<Given, T>, feed_has_the_wrong_dtype<Input, T, Given>>{},
                         Require < Wanted::size == 1 && !Wanted::has_upto, feed_has_the_wrong_size < Input, Wanted,
                         1 >> {});
  } else if constexpr (!requires { requires range_of<Given, ElementOf<Given>>; }) {
    return Refusal<feed_must_be_an_Array_a_span_a_container_or_a_number_not<Input, Given>>{};
  } else if constexpr (!range_of<Given, T>) {
    return Refusal<feed_has_the_wrong_dtype<Input, T, ElementOf<Given>>>{};
  } else if constexpr (Wanted::has_upto) {
    return rows_verdict<Input, T, Wanted, Given>();
  } else if constexpr (array<Given>) {
    return Require<std::same_as<Wanted, typename Given::shape>,
                   feed_has_the_wrong_shape<Input, Wanted, typename Given::shape>>{};
  } else {
    return Require<static_size<Given> == Wanted::size || static_size<Given> == std::dynamic_extent,
                   feed_has_the_wrong_size<Input, Wanted, static_size<Given>>>{};
  }
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_feed_length(const Node& input, std::size_t given) {
  const Layout& layout = *input.type->layout;
  fail_at(input.origin, {"it is ", describe(layout), " and takes ", Decimal(layout.size),
                         " elements, but its feed has ", Decimal(given)});
}

template <node_like X, class Given>
using FeedVerdict = decltype(feed_verdict<OpOf<OwnNodeOf<X>>, SpecOf<X>, std::remove_cvref_t<Given>>());

/// A node of type `E`, and its value for one run: an Array, or a span.
template <class E, class Values>
struct Feed {
  NodePtr node;
  Values values;
};

template <class X>
inline constexpr bool is_feed = false;
template <class E, class Values>
inline constexpr bool is_feed<Feed<E, Values>> = true;

template <class X>
inline constexpr bool is_span = false;
template <class T, std::size_t N>
inline constexpr bool is_span<std::span<T, N>> = true;

}  // namespace detail

/// A value for a placeholder, or for any other node, in `Session::run`: an Array, a flat container or a number.
/// The feed owns a copy, unless it is given a `std::span` for a node with no `upto` axis.
template <detail::node_like X, class Given>
  requires(!detail::refusal<detail::FeedVerdict<X, Given>>)
auto feed(const X& input, Given&& value) {
  using Plain = std::remove_cvref_t<Given>;
  const detail::NodePtr& node = detail::checked(detail::own_node(input).node_);
  if constexpr (X::shape::has_upto) {
    if (!detail::fills_rows_of(*node->type->layout, std::size(value)))
      detail::RowCounts::fail_rows(node->origin, *node->type->layout, std::size(value));
  } else if constexpr (!detail::number<Plain>) {
    if (std::size(value) != X::shape::size) detail::fail_feed_length(*node, std::size(value));
  }
  using Values =
      std::conditional_t<detail::is_span<Plain> && !X::shape::has_upto, Plain, detail::ArrayOf<detail::SpecOf<X>>>;
  return detail::Feed<detail::OwnNodeOf<X>, Values>{node, Values(std::forward<Given>(value))};
}
template <class X, class Given>
auto feed(const X&, Given&&) -> decltype(message_of(detail::FeedVerdict<X, Given>{}));

}  // namespace typeflow
