// Users' own operations.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace custom_test {

struct Distance : tf::ElementwiseOp {
  static constexpr std::string_view name = "distance";
  static auto apply(auto x, auto y) { return select(x < y, y - x, x - y); }
};

/// How many elements of each row exceed a limit.
struct CountAbove : tf::CustomOp {
  static constexpr std::string_view name = "count_above";
  using dtype = std::int64_t;

  template <std::size_t Rows, std::size_t Columns>
  static tf::Shape<Rows> shape(tf::Shape<Rows, Columns>, tf::Shape<>);

  static void compute(auto out, auto x, auto limit) {
    for (std::size_t row = 0; row < x.extent(0); ++row) {
      out[row] = std::count_if(&x(row, 0), &x(row, 0) + x.extent(1), [&](auto value) { return value > limit(); });
    }
  }
};

}  // namespace custom_test

namespace {

using custom_test::CountAbove;
using custom_test::Distance;

template <class Op, class... Xs>
concept applies = requires(Xs... operands) { tf::apply<Op>(operands...); };

template <class Node>
constexpr std::size_t kernels_of =
    std::ranges::count_if(tf::detail::recipe_table<tf::detail::TypeList<Node>, tf::detail::TypeList<>>,
                          [](const auto& recipe) { return recipe.kernel != nullptr; });

TEST_CASE("a user's elementwise operation broadcasts, fuses and runs eagerly") {
  const auto x = tf::placeholder<"x", float, 2, 2>();
  auto fused = -tf::apply<Distance>(x * 2, tf::constant({3.f, 10.f}));
  static_assert(kernels_of<decltype(fused)> == 1 && tf::holds_op<decltype(fused), "distance">);
  CHECK(tf::Session().run(fused, tf::feed(x, tf::Array<float, 2, 2>{1, 2, 3, 4})) ==
        tf::Array<float, 2, 2>{-1, -6, -3, -2});

  CHECK(tf::apply<Distance>(tf::Array<int, 3>{1, 5, 9}, 4) == tf::Array<int, 3>{3, 1, 5});
  static_assert(!applies<Distance, tf::Array<int, 3>, tf::Array<int, 2>>);
  static_assert(!applies<Distance, tf::Array<int, 3>, tf::Array<float, 3>>);
}

TEST_CASE("a user's other operation has its own shape rule and dtype") {
  const tf::Array<float, 2, 3> values{1, 2, 3, 4, 5, 6};
  CHECK(tf::apply<CountAbove>(values, 2.5) == tf::Array<std::int64_t, 2>{1, 3});
  CHECK(tf::Session().run(tf::apply<CountAbove>(tf::constant(values) * 2, 9) + 1) == tf::Array<std::int64_t, 2>{1, 3});
  static_assert(!applies<CountAbove, tf::Array<float, 3>, float>);
}

}  // namespace
