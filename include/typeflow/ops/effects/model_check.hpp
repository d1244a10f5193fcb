#pragma once

#include <cstddef>
#include <type_traits>

#include <typeflow/building/inference.hpp>
#include <typeflow/ops/effects/aggregate.hpp>
#include <typeflow/ops/effects/model_parts.hpp>

// A variable that a walk cannot get at would be neither trained nor saved, so a model that may hide one is refused.
//
// The members of an aggregate can be asked about, so it is refused at compile time. A class with a constructor or
// private members cannot be looked into. The walk copies it, and watches which variables are copied along with it.
namespace typeflow {

template <class Struct>
struct list_every_layer_and_Variable_in_BOOST_HANA_DEFINE_STRUCT_of;
template <class Class>
struct use_BOOST_HANA_DEFINE_STRUCT_or_tf_holds_no_variables_for;
template <class Pointer>
struct hold_layers_by_their_own_type_not_by_a_pointer_like;

namespace detail {

/// Whether `X` is larger than the members that it lists.
template <class X, class... Listed>
constexpr bool has_room_beside(TypeList<Listed...>) {
  const auto aligned = [](std::size_t offset, std::size_t to) { return (offset + to - 1) / to * to; };
  std::size_t end = std::is_polymorphic_v<X> ? sizeof(void*) : 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a member may be a pointer.
  ((end = aligned(end, alignof(Listed)) + sizeof(Listed)), ...);
  return sizeof(X) >= sizeof(void*) && sizeof(X) > aligned(end, alignof(X));
}

template <class X>
concept has_unlisted_members =
    form_of<X> == Form::unlisted || (form_of<X> == Form::reflected && has_room_beside<X>(PartTypes<X>{}));

/// It may own variables, and there is no asking the compiler.
template <class X>
concept sealed = has_unlisted_members<X> && !std::is_trivially_destructible_v<X> && !open_aggregate<X>;

/// What a pointer to it points to may be of another type, with more members.
template <class X>
concept extensible = form_of<X> != Form::plain && std::is_polymorphic_v<X> && !std::is_final_v<X>;

/// Holds for a type if `Property` does for it or for anything in it, listed or not. `Outer` is the way to it, which
/// keeps a type that contains itself from being searched for ever.
template <template <class> class Property, class... Outer>
struct Anywhere {
  template <class X>
  static constexpr bool search() {
    using Within = Anywhere<Property, X, Outer...>;
    if constexpr (is_one_of<X, Outer...>) {
      return false;
    } else if constexpr (Property<X>::value) {
      return true;
    } else if constexpr (requires { requires has_unlisted_members<X> && open_aggregate<X>; }) {
      return count_elements<X, Within>() != 0;
    } else {
      return Within::count(PartTypes<X>{}) != 0;
    }
  }

  template <class X>
  static constexpr bool holds = search<X>();

  template <class... Xs>
  static constexpr std::size_t count(TypeList<Xs...>) {
    return sum_of({holds<Xs>...});
  }
};

template <class X>
concept indirect = form_of<X> == Form::pointer || form_of<X> == Form::handle;

/// A copy of the pointer copies no variable, so watching one would tell nothing.
template <class X, class Pointee>
constexpr bool points_to_unknown(TypeList<Pointee>) {
  return extensible<Pointee> || (sealed<Pointee> && !requires { typename X::value_type; });
}

template <class X>
struct LeadsToVariables : std::bool_constant<form_of<X> == Form::variable || form_of<X> == Form::optimizer> {};
template <indirect X>
struct LeadsToVariables<X> : std::bool_constant<points_to_unknown<X>(PartTypes<X>{})> {};

template <class X>
struct MayOwnVariables : std::bool_constant<LeadsToVariables<X>::value || sealed<X>> {};

/// A `std::vector<std::unique_ptr<T>>` claims that it can be copied, so its parts are asked too.
template <class X>
struct ForbidsCopies : std::bool_constant<std::is_class_v<X> && !std::is_copy_constructible_v<X>> {};

template <class X>
concept watchable =
    has_unlisted_members<X> && !std::is_trivially_destructible_v<X> && !Anywhere<ForbidsCopies>::holds<X>;

template <class X, class Test>
constexpr std::size_t count_members();

/// Holds for the bases of `X` in which `Test` holds for more than `Count` members.
template <class X, class Test, std::size_t Count>
struct BaseWithMoreThan {
  template <class Base>
  static constexpr bool search() {
    if constexpr (std::is_base_of_v<Base, X>) {
      return count_members<Base, Test>() > Count;
    } else {
      return false;
    }
  }

