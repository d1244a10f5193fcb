#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/kernels/gather.hpp>
#include <typeflow/ops/indexing/live_rows.hpp>
#include <typeflow/ops/indexing/locate.hpp>
#include <typeflow/ops/shapes/axis_rules.hpp>
#include <typeflow/ops/values/row_count.hpp>

// Picking and placing by indices that are known only at run time. One that is out of range, -1 included, is an Error.
namespace typeflow {

template <class Indices, class Indexed>
struct last_axis_of_indices_must_not_exceed_the_rank;
template <std::size_t BatchDims, class Params, class Indices>
struct batch_dims_must_be_shared_leading_axes_before_the_gathered_one;
template <class Needed, class Given>
struct scatter_nd_needs_updates_of_first_shape_not_second;

namespace detail {

/// Whether the rows of `Table` are those along the first axis of `S`.
template <class Table, class S>
concept first_axis_of = std::same_as<Table, RowTable<1, dims_of<S>[0], dims_of<S>.size(1)>> && !S::has_upto;

/// Gathers rows of a RowTable or, the other way round, adds rows into one. Each is the other's derivative.
template <bool Gathers, class Table, class To>
struct MoveRows : Computed {
  static constexpr auto traits =
      Traits{.name = Gathers ? "gather" : "scatter_add",
             .role = !Gathers && first_axis_of<Table, To> ? Role::scattered_rows : Role::computation,
             .rows = RowRule::counted};
  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X, auto /*positions*/) {
    return {};
  }

  template <class Region>
  static constexpr KernelInfo kernel{[] {
    if constexpr (Gathers) {
      return &Table::template gather<Region>;
    } else {
      return &Table::template scatter<Region>;
    }
  }()};

  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X& x, const auto& positions) {
    return std::tuple{with_rows_like(make<MoveRows<!Gathers, Table, typename X::shape>>(Site{}, grad, positions), x),
                      NoGradient{}};
  }
};

/// `S` as a table whose rows are numbered by the axes `[First, Last)`. Its first `BatchDims` axes are a batch.
template <class S, std::size_t First, std::size_t Last, std::size_t BatchDims = 0>
struct TableOver {
  using type = RowTable<dims_of<S>.size(0, First), dims_of<S>.size(First, Last), dims_of<S>.size(Last),
                        dims_of<S>.size(0, BatchDims)>;
};

/// `dims` with the axes of `picks` that follow its batch in place of `[first, last)`.
constexpr Dims gathered(const Dims& dims, std::size_t first, std::size_t last, const Dims& picks,
                        std::size_t batch_dims) {
  return spliced(dims, first, last, only_axes(picks, ~every_axis(batch_dims)));
}

/// Gathers by `positions` that are known to be in range. They count through the axes `[First, Last)` of `x`.
template <std::size_t First, std::size_t Last, std::size_t BatchDims = 0, class X, class Positions>
TYPEFLOW_PER_TARGET auto gather_unchecked(const X& x, const Positions& positions) {
  using S = typename X::shape;
  using To = decltype(to_shape<gathered(dims_of<S>, First, Last, dims_of<typename Positions::shape>, BatchDims)>());
  using Leading = std::conditional_t<First == 0, typename Positions::shape, S>;
  return make<MoveRows<true, typename TableOver<S, First, Last, BatchDims>::type, WithRowsOf<Leading, To>>>(Site{}, x,
                                                                                                            positions);
}

struct IndexedBy : Composite {
  static constexpr auto traits = Traits{.own_dtype = all_of_the_operands, .rows = RowRule::independent};
};

struct GatherWords {
  static constexpr std::string_view name = "gather";
  template <class Into, class Tuples>
  static Words complaint(const auto* indices, std::size_t bad, std::size_t /*depth*/) {
    return join({index_name<Tuples>(bad), " = ", Decimal(indices[bad]), " is not in [0, ", Decimal(Into::size), ")"});
  }
};

template <int Axis, std::size_t BatchDims = 0>
struct Gather : IndexedBy {
  static constexpr auto traits = Traits{.own_dtype = all_of_the_operands, .rows = RowRule::combined};

  template <class T, class S, class Index, class Picks>
  static constexpr auto infer(Spec<T, S>, Spec<Index, Picks>) {
    constexpr std::size_t axis = axis_index(Axis, S::rank);
    if constexpr (axis < S::rank) {
      constexpr AxisSet batch = every_axis(BatchDims <= axis ? BatchDims : 0);
      constexpr bool fits = BatchDims <= axis && only_axes(dims_of<S>, batch) == only_axes(dims_of<Picks>, batch);
      return first_refusal(
          Integers<Index>{},
          Require<fits, batch_dims_must_be_shared_leading_axes_before_the_gathered_one<BatchDims, S, Picks>>{},
          to_spec<T, gathered(dims_of<S>, axis, axis + 1, dims_of<Picks>, fits ? BatchDims : 0)>());
    } else {
      return ValidAxis<S, Axis>{};
    }
  }
  template <class X, class Indices>
  TYPEFLOW_PER_TARGET static auto compose(const X& params, const Indices& indices) {
    using S = typename X::shape;
    constexpr std::size_t axis = axis_index(Axis, S::rank);
    using Check =
        Locate<GatherWords, Shape<axis == 0 ? S::first_extent : S::extents[axis]>, 1, typename Indices::shape>;
    if constexpr (axis == 0 && S::has_upto) {
      const auto positions = make<Check>(Site{}, to_node(indices), row_count<std::int64_t>(params));
      if constexpr (Indices::shape::has_upto) {
        return gather_live_rows(params, positions);
      } else {
        return gather_unchecked<0, 1>(params, positions);
      }
    } else {
      return gather_unchecked<axis, axis + 1, BatchDims>(params, make<Check>(Site{}, indices));
    }
  }
};

