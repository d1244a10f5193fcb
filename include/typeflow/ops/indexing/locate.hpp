#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <typeflow/building/make.hpp>
#include <typeflow/core/axes.hpp>
#include <typeflow/core/decimal.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/ops/indexing/range.hpp>

// Indices are checked once, by an effect. What then uses them, on the way forward or back, is pure.
namespace typeflow::detail {

template <class Number>
[[gnu::cold]] Words listed(const Number* numbers, std::size_t count, std::string_view separator) {
  Words text;
  for (std::size_t i = 0; i != count; ++i) append(text, {i == 0 ? "" : separator, Decimal(numbers[i])});
  return text;
}

/// `indices[1,0]`, for the element at a flat position in a tensor of shape `S`.
template <class S>
[[gnu::cold]] Words index_name(std::size_t position) {
  Dims place = dims_of<S>;
  for (std::size_t axis = 0; axis != S::rank; ++axis)
    place[axis] = position / dims_of<S>.stride(axis) % dims_of<S>[axis];
  return S::rank == 0 ? "indices" : join({"indices[", listed(place.extents, S::rank, ","), "]"});
}

/// Turns tuples of indices into the first `Depth` axes of `Into` to flat positions among those axes. `To` has an
/// element for each tuple. `User` names the operation, and has the words for an index that is out of range. An
/// `Into` with an `upto` axis has only that one, and the number of its live rows is a second operand.
template <class User, class Into, std::size_t Depth, class To>
struct Locate : Computed {
  static constexpr auto traits = Traits{.name = User::name, .is_effect = true, .rows = RowRule::counted};
  static constexpr Derivative derivative = passes_no_gradient;
  using Position = IndexUpTo<dims_of<Into>.size(0, Depth)>;

  template <class Indices>
  static constexpr Spec<Position, WithRowsOf<typename Indices::shape, To>> infer(Indices, auto... /*live*/) {
    return {};
  }

  template <class Indices>
  static void locate(const Arguments& arguments) {
    const auto* const indices = Indices::data(arguments);
    const std::size_t tuples = live_size<WithRowsOf<typename Indices::shape, To>>(arguments);
    for (std::size_t tuple = 0; tuple != tuples; ++tuple) {
      std::size_t position = 0;
      for (std::size_t axis = 0; axis != Depth; ++axis) {
        const auto index = indices[tuple * Depth + axis];
        if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, dims_of<Into>[axis])) [[unlikely]] {
          fail_at(*arguments.origin, {User::template complaint<Into, To>(indices, tuple, Depth)});
        }
        if constexpr (Into::has_upto) {
          const std::int64_t live = *arguments.get<const std::int64_t>(1);
          if (std::cmp_greater_equal(index, live)) [[unlikely]] {
            fail_at(*arguments.origin,
                    {index_name<To>(tuple), " = ", Decimal(index), " is not among the ", Decimal(live), " live rows"});
          }
        }
        position = position * dims_of<Into>[axis] + static_cast<std::size_t>(index);
      }
      arguments.get<Position>(Into::has_upto ? 2 : 1)[tuple] = static_cast<Position>(position);
    }
  }
  template <class Region>
  static constexpr KernelInfo kernel{&locate<RegionOperand<Region>>};
};

}  // namespace typeflow::detail