  template <class Base>
  static constexpr bool holds = search<Base>();
};

/// What the bases of `X` add to it beyond one each: one for every base with more than 1, with more than 2, and so on.
template <class X, class Test, std::size_t Count = 1>
constexpr std::size_t count_further_in_bases() {
  constexpr std::size_t bases = count_elements<X, BaseWithMoreThan<X, Test, Count>>();
  if constexpr (bases == 0) {
    return 0;
  } else {
    return bases + count_further_in_bases<X, Test, Count + 1>();
  }
}

/// For how many members of `X`, inherited ones too, `Test` is known to hold.
template <class X, class Test>
constexpr std::size_t count_members() {
  if constexpr (open_aggregate<X>) {
    return count_elements<X, Test>() + count_further_in_bases<X, Test>();
  } else {
    return Test::count(PartTypes<X>{});
  }
}

template <class X, template <class> class Property>
constexpr bool lists_all_that() {
  using Test = Anywhere<Property, X>;
  return count_members<X, Test>() <= Test::count(PartTypes<X>{});
}

template <class X, class Pointee>
constexpr auto pointer_verdict(TypeList<Pointee>) {
  using Message = hold_layers_by_their_own_type_not_by_a_pointer_like<X>;
  if constexpr (extensible<Pointee> && form_of<Pointee> == Form::unlisted) {
    return Refusal<use_BOOST_HANA_DEFINE_STRUCT_or_tf_holds_no_variables_for<Pointee>>{};
  } else if constexpr (form_of<X> == Form::handle) {
    return Require<!Anywhere<MayOwnVariables>::holds<Pointee>, Message>{};
  } else {
    return Require<!extensible<Pointee>, Message>{};
  }
}

template <class X>
constexpr auto unlisted_verdict() {
  using Unknown = use_BOOST_HANA_DEFINE_STRUCT_or_tf_holds_no_variables_for<X>;
  if constexpr (!lists_all_that<X, LeadsToVariables>()) {
    return Refusal<list_every_layer_and_Variable_in_BOOST_HANA_DEFINE_STRUCT_of<X>>{};
  } else if constexpr (!watchable<X>) {
    return Require<!sealed<X> && lists_all_that<X, MayOwnVariables>(), Unknown>{};
  } else {
    return Accepted{};
  }
}

template <class X>
constexpr auto part_verdict() {
  if constexpr (indirect<X>) {
    return pointer_verdict<X>(PartTypes<X>{});
  } else if constexpr (has_unlisted_members<X>) {
    return unlisted_verdict<X>();
  } else {
    return Accepted{};
  }
}

template <class Parts>
struct PartsVerdict : std::type_identity<Accepted> {};
template <class First, class... Rest>
struct PartsVerdict<TypeList<First, Rest...>>
    : std::conditional_t<refusal<decltype(part_verdict<First>())>, std::type_identity<decltype(part_verdict<First>())>,
                         PartsVerdict<TypeList<Rest...>>> {};

/// A Refusal if `Model` may have variables that a walk would miss.
template <class Model>
using ModelVerdict = typename PartsVerdict<ReachableTypes<Model>>::type;

/// A variable, an optimizer, a model, or a tuple, container or pointer of them.
template <class X>
concept holds_variables = tuple<X> || form_of<X> == Form::reflected || Anywhere<LeadsToVariables>::holds<X>;

}  // namespace detail
}  // namespace typeflow
