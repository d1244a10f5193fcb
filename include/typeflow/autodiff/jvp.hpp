#pragma once

#include <typeflow/autodiff/gradients.hpp>

namespace typeflow {

template <class... Given>
struct direction_must_match_xs_in_count_dtype_and_shape;

namespace detail {

template <class Targets, operands Sources, operands Direction, class Wanted = decltype(specs_of(LeafTypes<Sources>{})),
          class Given = decltype(specs_of(LeafTypes<Direction>{}))>
using JvpVerdict = decltype(first_refusal(
    GradientsVerdict<Targets, Sources>{},
    Require<std::same_as<Wanted, Given>, direction_must_match_xs_in_count_dtype_and_shape<Wanted, Given>>{}));

}  // namespace detail

/// Forward mode: how fast each of `ys` changes as `xs` move along `direction`. Each is a node or a tuple. `direction`
/// has the form of `xs`, and the result that of `ys`.
template <class Targets, class Sources, class Direction>
  requires(!detail::refusal<detail::JvpVerdict<Targets, Sources, Direction>>)
auto jvp(const Targets& ys, const Sources& xs, const Direction& direction, GradientOptions options = {},
         detail::Site site = detail::Site::current()) {
  // A gradient is linear in the weights that it starts from, so its gradient with respect to them is its transpose.
  // One that a custom gradient clips is linear only near zero, so that is where they are taken.
  const auto weights = detail::map_leaves(ys, [&](const auto& y) { return zeros_like(y, site); });
  return gradients(gradients(ys, xs, weights, options, site), weights, direction,
                   {.unconnected_gradients = UnconnectedGradients::ZERO}, site);
}
template <class Targets, class Sources, class Direction>
auto jvp(const Targets&, const Sources&, const Direction&, GradientOptions = {})
    -> decltype(message_of(detail::JvpVerdict<Targets, Sources, Direction>{}));

}  // namespace typeflow
