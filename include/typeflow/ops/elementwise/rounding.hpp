#pragma once

#include <concepts>
#include <string_view>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>
#include <typeflow/simd/simd.hpp>

namespace typeflow {
namespace detail {

struct Floor : Stepwise<Floats> {
  static constexpr auto traits = Traits{.name = "floor"};
  static auto apply(auto x) { return simd::floor(x); }
};

struct Ceil : Stepwise<Floats> {
  static constexpr auto traits = Traits{.name = "ceil"};
  static auto apply(auto x) { return simd::ceil(x); }
};

/// Halves go to the even side. Integers stay as they are.
struct Round : Stepwise<Numbers> {
  static constexpr auto traits = Traits{.name = "round"};
  template <class T>
  static auto apply(simd::Pack<T> x) {
    if constexpr (std::floating_point<T>) x = simd::round(x);
    return x;
  }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(floor, detail::Floor);
TYPEFLOW_UNARY_FUNCTION(ceil, detail::Ceil);
TYPEFLOW_UNARY_FUNCTION(round, detail::Round);
TYPEFLOW_UNARY_FUNCTION(rint, detail::Round);

}  // namespace typeflow
