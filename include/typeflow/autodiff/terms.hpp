#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/inference.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/graph/node_type.hpp>

// What a pullback may return. Users write pullbacks too, so each mistake has its own message.
namespace typeflow {

template <class Op, std::size_t Operands, std::size_t Gradients>
struct pullback_must_return_one_gradient_for_each_operand;
template <class Op, class Returned>
struct pullback_must_return_tensors_not;
template <class Op, class Operand, class Gradient>
struct gradient_must_have_its_operands_dtype;
template <class Op, class Operand, class Gradient>
struct gradient_must_have_its_operands_shape;

namespace detail {

/// In place of what a pullback returns, if it cannot be called.
struct NotCallable {};

template <class Op, class... Arguments>
auto call_pullback(const Arguments&... arguments) {
  if constexpr (requires { Op::pullback(arguments...); }) {
    return Op::pullback(arguments...);
  } else {
    return NotCallable{};
  }
}

template <class Terms>
inline constexpr std::size_t term_count = 1;
template <class... Terms>
inline constexpr std::size_t term_count<std::tuple<Terms...>> = sizeof...(Terms);

/// The gradient for operand `I`. A single one needs no tuple.
template <std::size_t I, class Terms>
const auto& term_at(const Terms& terms) {
  if constexpr (tuple<Terms>) {
    return std::get<I>(terms);
  } else {
    return terms;
  }
}

/// Whether `Term` can be the gradient of an operand of spec `Operand`. It may also have the shape `Broadcast`.
template <class Op, class Term, class Operand, class Broadcast = typename Operand::shape>
constexpr auto gradient_verdict() {
  if constexpr (std::same_as<Term, NoGradient>) {
    return NoGradient{};
  } else if constexpr (!tensor_like<Term>) {
    return Refusal<pullback_must_return_tensors_not<Op, Term>>{};
  } else if constexpr (!std::same_as<typename Term::dtype, typename Operand::dtype>) {
    return Refusal<gradient_must_have_its_operands_dtype<Op, typename Operand::dtype, typename Term::dtype>>{};
  } else {
    return Require<std::same_as<typename Term::shape, typename Operand::shape> ||
                       std::same_as<typename Term::shape, Broadcast>,
                   gradient_must_have_its_operands_shape<Op, typename Operand::shape, typename Term::shape>>{};
  }
}

/// Accepted, NoGradient or a Refusal, for what the pullback of `Op` returned for operand `I`. Operands that pass no
/// gradient may be left off the end.
template <class Op, std::size_t I, class Terms, class Out, class... Operands>
constexpr auto term_verdict() {
  constexpr std::size_t count = term_count<Terms>;
  if constexpr (std::same_as<Terms, NotCallable>) {
    return Refusal<pullback_must_be_a_static_function_of_grad_out_and_each_operand<Op>>{};
  } else if constexpr (count > sizeof...(Operands) ||
                       (count < sizeof...(Operands) && Op::derivative.operands.contains(count))) {
    return Refusal<pullback_must_return_one_gradient_for_each_operand<Op, sizeof...(Operands), count>>{};
  } else {
    using Term = std::remove_cvref_t<decltype(term_at<I>(std::declval<const Terms&>()))>;
    using Operand = std::tuple_element_t<I, std::tuple<Operands...>>;
    using Broadcast = std::conditional_t<op_info<Op>.fuses_as == Fusing::elementwise, Out, Operand>;
    return gradient_verdict<Op, Term, Operand, typename Broadcast::shape>();
  }
}

}  // namespace detail
}  // namespace typeflow
