#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include <typeflow/core/spec.hpp>

// These tests read memory as integers, since under -ffast-math a compiler may take every float for finite.
namespace typeflow::detail {

/// Which kinds of value that is not finite were found.
struct NonFinite {
  bool inf = false;
  bool nan = false;

  bool any() const { return inf || nan; }
};

template <std::floating_point T>
NonFinite find_non_finite(const T* first, std::size_t count) {
  using Bits = std::conditional_t<sizeof(T) == sizeof(std::int32_t), std::int32_t, std::int64_t>;
  constexpr Bits magnitude = std::numeric_limits<Bits>::max();
  constexpr Bits infinity = magnitude - ((Bits{1} << (std::numeric_limits<T>::digits - 1)) - 1);
  Bits infs = 0;
  Bits nans = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Bits bits = 0;
    std::memcpy(&bits, first + i, sizeof bits);
    infs |= Bits{(bits & magnitude) == infinity};
    nans |= Bits{(bits & magnitude) > infinity};
  }
  return {infs != 0, nans != 0};
}

/// `[1,0,2]`: the position of an element, from its place in memory.
[[gnu::noinline]] inline Words index_text(const Layout& layout, std::size_t element) {
  Words text = join({"["});
  std::size_t stride = layout.size;
  for (std::size_t axis = 0; axis < layout.rank; ++axis) {
    stride /= layout.extents[axis];
    append(text, {axis == 0 ? "" : ",", Decimal(element / stride % layout.extents[axis])});
  }
  append(text, {"]"});
  return text;
}

}  // namespace typeflow::detail
