#include <pthread.h>

#include <cstddef>
#include <span>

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
