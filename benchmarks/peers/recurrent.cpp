// W8 in Eigen.
#include "common.hpp"

namespace {

template <int Size>
using Row = Eigen::Array<float, 1, Size>;

void lstm_step(bench::Bench& bench) {
  constexpr int units = 32;
  constexpr int gates = 4 * units;
  const Row<gates> kernel(bench.uniform<gates>(0.3f).data());
  const Matrix<units, gates> recurrent_kernel(bench.uniform<std::size_t{units} * gates>(0.3f).data());
  const Row<gates> bias(bench.uniform<gates>(0.3f).data());
  const Row<units> head_kernel(bench.uniform<units>(0.3f).data());
  const float head_bias = bench.uniform<1>(0.3f)[0];
  const auto sample = bench.uniform<1>(1);

  Row<units> h = Row<units>::Zero();
  Row<units> c = Row<units>::Zero();
  float* const out = bench.room(1);
  const auto work = [&] {
    Row<gates> z = sample[0] * kernel + bias;
    // A sum of rows is faster at this size than either of Eigen's products.
    for (int i = 0; i != units; ++i) z += h[i] * recurrent_kernel.row(i).array();
    const auto gate = [&](Eigen::Index index) { return z.segment<units>(index * units); };
    c = gate(1).logistic() * c + gate(0).logistic() * gate(2).tanh();
    h = gate(3).logistic() * c.tanh();
    *out = (h * head_kernel).sum() + head_bias;
  };
  bench.measure(work, {out, 1});
}

const bool added = bench::add({{"W8", lstm_step}});

}  // namespace
