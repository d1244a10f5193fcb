// Much of the library at once, as firmware: tools/firmware tests/firmware/tour.cpp --flash 512 --ram 256 --stack 16
#include <array>
#include <cstdint>
#include <tuple>
#include <typeflow/firmware.hpp>
#include <typeflow/layers.hpp>

#include "../../examples/firmware/board.hpp"

namespace tf = typeflow;
namespace layers = tf::layers;

namespace {

struct Block {
  BOOST_HANA_DEFINE_STRUCT(Block, (layers::Dense<4, 4>, dense), (layers::LayerNormalization<4>, norm));
  auto operator()(const auto& x) const { return x + tf::nn::gelu(dense(norm(x))); }
};

struct Model {
  using Conv = layers::Conv1D<4, 4, 3, tf::nn::causal>;
  using Cell = layers::GRUCell<4, 4>;
  BOOST_HANA_DEFINE_STRUCT(Model, (std::array<Block, 2>, blocks), (Conv, conv), (layers::StreamState<Conv>, past),
                           (Cell, cell), (layers::StreamState<Cell>, state), (layers::DelayLine<float, 2, 4>, line));
};

constexpr float table[] = {1, -2, 3, -4, 5, -6, 7, -8, 9, -10, 11, -12};

/// Streams in blocks of any length, with weights that start at random in RAM.
void run_streams() {
  tf::set_random_seed(1);
  const Model model;
  tf::Session sess;
  sess.run(tf::variables_initializer(model));
  sess.run(layers::reset_streams(model));
  const auto x = tf::placeholder<"x", float, tf::upto<3>, 4>();
  const auto y = model.state.process(model.cell, model.line(model.past.process(model.conv, x)));
  const auto step = sess.make_callable(tf::print(y), x);
  step(table);
  step(std::array{1.f, 2.f, 3.f, 4.f});
  tf::print(sess.run(tf::sequential(model.blocks, tf::constant_view<3, 4>(table))));
}

void run_control_flow() {
  tf::Session sess;
  const auto rows = tf::constant_view<3, 4>(table);
  const auto index = tf::placeholder<"index", std::int32_t>();
  const auto row = tf::check_numerics(tf::gather(rows, index), "row");
  const auto [count, power] = tf::while_loop([](auto, auto value) { return value < 1000.f; },
                                             [](auto turns, auto value) { return std::tuple{turns + 1, value * 3.f}; },
                                             std::tuple{tf::constant(0), tf::reduce_max(row)});
  const auto sums = tf::scan([](auto sum, auto next) { return sum + next; }, rows, row);
  const auto checked = tf::Assert(count > 0, std::tuple{count});
  const auto [turns, last, best, slope, none] =
      sess.run(count, power, tf::argmax<1>(sums), tf::gradients(tf::reduce_sum(tf::tanh(row / 8.f)), row), checked,
               tf::feed(index, 1));
  tf::print(turns, last, best, slope);
}

void run_without_session() {
  const auto polar = tf::function([](auto x) { return tf::nn::softmax(tf::Print(tf::sin(x), std::tuple{x})); });
  tf::print(polar(tf::Array<float, 3>{0.5f, 1, 2}), tf::exp(tf::Array<double, 2>{1, -700}), 2.5, true);
}

}  // namespace

int main() {
  tf::set_print_handler(board::write);
  const tf::FixedMemory memory(board::buffer());
  run_streams();
  run_control_flow();
  run_without_session();
  board::report("Buffer", memory.needed_bytes());
}
