#pragma once

#include <cstddef>
#include <type_traits>

#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/indexing/range.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow {

template <class T>
struct OneHotOptions {
  T on_value = static_cast<T>(1);
  T off_value = static_cast<T>(0);
};

namespace detail {

/// Where each index equals the position along a new axis of `Depth`. It fuses with what uses it.
template <std::size_t Depth, int Axis, class X>
TYPEFLOW_PER_TARGET auto hot_places(const X& indices) {
  using Index = std::common_type_t<typename X::dtype, IndexUpTo<Depth>>;
  constexpr std::size_t rank = X::shape::rank;
  return equal(cast<Index>(expand_dims<Axis>(indices)),
               positions_for<X, Index, Depth, rank - axis_index(Axis, rank + 1)>());
}

template <std::size_t Depth, int Axis>
struct OneHot : Composite {
  static constexpr auto traits = Traits{.own_dtype = {0}, .rows = RowRule::independent};

  template <class Indices>
  static constexpr auto infer(Indices indices, auto...) {
    return first_refusal(Integers<typename Indices::dtype>{}, ExpandDims<Axis>::infer(indices));
  }
  TYPEFLOW_PER_TARGET static auto compose(const auto& indices, const auto& on, const auto& off) {
    return where(hot_places<Depth, Axis>(indices), on, off);
  }
};

template <std::size_t Length, class T>
struct SequenceMask : Composite {
  static constexpr auto infer(auto lengths) { return OneHot<Length, -1>::infer(lengths); }

  template <class X>
  TYPEFLOW_PER_TARGET static auto compose(const X& lengths) {
    using Index = std::common_type_t<typename X::dtype, IndexUpTo<Length>>;
    const auto ends = cast<Index>(expand_dims<-1>(lengths));
    return cast<T>(positions_for<X, Index, Length, 0>() < ends);
  }
};

}  // namespace detail

/// Adds an axis of `Depth` at `Axis`, along which each index marks one place. An index out of range marks none.
template <std::size_t Depth, int Axis = -1, dtype T = float, class X>
  requires detail::accepts<detail::OneHot<Depth, Axis>, X>
auto one_hot(const X& indices, OneHotOptions<T> options = {}, detail::Site site = detail::Site::current()) {
  return detail::make<detail::OneHot<Depth, Axis>>(site, indices, options.on_value, options.off_value);
}
template <std::size_t Depth, int Axis = -1, dtype T = float, class X>
auto one_hot(const X&, OneHotOptions<T> = {}) -> decltype(detail::mistake<detail::OneHot<Depth, Axis>, X>());

/// Adds a last axis of `MaxLength`, along which each length marks that many leading places.
template <std::size_t MaxLength, dtype T = bool, class X>
  requires detail::accepts<detail::SequenceMask<MaxLength, T>, X>
auto sequence_mask(const X& lengths, detail::Site site = detail::Site::current()) {
  return detail::make<detail::SequenceMask<MaxLength, T>>(site, lengths);
}
template <std::size_t MaxLength, dtype T = bool, class X>
auto sequence_mask(const X&) -> decltype(detail::mistake<detail::SequenceMask<MaxLength, T>, X>());

}  // namespace typeflow
