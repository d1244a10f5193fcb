#include <pthread.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <tuple>

#include "keras_case.hpp"
#include "support/allocations.hpp"

namespace tf = typeflow;
namespace layers = tf::layers;

namespace {

using support::allocations;

template <class Cell>
void check_stream(const KerasCase& keras) {
  const Cell cell;
  const layers::StreamState<Cell, 2> state;
  const auto x = tf::placeholder<"x", float, 2, 3>();
  auto sess = keras.session_for(cell);

  const long at_start = allocations;
  const auto step = sess.make_callable(state.step(cell, x), x);
  const auto reset = sess.make_callable(state.reset());
  REQUIRE(allocations > at_start);

  const auto signal = keras.tensor<float, 4, 2, 3>("x");
  // The second pass shows that a reset forgets the state, and only the state.
  for (int pass = 0; pass != 2; ++pass) {
    tf::Array<float, 4, 2, 2> outputs;
    float* next = outputs.data();
    const long before = allocations;
    reset();
    for (std::size_t time = 0; time != 4; ++time) {
      for (const float output : step(std::span(&signal(time, 0, 0), 6))) *next++ = output;
    }
    const long allocated = allocations - before;
    CHECK(allocated == 0);
    check_close(outputs, keras.tensor<float, 4, 2, 2>("y"));
  }
}

TEST_CASE("a stream gives Keras's outputs, and allocates nothing") {
  check_stream<layers::LSTMCell<3, 2>>(KerasCase("lstm"));
  check_stream<layers::GRUCell<3, 2>>(KerasCase("gru"));
}

constexpr std::size_t length = 14;
using Signal = tf::Array<float, length, 3>;

Signal wave() {
  Signal signal;
  for (std::size_t i = 0; i != signal.size(); ++i) signal[i] = std::sin(static_cast<float>(i * i));
  return signal;
}

/// A user's cell, which hands one part of its state on as the other.
struct Fibonacci {
  static auto zero_state() { return std::tuple{tf::ones<float, 3>(), tf::zeros<float, 3>()}; }
  auto operator()(const auto& x, const auto& state) const {
    return std::tuple{x + std::get<1>(state) / 2, std::get<0>(state)};
  }
};

using Conv = layers::Conv1D<3, 3, 3, tf::nn::causal, 1, 2>;
using Gru = layers::GRUCell<3, 3>;

struct Chain {
  BOOST_HANA_DEFINE_STRUCT(Chain, (Conv, conv), (Gru, gru), (layers::StreamState<Conv>, past),
                           (layers::StreamState<Gru>, memory), (layers::StreamState<Fibonacci>, sums),
                           (layers::DelayLine<float, 3, 3>, line));

  auto block(const auto& x) const { return line(sums.process({}, memory.process(gru, past.process(conv, x)))); }

