#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/core/array.hpp>
#include <typeflow/ops/values/constant.hpp>

namespace typeflow {

/// A constant (Rows,Columns) with ones on the diagonal and zeros elsewhere.
template <dtype T, std::size_t Rows, std::size_t Columns = Rows>
auto eye(detail::Site site = detail::Site::current()) {
  Array<T, Rows, Columns> values;
  for (std::size_t i = 0; i != std::min(Rows, Columns); ++i) values.data()[i * Columns + i] = T{1};
  return constant(values, site);
}

}  // namespace typeflow
