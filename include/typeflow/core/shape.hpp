#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include <typeflow/system/target.hpp>

namespace typeflow {
namespace detail {

inline constexpr std::size_t max_rank = 32;

/// A shape as a value, so that shape rules are ordinary `constexpr` code. `to_shape` turns it back into a type.
struct Dims {
  std::size_t rank = 0;
  std::size_t extents[max_rank]{};

  constexpr Dims() = default;
  constexpr Dims(std::initializer_list<std::size_t> list) {
    for (const std::size_t extent : list) push_back(extent);
  }

  constexpr void push_back(std::size_t extent) { extents[rank++] = extent; }
  constexpr std::size_t& operator[](std::size_t axis) { return extents[axis]; }
  constexpr std::size_t operator[](std::size_t axis) const { return extents[axis]; }
  constexpr const std::size_t* begin() const { return extents; }
  constexpr const std::size_t* end() const { return extents + rank; }

  /// The product of the extents of axes `[first, last)`.
  constexpr std::size_t size(std::size_t first = 0, std::size_t last = max_rank) const {
    std::size_t product = 1;
    for (std::size_t axis = first; axis < last && axis < rank; ++axis) product *= extents[axis];
    return product;
  }

  /// How many elements apart two neighbours along `axis` lie.
  constexpr std::size_t stride(std::size_t axis) const { return size(axis + 1); }

  friend constexpr bool operator==(const Dims&, const Dims&) = default;
};

/// `upto<N>` is this number plus N. No real extent is as large, and an error message shows N in its last digits.
inline constexpr auto upto_mark = static_cast<std::size_t>(sizeof(std::size_t) < 8 ? 2e9 : 9e18);

constexpr bool is_upto(std::size_t extent) { return extent > upto_mark && extent <= PTRDIFF_MAX; }
constexpr std::size_t bound_of(std::size_t extent) { return is_upto(extent) ? extent - upto_mark : extent; }

template <std::size_t First = 0, std::size_t... Rest>
inline constexpr bool has_later_upto = (is_upto(Rest) || ...);

/// Whether the bytes of a tensor of the widest dtype can be counted.
constexpr bool is_addressable(std::initializer_list<std::size_t> extents) {
  std::size_t room = PTRDIFF_MAX / sizeof(double);
  for (const std::size_t extent : extents) room /= extent == 0 ? 1 : bound_of(extent);
  return room != 0;
}

}  // namespace detail

/// As a first extent: any number of rows from 0 to `Bound`, which only a run knows. It is TensorFlow's `None`.
template <std::size_t Bound>
  requires(Bound != 0 && Bound <= PTRDIFF_MAX - detail::upto_mark)
inline constexpr std::size_t upto = detail::upto_mark + Bound;

/// The extents of a row-major tensor. `Shape<>` is a scalar's. `size` and `extents` count an `upto` axis at its bound.
template <std::size_t... Extents>
struct Shape {
  static_assert(sizeof...(Extents) <= detail::max_rank, "a tensor has at most 32 axes");
  static_assert(detail::is_addressable({Extents...}), "the size of this shape overflows");
  static_assert(!detail::has_later_upto<Extents...>, "only the first extent can be a tf::upto");

  static constexpr std::size_t rank = sizeof...(Extents);
  static constexpr std::size_t size = (std::size_t{1} * ... * detail::bound_of(Extents));
  static constexpr std::array<std::size_t, rank> extents{detail::bound_of(Extents)...};

  /// The first extent as it was written, which is `upto<N>` if `has_upto`. A scalar's is 0.
  static constexpr std::size_t first_extent = *std::initializer_list<std::size_t>{Extents..., 0}.begin();
  static constexpr bool has_upto = detail::is_upto(first_extent);
};

namespace detail {

template <class S>
inline constexpr Dims dims_of;
template <std::size_t... Extents>
inline constexpr Dims dims_of<Shape<Extents...>>{bound_of(Extents)...};

template <std::size_t... Extents>
constexpr std::size_t flat_index(Shape<Extents...>, auto... indices) {
  std::size_t index = 0;
  ((index = index * bound_of(Extents) + static_cast<std::size_t>(indices)), ...);
  return index;
}

template <Dims D>
constexpr auto to_shape() {
  return []<std::size_t... Axes>(std::index_sequence<Axes...>) {
    return Shape<D[Axes]...>{};
  }(std::make_index_sequence<D.rank>{});
}

}  // namespace detail
}  // namespace typeflow
