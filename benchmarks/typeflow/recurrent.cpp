// W8: one step of an LSTM with 32 units, and a dense layer. The state carries from call to call.
#include <typeflow/layers.hpp>

#include "common.hpp"

namespace {

template <std::size_t... Extents>
void randomize(bench::Bench& bench, tf::Session& sess, const tf::Variable<float, Extents...>& weight) {
  sess.run(tf::assign(weight, uniform_array<Extents...>(bench, 0.3f)));
}

void lstm_step(bench::Bench& bench) {
  using Cell = tf::layers::LSTMCell<1, 32>;
  const Cell cell;
  const tf::layers::Dense<32, 1> head;
  const tf::layers::StreamState<Cell, 1> state;
  const auto x = tf::placeholder<"x", float, 1, 1>();

  tf::Session sess;
  tf::for_each_variable(std::tuple{cell, head},
                        [&](const auto&, const auto& weight) { randomize(bench, sess, weight); });
  sess.run(state.reset());
  const auto step = sess.make_callable(head(state.step(cell, x)), x);
  const auto sample = bench.uniform<1>(1);
  const auto& output = step(sample);
  sess.run(state.reset());
  bench.measure([&] { step(sample); }, output);
}

const bool added = bench::add({{"W8", lstm_step}});

}  // namespace
