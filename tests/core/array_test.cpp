#include <cstdint>
#include <sstream>
#include <type_traits>
#include <typeflow/typeflow.hpp>
#include <utility>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

static_assert(tf::Array<int, 2, 3>{1, 2, 3, 4, 5, 6}(1, 0) == 4);
static_assert(tf::Array<int, 2>{} == tf::Array<int, 2>{0, 0} && tf::Array<int, 2>{} != tf::Array<int, 2>{0, 1});
static_assert(tf::Array<int, 0, 3>::size() == 0 && tf::Array<int>::size() == 1);
static_assert(std::is_convertible_v<tf::Array<int>, int> && !std::is_convertible_v<tf::Array<int, 1>, int>);
static_assert(!std::is_constructible_v<tf::Array<int, 3>, int, int>);
static_assert(!std::is_constructible_v<tf::Array<int, 2>, double, double>);
static_assert(sizeof(tf::Array<float, 1024, 1024>) < 64);

TEST_CASE("a large Array is a value, though it lives on the heap") {
  tf::Array<int, 100, 100> a;
  a(99, 99) = 7;
  auto copy = a;
  copy[0] = 1;
  CHECK(a[0] == 0);

  const auto moved = std::move(copy);
  CHECK(moved(99, 99) == 7);
  copy = a;
  CHECK((copy == a));
}

TEST_CASE("an Array checks what it is made from") {
  CHECK(tf::Array<int, 1, 2>(std::vector{1, 2}) == tf::Array<int, 1, 2>{1, 2});
  CHECK_THROWS_WITH((tf::Array<int, 1, 2>(std::vector{1})), contains("int32 [1,2]") && contains("given 1"));
  CHECK_THROWS_AS(tf::Array<std::int8_t>(128), tf::Error);
}

TEST_CASE("an Array streams every element, and bytes as numbers") {
  std::ostringstream text;
  text << tf::Array<std::uint8_t, 7>{65, 2, 3, 4, 5, 6, 7} << tf::Array<float>(0.5f) << tf::Array<int, 0>();
  CHECK(text.str() == "[65 2 3 4 5 6 7]0.5[]");
}

TEST_CASE("a scalar Array works as a number") {
  const tf::Array<float> half = 0.5f;
  CHECK(half == 0.5f);
  CHECK(half < 1);
  CHECK(half > 0);
  CHECK(half == Approx(0.5));
}

}  // namespace
