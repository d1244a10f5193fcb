// W7: one step of gradient descent, beside a handwritten backward pass.
#include <Eigen/Core>
#include <cstddef>
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "harness.hpp"

namespace tf = typeflow;

namespace {

constexpr float rate = 0.01f;

template <int Rows, int Columns>
using Matrix = Eigen::Matrix<float, Rows, Columns, Columns == 1 && Rows != 1 ? Eigen::ColMajor : Eigen::RowMajor>;

/// One layer's starting weights, and our variables.
template <std::size_t Inputs, std::size_t Outputs>
struct Layer {
  explicit Layer(float limit)
      : first_kernel(bench::uniform<decltype(first_kernel)>(limit)),
        first_bias(bench::uniform<decltype(first_bias)>(limit)) {}

  auto operator()(const auto& x) const { return tf::matmul(x, kernel) + bias; }

  tf::Array<float, Inputs, Outputs> first_kernel;
  tf::Array<float, Outputs> first_bias;
  tf::Variable<float, Inputs, Outputs> kernel{first_kernel};
  tf::Variable<float, Outputs> bias{first_bias};
};

template <class M>
M copy_of(const auto& array, int rows, int columns) {
  return Eigen::Map<const M>(array.data(), rows, columns);
}

/// Both sides take a few steps and are compared, and are then timed. The timed steps go on training.
void measure(const char* row, const auto& loss, const auto& first, const auto& second, const auto& x, const auto& xs,
             const auto& y, const auto& ys, auto peer, const float* peer_kernel) {
  const auto variables = std::tuple{first.kernel, first.bias, second.kernel, second.bias};
  tf::Session sess;
  sess.run(tf::variables_initializer(variables));
  const auto step =
      sess.make_callable(std::tuple{loss, tf::train::GradientDescentOptimizer(rate).minimize(loss, variables)}, x, y);
  for (int i = 0; i < 5; ++i) {
    const float peer_loss = peer();
    bench::check_equal(row, std::get<0>(step(xs, ys)), &peer_loss);
  }
  bench::check_equal(row, sess.run(first.kernel), peer_kernel);
  volatile float kept = 0;
  bench::compare(row, [&] { kept = std::get<0>(step(xs, ys)); }, [&] { kept = peer(); });
}

void classifier(const char* row) {
  constexpr int batch = 64;
  const auto pixels = bench::uniform<tf::Array<float, batch, 784>>(1);
  tf::Array<float, batch, 10> classes;
  for (int i = 0; i < batch; ++i) classes(i, i % 10) = 1;
  const Layer<784, 128> first(0.05f);
  const Layer<128, 10> second(0.2f);

  const auto x = tf::placeholder<"x", float, batch, 784>();
  const auto y = tf::placeholder<"y", float, batch, 10>();
  const auto loss = tf::reduce_mean(tf::nn::softmax_cross_entropy_with_logits(y, second(tf::nn::relu(first(x)))));

  using Any = Matrix<Eigen::Dynamic, Eigen::Dynamic>;
  const auto inputs = copy_of<Any>(pixels, batch, 784);
  const auto labels = copy_of<Any>(classes, batch, 10);
  auto w1 = copy_of<Any>(first.first_kernel, 784, 128);
  auto w2 = copy_of<Any>(second.first_kernel, 128, 10);
  auto b1 = copy_of<Matrix<1, 128>>(first.first_bias, 1, 128);
  auto b2 = copy_of<Matrix<1, 10>>(second.first_bias, 1, 10);
  Any hidden(batch, 128), d_hidden(batch, 128), logits(batch, 10), d_logits(batch, 10);
  const auto peer = [&] {
    hidden.noalias() = inputs * w1;
    hidden = (hidden.rowwise() + b1).cwiseMax(0.f);
    logits.noalias() = hidden * w2;
    logits.rowwise() += b2;
    const Matrix<batch, 1> largest = logits.rowwise().maxCoeff();
    logits.colwise() -= largest;
    d_logits = logits.array().exp();
    const Eigen::Array<float, batch, 1> totals = d_logits.rowwise().sum();
    const float mean = (totals.log().sum() - labels.cwiseProduct(logits).sum()) / batch;
    d_logits = (d_logits.array().colwise() / totals - labels.array()) / batch;
    d_hidden.noalias() = d_logits * w2.transpose();
    d_hidden = (hidden.array() > 0).select(d_hidden, 0.f);
    w2.noalias() -= rate * hidden.transpose() * d_logits;
    b2 -= rate * d_logits.colwise().sum();
    w1.noalias() -= rate * inputs.transpose() * d_hidden;
    b1 -= rate * d_hidden.colwise().sum();
    return mean;
  };
  measure(row, loss, first, second, x, pixels, y, classes, peer, w1.data());
}

void regressor(const char* row) {
  constexpr int batch = 32;
  const auto points = bench::uniform<tf::Array<float, batch, 2>>(1);
  const auto heights = bench::uniform<tf::Array<float, batch, 1>>(1);
  const Layer<2, 16> first(0.5f);
  const Layer<16, 1> second(0.5f);

  const auto x = tf::placeholder<"x", float, batch, 2>();
  const auto y = tf::placeholder<"y", float, batch, 1>();
  const auto loss = tf::reduce_mean(tf::square(second(tf::tanh(first(x))) - y));

  const auto inputs = copy_of<Matrix<batch, 2>>(points, batch, 2);
  const auto targets = copy_of<Matrix<batch, 1>>(heights, batch, 1);
  auto w1 = copy_of<Matrix<2, 16>>(first.first_kernel, 2, 16);
  auto w2 = copy_of<Matrix<16, 1>>(second.first_kernel, 16, 1);
  auto b1 = copy_of<Matrix<1, 16>>(first.first_bias, 1, 16);
  float b2 = second.first_bias[0];
  const auto peer = [&] {
    Matrix<batch, 16> hidden;
    for (int i = 0; i < batch; ++i) hidden.row(i) = inputs(i, 0) * w1.row(0) + inputs(i, 1) * w1.row(1) + b1;
    hidden = hidden.array().tanh();
    const Matrix<batch, 1> error = (hidden.lazyProduct(w2) - targets).array() + b2;
    const Matrix<batch, 1> d_out = error * (2.f / batch);
    Matrix<1, 16> d_w2 = Matrix<1, 16>::Zero(), d_b1 = d_w2, d_first = d_w2, d_second = d_w2;
    for (int i = 0; i < batch; ++i) {
      const Matrix<1, 16> d_hidden = d_out(i) * w2.transpose().array() * (1 - hidden.row(i).array().square());
      d_w2 += d_out(i) * hidden.row(i);
      d_b1 += d_hidden;
      d_first += inputs(i, 0) * d_hidden;
      d_second += inputs(i, 1) * d_hidden;
    }
    w2 -= rate * d_w2.transpose();
    b2 -= rate * d_out.sum();
    w1.row(0) -= rate * d_first;
    w1.row(1) -= rate * d_second;
    b1 -= rate * d_b1;
    return error.squaredNorm() / batch;
  };
  measure(row, loss, first, second, x, points, y, heights, peer, w1.data());
}

}  // namespace

int main() {
  classifier("W7.mlp");
  regressor("W7.tiny");
}
