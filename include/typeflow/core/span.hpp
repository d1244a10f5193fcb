#pragma once

#include <cstddef>

#include <typeflow/system/target.hpp>

namespace typeflow::detail {

/// Consecutive records. Every program compiles the planner, and each `std::span` in it took as long to instantiate as
/// one of its passes.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* first, std::size_t count) : first_(first), count_(count) {}
  template <class Container>
  constexpr Span(const Container& container) : first_(container.data()), count_(container.size()) {}

  constexpr T* data() const { return first_; }
  constexpr std::size_t size() const { return count_; }
  constexpr bool empty() const { return count_ == 0; }
  constexpr T* begin() const { return first_; }
  constexpr T* end() const { return first_ + count_; }
  constexpr T& operator[](std::size_t index) const { return first_[index]; }
  constexpr T& back() const { return first_[count_ - 1]; }
  constexpr Span from(std::size_t index) const { return {first_ + index, count_ - index}; }

 private:
  T* first_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace typeflow::detail
