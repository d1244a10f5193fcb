#include <algorithm>
#include <functional>

#include "simd/lanes.hpp"

namespace {

static_assert(std::is_trivially_copyable_v<Pack<float>> && sizeof(Pack<float>) == simd::register_bytes);
static_assert(std::is_trivially_copyable_v<Mask<float>> && !std::is_constructible_v<Mask<float>, int>);
static_assert(std::is_invocable_v<std::divides<>, Pack<float>, int> &&
              !std::is_invocable_v<std::divides<>, Pack<int>, int>);

/// Integers as unsigned, so that the expected results wrap.
template <class T>
auto wrapping(T x) {
  return static_cast<std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>>(x);
}

/// Either zero may win a tie between 0 and -0.
template <class T>
bool equal_or_nan(T a, T b) {
  return a == b || identical(a, b);
}

std::uint64_t wrapping_pow(std::uint64_t base, std::uint64_t exponent) {
  return exponent == 0 ? 1 : wrapping_pow(base * base, exponent / 2) * (exponent % 2 == 1 ? base : 1);
}

}  // namespace

TEMPLATE_TEST_CASE("Pack arithmetic matches scalar arithmetic", "[simd]", EVERY_TYPE) {
  CHECK_LANES(a + b, wrapping(a) + wrapping(b));
  CHECK_LANES(a -= b, wrapping(a) - wrapping(b));
  CHECK_LANES(a *= b, wrapping(a) * wrapping(b));
  CHECK_LANES(-a, -wrapping(a));
  CHECK_LANES(1 - a, 1 - wrapping(a));
  CHECK_LANES(fma(a, -1, b), wrapping(b) - wrapping(a));
  CHECK_LANES_BY(equal_or_nan, minimum(a, b), b != b ? b : std::min(a, b));
  CHECK_LANES_BY(equal_or_nan, maximum(a, b), b != b ? b : std::max(a, b));
}

TEMPLATE_TEST_CASE("Pack comparisons match scalar comparisons", "[simd]", EVERY_TYPE) {
  CHECK_LANES(as_numbers(a == b), a == b);
  CHECK_LANES(as_numbers(a != b), a != b);
  CHECK_LANES(as_numbers(a < b), a < b);
  CHECK_LANES(as_numbers(a <= b), a <= b);
  CHECK_LANES(as_numbers(a > b), a > b);
  CHECK_LANES(as_numbers(a >= b), a >= b);
  CHECK_LANES(select(!(a < b), a, b), !(a < b) ? a : b);
}

TEMPLATE_TEST_CASE("Integer Packs wrap and never trap", "[simd]", EVERY_INTEGER) {
  static constexpr int top = 8 * sizeof(TestType) - 1;
  CHECK_LANES((a & b) | (~a ^ b), (a & b) | (~a ^ b));
  CHECK_LANES(a << 3, wrapping(a) << 3);
  CHECK_LANES(a << top, wrapping(a) << top);
  CHECK_LANES(a >> 3, a >> 3);
  CHECK_LANES(a >> top, a >> top);
  CHECK_LANES(abs(a), a > 0 ? wrapping(a) : -wrapping(a));
  CHECK_LANES(select(b != 0, truncate_divide(a, b), 0), b == 0                 ? 0
                                                        : wrapping(b) == ~0ULL ? -wrapping(a)
                                                                               : wrapping(a / b));
  CHECK_LANES(select(b != 0, truncate_modulo(a, b), 0), b == 0 || wrapping(b) == ~0ULL ? 0 : a % b);
  CHECK_LANES(pow(a, b), b > 0 ? wrapping_pow(wrapping(a), wrapping(b)) : 1);
}

TEMPLATE_TEST_CASE("Floating Packs match the C library exactly", "[simd]", EVERY_FLOAT) {
  CHECK_LANES(a / b, a / b);
  CHECK_LANES(a * -0.0, a * -TestType{0});
  CHECK_LANES(abs(a), std::abs(a));
  CHECK_LANES(sqrt(a), std::sqrt(a));
  CHECK_LANES(floor(a), std::floor(a));
  CHECK_LANES(ceil(a), std::ceil(a));
  CHECK_LANES(round(a), std::nearbyint(a));
  CHECK_LANES(copysign(a, b), std::copysign(a, b));
  CHECK_LANES(fmod(a, b), std::fmod(a, b));
  CHECK_LANES(as_numbers(is_nan(a)), std::isnan(a));
  CHECK_LANES(as_numbers(is_inf(a)), std::isinf(a));
  CHECK_LANES(as_numbers(is_finite(a)), std::isfinite(a));
  CHECK_LANES(pow(a, b), std::pow(double{a}, double{b}));
}

TEMPLATE_TEST_CASE("fold_lanes counts every lane once", "[simd]", EVERY_TYPE) {
  bool right = true;
  for (std::size_t lane = 0; lane < Pack<TestType>::lanes; ++lane) {
    std::vector<TestType> values(Pack<TestType>::lanes, 1);
    values[lane] = 5;
    right &= fold_lanes(pack_from(values, 0), std::plus{}) == Pack<TestType>::lanes + 4;
    right &= fold_lanes(pack_from(values, 0), [](auto a, auto b) { return maximum(a, b); }) == 5;
  }
  CHECK(right);
}
