#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>

#include <typeflow/building/make.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/kernels/cumulative.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/shapes/axis_rules.hpp>

namespace typeflow {

struct CumsumOptions {
  /// Each total leaves out its own element.
  bool exclusive = false;
  /// Totals run from the far end.
  bool reverse = false;
};

namespace detail {

/// Running sums or products. The second operand holds the options, which do not change the result's type.
template <class R, int Axis, bool Flipped = false>
struct Cumulate : Computed {
  static constexpr Traits traits{.name = std::same_as<R, Summing> ? "cumsum" : "cumprod",
                                 .own_dtype = OperandSet::from(1),
                                 .rows = RowRule::independent};
  static constexpr bool mixes_rows(const Dims& dims) { return axis_index(Axis, dims.rank) == 0; }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x, auto /*mode*/) {
    return first_refusal(Numbers<T>{}, ValidAxis<S, Axis>{}, x);
  }
  template <class Region>
  static constexpr KernelInfo kernel{&cumulative_kernel<R, axis_index(Axis, Region::shape::rank), Flipped, Region>};

  /// A product's divides by `x`, as TensorFlow's does.
  static auto pullback(const auto& grad, const auto& out, const auto& x, const auto& mode) {
    using SumBack = Cumulate<Summing, Axis, !Flipped>;
    if constexpr (std::same_as<R, Summing>) {
      return std::tuple{make<SumBack>(Site{}, grad, mode), NoGradient{}};
    } else {
      return std::tuple{make<SumBack>(Site{}, grad * out, mode) / x, NoGradient{}};
    }
  }
};

}  // namespace detail

template <int Axis = 0, class X>
  requires detail::accepts<detail::Cumulate<detail::Summing, Axis>, X, std::int32_t>
auto cumsum(const X& x, CumsumOptions options = {}, detail::Site site = detail::Site::current()) {
  const std::int32_t mode =
      (options.exclusive ? detail::cumulate_exclusive : 0) | (options.reverse ? detail::cumulate_reverse : 0);
  return detail::make<detail::Cumulate<detail::Summing, Axis>>(site, x, mode);
}
template <int Axis = 0, class X>
auto cumsum(const X&, CumsumOptions = {}) -> detail::Mistake<detail::Cumulate<detail::Summing, Axis>, X, std::int32_t>;

}  // namespace typeflow
