#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

#include <typeflow/building/make.hpp>
#include <typeflow/building/several_results.hpp>
#include <typeflow/kernels/ranking.hpp>
#include <typeflow/ops/indexing/gather.hpp>

namespace typeflow {

template <std::size_t K, class Given>
struct top_k_needs_a_last_axis_of_at_least;

namespace detail {

template <std::size_t K>
struct TopK {
  static constexpr auto traits = Traits{.name = "top_k", .rows = RowRule::counted};

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr std::size_t length = only_axes(dims_of<S>, one_axis<S, -1>).size();
    using Top = WithRowsOf<S, decltype(to_shape<with_extent(dims_of<S>, one_axis<S, -1>, K)>())>;
    return first_refusal(
        Numbers<T>{},
        Require<(S::rank != 0 && K <= length && length <= INT32_MAX), top_k_needs_a_last_axis_of_at_least<K, S>>{},
        Require < !S::has_upto || (S::rank > 1), upto_rows_must_stay_the_first_axis_and_meet_only_their_like < S >> {},
        TypeList<Spec<T, Top>, Spec<std::int32_t, Top>>{});
  }

  template <class Region>
  static constexpr KernelInfo kernel{.run = &ranking_kernel<K, RegionOperand<Region>>,
                                     .scratch_bytes = K * sizeof(std::int32_t)};

  template <std::size_t Values, class X>
  static auto pullback(const auto& grad, const auto& results, const X&) {
    using S = typename X::shape;
    using Table = typename TableOver<S, S::rank - 1, S::rank, S::rank - 1>::type;
    return make<MoveRows<false, Table, S>>(Site{}, grad, std::get<1>(results));
  }
};

}  // namespace detail

namespace nn {

/// (..., N) -> a std::tuple of the `K` greatest of each row, greatest first, and of their int32 indices. The first of a
/// tie comes first, and NaN comes before any number.
template <std::size_t K = 1, class X>
  requires detail::accepts<detail::SeveralResults<detail::TopK<K>>, X>
auto top_k(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::SeveralResults<detail::TopK<K>>>(site, x);
}
template <std::size_t K = 1, class X>
auto top_k(const X&) -> decltype(detail::mistake<detail::SeveralResults<detail::TopK<K>>, X>());

}  // namespace nn
}  // namespace typeflow
