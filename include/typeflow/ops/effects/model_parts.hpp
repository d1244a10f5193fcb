#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <iosfwd>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/operand.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/effects/aggregate.hpp>

// What a model is made of, as types. Each distinct type is looked at once, however many objects of it there are.
namespace typeflow {

class Session;
template <class Signature>
class Callable;

/// Specialize this as true for a class that has no variables, if a model that holds one is refused.
template <class X>
inline constexpr bool holds_no_variables = std::is_base_of_v<Session, X> || std::is_base_of_v<std::ios_base, X>;
template <class Signature>
inline constexpr bool holds_no_variables<Callable<Signature>> = true;

namespace detail {

/// How a part of a model is taken apart.
enum class Form {
  plain,      ///< It holds no variable: a number, an Array.
  node,       ///< An expression or a Tensor.
  variable,   //
  optimizer,  ///< Its variables are made at run time, so they have keys but no types.
  stream,     ///< Its variables are state between calls, and no part of the model.
  reflected,  ///< A struct whose members are listed for Hana.
  tuple,      ///< Or a pair.
  variant,    //
  pointer,    ///< Or an optional, or a reference wrapper.
  range,      //
  handle,     ///< A pointer that cannot be followed, such as a `std::weak_ptr`.
  unlisted,   ///< Any other class.
};

template <class X>
inline constexpr bool is_pair = false;
template <class First, class Second>
inline constexpr bool is_pair<std::pair<First, Second>> = true;

template <class X>
concept reference_wrapper = !std::is_same_v<std::unwrap_reference_t<X>, X>;

template <class X>
concept complete = requires { sizeof(X); };

template <class X>
constexpr Form classify() {
  // NOLINTBEGIN(bugprone-branch-clone): a test may be ill-formed for the types that those before it took.
  if constexpr (std::is_pointer_v<X>) {
    return complete<std::remove_pointer_t<X>> ? Form::pointer : Form::plain;
  } else if constexpr (!complete<X>) {
    return Form::plain;
  } else if constexpr (std::is_array_v<X>) {
    return Form::range;
  } else if constexpr (!std::is_class_v<X> || array<X> || holds_no_variables<X>) {
    return Form::plain;
  } else if constexpr (expression<X>) {
    return Form::node;
  } else if constexpr (variable<X>) {
    return Form::variable;
  } else if constexpr (requires(const X& x) { slots_of(x); }) {
    return Form::optimizer;
  } else if constexpr (requires { typename X::is_stream; }) {
    return Form::stream;
  } else if constexpr (hana::Struct<X>::value) {
    return Form::reflected;
  } else if constexpr (tuple<X> || is_pair<X>) {
    return Form::tuple;
  } else if constexpr (requires(const X& x) { x.valueless_by_exception(); }) {
    return Form::variant;
  } else if constexpr (reference_wrapper<X> || requires(const X& x) { static_cast<bool>(x) ? &*x : nullptr; }) {
    return Form::pointer;
  } else if constexpr (requires(const X& x) { *std::begin(x); }) {
    return Form::range;
  } else if constexpr (requires { typename X::element_type; }) {
    return Form::handle;
  } else {
    return std::is_empty_v<X> ? Form::plain : Form::unlisted;
  }
  // NOLINTEND(bugprone-branch-clone)
}

template <class X>
inline constexpr Form form_of = classify<X>();

template <template <class...> class Holder, class... Parts>
TypeList<std::remove_cvref_t<Parts>...> template_arguments(const Holder<Parts...>&);

template <class X>
constexpr auto part_types() {
  if constexpr (form_of<X> == Form::reflected) {
    return hana::unpack(hana::accessors<X>(), [](auto... member) {
      return TypeList<std::remove_cvref_t<decltype(hana::second(member)(std::declval<const X&>()))>...>{};
    });
  } else if constexpr (form_of<X> == Form::tuple || form_of<X> == Form::variant) {
    return decltype(detail::template_arguments(std::declval<X>())){};
  } else if constexpr (reference_wrapper<X>) {
    return TypeList<std::remove_cv_t<typename X::type>>{};
  } else if constexpr (form_of<X> == Form::pointer) {
    return TypeList<std::remove_cvref_t<decltype(*std::declval<const X&>())>>{};
  } else if constexpr (form_of<X> == Form::range) {
    return TypeList<std::remove_cvref_t<decltype(*std::begin(std::declval<const X&>()))>>{};
  } else if constexpr (form_of<X> == Form::handle) {
    return TypeList<std::remove_cv_t<typename X::element_type>>{};
  } else {
    return TypeList<>{};
  }
}

/// The types of the parts of `X` that a walk can get at.
template <class X>
using PartTypes = decltype(part_types<X>());

template <class X, class... Xs>
inline constexpr bool is_one_of = sum_of({std::is_same_v<X, Xs>...}) != 0;

template <class Found, class Waiting>
struct Reachable : std::type_identity<Found> {};
template <class... Found, class Next, class... Waiting>
struct Reachable<TypeList<Found...>, TypeList<Next, Waiting...>>
    : std::conditional_t<is_one_of<Next, Found...>, Reachable<TypeList<Found...>, TypeList<Waiting...>>,
                         Reachable<TypeList<Found..., Next>, decltype(PartTypes<Next>{} + TypeList<Waiting...>{})>> {};

/// `X`, its parts, their parts and so on: each type once, in the order that a walk first meets them.
template <class X>
using ReachableTypes = typename Reachable<TypeList<>, TypeList<X>>::type;

template <Form... Forms, class... Xs>
constexpr bool has_form(TypeList<Xs...>) {
  constexpr auto is_wanted = [](Form form) { return ((form == Forms) || ...); };
  return sum_of({is_wanted(form_of<Xs>)...}) != 0;
}

/// Whether `X` is, or a walk of it may meet, something of one of these forms.
template <class X, Form... Forms>
inline constexpr bool reaches = has_form<Forms...>(ReachableTypes<X>{});

template <class Kept, class Rest>
struct OnlyVariables : std::type_identity<Kept> {};
template <class... Kept, class Next, class... Rest>
struct OnlyVariables<TypeList<Kept...>, TypeList<Next, Rest...>>
    : OnlyVariables<std::conditional_t<form_of<Next> == Form::variable, TypeList<Kept..., Next>, TypeList<Kept...>>,
                    TypeList<Rest...>> {};

/// The distinct types of the variables that `Model` may hold.
template <class Model>
using VariableTypes = typename OnlyVariables<TypeList<>, ReachableTypes<std::remove_cvref_t<Model>>>::type;

}  // namespace detail
}  // namespace typeflow
