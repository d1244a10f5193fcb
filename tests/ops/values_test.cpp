#include <cstdint>
#include <tuple>
#include <type_traits>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;

namespace {

TEMPLATE_TEST_CASE("values of every dtype", "", float, double, std::int32_t, std::int64_t, std::int8_t, std::uint8_t,
                   bool) {
  using Matrix = tf::Array<TestType, 1, 2>;
  constexpr auto zero = static_cast<TestType>(0);
  constexpr auto one = static_cast<TestType>(1);
  const auto x = tf::placeholder<"x", TestType, 1, 2>();
  const auto [zeros, ones, filled, constant, fed] =
      tf::Session().run(tf::zeros<TestType, 1, 2>(), tf::ones<TestType, 1, 2>(), tf::fill<1, 2>(one),
                        tf::constant({{one, zero}}), tf::identity(x), tf::feed(x, Matrix{zero, one}));
  CHECK(zeros == Matrix{zero, zero});
  CHECK(ones == Matrix{one, one});
  CHECK(filled == ones);
  CHECK(constant == Matrix{one, zero});
  CHECK(fed == Matrix{zero, one});
}

TEST_CASE("what depends only on a shape does not run its operand") {
  const auto x = support::marked(tf::placeholder<"x", float, 2, 1>(), "ran");
  support::PrintingSession sess;
  CHECK(sess.run(tf::shape(x), tf::size(x), tf::rank(x), tf::ones_like(x)) ==
        std::tuple{tf::Array<int, 2>{2, 1}, 2, 2, tf::Array<float, 2, 1>{1, 1}});
  CHECK(sess.run(tf::shape(tf::constant(1))) == tf::Array<int, 0>());
  CHECK(sess.printed().empty());
  const tf::Array<bool, 2, 3> eager;
  CHECK(std::tuple{tf::size(eager), tf::rank(eager)} == std::tuple{6, 2});
}

TEST_CASE("a plain number takes the tensor's dtype, if it fits") {
  const auto bytes = tf::constant<std::uint8_t>({1, 200});
  static_assert(std::is_same_v<tf::dtype_of<decltype(tf::constant(1.f) / 2.)>, float>);
  CHECK(tf::Session().run(bytes + 100) == tf::Array<std::uint8_t, 2>{101, 44});
  CHECK_THROWS_WITH(bytes < 300, contains("300 does not fit in uint8"));
}

TEST_CASE("repeat unrolls over a tuple") {
  const auto start = std::tuple{tf::constant(0), tf::constant(1)};
  const auto step = [](auto a, auto b) { return std::tuple{b, a + b}; };
  tf::Session sess;
  CHECK(sess.run(tf::repeat<0>(start, step)) == std::tuple{0, 1});
  CHECK(sess.run(tf::repeat<10>(start, step)) == std::tuple{55, 89});
}

TEST_CASE("reassigning a Tensor leaves the nodes built from it as they were") {
  tf::Tensor<float> t = 1;
  const auto before = t * 2;
  t += 4;
  t *= t;
  CHECK(tf::Session().run(before, t) == std::tuple{2.f, 25.f});
}

}  // namespace
