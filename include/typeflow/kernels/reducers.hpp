#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/simd/simd.hpp>

// What a reduction can do: add, multiply, take the maximum and so on. Each has an `identity`, and a `combine` of two
// Packs.
namespace typeflow::detail {

struct Reducer {
  /// Rounding errors pile up along a chain of `combine`, so chains are kept short.
  static constexpr bool drifts = false;
  /// Turns the total of `Terms` numbers into the result. A mean divides here.
  template <std::size_t Terms>
  static auto finish(auto total) {
    return total;
  }
};

struct Summing : Reducer {
  static constexpr std::string_view name = "reduce_sum";
  static constexpr bool drifts = true;
  template <class T>
  static simd::Pack<T> identity() {
    return 0;
  }
  static auto combine(auto total, auto x) { return total + x; }
};

struct Averaging : Summing {
  static constexpr std::string_view name = "reduce_mean";
  template <std::size_t Terms>
  static auto finish(auto total) {
    return total / Terms;
  }
};

struct Multiplying : Reducer {
  static constexpr std::string_view name = "reduce_prod";
  template <class T>
  static simd::Pack<T> identity() {
    return 1;
  }
  static auto combine(auto total, auto x) { return total * x; }
};

struct Maximizing : Reducer {
  static constexpr std::string_view name = "reduce_max";
  template <class T>
  static simd::Pack<T> identity() {
    return simd::lowest<T>();
  }
  static auto combine(auto total, auto x) { return simd::maximum(total, x); }
};

struct Minimizing : Reducer {
  static constexpr std::string_view name = "reduce_min";
  template <class T>
  static simd::Pack<T> identity() {
    return simd::highest<T>();
  }
  static auto combine(auto total, auto x) { return simd::minimum(total, x); }
};

/// These two skip NaN, provided that `total` began as the identity.
struct MaximizingNumbers : Maximizing {
  static auto combine(auto total, auto x) { return simd::at_least(total, x); }
};

struct MinimizingNumbers : Minimizing {
  static auto combine(auto total, auto x) { return simd::at_most(total, x); }
};

}  // namespace typeflow::detail
