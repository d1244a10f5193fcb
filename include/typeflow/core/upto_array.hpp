#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>

#include <typeflow/core/array.hpp>
#include <typeflow/core/array_storage.hpp>
#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/shape.hpp>
#include <typeflow/core/spec.hpp>

namespace typeflow {
namespace detail {

/// Whether so many elements are whole rows of a tensor with an `upto` axis, and no more than it holds.
constexpr bool fills_rows_of(const Layout& layout, std::size_t elements) {
  return elements == 0 || (elements <= layout.size && elements % (layout.size / layout.extents[0]) == 0);
}

/// What is wrong with a number of elements that does not.
[[gnu::cold, gnu::noinline]] inline Words misfit_rows(const Layout& layout, std::size_t elements) {
  const std::size_t row = layout.size / layout.extents[0];
  if (row == 0 || elements % row != 0)
    return join({"whole rows of ", Decimal(row), " elements, but was given ", Decimal(elements), " elements"});
  return join({"at most ", Decimal(layout.extents[0]), " rows, but was given ", Decimal(elements / row)});
}

}  // namespace detail

/// What fetching a node with an `upto` axis gives: room for the bound, of which only the first `rows()` are shown.
/// It can be read and fed, but is no operand.
template <dtype T, std::size_t First, std::size_t... Rest>
  requires(detail::is_upto(First))
class Array<T, First, Rest...> {
 public:
  using value_type = T;
  using dtype = T;
  using shape = Shape<First, Rest...>;

  /// No rows.
  TYPEFLOW_PER_TARGET Array() {
    for (std::size_t i = 0; i < shape::size; ++i) data()[i] = T{};
  }

  /// A copy of a flat container of whole rows.
  template <detail::range_of<T> Range>
  TYPEFLOW_PER_TARGET explicit Array(const Range& range) : Array(detail::Uninitialized{}) {
    if (!detail::fills_rows_of(layout, std::size(range))) refuse(std::size(range));
    rows_ = row_size == 0 ? 0 : std::size(range) / row_size;
    T* next = data();
    for (const T element : range) *next++ = element;
  }

  explicit Array(detail::Uninitialized) {}

  std::size_t rows() const { return rows_; }
  std::size_t size() const { return rows_ * row_size; }
  bool empty() const { return size() == 0; }

  T* data() { return storage_.data(); }
  const T* data() const { return storage_.data(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size(); }
  const T* end() const { return data() + size(); }

  /// One index for each axis, unchecked.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == shape::rank)
  T& operator()(Indices... indices) {
    return data()[detail::flat_index(shape{}, indices...)];
  }
  template <std::integral... Indices>
    requires(sizeof...(Indices) == shape::rank)
  const T& operator()(Indices... indices) const {
    return data()[detail::flat_index(shape{}, indices...)];
  }

  /// A flat index, unchecked.
  T& operator[](std::integral auto index) { return data()[index]; }
  const T& operator[](std::integral auto index) const { return data()[index]; }

  bool operator==(const Array& other) const {
    if (rows_ != other.rows_) return false;
    for (std::size_t i = 0; i != size(); ++i) {
      if (data()[i] != other.data()[i]) return false;
    }
    return true;
  }

  /// For the library, when a run is about to write so many rows.
  friend void set_rows(Array& array, std::size_t rows) { array.rows_ = rows; }

 private:
  static constexpr std::size_t row_size = (std::size_t{1} * ... * Rest);
  static constexpr const detail::Layout& layout = detail::Spec<T, shape>::layout;

  [[noreturn]] static void refuse(std::size_t elements) {
    detail::fail({"an Array of ", detail::describe(layout), " holds ", detail::misfit_rows(layout, elements)});
  }

  detail::ArrayStorage<T, shape::size> storage_{};
  std::size_t rows_ = 0;
};

namespace detail {

template <class X>
inline constexpr bool is_upto_array = false;
template <class T, std::size_t... Extents>
inline constexpr bool is_upto_array<Array<T, Extents...>> = Shape<Extents...>::has_upto;

template <class X>
concept upto_array = is_upto_array<X>;

}  // namespace detail
}  // namespace typeflow
