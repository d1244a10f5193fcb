#pragma once

#include <boost/hana/unpack.hpp>
#include <tuple>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/division.hpp>
#include <typeflow/ops/elementwise/identity.hpp>
#include <typeflow/ops/elementwise/power.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/reductions/sum.hpp>

namespace typeflow {
namespace detail {

template <class First, class... Rest>
constexpr auto one_float_dtype(TypeList<First, Rest...>) {
  return first_refusal(Floats<typename SpecAlone<First>::dtype>{}, SameDtype<SpecAlone<First>, SpecAlone<Rest>...>{});
}

template <operands Tensors>
using NormVerdict = decltype(one_float_dtype(LeafTypes<Tensors>{}));

}  // namespace detail

/// The Euclidean norm of all the elements of a tuple of tensors.
template <class Tensors>
  requires(!detail::refusal<detail::NormVerdict<Tensors>>)
auto global_norm(const Tensors& t_list, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  return detail::hana::unpack(detail::leaves(t_list),
                              [](const auto*... t) { return sqrt((... + reduce_sum(square(*t)))); });
}
template <class Tensors>
auto global_norm(const Tensors&) -> decltype(message_of(detail::NormVerdict<Tensors>{}));

/// A tuple of the tensors, scaled together so that their global norm is at most `clip_norm`, and of the norm that they
/// had. If that is not finite they are all NaN, so that the fault shows.
template <class Tensors, detail::operand Limit>
  requires(!detail::refusal<detail::NormVerdict<Tensors>>)
auto clip_by_global_norm(const Tensors& t_list, const Limit& clip_norm, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto norm = global_norm(t_list);
  const auto nan_unless_finite = stop_gradient(norm - norm);
  const auto scale = where(norm <= clip_norm, 1, clip_norm / norm) + nan_unless_finite;
  return std::tuple{detail::map_leaves(t_list, [&](const auto& t) { return t * scale; }), norm};
}
template <class Tensors, class Limit>
auto clip_by_global_norm(const Tensors&, const Limit&) -> decltype(message_of(detail::NormVerdict<Tensors>{}));

}  // namespace typeflow
