#pragma once

#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <typeflow/building/build.hpp>
#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/kernels/recurrent_cells.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/recurrent.hpp>
#include <typeflow/ops/effects/partial_write.hpp>

// A stream runs a small LSTM or GRU as one kernel, which loops over the frames itself and updates the state in place.
namespace typeflow::detail {

/// The memory of each part of the state, the three weights, and frames of (Batch,Inputs) -> the output for each.
template <class Step, std::size_t Batch>
struct AdvanceCell : Computed {
  static constexpr auto traits =
      Traits{.name = Step::name, .is_effect = true, .is_action = true, .rows = RowRule::counted};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr std::size_t frames_operand = Step::state_parts + 3;

  template <class... Operands>
  static constexpr auto infer(Operands...) {
    using X = std::tuple_element_t<frames_operand, std::tuple<Operands...>>;
    using S = typename X::shape;
    return Spec<typename X::dtype, WithRowsOf<S, decltype(with_features<S, Step::units>())>>{};
  }

  template <class Region>
  static constexpr KernelInfo kernel{
      &interleaved<&cell_kernel<Step, Batch, typename RegionOperand<Region, frames_operand>::shape>>};

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    emit_partial_write(draft, task, Step::state_parts, {task.value});
  }
};

/// The kernel takes one row at a time. With many rows, or many weights for the input, products of whole matrices gain
/// more than its short steps do.
constexpr bool is_worth_one_kernel(std::size_t inputs, std::size_t units, std::size_t batch) {
  return inputs * units * batch != 0 && batch <= 4 && units <= 128 && inputs * units <= 2048;
}

/// `type` is the kernel's step for a cell that has one.
template <class Cell, std::size_t Batch>
struct FusedStep {};
template <std::size_t Inputs, std::size_t Units, class T, std::size_t Batch>
  requires(is_worth_one_kernel(Inputs, Units, Batch))
struct FusedStep<layers::LSTMCell<Inputs, Units, T>, Batch> : std::type_identity<LSTMStep<T, Inputs, Units>> {};
template <std::size_t Inputs, std::size_t Units, class T, std::size_t Batch>
  requires(is_worth_one_kernel(Inputs, Units, Batch))
struct FusedStep<layers::GRUCell<Inputs, Units, T>, Batch> : std::type_identity<GRUStep<T, Inputs, Units>> {};

template <class Cell, std::size_t Batch>
concept fused_cell = requires { typename FusedStep<Cell, Batch>::type; };

/// A node that moves the variables `state` on by each of `frames`, and yields the outputs.
template <std::size_t Batch, fused_cell<Batch> Cell>
auto advance_in_place(const Cell& cell, const auto& state, const auto& frames) {
  const LayerCall call(Site{}, memory_of(cell.kernel));
  return call.gives(hana::unpack(leaves(state), [&](const auto*... part) {
    return build<AdvanceCell<typename FusedStep<Cell, Batch>::type, Batch>>(
        Site{}, memory_of(*part)..., to_node(cell.kernel), to_node(cell.recurrent_kernel), to_node(cell.bias), frames);
  }));
}

}  // namespace typeflow::detail
