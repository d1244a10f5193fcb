#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/system/target.hpp>

// A structure is one leaf, or a std::tuple of structures: what users pass for Python's nested lists of tensors.
namespace typeflow::detail {

namespace hana = boost::hana;

template <class X>
inline constexpr bool is_tuple = false;
template <class... Xs>
inline constexpr bool is_tuple<std::tuple<Xs...>> = true;

template <class X>
concept tuple = is_tuple<X>;

constexpr auto joined() { return hana::basic_tuple<>{}; }

template <class... Pointers>
constexpr auto joined(const hana::basic_tuple<Pointers...>& first, const auto&... rest) {
  return hana::unpack(joined(rest...), [&](auto*... later) {
    return hana::unpack(first, [&](auto*... earlier) { return hana::make_basic_tuple(earlier..., later...); });
  });
}

/// Pointers to the leaves, depth first, in a flat Hana tuple.
template <class X>
constexpr auto leaves(X& structure) {
  if constexpr (tuple<std::remove_const_t<X>>) {
    return std::apply([](auto&... parts) { return joined(leaves(parts)...); }, structure);
  } else {
    return hana::make_basic_tuple(&structure);
  }
}

/// Calls `visit` on each leaf, depth first.
template <class X>
void for_each_leaf(X& structure, const auto& visit) {
  if constexpr (tuple<std::remove_const_t<X>>) {
    std::apply([&](auto&... parts) { (for_each_leaf(parts, visit), ...); }, structure);
  } else {
    visit(structure);
  }
}

/// The same structure with each leaf replaced by `function(leaf)`, called in order.
template <class X, class Function>
auto map_leaves(const X& structure, const Function& function) {
  if constexpr (tuple<X>) {
    return std::apply(
        [&](const auto&... parts) {
          return std::tuple<decltype(map_leaves(parts, function))...>{map_leaves(parts, function)...};
        },
        structure);
  } else {
    return function(structure);
  }
}

/// As `map_leaves`, over two structures of one form. A tuple of one matches a bare leaf, as in TensorFlow.
template <class X, class Y, class Function>
auto zip_leaves(const X& left, const Y& right, const Function& function) {
  if constexpr (tuple<X> && tuple<Y>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<decltype(zip_leaves(std::get<I>(left), std::get<I>(right), function))...>{
          zip_leaves(std::get<I>(left), std::get<I>(right), function)...};
    }(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else if constexpr (tuple<X>) {
    return zip_leaves(std::get<0>(left), right, function);
  } else if constexpr (tuple<Y>) {
    return zip_leaves(left, std::get<0>(right), function);
  } else {
    return function(left, right);
  }
}

template <class... Xs>
struct TypeList {
  static constexpr std::size_t size = sizeof...(Xs);
};

template <class... Xs, class... Ys>
TypeList<Xs..., Ys...> operator+(TypeList<Xs...>, TypeList<Ys...>);

template <class X>
struct Flattened : std::type_identity<TypeList<X>> {};
template <class... Xs>
struct Flattened<std::tuple<Xs...>>
    : std::type_identity<decltype((TypeList<>{} + ... + typename Flattened<std::remove_cvref_t<Xs>>::type{}))> {};

/// The types of the leaves of all of `Xs`.
template <class... Xs>
using LeafTypes = typename Flattened<std::tuple<Xs...>>::type;

}  // namespace typeflow::detail
