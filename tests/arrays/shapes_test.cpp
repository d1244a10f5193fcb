#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/naive.hpp"
#include "support/tutorial_case.hpp"

namespace tf = typeflow;
using naive::check_each;
using naive::Place;
using naive::scrambled;

namespace {

template <class E>
constexpr bool is_view = tf::detail::view<tf::detail::OpOf<E>>;

TEST_CASE("tutorial: split_in_two") {
  const auto x = tf::constant(
      {{{1, 2, 3, 4}, {4, 5, 6, 7}, {7, 8, 9, 10}}, {{11, 12, 13, 14}, {20, 21, 22, 23}, {15, 16, 17, 18}}});
  const auto [first, second] = tf::Session().run(tf::split<2, 0>(x));
  recorded::check_fetched(recorded::tutorial_case("split_in_two"), first, second);
}

TEST_CASE("tutorial: tile_twice") {
  const auto x = tf::constant({{1.f, 2.f}, {3.f, 4.f}, {5.f, 6.f}});
  recorded::check_fetched(recorded::tutorial_case("tile_twice"), tf::Session().run(tf::tile<2, 2>(x)));
}

TEST_CASE("whatever is contiguous is a view") {
  const auto values = scrambled<float, 4, 1, 5>();
  const auto x = tf::constant(values);
  const auto rows = tf::unstack(x);
  const auto part = tf::slice<std::array{2, 0, 1}, std::array{1, 1, 3}>(x);
  STATIC_REQUIRE(is_view<decltype(tf::reshape<-1, 2>(x))>);
  STATIC_REQUIRE(is_view<decltype(tf::transpose<1, 0, 2>(x))>);
  STATIC_REQUIRE(is_view<decltype(std::get<1>(tf::split<2>(x)))>);
  STATIC_REQUIRE(is_view<decltype(std::get<3>(rows))>);
  STATIC_REQUIRE(is_view<decltype(part)>);

  const auto [last, doubled] = tf::Session().run(std::get<3>(rows), part * 2);
  check_each(last, {1, 5}, [&](const Place& p) { return values(3, 0, p[1]); });
  check_each(doubled, {1, 1, 3}, [&](const Place& p) { return 2 * values(2, 0, 1 + p[2]); });
}

TEST_CASE("transpose takes any order of axes") {
  const auto x = scrambled<double, 2, 9, 3, 11>();
  check_each(tf::transpose<0, 2, 1, 3>(x), {2, 3, 9, 11}, [&](const Place& p) { return x(p[0], p[2], p[1], p[3]); });
  check_each(tf::transpose<-1, 0, 1, 2>(x), {11, 2, 9, 3}, [&](const Place& p) { return x(p[1], p[2], p[3], p[0]); });
  CHECK(tf::transpose(tf::Array<int>(7)) == 7);
}

TEST_CASE("strided_slice follows Python") {
  const auto x = scrambled<std::int64_t, 3, 4, 7>();
  // x[1:], x[..., None, -2], and x[::-1, 9:-9:-3]
  check_each(tf::strided_slice<{1}, {std::size_t{99}}>(x), {2, 4, 7},
             [&](const Place& p) { return x(p[0] + 1, p[1], p[2]); });
  constexpr tf::slice_masks column{.ellipsis_mask = 1, .new_axis_mask = 2, .shrink_axis_mask = 4};
  check_each(tf::strided_slice<std::array{0, 0, -2}, std::array{0, 0, -1}, std::array{1, 1, 1}, column>(x), {3, 4, 1},
             [&](const Place& p) { return x(p[0], p[1], 5); });
  constexpr tf::slice_masks whole{.begin_mask = 1, .end_mask = 1};
  check_each(tf::strided_slice<std::array{0, 9}, std::array{0, -9}, std::array{-1, -3}, whole>(x), {3, 2, 7},
             [&](const Place& p) { return x(2 - p[0], 3 - 3 * p[1], p[2]); });
}

TEST_CASE("concat and stack undo split and unstack, from a tuple or spread") {
  const auto x = scrambled<std::uint8_t, 3, 150, 2>();
  CHECK(tf::concat<1>(tf::split<std::array{1, 0, -1, 70}, 1>(x)) == x);
  CHECK(tf::stack<-1>(tf::unstack<-1>(x)) == x);
  CHECK(tf::Session().run(tf::stack(tf::constant(1.f), 2, tf::Array<float>(3))) == tf::Array<float, 3>{1, 2, 3});
}

TEST_CASE("pad surrounds with a constant or with mirror images") {
  const auto x = scrambled<float, 2, 19>();
  check_each(tf::pad<tf::paddings{{0, 1}, {3, 2}}>(x, {.constant_values = 50}), {3, 24},
             [&](const Place& p) { return p[0] < 2 && p[1] >= 3 && p[1] < 22 ? x(p[0], p[1] - 3) : 50; });
  const tf::Array<int, 3> row{1, 2, 3};
  CHECK(tf::pad<tf::paddings{{2, 1}}, tf::reflect>(row) == tf::Array<int, 6>{3, 2, 1, 2, 3, 2});
  CHECK(tf::pad<tf::paddings{{3, 0}}, tf::symmetric>(row) == tf::Array<int, 6>{3, 2, 1, 1, 2, 3});
  CHECK(tf::pad<tf::paddings{{0, 0}}>(row) == row);
}

TEST_CASE("bools move like any other dtype") {
  const tf::Array<bool, 2, 2> x{true, true, false, true};
  CHECK(tf::transpose(x) == tf::Array<bool, 2, 2>{true, false, true, true});
  CHECK(tf::tile<1, 2>(x) == tf::concat<1>(x, x));
  CHECK(tf::pad<tf::paddings{{1, 0}}>(tf::Array<bool, 1>{false}, {.constant_values = true}) ==
        tf::Array<bool, 2>{true, false});
}

TEST_CASE("empty tensors pass through") {
  const tf::Array<float, 0, 3> none;
  CHECK(tf::transpose(none) == tf::Array<float, 3, 0>{});
  CHECK(tf::reverse<0, 1>(none) == none);
  CHECK(tf::reshape<-1, 2>(none) == tf::Array<float, 0, 2>{});
  CHECK(tf::tile<0>(tf::Array<float, 2>{}) == tf::Array<float, 0>{});
  CHECK(tf::Session().run(tf::pad<tf::paddings{{1, 0}, {0, 0}}>(tf::constant(none))) == tf::Array<float, 1, 3>{});
}

TEST_CASE("a variable is read once for all its parts, and can be assigned its own rearrangement") {
  const auto v = tf::Variable(tf::constant(scrambled<float, 40>()));
  tf::Session sess;
  sess.run(tf::variables_initializer(std::tuple{v}));
  sess.run(tf::assign(v, tf::reverse<0>(v)));
  const auto [head, tail] = tf::split<std::array{1, -1}>(v);
  sess.run(tf::assign(v, tf::concat<0>(tail, head)));
  const auto before = scrambled<float, 40>();
  check_each(sess.run(v), {40}, [&](const Place& p) { return before[39 - (p[0] + 1) % 40]; });
}

}  // namespace
