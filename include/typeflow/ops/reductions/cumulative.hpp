#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>

#include <typeflow/building/make.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/kernels/cumulative.hpp>
#include <typeflow/kernels/recurrence.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/logic.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/shapes/axis_rules.hpp>

namespace typeflow {

struct CumsumOptions {
  /// Each total leaves out its own element.
  bool exclusive = false;
  /// Totals run from the far end.
  bool reverse = false;
};

namespace detail {

/// The linear recurrence of kernels/recurrence.hpp. Its derivative is the same recurrence in the other direction.
template <int Axis, bool Flipped>
struct Recur : Computed {
  static constexpr auto traits = Traits{.name = "cumprod_grad", .own_dtype = {2}, .rows = RowRule::independent};

  static constexpr auto infer(auto factors, auto /*terms*/, auto /*mode*/) { return factors; }
  template <class Region>
  static constexpr KernelInfo kernel{&recurrence_kernel<axis_index(Axis, Region::shape::rank), Flipped, Region>};

  static auto pullback(const auto& grad, const auto& out, const auto& factors, const auto& /*terms*/,
                       const auto& mode) {
    const auto for_terms = make<Recur<Axis, !Flipped>>(Site{}, factors, grad, mode);
    return std::tuple{for_terms * out, for_terms, NoGradient{}};
  }
};

/// Running sums or products. The second operand holds the options, which do not change the result's type.
template <class R, int Axis, bool Flipped = false>
struct Cumulate : Computed {
  static constexpr auto traits = Traits{.name = std::same_as<R, Summing> ? "cumsum" : "cumprod",
                                        .own_dtype = OperandSet::from(1),
                                        .rows = RowRule::independent};
  static constexpr bool mixes_rows(const Dims& dims) { return axis_index(Axis, dims.rank) == 0; }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x, auto /*mode*/) {
    return first_refusal(Numbers<T>{}, ValidAxis<S, Axis>{}, x);
  }
  template <class Region>
  static constexpr KernelInfo kernel{&cumulative_kernel<R, axis_index(Axis, Region::shape::rank), Flipped, Region>};

  static auto pullback(const auto& grad, const auto& /*out*/, [[maybe_unused]] const auto& x, const auto& mode) {
    if constexpr (std::same_as<R, Summing>) {
      return std::tuple{make<Cumulate<Summing, Axis, !Flipped>>(Site{}, grad, mode), NoGradient{}};
    } else {
      // An element's slope is the product of those before it, times a sum over the totals that it is part of. To divide
      // those totals by the element instead would fail at a zero.
      const auto is_exclusive = equal(mode, cumulate_exclusive) || equal(mode, cumulate_exclusive | cumulate_reverse);
      const auto before = make<Cumulate>(Site{}, x, where(is_exclusive, mode, mode + cumulate_exclusive));
      const auto later = make<Recur<Axis, !Flipped>>(Site{}, x, where(is_exclusive, grad, grad * x), mode);
      return std::tuple{(later + where(is_exclusive, 0, grad)) * before, NoGradient{}};
    }
  }
};

constexpr std::int32_t cumulation_mode(CumsumOptions options) {
  return (options.exclusive ? cumulate_exclusive : 0) | (options.reverse ? cumulate_reverse : 0);
}

}  // namespace detail

template <int Axis = 0, class X>
  requires detail::accepts<detail::Cumulate<detail::Summing, Axis>, X, std::int32_t>
auto cumsum(const X& x, CumsumOptions options = {}, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Cumulate<detail::Summing, Axis>>(site, x, detail::cumulation_mode(options));
}
template <int Axis = 0, class X>
auto cumsum(const X&, CumsumOptions = {})
    -> decltype(detail::mistake<detail::Cumulate<detail::Summing, Axis>, X, std::int32_t>());

template <int Axis = 0, class X>
  requires detail::accepts<detail::Cumulate<detail::Multiplying, Axis>, X, std::int32_t>
auto cumprod(const X& x, CumsumOptions options = {}, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Cumulate<detail::Multiplying, Axis>>(site, x, detail::cumulation_mode(options));
}
template <int Axis = 0, class X>
auto cumprod(const X&, CumsumOptions = {})
    -> decltype(detail::mistake<detail::Cumulate<detail::Multiplying, Axis>, X, std::int32_t>());

}  // namespace typeflow
