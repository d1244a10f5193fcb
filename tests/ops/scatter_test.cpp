// Updates of some rows of a variable, and reads of some rows.
#include <cstdint>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

using Table = tf::Array<float, 4, 2>;
using Rows = tf::Array<float, 2, 2>;
using Pair = tf::Array<int, 2>;

const Table start{0, 1, 2, 3, 4, 5, 6, 7};

struct WithTable {
  WithTable() { sess.run(tf::variables_initializer(table)); }

  tf::Variable<float, 4, 2> table{start};
  tf::Session sess;
};

TEST_CASE_METHOD(WithTable, "a scatter changes its rows in the order of the indices, or none of them") {
  const auto at = tf::placeholder<"at", int, 2>();
  const Rows rows{10, 20, 30, 40};
  const auto update = sess.make_callable(tf::scatter_update(table, at, rows), at);
  CHECK(update(Pair{3, 3}) == Table{0, 1, 2, 3, 4, 5, 30, 40});
  CHECK(sess.run(tf::scatter_sub(tf::scatter_add(table, Pair{0, 0}, rows), std::int64_t{1}, 2)) ==
        Table{40, 61, 0, 1, 4, 5, 30, 40});

  const Table before =
      sess.run(tf::scatter_nd_update(table, tf::Array<int, 2, 2>{2, 1, 0, 0}, tf::constant({8.f, 9.f})));
  CHECK(before == Table{9, 61, 0, 1, 4, 8, 30, 40});
  CHECK_THROWS_WITH(update(Pair{0, 4}), contains("scatter_update") && contains("indices[1] = 4 is not in [0, 4)"));
  CHECK_THROWS_WITH(update(Pair{0, -1}), contains("indices[1] = -1"));
  CHECK(sess.run(table) == before);

  const auto some = tf::placeholder<"some", int, tf::upto<3>>();
  const auto twice = sess.make_callable(tf::scatter_add(table, some, tf::gather(table, some)), some);
  twice(std::vector{1, 2, 3});
  CHECK(twice(std::vector{0}) == Table{18, 122, 0, 2, 8, 16, 60, 80});

  CHECK_THROWS_WITH(tf::Session().make_callable(tf::scatter_update(table, at, rows), at)(Pair{0, 1}),
                    contains("uninitialized"));
}

TEST_CASE_METHOD(WithTable, "a read keeps its value through a scatter, even as that scatter's own rows") {
  const auto old = table.read_value();
  const auto swap = tf::scatter_update(table, Pair{1, 0}, std::get<0>(tf::split<2>(table)));
  const auto clear = tf::scatter_update(table, 3, 0);
  const auto [before, between, after] = sess.run(std::tuple{old * 1, swap * 1, clear});
  CHECK(before == start);
  CHECK(between == Table{2, 3, 0, 1, 4, 5, 6, 7});
  CHECK(after == Table{2, 3, 0, 1, 4, 5, 0, 0});
}

TEST_CASE_METHOD(WithTable, "a scatter whose result nobody uses copies no more than its rows") {
  const auto first = tf::placeholder<"first", int>();
  const auto one = tf::scatter_update(table, Pair{1, 0}, std::get<0>(tf::split<2>(table)));
  const auto two = tf::scatter_add(table, Pair{2, 3}, tf::dynamic_slice<2>(table, first));
  const auto both = tf::group(one, two);

  tf::detail::State state;
  tf::detail::Plan plan;
  const auto& recipes = tf::detail::recipes<tf::detail::LeafTypes<decltype(both)>>;
  tf::detail::make_plan(plan, state, {{&both.node_, 1}, {&first.node_, 1}, &recipes});
  std::size_t copied = 0;
  for (const auto& step : plan.steps) copied += step.kernel == &tf::detail::copy_kernel ? step.arguments.bytes : 0;
  CHECK(copied == sizeof(float) * Rows::size());
}

TEST_CASE_METHOD(WithTable, "dynamic_slice reads rows from a run-time start, and has a gradient") {
  const auto first = tf::placeholder<"first", int>();
  const auto window = tf::dynamic_slice<2>(table, first);
  const auto read = sess.make_callable(std::tuple{window, tf::gradients(window * window, table)}, first);
  CHECK(read(2) == std::tuple{Rows{4, 5, 6, 7}, Table{0, 0, 0, 0, 8, 10, 12, 14}});
  CHECK_THROWS_WITH(read(3), contains("dynamic_slice") && contains("2 rows from row 3 are not all in [0, 4)"));
  CHECK(tf::dynamic_slice<2>(start, 1) == Rows{2, 3, 4, 5});
}

}  // namespace
