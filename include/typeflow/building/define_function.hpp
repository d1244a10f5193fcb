#pragma once

#include <typeflow/building/inference.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/core/origin.hpp>

// Each macro writes the pair of overloads that inference.hpp describes, for one public name. They are functions rather
// than objects so that `tanh(x)` is found by argument-dependent lookup, and does not clash with ::tanh. A named
// function takes the caller's line as a last, defaulted argument; an operator cannot. typeflow.hpp undefines the
// macros.

#define TYPEFLOW_UNARY_FUNCTION(name, Op)                              \
  template <class X>                                                   \
    requires detail::accepts<Op, X>                                    \
  auto name(const X& x, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x);                                  \
  }                                                                    \
  template <class X>                                                   \
  auto name(const X&) -> decltype(detail::mistake<Op, X>())

#define TYPEFLOW_BINARY_FUNCTION(name, Op)                                         \
  template <class X, class Y>                                                      \
    requires detail::accepts<Op, X, Y>                                             \
  auto name(const X& x, const Y& y, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x, y);                                           \
  }                                                                                \
  template <class X, class Y>                                                      \
  auto name(const X&, const Y&) -> decltype(detail::mistake<Op, X, Y>())

#define TYPEFLOW_TERNARY_FUNCTION(name, Op)                                                    \
  template <class X, class Y, class Z>                                                         \
    requires detail::accepts<Op, X, Y, Z>                                                      \
  auto name(const X& x, const Y& y, const Z& z, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x, y, z);                                                    \
  }                                                                                            \
  template <class X, class Y, class Z>                                                         \
  auto name(const X&, const Y&, const Z&) -> decltype(detail::mistake<Op, X, Y, Z>())

#define TYPEFLOW_UNARY_OPERATOR(symbol, Op)              \
  template <detail::tensor_like X>                       \
    requires detail::accepts<Op, X>                      \
  TYPEFLOW_PER_TARGET auto operator symbol(const X& x) { \
    return detail::make<Op>(detail::Site{}, x);          \
  }                                                      \
  template <detail::tensor_like X>                       \
  auto operator symbol(const X&)->decltype(detail::mistake<Op, X>())

#define TYPEFLOW_BINARY_OPERATOR(symbol, Op)                         \
  template <class X, class Y>                                        \
    requires detail::accepts<Op, X, Y>                               \
  TYPEFLOW_PER_TARGET auto operator symbol(const X& x, const Y& y) { \
    return detail::make<Op>(detail::Site{}, x, y);                   \
  }                                                                  \
  template <class X, class Y>                                        \
  auto operator symbol(const X&, const Y&)->decltype(detail::mistake<Op, X, Y>())

// The refusing overload of a function that takes lambdas; `verdict` is a value, in parentheses. g++ adds a second error
// when such a function is called but never defined, so there a defaulted argument fails instead of the return type.
#ifdef __clang__
#define TYPEFLOW_REFUSING_OVERLOAD(name, verdict, ...) auto name(__VA_ARGS__) -> decltype(message_of verdict)
#else
#define TYPEFLOW_REFUSING_OVERLOAD(name, verdict, ...) void name(__VA_ARGS__, decltype(message_of verdict) = {})
#endif
