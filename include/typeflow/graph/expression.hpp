#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include <typeflow/core/spec.hpp>
#include <typeflow/graph/fold.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/graph/row_index.hpp>

namespace typeflow {

// The compiler shows the line of the declaration, and so its comment.
template <class...>
struct each_graph_has_its_own_type_so_use_tf_sequential_or_tf_repeat;  // Or a tf::Tensor, if nothing is to be trained.

namespace detail {

/// What every expression holds: a share of its node. Making, copying and dropping one are kept out of line, or they
/// would be most of the code that building a graph compiles to.
struct Handle {
  [[gnu::noinline]] Handle(const NodePtr& node) : node_(node) {}
  /// A handle on a new node.
  [[gnu::noinline]] Handle(const NodeType& type, Site site, std::initializer_list<const NodePtr*> inputs)
      : node_(make_node(type, site, inputs)) {}
  [[gnu::noinline]] Handle(const Handle&) = default;
  Handle(Handle&&) noexcept = default;
  [[gnu::noinline]] Handle& operator=(const Handle&) = default;
  [[gnu::noinline]] Handle& operator=(Handle&&) noexcept = default;
  [[gnu::noinline]] ~Handle() = default;

  NodePtr node_;

  __attribute__((
      unavailable("a node has no value until it runs; branch with tf::cond, and compare with tf::equal"))) explicit
  operator bool() const;
};

/// The part of an expression that is the same for every graph of one dtype and shape.
template <class T, class S>
struct Typed : Handle {
  using dtype = T;
  using shape = S;
};

}  // namespace detail

/// A node of dtype `T` and shape `S`. The two numbers are a digest of the whole graph above it, so write `auto`.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
struct [[nodiscard(
    "a node runs only if a fetch depends on it, so a dropped Print will not print; "
    "use its result, fetch it, or pass it to tf::control_dependencies")]] Expression : detail::Typed<T, S> {
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it only refuses.
  each_graph_has_its_own_type_so_use_tf_sequential_or_tf_repeat<> operator=(const detail::Typed<T, S>&);

  /// (N, R...) -> (R...). A negative index counts from the end.
  auto operator[](detail::RowIndex<S> row) const { return subscript(*this, row); }
  auto operator[](const detail::row_indices<S> auto& rows) const { return subscript(*this, rows); }
  template <detail::no_row_index<S> Index>
  brackets_need_a_first_axis_and_an_integer_index<S, Index> operator[](const Index&) const;
};

/// A node inside a `tf::function`, which runs its effects even if they are dropped.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
  requires(detail::fold::Bound<High, Low>::type::may_be_dropped)
struct Expression<T, S, High, Low> : detail::Typed<T, S> {
  auto operator[](detail::RowIndex<S> row) const { return subscript(*this, row); }
  auto operator[](const detail::row_indices<S> auto& rows) const { return subscript(*this, rows); }
  template <detail::no_row_index<S> Index>
  brackets_need_a_first_axis_and_an_integer_index<S, Index> operator[](const Index&) const;
};

namespace detail {

/// Also takes a Tensor to the Expression that it derives from.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
Expression<T, S, High, Low> expression_base(const Expression<T, S, High, Low>&);

template <class X>
concept expression = std::is_base_of_v<Handle, X>;

template <class X>
using SpecOf = Spec<typename X::dtype, typename X::shape>;

}  // namespace detail
}  // namespace typeflow
