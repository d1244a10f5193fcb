// W8: one step of an LSTM with 32 units, and a dense layer. The state carries from call to call.
#include <Eigen/Core>
#include <cstddef>

#include <typeflow/layers.hpp>

#include "harness.hpp"

namespace tf = typeflow;

namespace {

constexpr int units = 32;

template <int Size>
using Row = Eigen::Array<float, 1, Size>;

/// Gives a variable random values, and returns them.
template <std::size_t... Extents>
auto randomize(tf::Session& sess, const tf::Variable<float, Extents...>& weight) {
  return sess.run(tf::assign(weight, bench::uniform<tf::Array<float, Extents...>>(0.3f)));
}

}  // namespace

int main() {
  using Cell = tf::layers::LSTMCell<1, units>;
  const Cell cell;
  const tf::layers::Dense<units, 1> head;
  const tf::layers::StreamState<Cell, 1> state;
  const auto x = tf::placeholder<"x", float, 1, 1>();

  tf::Session sess;
  const Row<4 * units> kernel(randomize(sess, cell.kernel).data());
  const Eigen::Matrix<float, units, 4 * units, Eigen::RowMajor> recurrent_kernel(
      randomize(sess, cell.recurrent_kernel).data());
  const Row<4 * units> bias(randomize(sess, cell.bias).data());
  const Row<units> head_kernel(randomize(sess, head.kernel).data());
  const float head_bias = randomize(sess, head.bias)[0];
  sess.run(state.reset());
  const auto step = sess.make_callable(head(state.step(cell, x)), x);

  const auto sample = bench::uniform<tf::Array<float, 1, 1>>(1);
  Row<units> h = Row<units>::Zero();
  Row<units> c = Row<units>::Zero();
  tf::Array<float, 1, 1> out;
  const auto peer = [&] {
    Row<4 * units> z = sample[0] * kernel + bias;
    // A sum of rows is faster at this size than either of Eigen's products.
    for (int i = 0; i != units; ++i) z += h[i] * recurrent_kernel.row(i).array();
    const auto gate = [&](Eigen::Index index) { return z.segment<units>(index * units); };
    c = gate(1).logistic() * c + gate(0).logistic() * gate(2).tanh();
    h = gate(3).logistic() * c.tanh();
    out[0] = (h * head_kernel).sum() + head_bias;
  };

  for (int time = 0; time != 10; ++time) {
    peer();
    bench::check_equal("W8", step(sample), out.data());
  }
  bench::compare("W8", [&] { step(sample); }, peer);
}
