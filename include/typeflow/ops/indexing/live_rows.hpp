#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>

#include <typeflow/building/make.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/core/axes.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/kernels/strided_copy.hpp>
#include <typeflow/ops/values/row_count.hpp>

// Gathering where the table and the indices both have `upto` rows, and need not have equally many.
namespace typeflow::detail {

/// Gathers rows of `Width` elements or, the other way round, adds them into a table. Each is the other's derivative.
/// A step is told only its result's live rows, so the number of picks is an operand. It comes first, so that no
/// operand's rows are passed on: `with_rows_like` gives the result its own.
template <bool Gathers, std::size_t Width, class To>
struct MoveLiveRows : Computed {
  static constexpr auto traits = Traits{.name = Gathers ? "gather" : "scatter_add", .rows = RowRule::passed_on};
  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(auto /*picks*/, X, auto /*positions*/) {
    return {};
  }

  template <class Region, class T = Moved<typename Region::dtype>>
  static void run(const Arguments& arguments) {
    const auto picks = static_cast<std::size_t>(*arguments.get<const std::int64_t>(0));
    const T* const from = arguments.get<const T>(1);
    const auto* const positions = RegionOperand<Region, 2>::data(arguments);
    T* const to = arguments.get<T>(3);
    if constexpr (!Gathers) std::memset(to, 0, live_size<To>(arguments) * sizeof(T));
    for (std::size_t pick = 0; pick != picks; ++pick) {
      const auto row = static_cast<std::size_t>(positions[pick]);
      if constexpr (Gathers) {
        copy_elements<simd::Pack<T>, Width>(from + row * Width, to + pick * Width);
      } else {
        for_each_vector<Width, simd::Pack<T>::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
          T* const sum = to + row * Width + column;
          simd::store<Count>(sum, simd::load<Count>(sum) + simd::load<Count>(from + pick * Width + column));
        });
      }
    }
  }
  template <class Region>
  static constexpr KernelInfo kernel{&run<Region>};

  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& picks, const X& x, const auto& positions) {
    using Back = MoveLiveRows<!Gathers, Width, typename X::shape>;
    return std::tuple{NoGradient{}, with_rows_like(make<Back>(Site{}, picks, grad, positions), x), NoGradient{}};
  }
};

/// The rows of `table` at `positions`, which are known to be live.
template <class Table, class Positions>
auto gather_live_rows(const Table& table, const Positions& positions) {
  using S = typename Table::shape;
  using Picks = typename Positions::shape;
  using To = WithRowsOf<Picks, decltype(to_shape<spliced(dims_of<S>, 0, 1, dims_of<Picks>)>())>;
  const auto picks = row_count<std::int64_t, every_axis(Picks::rank)>(positions);
  return with_rows_like(make<MoveLiveRows<true, dims_of<S>.size(1), To>>(Site{}, picks, table, positions), positions);
}

}  // namespace typeflow::detail
