#pragma once

#include <tuple>

#include <typeflow/core/structure.hpp>
#include <typeflow/ops/control/scan.hpp>
#include <typeflow/ops/shapes/rearrange.hpp>
#include <typeflow/ops/shapes/reshape.hpp>
#include <typeflow/ops/values/fill.hpp>

namespace typeflow::onnx {

/// `tf::scan` over the time axis of a batch of sequences: (N,T,I), and (N,U) for each part of the state -> (N,T,U) for
/// each. An `upto` axis cannot leave the first place, so with one the sequences run one after another.
template <class Step, class X, class State>
auto scan_batch(const Step& step, const X& sequences, const State& initial, ScanOptions options = {},
                detail::Site site = detail::Site::current()) {
  if constexpr (X::shape::has_upto) {
    const auto run_one = [&](const auto& /*previous*/, const auto& row) {
      const auto& [sequence, state] = row;
      const auto batch_of_one = detail::map_leaves(state, [&](const auto& x) { return expand_dims<0>(x, site); });
      const auto states = scan(step, expand_dims<1>(sequence, site), batch_of_one, options, site);
      return detail::map_leaves(states, [&](const auto& x) { return squeeze<1>(x, site); });
    };
    const auto blank = detail::map_leaves(initial, []<class Part>(const Part&) {
      return zeros<typename Part::dtype, X::shape::extents[1], Part::shape::extents[1]>();
    });
    return scan(run_one, std::tuple{sequences, initial}, blank, {}, site);
  } else {
    const auto swap_axes = [&](const auto& x) { return transpose<1, 0, 2>(x, site); };
    return detail::map_leaves(scan(step, swap_axes(sequences), initial, options, site), swap_axes);
  }
}

}  // namespace typeflow::onnx
