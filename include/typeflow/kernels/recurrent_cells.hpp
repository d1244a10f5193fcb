#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/gate_sums.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/simd/prompt.hpp>
#include <typeflow/simd/simd.hpp>

// Whole steps of the cells in layers/recurrent.hpp. Each step waits for the one before it, so a small cell's time is
// the length of its longest chain of instructions, and not their number.
namespace typeflow::detail {

template <class T>
struct CellWeights {
  const T* kernel;
  const T* recurrent_kernel;
  const T* bias;
};

/// A step's `advance` moves one row of each part of the state on by the input `x`, in place, and writes the output too.
template <class T, std::size_t Units>
struct CellStep {
  using dtype = T;
  static constexpr std::size_t units = Units;
};

/// Calls `body(unit, lanes)` for each vector of units. A few are written out, so that their sums stay in registers.
template <class P, std::size_t Units>
[[gnu::always_inline]] inline void for_each_unit(auto body) {
  for_each_vector<Units, P::lanes, (Units <= 4 * P::lanes)>(body);
}

template <class T, std::size_t Inputs, std::size_t Units>
struct LSTMStep : CellStep<T, Units> {
  static constexpr std::string_view name = "LSTMCell";
  static constexpr std::size_t state_parts = 2;
  using P = simd::Pack<T>;

  [[gnu::always_inline]] static void advance(CellWeights<T> weights, const T* x, T* output, T* h, T* c) {
    GateSums<P, 4, Units> sums(weights.bias);
    sums.template add_product<Inputs>(x, weights.kernel);
    sums.template add_product<Units>(h, weights.recurrent_kernel);

    P next_c[pieces_of(Units, P::lanes)];
    for_each_unit<P, Units>([&](std::size_t unit, auto lanes) __attribute__((always_inline)) {
      const P forget = simd::prompt_gate(sums.template of<1>(unit, lanes));
      const P input = simd::prompt_gate(sums.template of<0>(unit, lanes));
      const P candidate = simd::prompt_tanh(sums.template of<2>(unit, lanes));
      next_c[unit / P::lanes] = simd::fma(input, candidate, forget * simd::load<lanes>(c + unit));
    });
    for_each_unit<P, Units>([&](std::size_t unit, auto lanes) __attribute__((always_inline)) {
      const P next_h = simd::prompt_tanh(next_c[unit / P::lanes], simd::prompt_gate(sums.template of<3>(unit, lanes)));
      simd::store<lanes>(h + unit, next_h);
      simd::store<lanes>(c + unit, next_c[unit / P::lanes]);
      simd::store<lanes>(output + unit, next_h);
    });
  }
};

template <class T, std::size_t Inputs, std::size_t Units>
struct GRUStep : CellStep<T, Units> {
  static constexpr std::string_view name = "GRUCell";
  static constexpr std::size_t state_parts = 1;
  using P = simd::Pack<T>;

  [[gnu::always_inline]] static void advance(CellWeights<T> weights, const T* x, T* output, T* h) {
    GateSums<P, 3, Units> of_x(weights.bias);
    GateSums<P, 3, Units> of_h(weights.bias + 3 * Units);
    of_x.template add_product<Inputs>(x, weights.kernel);
    of_h.template add_product<Units>(h, weights.recurrent_kernel);

    for_each_unit<P, Units>([&](std::size_t unit, auto lanes) __attribute__((always_inline)) {
      const P reset = simd::prompt_gate(of_x.template of<1>(unit, lanes) + of_h.template of<1>(unit, lanes));
      const P update = simd::prompt_gate(of_x.template of<0>(unit, lanes) + of_h.template of<0>(unit, lanes));
      const P candidate = simd::fma(reset, of_h.template of<2>(unit, lanes), of_x.template of<2>(unit, lanes));
      const P next_h =
          simd::prompt_tanh(candidate, 1 - update) + simd::in_register(update * simd::load<lanes>(h + unit));
      simd::store<lanes>(h + unit, next_h);
      simd::store<lanes>(output + unit, next_h);
    });
  }
};

/// The parts of the state, of (Batch,Units), then the weights, and frames of (Batch,Inputs) in a tensor of shape `X` ->
/// the output for each frame.
template <class Step, std::size_t Batch, class X>
void cell_kernel(const Arguments& arguments) {
  constexpr std::size_t inputs = X::extents.back();
  constexpr std::size_t parts = Step::state_parts;
  using T = typename Step::dtype;
  [&]<std::size_t... Part>(std::index_sequence<Part...>) __attribute__((always_inline)) {
    T* const state[] = {arguments.get<T>(Part)...};
    const CellWeights<T> weights{arguments.get<T>(parts), arguments.get<T>(parts + 1), arguments.get<T>(parts + 2)};
    const T* const x = arguments.get<T>(parts + 3);
    T* const output = arguments.get<T>(parts + 4);
    const std::size_t rows = live_size<X>(arguments) / inputs;
#pragma GCC unroll 1
    for (std::size_t row = 0; row != rows; ++row)
      Step::advance(weights, x + row * inputs, output + row * Step::units, state[Part] + row % Batch * Step::units...);
  }(std::make_index_sequence<parts>{});
}

}  // namespace typeflow::detail
