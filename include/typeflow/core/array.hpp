#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>

#include <typeflow/core/array_storage.hpp>
#include <typeflow/core/decimal.hpp>
#include <typeflow/core/dtype.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/number.hpp>
#include <typeflow/core/shape.hpp>
#include <typeflow/core/spec.hpp>

namespace typeflow {
namespace detail {

/// Asks for an Array that a kernel is about to fill.
struct Uninitialized {};

/// A container or a view of `T`s that knows its size.
template <class Range, class T>
concept range_of = requires(const Range& range) {
  std::size(range);
  requires std::same_as<std::iter_value_t<decltype(std::begin(range))>, T>;
};

}  // namespace detail

/// Numbers in memory, row-major. An operation on Arrays alone runs at once.
template <dtype T, std::size_t... Extents>
class Array {
  static_assert(!Shape<Extents...>::has_upto, "include <typeflow/core/upto_array.hpp>");

 public:
  using value_type = T;
  using dtype = T;
  using shape = Shape<Extents...>;

  /// All zeros.
  TYPEFLOW_PER_TARGET constexpr Array() {
    for (T& element : *this) element = T{};
    if constexpr (shape::size == 0) *data() = T{};
  }

  /// Every element, flat.
  template <detail::number_for<T>... Numbers>
    requires(sizeof...(Numbers) == shape::size && shape::size > 0)
  TYPEFLOW_PER_TARGET constexpr Array(Numbers... elements) {
    T* next = data();
    ((*next++ = detail::convert_number<T>(elements)), ...);
  }

  /// A copy of a flat container, which must hold exactly `size()` elements.
  template <detail::range_of<T> Range>
  TYPEFLOW_PER_TARGET explicit Array(const Range& range) {
    if (std::size(range) != size()) {
      detail::fail({"an Array of ", detail::describe(detail::Spec<T, shape>::layout), " holds ",
                    detail::Decimal(size()), " elements, but was given ", detail::Decimal(std::size(range))});
    }
    T* next = data();
    for (const T element : range) *next++ = element;
  }

  explicit Array(detail::Uninitialized) {
    if constexpr (shape::size == 0) *data() = T{};  // No kernel writes the spare element, but a copy reads it.
  }

  static constexpr std::size_t size() { return shape::size; }
  constexpr T* data() { return storage_.data(); }
  constexpr const T* data() const { return storage_.data(); }
  constexpr T* begin() { return data(); }
  constexpr const T* begin() const { return data(); }
  constexpr T* end() { return data() + size(); }
  constexpr const T* end() const { return data() + size(); }

  /// One index for each axis, unchecked.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == shape::rank)
  constexpr T& operator()(Indices... indices) {
    return data()[detail::flat_index(shape{}, indices...)];
  }
  template <std::integral... Indices>
    requires(sizeof...(Indices) == shape::rank)
  constexpr const T& operator()(Indices... indices) const {
    return data()[detail::flat_index(shape{}, indices...)];
  }

  /// A flat index, unchecked.
  constexpr T& operator[](std::integral auto index) { return data()[index]; }
  constexpr const T& operator[](std::integral auto index) const { return data()[index]; }

  constexpr operator T() const
    requires(shape::rank == 0)
  {
    return *data();
  }

  /// Whether all elements are equal. Deduced, so that `scalar == 5` compares elements instead of converting the 5.
  template <std::same_as<Array> Other>
  constexpr bool operator==(const Other& other) const {
    for (std::size_t i = 0; i != size(); ++i) {
      if (data()[i] != other.data()[i]) return false;
    }
    return true;
  }

 private:
  detail::ArrayStorage<T, shape::size> storage_;
};

namespace detail {

template <class X>
inline constexpr bool is_array = false;
template <class T, std::size_t... Extents>
inline constexpr bool is_array<Array<T, Extents...>> = !Shape<Extents...>::has_upto;

template <class X>
concept array = is_array<X>;

template <class T, std::size_t... Extents>
Array<T, Extents...> array_with(Spec<T, Shape<Extents...>>);

template <class S>
using ArrayOf = decltype(array_with(S{}));

}  // namespace detail
}  // namespace typeflow
