#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include <typeflow/typeflow.hpp>

#include "numbers.hpp"
#include "support/catch.hpp"

namespace {

namespace tf = typeflow;

template <std::size_t... Extents>
using Doubles = tf::Array<double, Extents...>;

bool is_close(const auto& actual, const auto& expected) {
  auto other = expected.begin();
  for (const double value : actual) {
    if (!(std::abs(value - *other++) < 1e-9)) return false;
  }
  return true;
}

template <class T, std::size_t Rows, std::size_t Columns>
void check_transposition() {
  const auto x = small_integers<tf::Array<T, 2, Rows, Columns>>(1);
  tf::Array<T, 2, Columns, Rows> expected;
  for (std::size_t i = 0; i < x.size(); ++i)
    expected(i / Columns / Rows, i % Columns, i / Columns % Rows) = x.data()[i];
  CHECK((tf::matrix_transpose(x) == expected));
}

TEST_CASE("matrix_transpose exchanges the last two axes") {
  check_transposition<float, 77, 21>();
  check_transposition<std::int64_t, 9, 1>();
  check_transposition<bool, 3, 70>();
}

TEST_CASE("a transposition fuses into a product, on either side and however often") {
  const auto m = tf::constant({{1, 2, 3}, {4, 5, 6}});
  const auto t = tf::matrix_transpose(m);
  const auto outer = tf::matmul(t, tf::matrix_transpose(t));
  const auto inner = tf::matmul<tf::transpose_a, tf::transpose_b>(t, m);
  static_assert(
      tf::detail::recipe_table<tf::detail::TypeList<std::remove_const_t<decltype(outer)>>, tf::detail::TypeList<>>.size() ==
      2);
  const auto [outer_value, inner_value] = tf::Session().run(outer, inner);
  CHECK(outer_value == tf::Array<int, 3, 3>{17, 22, 27, 22, 29, 36, 27, 36, 45});
  CHECK(inner_value == tf::Array<int, 2, 2>{14, 32, 32, 77});
}

TEST_CASE("matmul broadcasts its batch axes, and may be empty") {
  const tf::Array<int, 2, 1, 1, 2> a{1, 2, 3, 4};
  CHECK(tf::matmul(a, tf::Array<int, 2, 2, 1>{1, 10, 100, 1000}) == tf::Array<int, 2, 2, 1, 1>{21, 2100, 43, 4300});
  CHECK(tf::matmul(a, tf::Array<int, 2, 1>{1, 10}) == tf::Array<int, 2, 1, 1, 1>{21, 43});
  CHECK(tf::matmul(Doubles<2, 0>{}, Doubles<0, 3>{}) == Doubles<2, 3>{});
  CHECK(tf::matmul(Doubles<0, 2, 2>{}, Doubles<2, 3>{}).size() == 0);
}

/// A product is linear in each operand, so each gradient meets its operand as the output's gradient meets the output.
template <bool TransposeA, bool TransposeB, class A, class B>
void check_matmul_pullback() {
  using Op = tf::detail::MatMul<TransposeA, TransposeB>;
  const auto a = small_integers<A>(1);
  const auto b = small_integers<B>(2);
  auto out = tf::detail::make<Op>({}, a, b);
  const auto grad = small_integers<decltype(out)>(3);
  const std::tuple<A, B> gradients = Op::pullback(grad, out, a, b);
  CHECK(inner_product(std::get<0>(gradients), a) == inner_product(grad, out));
  CHECK(inner_product(std::get<1>(gradients), b) == inner_product(grad, out));
}

TEST_CASE("the gradients of matmul undo transpositions and broadcasts") {
  check_matmul_pullback<false, false, Doubles<2, 3, 3>, Doubles<3, 3>>();
  check_matmul_pullback<false, true, Doubles<2, 3, 3>, Doubles<3, 3>>();
  check_matmul_pullback<true, false, Doubles<3, 3>, Doubles<2, 3, 3>>();
  check_matmul_pullback<true, true, Doubles<3, 3>, Doubles<3, 3>>();
}

TEST_CASE("eye has ones on its diagonal") {
  CHECK(tf::Session().run(tf::eye<int, 2, 3>()) == tf::Array<int, 2, 3>{1, 0, 0, 0, 1, 0});
}

TEST_CASE("matrix_solve pivots, and broadcasts its batch axes") {
  CHECK(is_close(tf::matrix_solve(Doubles<2, 2>{1e-30, 1, 1, 1}, Doubles<2, 1>{1, 2}), Doubles<2, 1>{1, 1}));
  const auto a = small_integers<Doubles<11, 11>>(1);
  const auto b = small_integers<Doubles<2, 11, 3>>(2);
  CHECK(is_close(tf::matmul(a, tf::matrix_solve(a, b)), b));
}

TEST_CASE("cholesky reads the lower triangle") {
  CHECK(tf::cholesky(Doubles<2, 2, 2>{4, 99, 2, 10, 1, 99, 0, 9}) == Doubles<2, 2, 2>{2, 0, 1, 3, 1, 0, 0, 3});
}

TEST_CASE("a matrix that cannot be factored is an error") {
  const auto singular = tf::constant(Doubles<2, 2, 2>{1, 0, 0, 1, 1, 2, 2, 4});
  tf::Session sess;
  CHECK_THROWS_WITH(sess.run(tf::matrix_solve(singular, singular)), contains("not invertible (matrix 1 "));
  CHECK_THROWS_WITH(sess.run(tf::cholesky(singular)), contains("not positive definite (matrix 1 "));
  CHECK_THROWS_AS(tf::cholesky(Doubles<1, 1>{std::nan("")}), tf::Error);
}

TEST_CASE("the gradients of the solvers match finite differences") {
  const Doubles<3, 3> a{5, 1, 2, 1, 6, -1, 2, -1, 7};
  const Doubles<3, 3> symmetric{1, 2, -1, 2, 3, 1, -1, 1, -2};
  const auto b = small_integers<Doubles<3, 3>>(1);
  const auto grad = small_integers<Doubles<3, 3>>(2);
  const auto check_slope = [&](const auto& gradient, const auto& direction, const auto& function) {
    constexpr double step = 1e-6;
    const double rise =
        inner_product(function(direction * step), grad) - inner_product(function(direction * -step), grad);
    CHECK(std::abs(inner_product(gradient, direction) - rise / (2 * step)) < 1e-6);
  };

  const auto skewed = a + b;
  const auto [for_a, for_b] = tf::detail::MatrixSolve::pullback(grad, tf::matrix_solve(skewed, b), skewed, b);
  check_slope(for_a, grad, [&](const auto& change) { return tf::matrix_solve(skewed + change, b); });
  check_slope(for_b, grad, [&](const auto& change) { return tf::matrix_solve(skewed, b + change); });
  check_slope(tf::Session().run(tf::detail::Cholesky::pullback(grad, tf::cholesky(a), a)), symmetric,
              [&](const auto& change) { return tf::cholesky(a + change); });
}

}  // namespace