/// The gathered axis is no part of the result, so its bound need not be that of the indices.
template <int Axis, class X, class Indices>
  requires(X::shape::has_upto && Indices::shape::has_upto && axis_index(Axis, X::shape::rank) == 0)
struct Inferred<Gather<Axis>, X, Indices>
    : Inferred<Gather<Axis>, SpecWithRows<X, upto_bound<typename X::shape>>, Indices> {};

template <bool Gathers>
struct TupleWords {
  static constexpr std::string_view name = Gathers ? "gather_nd" : "scatter_nd";
  template <class Into, class Tuples>
  static Words complaint(const auto* indices, std::size_t bad, std::size_t depth) {
    return join({index_name<Tuples>(bad), " = [", listed(indices + bad * depth, depth, ", "), "] does not index into ",
                 Gathers ? "param " : "", "shape [", listed(dims_of<Into>.extents, Into::rank, ","), "]"});
  }
};

/// Indices of shape (..., depth), each row of which picks a part of an `Into` by its first `depth` axes.
template <class Indices, class Into>
struct IndexTuples {
  using S = typename Indices::shape;
  static constexpr std::size_t depth = only_axes(dims_of<S>, one_axis<S, -1>).size();
  static constexpr bool fit = S::rank != 0 && depth <= Into::rank;

  using Tuples = decltype(to_shape<only_axes(dims_of<S>, ~one_axis<S, -1>)>());
  using Picked = WithRowsOf<S, decltype(to_shape<spliced(dims_of<Into>, 0, fit ? depth : 0, dims_of<Tuples>)>())>;
  using Table = typename TableOver<Into, 0, depth>::type;
  using Check = decltype(first_refusal(Integers<typename Indices::dtype>{},
                                       Require<fit, last_axis_of_indices_must_not_exceed_the_rank<S, Into>>{}));

  template <bool Gathers, class To>
  TYPEFLOW_PER_TARGET static auto move(const auto& x, const auto& indices) {
    const auto positions = make<Locate<TupleWords<Gathers>, Into, depth, Tuples>>(Site{}, indices);
    return make<MoveRows<Gathers, Table, To>>(Site{}, x, positions);
  }
};

struct GatherNd : IndexedBy {
  static constexpr bool mixes_rows(const Dims&) { return true; }

  template <class T, class S, class Indices>
  static constexpr auto infer(Spec<T, S>, Indices) {
    using Index = IndexTuples<Indices, S>;
    return first_refusal(AnyDtype<T>{}, typename Index::Check{}, Spec<T, typename Index::Picked>{});
  }
  template <class X, class Indices>
  TYPEFLOW_PER_TARGET static auto compose(const X& params, const Indices& indices) {
    using Index = IndexTuples<SpecOf<Indices>, typename X::shape>;
    return Index::template move<true, typename Index::Picked>(params, indices);
  }
};

template <class To>
struct ScatterNd : IndexedBy {
  static constexpr auto traits = Traits{.own_dtype = all_of_the_operands, .rows = RowRule::combined};

  template <class Indices, class T, class S>
  static constexpr auto infer(Indices, Spec<T, S>) {
    using Index = IndexTuples<Indices, To>;
    using Picked = typename Index::Picked;
    return first_refusal(
        AnyDtype<T>{}, typename Index::Check{},
        Require<std::same_as<S, Picked>, scatter_nd_needs_updates_of_first_shape_not_second<Picked, S>>{},
        Spec<T, To>{});
  }
  template <class Indices>
  TYPEFLOW_PER_TARGET static auto compose(const Indices& indices, const auto& updates) {
    return IndexTuples<SpecOf<Indices>, To>::template move<false, To>(updates, indices);
  }
};

}  // namespace detail

/// The shape of `indices` takes the place of `Axis`. The first `BatchDims` axes of both are a batch, each item of
/// which is gathered by its own indices.
template <int Axis = 0, std::size_t BatchDims = 0, class X, class Indices>
  requires detail::accepts<detail::Gather<Axis, BatchDims>, X, Indices>
auto gather(const X& params, const Indices& indices, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Gather<Axis, BatchDims>>(site, params, indices);
}
template <int Axis = 0, std::size_t BatchDims = 0, class X, class Indices>
auto gather(const X&, const Indices&) -> decltype(detail::mistake<detail::Gather<Axis, BatchDims>, X, Indices>());

/// params (A..., B...), indices (N..., rank of A) -> (N..., B...)
TYPEFLOW_BINARY_FUNCTION(gather_nd, detail::GatherNd);

/// indices (N..., rank of A), updates (N..., B...) -> Extents (A..., B...), zero where no update lands.
template <std::size_t... Extents, class Indices, class X>
  requires detail::accepts<detail::ScatterNd<Shape<Extents...>>, Indices, X>
auto scatter_nd(const Indices& indices, const X& updates, detail::Site site = detail::Site::current()) {
  return detail::make<detail::ScatterNd<Shape<Extents...>>>(site, indices, updates);
}
template <std::size_t... Extents, class Indices, class X>
auto scatter_nd(const Indices&, const X&)
    -> decltype(detail::mistake<detail::ScatterNd<Shape<Extents...>>, Indices, X>());

}  // namespace typeflow
