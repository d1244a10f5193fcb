#pragma once

#include <boost/hana/at.hpp>
#include <boost/hana/define_struct.hpp>
#include <cstddef>
#include <string_view>

#include <typeflow/core/structure.hpp>
#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/control/scan.hpp>
#include <typeflow/ops/shapes/concat.hpp>

namespace typeflow {

template <class Given>
struct a_sequence_needs_an_axis_of_time_before_its_features_not;

namespace detail {

/// (Time, ..., Inputs), where the cell's `kernel` has a row for each input.
template <class Cell, class Weights = decltype(Cell::kernel)>
struct TakesSequence : ShapeRule {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    return first_refusal(Require<(S::rank > 1), a_sequence_needs_an_axis_of_time_before_its_features_not<S>>{},
                         TakesFeatures<typename Weights::dtype, Weights::shape::extents[0]>::infer(x));
  }
};

}  // namespace detail

namespace layers {

/// (Time, ..., Inputs) -> (Time, ..., 2 * Units). One cell reads the sequence from its start and another from its end,
/// each from a zero state. At each time, the first one's output comes first.
template <class Cell>
struct Bidirectional {
  BOOST_HANA_DEFINE_STRUCT(Bidirectional, (Cell, forward_layer), (Cell, backward_layer));

  Bidirectional(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : forward_layer(direction(options, "forward_layer"), site),
        backward_layer(direction(options, "backward_layer"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesSequence<Cell>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(forward_layer.kernel), 2);
    const auto sequence = detail::to_node(x);
    const auto forward = outputs(forward_layer, sequence, {});
    return call.gives(concat<-1>(forward, outputs(backward_layer, sequence, {.reverse = true})));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesSequence<Cell>, X>());

 private:
  static LayerOptions direction(const LayerOptions& options, std::string_view name) {
    return {.trainable = options.trainable, .name = detail::part_of(options, "bidirectional", name).name};
  }

  template <std::size_t... Batch>
  static auto zero_state(Shape<Batch...>) {
    return Cell::template zero_state<Batch...>();
  }

  /// A cell's output is the first part of its state.
  template <class X>
  static auto outputs(const Cell& cell, const X& sequence, ScanOptions options) {
    using S = typename X::shape;
    constexpr detail::Dims batch = detail::only_axes(detail::dims_of<S>, detail::every_axis(S::rank - 1) - 1);
    const auto states = scan([&](const auto& state, const auto& x) { return cell(x, state); }, sequence,
                             zero_state(detail::to_shape<batch>()), options);
    return *detail::hana::at_c<0>(detail::leaves(states));
  }
};

}  // namespace layers
}  // namespace typeflow
