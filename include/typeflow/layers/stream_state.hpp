#pragma once

#include <boost/hana/at.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include <typeflow/core/structure.hpp>
#include <typeflow/layers/fused_cell.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/recurrent.hpp>
#include <typeflow/layers/streams.hpp>
#include <typeflow/ops/control/cell.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/control/scan.hpp>
#include <typeflow/ops/control/twin.hpp>
#include <typeflow/ops/effects/assign.hpp>

namespace typeflow {
namespace detail {

template <class Cell, std::size_t... Batch>
auto zero_state_of() {
  if constexpr (sizeof...(Batch) == 0) {
    return Cell::zero_state();
  } else {
    return Cell::template zero_state<Batch...>();
  }
}

/// How a stream runs a user's cell: only the cell knows what input it takes, and each step is one call.
template <class Cell, std::size_t... Batch>
struct StreamedCell {
  struct FrameRule : ShapeRule {
    static constexpr auto infer(auto x) { return x; }
  };
  struct BlockRule : ShapeRule {
    template <class T, class S>
    static constexpr auto infer(Spec<T, S> x) {
      return first_refusal(Require<(S::rank != 0), scan_needs_elements_with_one_first_extent<S>>{}, x);
    }
  };

  static auto before_loop(const Cell&, const auto& block) { return block; }
  static auto in_loop(const Cell& cell, const auto& x, const auto& state) { return cell(x, state); }
};

/// The library's own cells take their input's product out of the loop. A class that derives from one does not, since it
/// may have an `operator()` of its own.
template <class Cell, class Frame>
struct StreamedInTwoParts {
  using FrameRule = TakesFrame<Frame>;
  using BlockRule = TakesBlock<Frame>;

  static auto before_loop(const Cell& cell, const auto& block) {
    const LayerCall call(Site{}, memory_of(cell.kernel));
    return cell.project_input(block);
  }
  static auto in_loop(const Cell& cell, const auto& x, const auto& state) {
    const LayerCall call(Site{}, memory_of(cell.kernel));
    return call.gives(cell.advance(x, state));
  }
};

template <std::size_t Inputs, std::size_t Units, class T, std::size_t... Batch>
struct StreamedCell<layers::LSTMCell<Inputs, Units, T>, Batch...>
    : StreamedInTwoParts<layers::LSTMCell<Inputs, Units, T>, Spec<T, Shape<Batch..., Inputs>>> {};
template <std::size_t Inputs, std::size_t Units, class T, std::size_t... Batch>
struct StreamedCell<layers::GRUCell<Inputs, Units, T>, Batch...>
    : StreamedInTwoParts<layers::GRUCell<Inputs, Units, T>, Spec<T, Shape<Batch..., Inputs>>> {};

}  // namespace detail

namespace layers {

/// Carries the state of a `recurrent_cell` from one run to the next. `Batch` is the leading axes of one step's input.
/// Copies share their state. convolution_stream.hpp has the same for a convolution.
template <class Cell, std::size_t... Batch>
class StreamState {
  static_assert(recurrent_cell<Cell>, "a StreamState is for a causal Conv1D, or a cell: a type with a zero_state()");
  using Streamed = detail::StreamedCell<Cell, Batch...>;
  static constexpr std::size_t batch_size = Shape<Batch...>::size;

 public:
  using is_stream = void;
  using Variables = decltype(detail::state_variables(detail::zero_state_of<Cell, Batch...>(), {}));

  /// In the form of the cell's state, and not trainable.
  Variables variables;

  StreamState(detail::Site site = detail::Site::current())
      : variables(detail::state_variables(detail::zero_state_of<Cell, Batch...>(), site)) {}

  /// A node that moves the state on by the input `x`, and yields the cell's output: the first part of its state.
  template <class X>
    requires detail::accepts<typename Streamed::FrameRule, X>
  auto step(const Cell& cell, const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    if constexpr (detail::fused_cell<Cell, batch_size>) {
      return detail::advance_in_place<batch_size>(cell, variables, detail::to_node(x));
    } else {
      const auto assigned = assign_all(cell(x, read_all()));
      return control_dependencies(assigned, [&] { return output_of(assigned); });
    }
  }
  template <class X>
  auto step(const Cell&, const X&) const -> decltype(detail::mistake<typename Streamed::FrameRule, X>());

  /// A step for each row of `block`, and their outputs, stacked. A gradient reaches back to the start of the block.
  template <class X>
    requires detail::accepts<typename Streamed::BlockRule, X>
  auto process(const Cell& cell, const X& block, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    const auto frames = detail::to_node(block);
    const auto inputs = Streamed::before_loop(cell, frames);
    const auto loop = detail::build_scan_loop(
        site, inputs, read_all(), {},
        [&](const auto& state, const auto& x, const auto& /*is_first*/) { return Streamed::in_loop(cell, x, state); });
    const auto outputs = loop.results(output_of(loop.extra));
    if constexpr (detail::fused_cell<Cell, batch_size>) {
      return detail::build<detail::WithDerivativeOf>(
          site, detail::advance_in_place<batch_size>(cell, variables, frames), outputs);
    } else {
      return control_dependencies(assign_all(loop.results(std::get<1>(loop.variables))), [&] { return outputs; });
    }
  }
  template <class X>
  auto process(const Cell&, const X&) const -> decltype(detail::mistake<typename Streamed::BlockRule, X>());

  /// A node that gives the state the cell's `zero_state`. It also serves as the state's initializer.
  auto reset(detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return group(assign_all(detail::zero_state_of<Cell, Batch...>()));
  }

 private:
  static auto output_of(const auto& state) { return *detail::hana::at_c<0>(detail::leaves(state)); }

  /// Before any part is assigned, since a cell may hand one part on as another.
  auto read_all() const {
    return detail::map_leaves(variables, [](const auto& part) { return part.read_value(); });
  }

  auto assign_all(const auto& values) const {
    return detail::zip_leaves(variables, values,
                              [](const auto& part, const auto& value) { return assign(part, value); });
  }
};

/// For `decltype(layer)`, where the layer is const.
template <class Layer, std::size_t... Batch>
class StreamState<const Layer, Batch...> : public StreamState<Layer, Batch...> {
 public:
  StreamState(detail::Site site = detail::Site::current()) : StreamState<Layer, Batch...>(site) {}
};

}  // namespace layers
}  // namespace typeflow
