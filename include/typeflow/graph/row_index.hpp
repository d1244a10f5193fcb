#pragma once

#include <cstdint>

#include <typeflow/core/number.hpp>
#include <typeflow/core/origin.hpp>

// What may stand in the brackets of `x[i]`, for a node of shape `S`. The operation is in ops/indexing/subscript.hpp.
namespace typeflow {

template <class Shape, class Index>
struct brackets_need_a_first_axis_and_an_integer_index;

namespace detail {

template <class N, class S>
concept row_number = S::rank != 0 && number_for<N, std::int64_t>;

template <class X, class S>
concept row_indices = row_number<typename X::dtype, S>;

template <class X, class S>
concept no_row_index = !row_number<X, S> && !row_indices<X, S>;

/// A plain integer, which picks up the caller's line on its way in.
template <class S>
struct RowIndex {
  template <row_number<S> N>
  RowIndex(N number, Site where = Site::current()) : value(convert_number<std::int64_t>(number)), site(where) {}

  std::int64_t value;
  Site site;
};

}  // namespace detail
}  // namespace typeflow