  auto whole(const Signal& x) const {
    const auto hidden = tf::scan(gru, tf::squeeze<0>(conv(tf::expand_dims<0>(x))), gru.zero_state());
    return std::get<0>(tf::scan(Fibonacci{}, hidden, Fibonacci::zero_state()));
  }
};

TEST_CASE("any cutting of a signal gives the same output, in channels that share only their weights") {
  const Chain chain;
  tf::Session sess;
  sess.run(tf::variables_initializer(chain));
  const Signal signal = wave();
  const Signal undelayed = sess.run(chain.whole(signal));
  Signal expected{};
  for (std::size_t i = 9; i != expected.size(); ++i) expected[i] = undelayed[i - 9];

  const auto block = tf::placeholder<"block", float, tf::upto<length>, 3>();
  const auto from_block = chain.block(block);
  tf::Session left = layers::new_channel(sess, chain);
  const auto process = left.make_callable(from_block, block);
  const auto reset = left.make_callable(layers::reset_streams(chain));
  const auto right = layers::new_channel(sess, chain).make_callable(from_block, block);

  using Cuts = std::array<std::size_t, 5>;
  for (const Cuts& cuts : {Cuts{5, 0, 1, 6, 2}, Cuts{1, 1, 1, 1, 10}, Cuts{length}}) {
    Signal output;
    const long before = allocations;
    std::size_t done = 0;
    for (const std::size_t frames : cuts) {
      const std::span input(signal.data() + done, frames * 3);
      right(input);
      for (const float value : process(input)) output[done++] = value;
    }
    reset();
    const long allocated = allocations - before;
    CHECK(allocated == 0);
    check_close(output, expected);
  }
  CHECK_THROWS_WITH(sess.run(from_block, tf::feed(block, signal)), contains("run the stream's reset()"));
  CHECK_THROWS_WITH(layers::reset_streams(chain.conv), contains("found no stream"));
}

TEST_CASE("streams take single frames") {
  const layers::Grouped<3, Conv> conv;
  const std::tuple<layers::StreamState<decltype(conv)>, layers::StreamState<Fibonacci>, layers::DelayLine<float, 1, 3>>
      all;
  const auto& [past, sums, line] = all;
  tf::Session sess;
  sess.run(tf::assign(conv.kernel, tf::Array<float, 3, 1, 3>{0, 0, 100, 0, 10, 0, 1, 1, 1}),
           tf::assign(conv.bias, tf::zeros<float, 3>()), layers::reset_streams(all));
  const auto ones = tf::ones<float, 3>();
  const auto step = sess.make_callable(std::tuple{line(past.step(conv, ones)), sums.step({}, ones)});
  using Frame = tf::Array<float, 3>;
  CHECK(step() == std::tuple{Frame{0, 0, 0}, Frame{1, 1, 1}});
  CHECK(step() == std::tuple{Frame{1, 1, 1}, Frame{1.5, 1.5, 1.5}});
  step();
  CHECK(step() == std::tuple{Frame{1, 11, 1}, Frame{1.75, 1.75, 1.75}});
  step();
  CHECK(std::get<0>(step()) == Frame{1, 11, 101});
}

TEST_CASE("streams take a batch, and give Keras's outputs") {
  const KerasCase keras("conv1d");
  const layers::Conv1D<2, 3, 2, tf::nn::causal, 1, 2> conv;
  const layers::StreamState<decltype(conv), 2> past;
  auto sess = keras.session_for(conv);
  sess.run(past.reset());
  check_close(sess.run(past.process(conv, tf::transpose<1, 0, 2>(keras.tensor<float, 2, 5, 2>("x")))),
              tf::transpose<1, 0, 2>(keras.tensor<float, 2, 5, 3>("y")));

  const KerasCase recurrent("lstm");
  const layers::LSTMCell<3, 2> cell;
  const layers::StreamState<decltype(cell), 2> state;
  sess = recurrent.session_for(cell);
  sess.run(state.reset());
  check_close(sess.run(state.process(cell, recurrent.tensor<float, 4, 2, 3>("x"))),
              recurrent.tensor<float, 4, 2, 2>("y"));
}

TEST_CASE("attention with a cache gives Keras's causal attention, a part at a time") {
  const KerasCase keras("attention");
  const layers::MultiHeadAttention<4, 2, 3> attention;
  const layers::KeyValueCache<decltype(attention), 3, 2> cache;
  const auto x = keras.tensor<float, 2, 3, 4>("x");
  const auto causal = keras.tensor<float, 2, 3, 4>("causal");
  auto sess = keras.session_for(attention);
  sess.run(cache.reset());

  const auto rows = tf::placeholder<"rows", float, 2, 2, 4>();
  const auto position = tf::placeholder<"position", int>();
  const auto attend = sess.make_callable(cache.process(attention, rows, position), rows, position);
  const auto two = [](const auto& sequences, int first) {
    return tf::gather<1>(sequences, tf::Array<int, 2>{first, first + 1});
  };
  check_close(attend(two(x, 0), 0), two(causal, 0));
  CHECK_THROWS_WITH(attend(two(causal, 0), 2), contains("2 positions from 2 on are not all in [0, 3)"));
  CHECK_THROWS_WITH(attend(two(causal, 0), -1), contains("from -1"));
  check_close(attend(two(x, 1), 1), two(causal, 1));
}

TEST_CASE("an Embedding picks rows of its table") {
  const layers::Embedding<3, 2> embedding;
  tf::Session sess;
  sess.run(tf::assign(embedding.embeddings, tf::Array<float, 3, 2>{0, 1, 2, 3, 4, 5}));
  CHECK(sess.run(embedding(tf::Array<int, 2>{2, 0})) == tf::Array<float, 2, 2>{4, 5, 0, 1});
}

void* run_wide_layers(void* energy) {
  using Cell = layers::LSTMCell<512, 512>;
  const Cell first;
  const Cell second;
  const layers::StreamState<Cell> first_state;
  const layers::StreamState<Cell> second_state;
  const auto y = second_state.step(second, first_state.step(first, tf::ones<float, 512>()));

  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  *static_cast<float*>(energy) = sess.run(tf::reduce_mean(y * y));
  return nullptr;
}

TEST_CASE("two 512-wide LSTM layers, as locals, run on a stack of 256 KiB") {
  float energy = 0;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} * 1024);
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run_wide_layers, &energy) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  CHECK((energy > 0 && energy < 1));
}

}  // namespace
