#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/elementwise/transcendental.hpp>
#include <typeflow/ops/random/draw.hpp>
#include <typeflow/ops/random/seed.hpp>
#include <typeflow/ops/reductions/argmax.hpp>
#include <typeflow/ops/reductions/extremes.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow {

struct CategoricalOptions {
  detail::Seed seed{};
};

template <class Given>
struct categorical_needs_a_last_axis_of_classes;
template <class Index, class Logits>
struct categorical_needs_a_wider_dtype_to_count_the_classes;

namespace detail {

template <std::size_t Samples, class Index>
struct CategoricalRule : ShapeRule {
  static constexpr bool mixes_rows(const Dims& dims) { return dims.rank == 1; }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr std::size_t classes = S::rank == 0 ? 0 : only_axes(dims_of<S>, one_axis<S, -1>).size();
    constexpr bool can_count =
        sizeof(Index) > 1 || classes <= static_cast<std::size_t>(std::numeric_limits<Index>::max());
    return first_refusal(Floats<T>{}, Integers<Index>{}, Require < classes != 0,
                         categorical_needs_a_last_axis_of_classes < S >> {},
                         Require<can_count, categorical_needs_a_wider_dtype_to_count_the_classes<Index, S>>{},
                         to_spec<Index, with_extent(dims_of<S>, one_axis<S, -1>, Samples)>());
  }
};

}  // namespace detail

/// (..., Classes) -> (..., Samples): classes drawn with the chances `softmax(logits)`. It is always a node.
/// As in TensorFlow, a logit that is not finite is never drawn, and a row of only those gives `Classes`.
template <std::size_t Samples, dtype Index = std::int64_t, class X>
  requires detail::accepts<detail::CategoricalRule<Samples, Index>, X>
auto categorical(const X& logits, CategoricalOptions options = {}, detail::Site site = detail::Site::current()) {
  using T = typename X::dtype;
  using S = typename X::shape;
  using Draws = decltype(detail::to_shape<detail::spliced(detail::dims_of<S>, S::rank - 1, S::rank - 1, {Samples})>());
  const detail::OnBehalfOf caller(site);
  constexpr T never = -std::numeric_limits<T>::infinity();
  const auto given = detail::to_node(logits);
  const auto usable = where(is_finite(given), given, never);
  const auto greatest = reduce_max<-1>(usable, keepdims);
  const auto key = detail::KeySource::instance().key_for(options.seed);
  const auto unit = detail::with_rows_like(detail::random_unit<T, detail::WithRowsOf<S, Draws>>(key), given);
  // Each class has its chance of being the greatest once Gumbel noise is added. Huge logits would round that noise
  // away, so their maximum is taken off first.
  const auto noise = -log(-log(maximum(unit, std::numeric_limits<T>::min())));
  const auto drawn = argmax<-1, Index>(expand_dims<-2>(usable - greatest) + noise);
  return where(is_finite(greatest), drawn, S::extents.back());
}
template <std::size_t Samples, dtype Index = std::int64_t, class X>
auto categorical(const X&, CategoricalOptions = {})
    -> decltype(detail::mistake<detail::CategoricalRule<Samples, Index>, X>());

}  // namespace typeflow
