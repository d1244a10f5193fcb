#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/core/broadcast.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/ops/values/constant.hpp>

namespace typeflow {

template <class From, class To>
struct cannot_broadcast_first_shape_to_second;
template <class Given>
struct fill_needs_a_scalar_not;

namespace detail {

/// It fuses, so a tensor of one repeated value takes no memory unless it is fetched.
template <class To>
struct BroadcastTo : Elementwise<AnyDtype> {
  static constexpr auto traits = Traits{.name = "broadcast_to", .cost = 0};

  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    return first_refusal(
        AnyDtype<T>{},
        Require<stretches_to(dims_of<From>, dims_of<To>), cannot_broadcast_first_shape_to_second<From, To>>{},
        Spec<T, To>{});
  }
  template <std::size_t Rows>
  using with_rows = BroadcastTo<WithFirstExtent<To, Rows>>;

  static auto apply(auto x) { return x; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/) { return grad; }
};

template <class To>
struct Fill : Composite {
  template <class T, class From>
  static constexpr auto infer(Spec<T, From> value) {
    return first_refusal(Require < From::rank == 0, fill_needs_a_scalar_not < From >> {},
                         BroadcastTo<To>::infer(value));
  }
  TYPEFLOW_PER_TARGET static auto compose(const auto& value) { return make<BroadcastTo<To>>(Site{}, value); }
};

/// `value` in the dtype and shape of `X`, and an Array if that is one.
template <class X>
auto filled_like([[maybe_unused]] const X& x, int value, Site site) {
  using T = typename X::dtype;
  if constexpr (array<X>) {
    return make<Fill<typename X::shape>>(site, static_cast<T>(value));
  } else {
    return with_rows_like(make<Fill<typename X::shape>>(site, constant(static_cast<T>(value))), x);
  }
}

template <class X>
concept valued = tensor_like<X> && dtype<typename X::dtype>;

}  // namespace detail

template <std::size_t... Extents, class X>
  requires detail::accepts<detail::BroadcastTo<Shape<Extents...>>, X>
auto broadcast_to(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::BroadcastTo<Shape<Extents...>>>(site, x);
}
template <std::size_t... Extents, class X>
auto broadcast_to(const X&) -> decltype(detail::mistake<detail::BroadcastTo<Shape<Extents...>>, X>());

/// A scalar, repeated. A plain number gives a node, as `constant` does.
template <std::size_t... Extents, class X>
  requires detail::accepts<detail::Fill<Shape<Extents...>>, X>
auto fill(const X& value, detail::Site site = detail::Site::current()) {
  if constexpr (detail::number<X>) {
    return fill<Extents...>(constant(value), site);
  } else {
    return detail::make<detail::Fill<Shape<Extents...>>>(site, value);
  }
}
template <std::size_t... Extents, class X>
auto fill(const X&) -> decltype(detail::mistake<detail::Fill<Shape<Extents...>>, X>());

template <dtype T = float, std::size_t... Extents>
auto zeros(detail::Site site = detail::Site::current()) {
  return fill<Extents...>(static_cast<T>(0), site);
}

template <dtype T = float, std::size_t... Extents>
auto ones(detail::Site site = detail::Site::current()) {
  return fill<Extents...>(static_cast<T>(1), site);
}

/// It needs only the shape of `x`, so `x` does not run.
template <detail::valued X>
auto zeros_like(const X& x, detail::Site site = detail::Site::current()) {
  return detail::filled_like(x, 0, site);
}

template <detail::valued X>
auto ones_like(const X& x, detail::Site site = detail::Site::current()) {
  return detail::filled_like(x, 1, site);
}

}  // namespace typeflow
