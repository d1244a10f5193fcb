// W4: softmax, layer normalization and a squared distance. Then shapes on which a reduction could fall off a cliff.
#include <Eigen/Core>
#include <cmath>
#include <cstddef>

#include <typeflow/typeflow.hpp>

#include "harness.hpp"

namespace tf = typeflow;

namespace {

template <int Length>
auto row_of(const float* first) {
  return Eigen::Map<const Eigen::Array<float, Length, 1>>(first);
}

template <int Length>
auto row_of(float* first) {
  return Eigen::Map<Eigen::Array<float, Length, 1>>(first);
}

/// Times `graph` of one input beside `peer`, which is given pointers to the input and the output.
template <std::size_t Rows, std::size_t Columns>
void compare_on_matrix(const char* row, auto graph, auto peer) {
  const auto xs = bench::uniform<tf::Array<float, Rows, Columns>>(4);
  const auto x = tf::placeholder<"x", float, Rows, Columns>();
  const auto call = tf::Session().make_callable(graph(x), x);

  auto out = call(xs);
  bench::compare(row, [&] { call(xs); }, [&] { peer(xs.data(), out.data()); });
  bench::check_equal(row, call(xs), out.data(), 1e-3f);
}

template <std::size_t Rows, std::size_t Columns>
void softmax(const char* row) {
  const auto peer = [](const float* input, float* output) {
    for (std::size_t start = 0; start != Rows * Columns; start += Columns) {
      const auto x = row_of<Columns>(input + start);
      auto y = row_of<Columns>(output + start);
      y = (x - x.maxCoeff()).exp();
      y *= 1 / y.sum();
    }
  };
  compare_on_matrix<Rows, Columns>(row, [](auto x) { return tf::nn::softmax(x); }, peer);
}

template <std::size_t Rows, std::size_t Columns>
void layer_norm(const char* row) {
  const auto gain = bench::uniform<tf::Array<float, Columns>>(0.5f);
  const auto bias = bench::uniform<tf::Array<float, Columns>>(0.5f);
  const auto peer = [&](const float* input, float* output) {
    for (std::size_t start = 0; start != Rows * Columns; start += Columns) {
      const auto x = row_of<Columns>(input + start);
      const float mean = x.mean();
      const float scale = 1 / std::sqrt((x - mean).square().mean() + 1e-5f);
      row_of<Columns>(output + start) =
          (x - mean) * scale * row_of<Columns>(gain.data()) + row_of<Columns>(bias.data());
    }
  };
  compare_on_matrix<Rows, Columns>(row, [&](auto x) { return tf::nn::layer_norm(x, gain, bias); }, peer);
}

void squared_distance(const char* row) {
  constexpr std::size_t size = 65536;
  const auto xs = bench::uniform<tf::Array<float, size>>(1);
  const auto ys = bench::uniform<tf::Array<float, size>>(1);

  const auto x = tf::placeholder<"x", float, size>();
  const auto y = tf::placeholder<"y", float, size>();
  const auto call = tf::Session().make_callable(tf::reduce_sum(tf::square(x - y)), x, y);

  using Vector = Eigen::Map<const Eigen::VectorXf, Eigen::Aligned64>;
  tf::Array<float, 1> out;
  bench::compare(
      row, [&] { call(xs, ys); }, [&] { out[0] = (Vector(xs.data(), size) - Vector(ys.data(), size)).squaredNorm(); });
  bench::check_equal(row, call(xs, ys), out.data());
}

template <std::size_t Rows, std::size_t Columns>
void row_sums(const char* row) {
  const auto peer = [](const float* input, float* output) {
    for (std::size_t r = 0; r != Rows; ++r) output[r] = row_of<Columns>(input + r * Columns).sum();
  };
  compare_on_matrix<Rows, Columns>(row, [](auto x) { return tf::reduce_sum<1>(x); }, peer);
}

template <std::size_t Rows, std::size_t Columns>
void column_sums(const char* row) {
  const auto peer = [](const float* input, float* output) {
    Eigen::Array<float, Columns, 1> sums = row_of<Columns>(input);
    for (std::size_t r = 1; r != Rows; ++r) sums += row_of<Columns>(input + r * Columns);
    row_of<Columns>(output) = sums;
  };
  compare_on_matrix<Rows, Columns>(row, [](auto x) { return tf::reduce_sum<0>(x); }, peer);
}

}  // namespace

int main() {
  softmax<128, 1000>("W4.softmax");
  layer_norm<128, 768>("W4.layernorm");
  squared_distance("W4.sqdist");
  softmax<128, 10>("softmax 128x10");
  row_sums<128, 10>("rows 128x10");
  column_sums<4096, 3>("columns 4096x3");
  column_sums<128, 768>("columns 128x768");
}
