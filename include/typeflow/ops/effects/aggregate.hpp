#pragma once

#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include <typeflow/system/target.hpp>

// C++20 cannot list a struct's members. But if the struct is an aggregate, one can ask about their types, by trying
// to initialize it from values that convert to some types and not to others.
namespace typeflow::detail {

/// For a pack of any length: clang refuses a fold expression of more than 256 terms.
constexpr std::size_t sum_of(std::initializer_list<std::size_t> terms) {
  std::size_t sum = 0;
  for (const std::size_t term : terms) sum += term;
  return sum;
}

/// Converts to any type `T`, or reference to one, unless `Test::holds<T>`. It is never called.
template <class Test>
struct AnythingBut {
  template <class T>
  operator T() const&& {
    std::abort();
  }
  template <class T>
  operator T&() const& {
    std::abort();
  }

 private:
  // Private rather than absent or deleted, or the compiler would go on to try the members of `T`.
  template <class T>
    requires(!std::is_same_v<const T, const AnythingBut>) && Test::template
  holds<std::remove_cv_t<T>> operator T() const&& {
    std::abort();
  }
  template <class T>
    requires(!std::is_same_v<const T, const AnythingBut>) && Test::template
  holds<std::remove_cv_t<T>> operator T&() const& {
    std::abort();
  }
};

struct Nothing {
  template <class>
  static constexpr bool holds = false;
};

/// Whether `X` takes these initializers, if the one at `Place` refuses the types for which `Test` holds.
template <class X, class Test, std::size_t Place, std::size_t... Places>
constexpr bool can_initialize(std::index_sequence<Places...>) {
  return requires { X{AnythingBut<std::conditional_t<Places == Place, Test, Nothing>>{}...}; };
}

template <class X, std::size_t Count>
inline constexpr bool takes_initializers = can_initialize<X, Nothing, 0>(std::make_index_sequence<Count>{});

/// Each entry of a C array counts as an element, so there has to be a limit.
inline constexpr std::size_t most_elements = 64;

/// How many bases and members `X` has, or `most_elements` if that cannot be told.
template <class X, std::size_t Count = 0>
constexpr std::size_t element_count() {
  if constexpr (!std::is_aggregate_v<X> || Count == most_elements) {
    return most_elements;
  } else if constexpr (takes_initializers<X, Count> && !takes_initializers<X, Count + 1>) {
    return Count;
  } else {
    return element_count<X, Count + 1>();
  }
}

template <class X>
concept open_aggregate = (element_count<X>() != most_elements);

/// For how many of the bases and members of `X` `Test` holds.
template <open_aggregate X, class Test>
constexpr std::size_t count_elements() {
  return []<std::size_t... Places>([[maybe_unused]] std::index_sequence<Places...> all) {
    return sum_of({!can_initialize<X, Test, Places>(all)...});
  }(std::make_index_sequence<element_count<X>()>{});
}

}  // namespace typeflow::detail
