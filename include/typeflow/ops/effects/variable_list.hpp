#pragma once

#include <array>
#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/effects/variable.hpp>

// Finds the variables in whatever holds them: a tuple, a std::array, a struct that Hana can reflect, or an optimizer.
namespace typeflow {
namespace detail {

/// A variable whose type is not known, and the key that a checkpoint keeps it under.
struct KeyedVariable {
  std::string key;
  NodePtr memory;
  /// For an optimizer's slot: the variable that it belongs to, whose key goes before its own.
  NodePtr primary{};
};

using KeyedVariables = std::vector<KeyedVariable>;

template <class X>
concept reflected = hana::Struct<X>::value;

template <class X>
inline constexpr bool is_std_array = false;
template <class X, std::size_t N>
inline constexpr bool is_std_array<std::array<X, N>> = true;

/// Its variables are made at run time, so they have keys but no types.
template <class X>
concept keeps_slots = requires(const X& x) {
  { slots_of(x) } -> std::same_as<const KeyedVariables&>;
};

template <class X>
concept holds_variables = variable<X> || tuple<X> || is_std_array<X> || reflected<X> || keeps_slots<X>;

/// A container or a pointer, whose variables cannot be counted at compile time and would be passed over in silence.
template <class X>
concept hides_variables = !is_std_array<X> && holds_variables<std::iter_value_t<X>>;

template <class X>
constexpr void refuse_hidden_members() {
  static_assert(!hides_variables<X>,
                "a model holds its layers by value or in a std::array, not in a container or a pointer");
}

/// Calls `visit(path, part)` on each part of `holder` that is not itself taken apart.
/// A tuple or an array adds its indices to a path only inside a struct.
template <class X>
void walk_model(const X& holder, const std::string& path, const auto& visit) {
  const auto into = [&](const auto& part, std::string_view step) {
    walk_model(part, join({path, path.empty() ? "" : ".", step}), visit);
  };
  if constexpr (reflected<X>) {
    hana::unpack(hana::accessors<X>(), [&](const auto&... member) {
      (into(hana::second(member)(holder), hana::first(member).c_str()), ...);
    });
  } else if constexpr (tuple<X> || is_std_array<X>) {
    [[maybe_unused]] std::size_t index = 0;
    std::apply([&](const auto&... part) { (into(part, path.empty() ? std::string_view() : Decimal(index++)), ...); },
               holder);
  } else {
    refuse_hidden_members<X>();
    visit(path, holder);
  }
}

}  // namespace detail

/// Calls `visit(key, variable)` on each variable in `holder`. The key of one inside a struct is its path there, such as
/// `encoder.dense.kernel` or `blocks.0.bias`. That of any other is its name.
template <detail::holds_variables X, class Visitor>
void for_each_variable(const X& holder, Visitor&& visit) {
  detail::walk_model(holder, {}, [&]<class Part>(const std::string& path, const Part& part) {
    if constexpr (detail::variable<Part>) visit(path.empty() ? part.name() : path, part);
  });
}

/// The same variables, in the same order, as a flat tuple.
template <class X>
auto variables_of(const X& holder) {
  if constexpr (detail::variable<X>) {
    return std::tuple<X>(holder);
  } else if constexpr (detail::reflected<X>) {
    return detail::hana::unpack(detail::hana::accessors<X>(), [&](const auto&... member) {
      return std::tuple_cat(variables_of(detail::hana::second(member)(holder))...);
    });
  } else if constexpr (detail::tuple<X> || detail::is_std_array<X>) {
    return std::apply([](const auto&... part) { return std::tuple_cat(variables_of(part)...); }, holder);
  } else {
    detail::refuse_hidden_members<X>();
    return std::tuple{};
  }
}

namespace detail {

/// Every variable in `holder`, an optimizer's too.
template <holds_variables X>
KeyedVariables keyed_variables(const X& holder) {
  KeyedVariables found;
  walk_model(holder, {}, [&]<class Part>(const std::string& path, const Part& part) {
    if constexpr (variable<Part>) {
      found.push_back({path.empty() ? part.name() : path, checked(own_node(part).node_)});
    } else if constexpr (keeps_slots<Part>) {
      found.insert(found.end(), slots_of(part).begin(), slots_of(part).end());
    } else {
      static_assert(!expression<Part> || reflected<X>,
                    "only a tf::Variable can be listed here, not the result of an operation");
    }
  });
  for (KeyedVariable& slot : found) {
    if (!slot.primary) continue;
    std::string_view primary_key = slot.primary->origin.name;
    for (const KeyedVariable& listed : found) {
      if (listed.memory == slot.primary) primary_key = listed.key;
    }
    slot.key = join({primary_key, "/", slot.key});
  }
  return found;
}

}  // namespace detail
}  // namespace typeflow
