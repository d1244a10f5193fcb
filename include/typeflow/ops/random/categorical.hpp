#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/elementwise/transcendental.hpp>
#include <typeflow/ops/nn/softmax.hpp>
#include <typeflow/ops/random/draw.hpp>
#include <typeflow/ops/random/seed.hpp>
#include <typeflow/ops/reductions/argmax.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow {

struct CategoricalOptions {
  detail::Seed seed{};
};

template <class Given>
struct categorical_needs_a_last_axis_of_classes;

namespace detail {

template <std::size_t Samples, class Index>
struct CategoricalRule : ShapeRule {
  static constexpr bool mixes_rows(const Dims& dims) { return dims.rank == 1; }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr bool has_classes = S::rank != 0 && only_axes(dims_of<S>, one_axis<S, -1>).size() != 0;
    return first_refusal(Floats<T>{}, Integers<Index>{},
                         Require<has_classes, categorical_needs_a_last_axis_of_classes<S>>{},
                         to_spec<Index, with_extent(dims_of<S>, one_axis<S, -1>, Samples)>());
  }
};

}  // namespace detail

/// (..., Classes) -> (..., Samples): classes drawn with the chances `softmax(logits)`. It is always a node.
template <std::size_t Samples, dtype Index = std::int64_t, class X>
  requires detail::accepts<detail::CategoricalRule<Samples, Index>, X>
auto categorical(const X& logits, CategoricalOptions options = {}, detail::Site site = detail::Site::current()) {
  using T = typename X::dtype;
  using S = typename X::shape;
  using Draws = decltype(detail::to_shape<detail::spliced(detail::dims_of<S>, S::rank - 1, S::rank - 1, {Samples})>());
  const detail::OnBehalfOf caller(site);
  const auto node = detail::to_node(logits);
  const auto key = detail::KeySource::instance().key_for(options.seed);
  const auto unit = detail::with_rows_like(detail::random_unit<T, detail::WithRowsOf<S, Draws>>(key), node);
  // Each class has its chance of being the greatest once Gumbel noise is added. Huge logits would round that noise
  // away, so their maximum is taken off first.
  const auto noise = -log(-log(maximum(unit, std::numeric_limits<T>::min())));
  return argmax<-1, Index>(expand_dims<-2>(detail::less_maximum<detail::last_axis<X>>(node)) + noise);
}
template <std::size_t Samples, dtype Index = std::int64_t, class X>
auto categorical(const X&, CategoricalOptions = {})
    -> decltype(detail::mistake<detail::CategoricalRule<Samples, Index>, X>());

}  // namespace typeflow
