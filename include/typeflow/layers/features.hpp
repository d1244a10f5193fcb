#pragma once

#include <cstddef>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/ops/linalg/matmul.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

// A layer's features lie along the last axis. It treats all the axes before that alike.
namespace typeflow {

template <std::size_t Features, class Given>
struct layer_needs_a_last_axis_of;

namespace detail {

/// The shape rule of a layer that takes (..., Features).
template <class T, std::size_t Features>
struct TakesFeatures : ShapeRule {
  template <class U, class S>
  static constexpr auto infer(Spec<U, S> x) {
    constexpr bool fits = S::rank != 0 && S::extents.back() == Features;
    return first_refusal(SameDtype<Spec<T, S>, Spec<U, S>>{}, Require<fits, layer_needs_a_last_axis_of<Features, S>>{},
                         x);
  }
};

/// `S` with its last axis replaced by `Extents`.
template <class S, std::size_t... Extents>
constexpr auto with_features() {
  return to_shape<spliced(dims_of<S>, S::rank == 0 ? 0 : S::rank - 1, S::rank, {Extents...})>();
}

/// (..., K) x (K, N) -> (..., N), for a plain vector too.
template <class X, class Kernel>
auto project(const X& x, const Kernel& kernel) {
  if constexpr (X::shape::rank == 1) {
    return reshape<-1>(matmul(expand_dims<0>(x), kernel));
  } else {
    return matmul(x, kernel);
  }
}

}  // namespace detail
}  // namespace typeflow
