#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

#include <typeflow/building/make.hpp>
#include <typeflow/kernels/ranking.hpp>
#include <typeflow/ops/indexing/gather.hpp>

namespace typeflow {
namespace detail {

template <std::size_t K, class Given>
struct top_k_needs_a_last_axis_of_at_least;

template <std::size_t K>
struct TopPositions : Computed {
  static constexpr Traits traits{.name = "top_k", .rows = RowRule::independent};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr bool mixes_rows(const Dims& dims) { return dims.rank == 1; }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr std::size_t length = only_axes(dims_of<S>, one_axis<S, -1>).size();
    return first_refusal(
        Numbers<T>{},
        Require<(S::rank != 0 && K <= length && length <= INT32_MAX), top_k_needs_a_last_axis_of_at_least<K, S>>{},
        to_spec<std::int32_t, with_extent(dims_of<S>, one_axis<S, -1>, K)>());
  }
  template <class Region>
  static constexpr KernelInfo kernel{&ranking_kernel<Region>};
};

template <std::size_t K>
struct TopK : Composite {
  static constexpr auto infer(auto x) { return TopPositions<K>::infer(x); }

  template <class X>
  static auto compose(const X& x) {
    constexpr std::size_t last = X::shape::rank - 1;
    const auto positions = make<TopPositions<K>>(Site{}, x);
    return std::tuple{gather_unchecked<last, last + 1, last>(x, positions), positions};
  }
};

}  // namespace detail

namespace nn {

/// (..., N) -> a std::tuple of the `K` greatest of each row, greatest first, and of their int32 indices. The first of a
/// tie comes first, and NaN comes before any number.
template <std::size_t K = 1, class X>
  requires detail::accepts<detail::TopK<K>, X>
auto top_k(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::TopK<K>>(site, x);
}
template <std::size_t K = 1, class X>
auto top_k(const X&) -> detail::Mistake<detail::TopK<K>, X>;

}  // namespace nn
}  // namespace typeflow
