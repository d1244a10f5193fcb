// The reduction, row and copy kernels against plain loops, on shapes that reach each path at each vector width.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/naive.hpp"

namespace tf = typeflow;
using naive::check_each;
using naive::Place;
using naive::scrambled;

namespace {

double add(double a, double b) { return a + b; }
double larger(double a, double b) { return std::max(a, b); }

/// `actual` kept its dimensions, which shows the axes that were reduced.
void check_reduced(const naive::Tensor& actual, const naive::Tensor& x, double (*combine)(double, double)) {
  std::vector<double> totals(actual.values.size(), std::nan(""));
  for (std::size_t flat = 0; flat != x.values.size(); ++flat) {
    const Place place = x.place_of(flat);
    std::size_t result = 0;
    for (std::size_t axis = 0; axis != place.size(); ++axis) {
      result = result * actual.shape[axis] + place[axis] % actual.shape[axis];
    }
    totals[result] = std::isnan(totals[result]) ? x.values[flat] : combine(totals[result], x.values[flat]);
  }
  CAPTURE(x.shape, actual.shape);
  CHECK(actual.values == totals);
}

template <int... Axes>
void check_sum(const auto& x) {
  check_reduced(tf::reduce_sum<Axes...>(x, tf::keepdims), x, add);
}

template <int... Axes>
void check_max(const auto& x) {
  check_reduced(tf::reduce_max<Axes...>(x, tf::keepdims), x, larger);
}

TEST_CASE("sums along rows") {
  check_sum<>(scrambled<float, 14407>());
  check_sum<1>(scrambled<float, 37, 10>());
  check_sum<1>(scrambled<float, 37, 3>());
  check_sum<1>(scrambled<double, 19, 2>());
  check_sum<1>(scrambled<float, 21, 13>());
  // Each row starts at another lane.
  check_sum<1>(scrambled<float, 17, 397>());
  check_max<1>(scrambled<std::int32_t, 35, 4>() - 20);
  check_sum<-1>(scrambled<double, 19, 83>());
  check_sum<0, 2>(scrambled<float, 70, 17, 5>());
  check_sum<1, 2>(scrambled<std::int64_t, 9, 7, 1>());
}

TEST_CASE("sums down columns") {
  check_sum<0>(scrambled<float, 1003, 3>());
  check_sum<0>(scrambled<float, 67, 149>());
  check_sum<1>(scrambled<std::int32_t, 3, 131, 10>());
  check_sum<0, 2>(scrambled<float, 40, 3, 41, 2>());
  check_sum<1>(scrambled<float, 5, 1, 7>());
}

TEST_CASE("padding never wins a maximum") {
  check_max<1>(scrambled<float, 18, 21>() - 20);
  check_max<0>(scrambled<std::int8_t, 301, 3>() - 20);
  check_max<1>(scrambled<std::int8_t, 3, 70>() - 20);
}

TEST_CASE("NaN propagates through a maximum and a minimum from every place") {
  for (std::size_t place = 0; place != 75; ++place) {
    auto x = scrambled<float, 75, 1>();
    x[place] = std::numeric_limits<float>::quiet_NaN();
    CHECK(std::isnan(tf::reduce_max(x)[0]));
    CHECK(std::isnan(tf::reduce_min(x)[0]));
  }
}

TEST_CASE("a fused operand may broadcast, mix dtypes and make something of its padding") {
  const auto x = scrambled<float, 35, 3, 11>();
  const auto row = scrambled<double, 11>();
  const auto column = scrambled<float, 3, 1>();
  const auto formula = [&](const auto& a, const auto& b) { return a * column + tf::cast<float>(b) + 1; };
  const auto all = [&] { return formula(tf::constant(x), tf::broadcast_to<35, 3, 11>(tf::constant(row))); };
  tf::Session sess;
  check_reduced(sess.run(tf::reduce_sum<1, 2>(all(), tf::keepdims)), formula(x, row), add);
  check_reduced(sess.run(tf::reduce_sum<0>(all(), tf::keepdims)), formula(x, row), add);
}

TEST_CASE("long float sums keep their accuracy along any axis") {
  constexpr std::size_t terms = std::size_t{1} << 24U;
  const auto is_accurate = [](float sum, double count) { return std::abs(sum / (count * double{0.1f}) - 1) < 1e-6; };
  tf::Session sess;
  CHECK(is_accurate(sess.run(tf::reduce_sum(tf::fill<terms>(0.1f))), terms));
  CHECK(is_accurate(sess.run(tf::reduce_sum<0>(tf::fill<terms, 2>(0.1f)))[1], terms));
  CHECK(is_accurate(sess.run(tf::reduce_sum<0, 2>(tf::fill<terms / 16, 2, 3>(0.1f)))[1], 3 * terms / 16.));
}

template <class T, std::size_t Length>
void check_row_kernels() {
  const auto x = scrambled<T, 3, Length>();
  const auto gain = scrambled<T, Length>();
  const auto sum = [&](std::size_t row, auto term) {
    double total = 0;
    for (std::size_t column = 0; column != Length; ++column) total += term(double{x(row, column)});
    return total;
  };
  const auto log_softmax = [&](const Place& p) {
    return x(p[0], p[1]) - std::log(sum(p[0], [](double value) { return std::exp(value); }));
  };
  const auto layer_norm = [&](const Place& p) {
    const double mean = sum(p[0], [](double value) { return value; }) / Length;
    const double variance = sum(p[0], [&](double value) { return (value - mean) * (value - mean); }) / Length;
    return (x(p[0], p[1]) - mean) / std::sqrt(variance + 0.5) * gain[p[1]] + gain[p[1]];
  };
  const auto shifted = [&] { return tf::constant(x) - 100; };
  const tf::Array<int, 3> labels{0, Length / 2, Length - 1};

  tf::Session sess;
  check_each(tf::nn::softmax(x), {3, Length}, [&](const Place& p) { return std::exp(log_softmax(p)); }, 1e-6);
  check_each(sess.run(tf::nn::log_softmax(shifted())), {3, Length}, log_softmax, 1e-6);
  check_each(sess.run(tf::nn::layer_norm(shifted(), gain, gain, {.epsilon = 0.5})), {3, Length}, layer_norm, 2e-5);
  check_each(
      sess.run(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, shifted())), {3},
      [&](const Place& p) { return -log_softmax({p[0], static_cast<std::size_t>(labels[p[0]])}); }, 1e-6);
}

TEST_CASE("softmax, cross-entropy and layer normalization, on short rows and long") {
  check_row_kernels<float, 3>();
  check_row_kernels<float, 87>();
  check_row_kernels<double, 10>();
}

TEST_CASE("copies turn and transpose whole vectors") {
  const auto x = scrambled<float, 19, 3, 37>();
  const auto bytes = scrambled<std::int8_t, 71>();
  check_each(tf::reverse<0, 2>(x), {19, 3, 37}, [&](const Place& p) { return x(18 - p[0], p[1], 36 - p[2]); });
  check_each(tf::reverse<0>(bytes), {71}, [&](const Place& p) { return bytes[70 - p[0]]; });
  check_each(tf::transpose(x), {37, 3, 19}, [&](const Place& p) { return x(p[2], p[1], p[0]); });
}

}  // namespace
