#pragma once

#include <concepts>
#include <cstddef>

#include <typeflow/building/operand.hpp>
#include <typeflow/graph/expression.hpp>
#include <typeflow/ops/effects/print_through.hpp>

// What people write out of habit from Python. Each would draw a page of candidates, so each gets an overload that only
// refuses, as building/inference.hpp describes.
namespace typeflow {

template <class...>
struct axes_and_shapes_are_template_arguments_so_put_them_in_angles;  // As in tf::reduce_sum<1>(x).
template <class...>
struct a_list_of_tensors_is_a_std_tuple;  // As in std::tuple{x, y}.
template <class...>
struct a_placeholder_takes_its_name_first;  // As in tf::placeholder<"x", float, 4>().
template <class...>
struct a_node_has_no_value_to_write_so_run_it_or_use_tf_print;

namespace detail {

/// `1` or `{1, 0}`.
struct RunTimeAxes {
  RunTimeAxes(std::integral auto, std::integral auto...);
};

}  // namespace detail

#define TYPEFLOW_NO_RUN_TIME_AXES(name)                           \
  auto name(const detail::tensor_like auto&, detail::RunTimeAxes) \
      -> axes_and_shapes_are_template_arguments_so_put_them_in_angles<>

TYPEFLOW_NO_RUN_TIME_AXES(argmax);
TYPEFLOW_NO_RUN_TIME_AXES(argmin);
TYPEFLOW_NO_RUN_TIME_AXES(broadcast_to);
TYPEFLOW_NO_RUN_TIME_AXES(expand_dims);
TYPEFLOW_NO_RUN_TIME_AXES(one_hot);
TYPEFLOW_NO_RUN_TIME_AXES(reduce_all);
TYPEFLOW_NO_RUN_TIME_AXES(reduce_any);
TYPEFLOW_NO_RUN_TIME_AXES(reduce_logsumexp);
TYPEFLOW_NO_RUN_TIME_AXES(reduce_max);
TYPEFLOW_NO_RUN_TIME_AXES(reduce_mean);
TYPEFLOW_NO_RUN_TIME_AXES(reduce_min);
TYPEFLOW_NO_RUN_TIME_AXES(reduce_prod);
TYPEFLOW_NO_RUN_TIME_AXES(reduce_sum);
TYPEFLOW_NO_RUN_TIME_AXES(reshape);
TYPEFLOW_NO_RUN_TIME_AXES(reverse);
TYPEFLOW_NO_RUN_TIME_AXES(split);
TYPEFLOW_NO_RUN_TIME_AXES(squeeze);
TYPEFLOW_NO_RUN_TIME_AXES(tile);
TYPEFLOW_NO_RUN_TIME_AXES(transpose);
TYPEFLOW_NO_RUN_TIME_AXES(unstack);

namespace nn {

TYPEFLOW_NO_RUN_TIME_AXES(log_softmax);
TYPEFLOW_NO_RUN_TIME_AXES(softmax);

}  // namespace nn

#undef TYPEFLOW_NO_RUN_TIME_AXES

template <std::size_t N>
auto concat(const detail::Handle (&)[N], int) -> axes_and_shapes_are_template_arguments_so_put_them_in_angles<>;

template <class X, std::size_t N>
auto Print(const X&, const detail::Handle (&)[N], const PrintOptions& = {}) -> a_list_of_tensors_is_a_std_tuple<>;

template <dtype T, std::size_t... Extents>
auto placeholder() -> a_placeholder_takes_its_name_first<>;

template <class Stream, detail::node_like X>
  requires requires { typename Stream::char_type; }
auto operator<<(Stream&, const X&) -> a_node_has_no_value_to_write_so_run_it_or_use_tf_print<>;

}  // namespace typeflow
