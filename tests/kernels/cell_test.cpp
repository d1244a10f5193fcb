// The steps of recurrent cells against plain loops, at sizes whose gates start anywhere in a vector.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include <typeflow/kernels/recurrent_cells.hpp>

#include "support/catch.hpp"

namespace detail = typeflow::detail;
namespace simd = detail::simd;

namespace {

using Numbers = std::vector<double>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// Exactly `size` of them, so that a sanitizer sees any read past the end.
template <class T>
std::vector<T> waves(std::size_t size, double pitch) {
  std::vector<T> values(size);
  for (std::size_t i = 0; i != size; ++i) values[i] = static_cast<T>(std::sin(pitch * static_cast<double>(i * i + 1)));
  return values;
}

template <class T>
Numbers affine(const std::vector<T>& row, const std::vector<T>& weights, const T* bias) {
  Numbers sums(bias, bias + weights.size() / row.size());
  for (std::size_t i = 0; i != weights.size(); ++i) sums[i % sums.size()] += double{row[i / sums.size()]} * weights[i];
  return sums;
}

template <class T>
void check_close(const std::vector<T>& actual, const Numbers& expected) {
  for (std::size_t i = 0; i != actual.size(); ++i) {
    CAPTURE(actual.size(), i);
    CHECK(std::abs(actual[i] - expected[i]) < 40 * std::numeric_limits<T>::epsilon());
  }
}

template <class T, std::size_t Inputs, std::size_t Units>
void check_lstm() {
  const auto kernel = waves<T>(Inputs * 4 * Units, 1), recurrent = waves<T>(Units * 4 * Units, 2);
  const auto bias = waves<T>(4 * Units, 3), x = waves<T>(Inputs, 4);
  auto h = waves<T>(Units, 5), c = waves<T>(Units, 6), output = h;

  const Numbers of_x = affine(x, kernel, bias.data()), of_h = affine(h, recurrent, std::vector<T>(4 * Units).data());
  Numbers next_h(Units), next_c(Units);
  for (std::size_t i = 0; i != Units; ++i) {
    const auto sum = [&](std::size_t gate) { return of_x[gate * Units + i] + of_h[gate * Units + i]; };
    next_c[i] = sigmoid(sum(1)) * c[i] + sigmoid(sum(0)) * std::tanh(sum(2));
    next_h[i] = sigmoid(sum(3)) * std::tanh(next_c[i]);
  }
  detail::LSTMStep<T, Inputs, Units>::advance({kernel.data(), recurrent.data(), bias.data()}, x.data(), output.data(),
                                              h.data(), c.data());
  check_close(h, next_h);
  check_close(c, next_c);
  CHECK(output == h);
}

template <class T, std::size_t Inputs, std::size_t Units>
void check_gru() {
  const auto kernel = waves<T>(Inputs * 3 * Units, 1), recurrent = waves<T>(Units * 3 * Units, 2);
  const auto bias = waves<T>(6 * Units, 3), x = waves<T>(Inputs, 4);
  auto h = waves<T>(Units, 5), output = h;

  const Numbers of_x = affine(x, kernel, bias.data()), of_h = affine(h, recurrent, bias.data() + 3 * Units);
  Numbers next_h(Units);
  for (std::size_t i = 0; i != Units; ++i) {
    const double update = sigmoid(of_x[i] + of_h[i]), reset = sigmoid(of_x[Units + i] + of_h[Units + i]);
    next_h[i] = update * h[i] + (1 - update) * std::tanh(of_x[2 * Units + i] + reset * of_h[2 * Units + i]);
  }
  detail::GRUStep<T, Inputs, Units>::advance({kernel.data(), recurrent.data(), bias.data()}, x.data(), output.data(),
                                             h.data());
  check_close(h, next_h);
  CHECK(output == h);
}

TEST_CASE("a cell's step is right with less than a vector of units, and with more than the registers hold") {
  check_lstm<float, 1, 3>();
  check_lstm<float, 2, 101>();
  check_gru<float, 5, 21>();
  check_gru<double, 3, 7>();
}

TEST_CASE("the prompt tanh and gate are accurate, stay in range, and pass NaN on") {
  using P = simd::Pack<float>;
  double worst = 0;
  for (int step = -40'000; step != 40'000; ++step) {
    const float x = static_cast<float>(step) / 2000;
    const float bent = simd::prompt_tanh(P(x))[0], gate = simd::prompt_gate(P(x))[0];
    if (std::abs(bent) > 1 || gate < 0 || gate > 1) FAIL("out of range at " << x);
    worst = std::max({worst, std::abs(bent - std::tanh(double{x})), std::abs(gate - sigmoid(x))});
  }
  CHECK(worst < 6e-7);

  for (const float huge : {20.f, 1e30f, std::numeric_limits<float>::infinity()}) {
    CAPTURE(huge);
    CHECK(simd::prompt_tanh(P(-huge))[0] == Approx(-1).margin(6e-7));
    CHECK(simd::prompt_gate(P(huge))[0] == 1);
    CHECK(simd::prompt_gate(P(-huge))[0] == 0);
  }
  CHECK(std::isnan(simd::prompt_tanh(P(std::nanf("")))[0]));
  CHECK(std::isnan(simd::prompt_gate(P(std::nanf("")))[0]));
}

}  // namespace
