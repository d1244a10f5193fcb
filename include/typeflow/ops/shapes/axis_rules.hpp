#pragma once

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/core/axes.hpp>

namespace typeflow {

template <class Given, int Axis>
struct shape_has_no_such_axis;
template <class Given, int... Axes>
struct axes_must_be_in_range_and_distinct;

namespace detail {

template <class S, int Axis>
using ValidAxis = Require<(axis_index(Axis, S::rank) < S::rank), shape_has_no_such_axis<S, Axis>>;

template <class S, int... Axes>
inline constexpr bool are_distinct_axes = only_axes(dims_of<S>, axis_set({Axes...}, S::rank)).rank == sizeof...(Axes);

template <class S, int... Axes>
using ValidAxes = Require<are_distinct_axes<S, Axes...>, axes_must_be_in_range_and_distinct<S, Axes...>>;

/// The axis as a set, which is empty if it is out of range.
template <class S, int Axis>
inline constexpr AxisSet one_axis = axis_set({Axis}, S::rank);

}  // namespace detail
}  // namespace typeflow
