#include <cstdint>
#include <tuple>
#include <vector>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/naive.hpp"

namespace tf = typeflow;
using naive::check_each;
using naive::Place;
using naive::scrambled;

namespace {

TEST_CASE("gather takes indices of any integer dtype and rank") {
  const auto x = scrambled<float, 2, 5, 21>();
  const tf::Array<std::uint8_t, 3> picks{4, 0, 4};
  check_each(tf::gather<1>(x, picks), {2, 3, 21}, [&](const Place& p) { return x(p[0], picks[p[1]], p[2]); });
  check_each(tf::gather<-1>(x, 20), {2, 5}, [&](const Place& p) { return x(p[0], p[1], 20); });
  CHECK(tf::gather(x, tf::Array<std::int64_t, 0>{}).size() == 0);
}

TEST_CASE("a bad index is named, and the session goes on") {
  const auto indices = tf::placeholder<"indices", std::int64_t, 2, 2>();
  const auto call = tf::Session().make_callable(tf::gather(tf::constant({5, 6, 7}), indices), indices);
  using Indices = tf::Array<std::int64_t, 2, 2>;
  CHECK_THROWS_WITH(call(Indices{0, 1, 1LL << 32, 2}), contains("indices[1,0] = 4294967296 is not in [0, 3)"));
  CHECK_THROWS_WITH(call(Indices{3, 0, 0, 0}), contains("indexing_test.cpp"));
  CHECK(call(Indices{0, 1, 2, 2}) == tf::Array<int, 2, 2>{5, 6, 7, 7});
  CHECK_THROWS_WITH(tf::gather(tf::Array<int, 0>{}, 0), contains("indices = 0 is not in [0, 0)"));
  CHECK_THROWS_WITH(tf::gather_nd(tf::Array<int, 2, 2>{}, tf::Array<int, 2>{1, -1}),
                    contains("indices = [1, -1] does not index into param shape [2,2]"));
}

TEST_CASE("x[i] is a row, counted from either end") {
  const auto x = tf::Variable(tf::Array<int, 3, 2>{1, 2, 3, 4, 5, 6});
  const auto i = tf::placeholder<"i", std::int8_t>();
  tf::Session sess;
  sess.run(tf::variables_initializer(x));
  CHECK(sess.run(x[-3], x[2U][0]) == std::tuple{tf::Array<int, 2>{1, 2}, tf::Array<int>(5)});
  CHECK(sess.run(x[tf::Array<int, 2>{-1, 0}]) == tf::Array<int, 2, 2>{5, 6, 1, 2});
  CHECK_THROWS_WITH((void)x[3], contains("indexing_test.cpp") && contains("row 3 is out of range for int32 [3,2]"));
  CHECK_THROWS_WITH((void)x[-4], contains("row -4"));
  CHECK_THROWS_WITH(sess.run(x[i], tf::feed(i, -4)), contains("indices = -4 is not in [0, 3)"));

  const auto some = tf::placeholder<"some", int, tf::upto<8>>();
  const auto last = sess.make_callable(some[-1], some);
  CHECK(last(std::vector{7, 8, 9}) == 9);
  CHECK_THROWS_AS(last(std::vector<int>{}), tf::Error);
}

TEST_CASE("scatter_nd adds rows that meet") {
  const auto updates = scrambled<double, 3, 13>();
  const tf::Array<int, 3, 1> rows{2, 0, 2};
  check_each(tf::scatter_nd<4, 13>(rows, updates), {4, 13}, [&](const Place& p) {
    return p[0] == 0 ? updates(1, p[1]) : p[0] == 2 ? updates(0, p[1]) + updates(2, p[1]) : 0;
  });
  CHECK(tf::scatter_nd<3>(rows, tf::Array<bool, 3>{true, false, true}) == tf::Array<bool, 3>{false, false, true});
}

TEST_CASE("one_hot is deeper than its indices' dtype can count") {
  const tf::Array<std::uint8_t, 2> labels{255, 3};
  check_each(tf::one_hot<300, 0>(labels), {300, 2}, [&](const Place& p) { return p[0] == labels[p[1]]; });
  CHECK(tf::one_hot<2, -1, bool>(1) == tf::Array<bool, 2>{false, true});
}

TEST_CASE("range counts up or down, in the dtype of its bounds") {
  tf::Session sess;
  CHECK(sess.run(tf::range<3>()) == tf::Array<int, 3>{0, 1, 2});
  CHECK(sess.run(tf::range<7, 0, -3>()) == tf::Array<int, 3>{7, 4, 1});
  CHECK(sess.run(tf::range<std::int64_t{2}, 4>()) == tf::Array<std::int64_t, 2>{2, 3});
  CHECK(sess.run(tf::range<1, 2.1f, 0.5f>()) == tf::Array<float, 3>{1, 1.5, 2});
  CHECK(sess.run(tf::range<2, 2>()).size() == 0);
}

}  // namespace
