#pragma once

#include <cstddef>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/dtype.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/shape.hpp>

namespace typeflow::detail {

/// A dtype and a shape as a value, for code that is not a template.
struct Layout {
  Dtype dtype;
  std::size_t rank;
  const std::size_t* extents;
  std::size_t size;
  std::size_t bytes;
  /// The first extent is only a bound.
  bool has_upto = false;

  constexpr bool operator==(const Layout& other) const {
    bool is_same = dtype == other.dtype && rank == other.rank && has_upto == other.has_upto;
    for (std::size_t axis = 0; is_same && axis < rank; ++axis) is_same = extents[axis] == other.extents[axis];
    return is_same;
  }
};

/// A dtype and a shape as a type: all that shape rules and kernels know of a tensor.
template <class T, class S>
struct TYPEFLOW_PER_TARGET Spec {
  using dtype = T;
  using shape = S;
  static constexpr Layout layout{dtype_code<T>, S::rank, dims_of<S>.extents, S::size, S::size* element_bytes<T>,
                                 S::has_upto};
};

/// The result of a shape rule that was worked out as a value.
template <class T, Dims D>
constexpr auto to_spec() {
  return Spec<T, decltype(to_shape<D>())>{};
}

/// The spec of a node that is run only for its effects.
using NoValue = Spec<void, Shape<>>;

/// `float32 [2,3]`
[[gnu::noinline]] inline Words describe(const Layout& layout) {
  Words text = join({name_of(layout.dtype), layout.has_upto ? " [upto " : " ["});
  for (std::size_t axis = 0; axis < layout.rank; ++axis)
    append(text, {axis == 0 ? "" : ",", Decimal(layout.extents[axis])});
  append(text, {"]"});
  return text;
}

}  // namespace typeflow::detail
