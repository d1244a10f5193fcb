#pragma once

#include <concepts>
#include <string_view>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow {
namespace detail {

template <class To>
struct Cast : Elementwise<AnyDtype, To> {
  static constexpr auto traits = Traits{.name = "cast"};
  template <class X>
  static auto apply(X x) {
    if constexpr (std::same_as<typename X::value_type, To>) {
      return x;
    } else if constexpr (std::same_as<To, bool>) {
      return x != 0;
    } else if constexpr (std::same_as<typename X::value_type, bool>) {
      return simd::select(x, simd::Pack<To>(1), 0);
    } else {
      return simd::convert<To>(x);
    }
  }
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X& /*x*/) {
    return make<Cast<typename X::dtype>>(Site{}, grad);
  }
};

}  // namespace detail

/// Floats truncate toward zero, integers wrap, and whatever is not zero is true, NaN included.
template <dtype To, class X>
  requires detail::accepts<detail::Cast<To>, X>
auto cast(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Cast<To>>(site, x);
}
template <dtype To, class X>
auto cast(const X&) -> decltype(detail::mistake<detail::Cast<To>, X>());

}  // namespace typeflow
