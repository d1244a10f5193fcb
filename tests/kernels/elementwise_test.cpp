// Fused loops against plain C++, on each instruction set.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

/// Small whole numbers with no short period, so that every dtype holds them and their results exactly.
template <class T, std::size_t... Extents>
tf::Array<T, Extents...> pattern(std::size_t seed) {
  tf::Array<T, Extents...> values;
  for (std::size_t i = 0; i != values.size(); ++i) values[i] = static_cast<T>((i * 37 + seed) % 101 % 11);
  return values;
}

/// The first index at which `actual` is not `expected(index)`, or -1.
long first_wrong(const auto& actual, auto expected) {
  for (std::size_t i = 0; i != actual.size(); ++i) {
    if (actual[i] != expected(i)) return static_cast<long>(i);
  }
  return -1;
}

/// The feed starts one element into its allocation and ends with it.
template <class T, std::size_t Size>
void check_unaligned_chain() {
  CAPTURE(Size);
  const auto values = pattern<T, Size + 1>(3);
  const std::vector<T> memory(values.begin(), values.end());
  const std::span<const T> fed = std::span(memory).subspan(1);
  const auto x = tf::placeholder<"x", T, Size>();
  const auto chain = tf::Session().make_callable(tf::where(x > 4, x * x - 3, tf::maximum(x, 2)), x);
  CHECK(first_wrong(chain(fed), [&](std::size_t i) {
          const T value = fed[i];
          return static_cast<T>(value > 4 ? value * value - 3 : value > 2 ? value : 2);
        }) == -1);
}

TEMPLATE_TEST_CASE("a chain has whole vectors and a tail, on an unaligned feed", "", float, double, std::int32_t,
                   std::int64_t, std::int8_t, std::uint8_t) {
  check_unaligned_chain<TestType, 127>();
}

TEST_CASE("a chain may be empty, shorter than a vector, or without a tail") {
  check_unaligned_chain<float, 0>();
  check_unaligned_chain<float, 3>();
  check_unaligned_chain<float, 64>();
}

TEST_CASE("one loop mixes widths") {
  const auto bytes = pattern<std::uint8_t, 77>(1);
  const auto floats = pattern<float, 77>(2);
  const auto flags = pattern<bool, 77>(3);
  const auto b = tf::constant(bytes);
  const auto f = tf::constant(floats);
  const auto chosen = (b > 3) ^ ((f < 7) & tf::constant(flags));
  const auto wide = tf::where(chosen, tf::cast<double>(b * 30) + 0.5, tf::cast<double>(-f));
  const auto result = tf::Session().run(tf::cast<std::int8_t>(tf::cast<std::int64_t>(wide) + 100));
  CHECK(first_wrong(result, [&](std::size_t i) {
          const bool is_chosen = (bytes[i] > 3) != (floats[i] < 7 && flags[i]);
          return static_cast<std::int8_t>((is_chosen ? bytes[i] * 30 % 256 : -static_cast<int>(floats[i])) + 100);
        }) == -1);
  CHECK(first_wrong(tf::where(floats > 5, flags, bytes < 5),
                    [&](std::size_t i) { return floats[i] > 5 ? flags[i] : bytes[i] < 5; }) == -1);
}

TEST_CASE("operands broadcast along any axes") {
  const auto planes = pattern<float, 2, 1, 19>(1);
  const auto column = pattern<float, 3, 1>(2);
  const auto row = pattern<bool, 19>(3);
  const auto result = tf::Session().run(
      tf::where(tf::constant(row), tf::constant(planes) * tf::constant(column), 1 - tf::constant(column)));
  CHECK(first_wrong(result, [&](std::size_t i) {
          const float scale = column[i / 19 % 3];
          return row[i % 19] ? planes[i / 57 * 19 + i % 19] * scale : 1 - scale;
        }) == -1);

  const auto pixels = pattern<int, 23, 3>(4);
  const auto channels = pattern<int, 3>(5);
  CHECK(first_wrong(pixels - channels, [&](std::size_t i) { return pixels[i] - channels[i % 3]; }) == -1);
  CHECK(tf::Array<int, 0, 1>() + channels == tf::Array<int, 0, 3>());
}

/// Enough rows for whole runs on any instruction set, and some left over.
template <class T, class Narrower, std::size_t Width>
void check_narrow_rows() {
  CAPTURE(Width);
  const auto points = pattern<T, 131, Width>(1);
  const auto offset = pattern<Narrower, Width>(2);
  const auto scales = pattern<Narrower, 131, 1>(3);
  const auto gain = pattern<T, 131, 1>(4);
  const auto scaled = (tf::constant(points) - tf::constant(gain)) * tf::cast<T>(tf::constant(scales) + offset);
  CHECK(first_wrong(tf::Session().run(scaled + 1), [&](std::size_t i) {
          return static_cast<T>((points[i] - gain[i / Width]) * static_cast<T>(scales[i / Width] + offset[i % Width]) +
                                1);
        }) == -1);
}

TEST_CASE("narrow rows broadcast along either axis") {
  check_narrow_rows<float, float, 3>();
  check_narrow_rows<double, std::int32_t, 2>();
  check_narrow_rows<std::int32_t, std::uint8_t, 7>();
  check_narrow_rows<std::uint8_t, std::uint8_t, 4>();

  const auto points = pattern<int, 17, 3, 3>(1);
  const auto middle = pattern<int, 3, 1>(2);
  CHECK(first_wrong(points + middle, [&](std::size_t i) { return points[i] + middle[i / 3 % 3]; }) == -1);
}

TEST_CASE("integer division sees every zero, and none in the padding of a tail") {
  auto divisors = pattern<int, 21>(0) + 1;
  CHECK(first_wrong(tf::floordiv(-50, divisors), [&](std::size_t i) { return std::floor(-50.0 / divisors[i]); }) == -1);
  for (int& divisor : divisors) {
    divisor = 0;
    CHECK_THROWS_AS(tf::floordiv(-50, divisors), tf::Error);
    divisor = 1;
  }
  constexpr int lowest = std::numeric_limits<int>::min();
  CHECK(tf::floordiv(tf::Array<int>(lowest), -1) == lowest);
}

TEST_CASE("an output too large for the caches is complete") {
  constexpr std::size_t size = (std::size_t{4} << 20U) + 5;
  const auto values = pattern<float, size>(1);
  CHECK(first_wrong(values + 1, [&](std::size_t i) { return values[i] + 1; }) == -1);
}

}  // namespace
