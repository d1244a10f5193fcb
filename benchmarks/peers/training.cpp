// W7 in Eigen, with handwritten backward passes.
#include "common.hpp"

namespace {

constexpr float rate = 0.01f;

template <int Rows, int Columns, class Copy = Matrix<Rows, Columns>>
Copy uniform_matrix(bench::Bench& bench, float limit) {
  return ConstView<Rows, Columns>(bench.uniform<std::size_t{Rows} * Columns>(limit).data());
}

void measure_step(bench::Bench& bench, auto step) {
  float last_loss = 0;
  bench.measure([&] { last_loss = step(); }, {&last_loss, 1});
}

void classifier(bench::Bench& bench) {
  constexpr int batch = 64;
  using Any = Matrix<Eigen::Dynamic, Eigen::Dynamic>;
  const auto inputs = uniform_matrix<batch, 784, Any>(bench, 1);
  Any labels = Any::Zero(batch, 10);
  for (int i = 0; i < batch; ++i) labels(i, i % 10) = 1;
  auto w1 = uniform_matrix<784, 128, Any>(bench, 0.05f);
  auto b1 = uniform_matrix<1, 128>(bench, 0.05f);
  auto w2 = uniform_matrix<128, 10, Any>(bench, 0.2f);
  auto b2 = uniform_matrix<1, 10>(bench, 0.2f);
  Any hidden(batch, 128), d_hidden(batch, 128), logits(batch, 10), d_logits(batch, 10);
  const auto step = [&] {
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
  measure_step(bench, step);
}

void regressor(bench::Bench& bench) {
  constexpr int batch = 32;
  const auto inputs = uniform_matrix<batch, 2>(bench, 1);
  const auto targets = uniform_matrix<batch, 1>(bench, 1);
  auto w1 = uniform_matrix<2, 16>(bench, 0.5f);
  auto b1 = uniform_matrix<1, 16>(bench, 0.5f);
  auto w2 = uniform_matrix<16, 1>(bench, 0.5f);
  float b2 = bench.uniform<1>(0.5f)[0];
  const auto step = [&] {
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
  measure_step(bench, step);
}

const bool added = bench::add({{"W7.mlp", classifier}, {"W7.tiny", regressor}});

}  // namespace
