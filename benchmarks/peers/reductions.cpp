// W4 in Eigen, a row at a time.
#include <cmath>

#include "common.hpp"

namespace {

/// Times `each_row`, which is given a row of the input and the place of its `Results` outputs.
template <std::size_t Rows, std::size_t Columns, std::size_t Results = Columns>
void measure_on_rows(bench::Bench& bench, auto each_row) {
  const float* const x = bench.uniform<Rows * Columns>(4).data();
  float* const out = bench.room(Rows * Results);
  const auto work = [=] {
    for (std::size_t row = 0; row != Rows; ++row) each_row(row_at<Columns>(x + row * Columns), out + row * Results);
  };
  bench.measure(work, {out, Rows * Results});
}

template <std::size_t Rows, std::size_t Columns>
void softmax(bench::Bench& bench) {
  measure_on_rows<Rows, Columns>(bench, [](auto x, float* out) {
    auto y = row_at<Columns>(out);
    y = (x - x.maxCoeff()).exp();
    y *= 1 / y.sum();
  });
}

template <std::size_t Rows, std::size_t Columns>
void layer_norm(bench::Bench& bench) {
  const auto gain = row_at<Columns>(bench.uniform<Columns>(0.5f).data());
  const auto bias = row_at<Columns>(bench.uniform<Columns>(0.5f).data());
  measure_on_rows<Rows, Columns>(bench, [=](auto x, float* out) {
    const float mean = x.mean();
    const float scale = 1 / std::sqrt((x - mean).square().mean() + 1e-5f);
    row_at<Columns>(out) = (x - mean) * scale * gain + bias;
  });
}

void squared_distance(bench::Bench& bench) {
  constexpr std::size_t size = 65536;
  using Vector = Eigen::Map<const Eigen::VectorXf, Eigen::Aligned64>;
  const Vector x(bench.uniform<size>(1).data(), size);
  const Vector y(bench.uniform<size>(1).data(), size);
  float* const out = bench.room(1);
  bench.measure([=] { *out = (x - y).squaredNorm(); }, {out, 1});
}

template <std::size_t Rows, std::size_t Columns>
void row_sums(bench::Bench& bench) {
  measure_on_rows<Rows, Columns, 1>(bench, [](auto x, float* out) { *out = x.sum(); });
}

template <std::size_t Rows, std::size_t Columns>
void column_sums(bench::Bench& bench) {
  const float* const x = bench.uniform<Rows * Columns>(4).data();
  float* const out = bench.room(Columns);
  const auto work = [=] {
    Eigen::Array<float, Columns, 1> sums = row_at<Columns>(x);
    for (std::size_t row = 1; row != Rows; ++row) sums += row_at<Columns>(x + row * Columns);
    row_at<Columns>(out) = sums;
  };
  bench.measure(work, {out, Columns});
}

const bool added = bench::add({{"W4.softmax", softmax<128, 1000>},
                               {"W4.layernorm", layer_norm<128, 768>},
                               {"W4.sqdist", squared_distance}}) &&
                   bench::sweep_rows("softmax", []<std::size_t... Sizes> { return softmax<Sizes...>; }) &&
                   bench::sweep_rows("layernorm", []<std::size_t... Sizes> { return layer_norm<Sizes...>; }) &&
                   bench::sweep_rows("row_sums", []<std::size_t... Sizes> { return row_sums<Sizes...>; }) &&
                   bench::sweep_rows("column_sums", []<std::size_t... Sizes> { return column_sums<Sizes...>; });

}  // namespace
