#include <algorithm>
#include <bit>

#include "simd/lanes.hpp"

namespace {

#if defined(__FMA__) || defined(__aarch64__)
constexpr double tanh_ulp = 5.4;
#else
constexpr double tanh_ulp = 6.7;  // Each step of a polynomial rounds twice.
#endif

/// Numbers of every magnitude, then more of them where the functions bend, overflow, underflow and cross zero.
template <class T>
std::vector<T> make_arguments() {
  using Bits = simd::UnsignedOf<T>;
  constexpr Bits count = 10'007;
  std::vector<T> values = corner_values<T>();
  for (Bits i = 0; i < count; ++i) {
    values.push_back(std::bit_cast<T>(std::numeric_limits<Bits>::max() / count * i));
    const double fraction = 2 * static_cast<double>(i) / count - 1;
    for (double range : {1, 10, 110, 750}) values.push_back(static_cast<T>(range * fraction));
    values.push_back(static_cast<T>(static_cast<double>(i) * 1.5707963267948966));
  }
  const T overflow = std::log(std::numeric_limits<T>::max());
  values.insert(values.end(), {std::nextafter(overflow, T{0}), overflow, std::nextafter(overflow, 2 * overflow)});
  return values;
}

/// Infinite when a NaN, an infinity or the sign is wrong.
template <class T>
double ulp_error(T result, long double exact) {
  using Limits = std::numeric_limits<T>;
  const T rounded = static_cast<T>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(result) || exact == 0 ||
      std::signbit(result) != std::signbit(rounded)) {
    return identical(result, rounded) ? 0 : HUGE_VAL;
  }
  const int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent);
  return static_cast<double>(std::ldexp(std::abs(result - exact), Limits::digits - exponent));
}

template <class T>
[[gnu::noinline]] void check_accuracy(const char* name, double allowed_ulp, Pack<T> (*vector)(Pack<T>),
                                      long double (*exact)(long double)) {
  static const std::vector<T> arguments = make_arguments<T>();
  double worst_ulp = 0;
  T worst_argument = 0;
  bool independent_of_neighbours = true;
  for (std::size_t first = 0; first < arguments.size(); first += Pack<T>::lanes) {
    const Pack<T> x = pack_from(arguments, first), y = vector(x);
    for (std::size_t lane = 0; lane < x.lanes; ++lane) {
      independent_of_neighbours &= identical(y[lane], vector(x[lane])[0]);
      if (const double error = ulp_error(y[lane], exact(x[lane])); error > worst_ulp) {
        worst_ulp = error;
        worst_argument = x[lane];
      }
    }
  }
  INFO(name << " is worst at " << worst_argument);
  CHECK(worst_ulp <= allowed_ulp);
  CHECK(independent_of_neighbours);
}

}  // namespace

#define CHECK_ULP(allowed, vector, exact) \
  check_accuracy<TestType>(               \
      #vector, allowed, [](Pack<TestType> x) { return vector; }, [](long double x) { return exact; })

TEMPLATE_TEST_CASE("Transcendental functions are accurate over their whole range", "[simd]", EVERY_FLOAT) {
  CHECK_ULP(1.5, exp(x), std::exp(x));
  CHECK_ULP(1.5, exp_of_negative(-abs(x)), std::exp(-std::abs(x)));
  CHECK_ULP(2.5, expm1(x), std::expm1(x));
  CHECK_ULP(1.5, log(x), std::log(x));
  CHECK_ULP(1.5, log1p(x), std::log1p(x));
  CHECK_ULP(2.5, sin(x), std::sin(x));
  CHECK_ULP(2.5, cos(x), std::cos(x));
  CHECK_ULP(4.5, tan(x), std::tan(x));
  CHECK_ULP(3, atan(x), std::atan(x));
  CHECK_ULP(4.5, asin(x), std::asin(x));
  CHECK_ULP(4.5, acos(x), std::acos(x));
  CHECK_ULP(4.5, sinh(x), std::sinh(x));
  CHECK_ULP(4.5, cosh(x), std::cosh(x));
  CHECK_ULP(4.5, asinh(x), std::asinh(x));
  CHECK_ULP(4.5, acosh(x), std::acosh(x));
  CHECK_ULP(4.5, atanh(x), std::atanh(x));
  CHECK_ULP(4.5, atan2(x, -2), std::atan2(x, -2.0L));
  CHECK_ULP(4.5, atan2(x, -x), std::atan2(x, -x));
  CHECK_ULP(tanh_ulp, tanh(x), std::tanh(x));
  CHECK_ULP(1.5, erf(x), std::erf(x));
  CHECK_ULP(3, sigmoid(x), 1 / (1 + std::exp(-x)));
  CHECK_ULP(1, pow(x, 2.75), std::pow(x, 2.75L));
  CHECK_ULP(1, pow(Pack<TestType>(1.25), x), std::pow(1.25L, x));
}

TEMPLATE_TEST_CASE("tanh and sigmoid saturate exactly", "[simd]", EVERY_FLOAT) {
  bool bounded = true;
  for (int step = 5 * 4096; step != 25 * 4096; ++step) {
    const TestType x = static_cast<TestType>(step) / 4096;
    bounded &= tanh(Pack<TestType>(x))[0] <= 1 && tanh(Pack<TestType>(-x))[0] >= -1;
  }
  CHECK(bounded);
  for (TestType x : {TestType{40}, std::numeric_limits<TestType>::max(), std::numeric_limits<TestType>::infinity()}) {
    CHECK(tanh(Pack<TestType>(x))[0] == 1);
    CHECK(tanh(Pack<TestType>(-x))[0] == -1);
    CHECK(sigmoid(Pack<TestType>(x))[0] == 1);
  }
}
