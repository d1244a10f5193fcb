// The program that `tools/firmware MODEL.onnx` runs: it prints the model's outputs for some pseudorandom inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>
#include <typeflow/firmware.hpp>

#include "board.hpp"

/// The same numbers on every machine: any bytes, floats from -1 to 1, and otherwise 0 or 1. Each input is a random walk
/// from a random place, since a model gives much the same answer to all white noise.
template <class T, std::size_t... Extents>
void fill_randomly(typeflow::Array<T, Extents...>& input, std::uint32_t& state) {
  const auto draw = [&] { return (state = state * 1664525 + 1013904223) >> 24U; };
  const std::uint32_t stride = draw() / 16 + 1;
  std::uint32_t place = draw();
  for (T& element : input) {
    place = (place + draw() % (2 * stride + 1) - stride) % 256;
    if constexpr (std::is_floating_point_v<T>) {
      element = static_cast<T>(place) / 128 - 1;
    } else {
      element = static_cast<T>(sizeof(T) == 1 ? place : place % 2);
    }
  }
}

template <class... Results>
void print_results(const std::tuple<Results...>& results) {
  std::apply([](const auto&... result) { (typeflow::print({.summarize = 32}, result), ...); }, results);
}
void print_results(const auto& result) { print_results(std::tie(result)); }

template <class T, std::size_t... Extents>
typeflow::Array<T, Extents...> array_of(typeflow::Shape<Extents...>);

/// `make_inputs` gives a tuple of placeholders.
template <class Model>
void run_model(std::span<const typeflow::WeightView> weights, auto make_inputs) {
  typeflow::set_print_handler(board::write);
  const typeflow::FixedMemory memory(board::buffer());
  const Model model;
  typeflow::Session sess;
  typeflow::bind_weights(sess, model, weights);

  const auto run = [&]<class... Inputs>(const Inputs&... inputs) {
    const auto infer = sess.make_callable(model(inputs...), inputs...);
    std::tuple<decltype(array_of<typename Inputs::dtype>(typename Inputs::shape{}))...> values;
    std::uint32_t state = 1;
    for (int trial = 0; trial != 20; ++trial) {
      std::apply([&](auto&... value) { (fill_randomly(value, state), ...); }, values);
      print_results(std::apply(infer, values));
    }
  };
  std::apply(run, make_inputs());
  board::report("Buffer", memory.needed_bytes());
}
