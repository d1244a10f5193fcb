#pragma once

#include <array>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <type_traits>

#include <typeflow/building/literal.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/core/upto_array.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/plan/plan.hpp>

namespace typeflow {

/// What fetching a node with no value gives.
struct None {
  friend bool operator==(None, None) = default;
};

namespace detail {

/// The node that fetching `x` runs. A fetched variable gives its value after the run.
template <operand X>
auto fetched_node(const X& x) {
  if constexpr (variable<X>) {
    return final_read_of(x);
  } else {
    return to_node(x);
  }
}

template <class... Xs>
TypeList<decltype(detail::fetched_node(std::declval<const Xs&>()))...> fetched_types(TypeList<Xs...>);

/// The types of the nodes that fetching these structures runs.
template <class... Structures>
using FetchedTypes = decltype(detail::fetched_types(LeafTypes<Structures...>{}));

/// The same nodes, in order.
template <class Structure>
auto fetched_nodes(const Structure& fetches) {
  return hana::unpack(leaves(fetches), [](const auto*... fetch) {
    return std::array<NodePtr, sizeof...(fetch)>{checked(fetched_node(*fetch).node_)...};
  });
}

template <class X>
struct ResultFor : std::type_identity<ArrayOf<SpecAlone<X>>> {};
template <class X>
  requires std::is_void_v<typename X::dtype>
struct ResultFor<X> : std::type_identity<None> {};
template <class... Xs>
struct ResultFor<std::tuple<Xs...>>
    : std::type_identity<std::tuple<typename ResultFor<std::remove_cvref_t<Xs>>::type...>> {};

/// The structure of the fetches, with an Array for each.
template <class Structure>
using Results = typename ResultFor<Structure>::type;

/// Room for results, not yet written. Small ones hold zeros, since returning them copies their elements.
template <class R>
R blank_results() {
  if constexpr ((array<R> || upto_array<R>) && !std::is_trivially_copyable_v<R>) {
    return R(Uninitialized{});
  } else if constexpr (tuple<R>) {
    return []<class... Parts>(std::tuple<Parts...>*) { return R{blank_results<Parts>()...}; }(static_cast<R*>(nullptr));
  } else {
    return R{};
  }
}

inline void* room_in(None&) { return nullptr; }
template <class R>
void* room_in(R& result) {
  return result.data();
}

/// Has the plan write its fetches straight into `results`.
template <class R>
void point_outputs_at(Plan& plan, R& results) {
  Port* next = plan.outputs.data();
  for_each_leaf(results, [&](auto& result) { next++->point_at(room_in(result)); });
}

/// Runs a plan whose feeds are set, into new Arrays.
template <class R>
R run_into(Plan& plan) {
  R results = blank_results<R>();
  point_outputs_at(plan, results);
  plan.run();
  return results;
}

}  // namespace detail
}  // namespace typeflow
