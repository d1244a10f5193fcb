// Runs a Pack operation and its scalar twin over the same values.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include <typeflow/simd/simd.hpp>

#include "support/catch.hpp"

namespace simd = typeflow::detail::simd;
using simd::Mask;
using simd::Pack;

#define EVERY_FLOAT float, double
#define EVERY_INTEGER std::int32_t, std::int64_t, std::int8_t, std::uint8_t
#define EVERY_TYPE EVERY_FLOAT, EVERY_INTEGER

/// The values at which operations tend to go wrong, with both signs.
template <class T>
std::vector<T> corner_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::lowest(), Limits::max(), Limits::min()};
  const auto add = [&](auto value) {
    values.push_back(static_cast<T>(value));
    values.push_back(static_cast<T>(-value));
  };
  for (long long value : {0LL, 1LL, 2LL, 3LL, 7LL, 100LL, 127LL, 128LL, 255LL, 300LL, (1LL << 23) + 1, (1LL << 24) + 1,
                          (1LL << 31) - 1, 1LL << 31, 1LL << 32, (1LL << 52) + 1, (1LL << 62) + (1LL << 38) + 1})
    add(value);
  if constexpr (std::is_floating_point_v<T>) {
    for (double value : {0.0, 0.1, 0.5, 0.9, 1.5, 2.5, 0x1p23 - 0.5, 0x1p52 - 0.5, 1e30}) add(value);
    for (T value : {std::nextafter(T{0.5}, T{0}), Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()})
      add(value);
  }
  return values;
}

/// Equal, telling 0 from -0 but not one NaN from another.
template <class T>
bool identical(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  }
  return a == b;
}

/// A register's worth of values from `first` on, starting over at the end.
template <class T>
[[gnu::noinline]] Pack<T> pack_from(const std::vector<T>& values, std::size_t first) {
  std::array<T, Pack<T>::lanes> lanes;
  for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = values[(first + i) % values.size()];
  return simd::load<Pack<T>::lanes>(lanes.data());
}

/// A mask as ones and zeros.
template <class T>
Pack<T> as_numbers(Mask<T> mask) {
  return select(mask, Pack<T>(1), 0);
}

/// Compares the two on every pair of corner values. Function pointers keep this to one instantiation a type.
template <class T>
[[gnu::noinline]] void check_pairs(const char* name, Pack<T> (*vector)(Pack<T>, Pack<T>), T (*scalar)(T, T),
                                   bool (*agree)(T, T)) {
  const std::vector<T> values = corner_values<T>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t j = 0; j < values.size(); ++j) {
      const Pack<T> a = pack_from(values, i), b = pack_from(values, j), result = vector(a, b);
      for (std::size_t lane = 0; lane < Pack<T>::lanes; ++lane) {
        const T expected = scalar(a[lane], b[lane]);
        if (agree(result[lane], expected)) continue;
        FAIL_CHECK(name << " with a = " << +a[lane] << ", b = " << +b[lane] << " gives " << +result[lane] << ", not "
                        << +expected);
        return;
      }
    }
  }
  SUCCEED();
}

/// Both are expressions in `a` and `b`: Packs in the first, and values of TestType in the second.
#define CHECK_LANES(vector, scalar) CHECK_LANES_BY(identical<TestType>, vector, scalar)
#define CHECK_LANES_BY(agree, vector, scalar)                                                               \
  check_pairs<TestType>(                                                                                    \
      #vector, []([[maybe_unused]] Pack<TestType> a, [[maybe_unused]] Pack<TestType> b) { return vector; }, \
      []([[maybe_unused]] TestType a, [[maybe_unused]] TestType b) { return static_cast<TestType>(scalar); }, agree)
