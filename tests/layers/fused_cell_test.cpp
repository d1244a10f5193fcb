// A stream's one kernel for a cell, against the cell's own operations.
#include <tuple>

#include "keras_case.hpp"
#include "support/steps.hpp"

namespace layers = tf::layers;

namespace {

using Gru = layers::GRUCell<3, 3>;

TEST_CASE("a gradient reaches back through a block, and a run that fetches only that still moves the stream on") {
  const Gru gru;
  const layers::StreamState<Gru> state;
  const auto block = tf::placeholder<"block", float, 4, 3>();
  const auto start = tf::placeholder<"start", float, 3>();
  const auto sources = std::tuple{block, gru.recurrent_kernel};
  const auto streamed = tf::gradients(state.process(gru, block), sources);
  const auto scanned = tf::gradients(tf::scan(gru, block, start), sources);

  tf::Session sess;
  sess.run(tf::variables_initializer(gru), state.reset());
  const auto frames = wavy<4, 3>(1);
  tf::Array<float, 3> before{};
  for (int run = 0; run != 2; ++run) {
    const auto [for_block, for_kernel] = sess.run(streamed, tf::feed(block, frames));
    const auto expected = sess.run(scanned, tf::feed(block, frames), tf::feed(start, before));
    check_close(for_block, std::get<0>(expected));
    check_close(for_kernel, std::get<1>(expected));
    CHECK(sess.run(state.variables) != before);
    before = sess.run(state.variables);
  }
}

TEST_CASE("a stream may be given its own state, and an earlier read of that keeps its value") {
  const Gru gru;
  const layers::StreamState<Gru> state;
  const auto start = wavy<3>(2);
  tf::Session sess;
  sess.run(tf::variables_initializer(gru), tf::assign(state.variables, start));

  const auto read = state.variables.read_value();
  const auto [after, before] = sess.run(state.step(gru, read), read);
  CHECK(before == start);
  check_close(after, sess.run(gru(start, start)));
}

}  // namespace
