#pragma once

#include <cstdint>

#include <typeflow/graph/row_index.hpp>
#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/logic.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/indexing/gather.hpp>

// `x[i]`: a `gather` along the first axis, in which a negative index counts from the end, as in Python. The
// `operator[]` of nodes and variables finds these by argument-dependent lookup.
namespace typeflow::detail {

template <class X, row_indices<typename X::shape> Indices>
auto subscript(const X& x, const Indices& indices) {
  const OnBehalfOf caller(checked(own_node(x).node_)->origin.site);
  const auto whole = to_node(x);
  const auto rows = row_count<std::int64_t>(whole);
  const auto given = cast<std::int64_t>(indices);
  // One that lies before the start stays as it is, for the error to quote.
  return make<Gather<0>>(Site{}, whole, where(given < 0 && given >= -rows, given + rows, given));
}

template <class X, class S>
auto subscript(const X& x, RowIndex<S> index) {
  const OnBehalfOf caller(index.site);
  if constexpr (S::has_upto) {
    return subscript(x, Array<std::int64_t>(index.value));
  } else {
    constexpr auto rows = static_cast<std::int64_t>(S::extents[0]);
    if (index.value < -rows || index.value >= rows) {
      fail_at({"x[i]", {}, index.site},
              {"row ", Decimal(index.value), " is out of range for ", describe(SpecOf<X>::layout)});
    }
    const auto position = static_cast<IndexUpTo<S::extents[0]>>(index.value < 0 ? index.value + rows : index.value);
    return gather_unchecked<0, 1>(x, Array<IndexUpTo<S::extents[0]>>(position));
  }
}

}  // namespace typeflow::detail
