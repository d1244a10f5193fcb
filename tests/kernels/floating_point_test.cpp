// What kernels do to the floating-point flags, and how their errors grow, on each instruction set.
#include <cfenv>
#include <cmath>
#include <cstddef>
#include <limits>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

template <std::size_t... Extents>
tf::Array<float, Extents...> counting_from(float first) {
  tf::Array<float, Extents...> values;
  for (float& value : values) value = first++;
  return values;
}

/// The flags that computing `node` raises, but for inexact. A Session that flushes subnormals would restore them.
int flags_of(const auto& node) {
  tf::Session sess({.keep_subnormals = true});
  std::feclearexcept(FE_ALL_EXCEPT);
  (void)sess.run(node);
  return std::fetestexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW);
}

TEST_CASE("spare lanes raise no flag that real elements do not") {
  const auto x = tf::constant(counting_from<1, 3>(1));
  CHECK(flags_of(1 / (x - 2)) == FE_DIVBYZERO);
  CHECK(flags_of(x * infinity / x) == 0);

  // Only lanes that pair the same elements of each operand, in every width, avoid the zero.
  const auto wide = tf::cast<double>(x);
  CHECK(flags_of(1 / tf::where(wide > 1, x - 1, tf::cast<float>(wide))) == 0);
  CHECK(flags_of(tf::reduce_sum(1 / x)) == 0);
  CHECK(flags_of(tf::nn::softmax(x - 1000)) == 0);

  // Products by tiles and by runs, with an epilogue.
  const auto tall = tf::constant(counting_from<9, 3>(1));
  CHECK(flags_of(1 / tf::matmul(tall, tf::constant(counting_from<3, 7>(1)))) == 0);
  CHECK(flags_of(1 / tf::matmul(tf::constant(counting_from<1, 32>(1)), tf::constant(counting_from<32, 3>(1)))) == 0);
}

TEST_CASE("the exponential of a masked entry is zero without an underflow") {
  const auto masked = tf::constant({-1e9F, -infinity, 0.F});
  CHECK(flags_of(tf::exp(masked) + tf::sigmoid(masked)) == 0);
}

TEST_CASE("a long cumsum does not drift") {
  constexpr std::size_t length = 300'000;
  auto tenths = tf::Array<float, length, 3>();
  for (float& value : tenths) value = 0.1F;
  tenths(5, 2) = infinity;

  const auto sums = tf::cumsum(tenths);
  const auto from_end = tf::cumsum(tenths, {.exclusive = true, .reverse = true});
  bool is_exact = true;
  for (std::size_t i = 0; i != length; ++i) {
    const double exact = static_cast<double>(i + 1) * double{0.1F};
    is_exact &= std::abs(sums(i, 0) / exact - 1) < 1e-6 && sums(i, 1) == sums(i, 0);
    is_exact &= i + 1 == length || from_end(length - 2 - i, 0) == sums(i, 0);
  }
  CHECK(is_exact);
  CHECK(sums(length - 1, 2) == infinity);
}

}  // namespace
