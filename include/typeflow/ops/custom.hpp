#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/make.hpp>
#include <typeflow/building/pullback.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/simd/simd.hpp>

// Users' own operations. Each is a struct at namespace scope with a `name`, and optionally a `pullback`.
namespace typeflow {

/// In a pullback's tuple, for an operand that has no gradient.
using detail::NoGradient;

/// The base of an operation that maps each element through `static auto apply(auto x, ...)`. Its arguments are SIMD
/// vectors, with the arithmetic and comparison operators, `select(mask, a, b)`, `minimum`, `maximum`, `abs`, `sqrt`,
/// `exp`, `log`, `tanh` and their like. The operands share a numeric dtype, and broadcast. It fuses as the library's
/// operations do.
struct ElementwiseOp : detail::Elementwise<detail::Numbers> {};

/// The base of any other operation. It declares its shape rule, and computes on `tf::TensorView`s:
///
///     template <std::size_t N> static tf::Shape<> shape(tf::Shape<N, N>);
///     static void compute(auto out, auto x);
///
/// The result has the first operand's dtype, unless the struct says `using dtype = ...`.
struct CustomOp : detail::Computed {};

/// Row-major numbers that belong to someone else.
template <class T, class S>
class TensorView {
 public:
  using shape = S;

  explicit TensorView(T* first) : first_(first) {}

  static constexpr std::size_t size() { return S::size; }
  static constexpr std::size_t extent(std::size_t axis) { return S::extents[axis]; }
  T* data() const { return first_; }
  T* begin() const { return first_; }
  T* end() const { return first_ + size(); }
  T& operator[](std::integral auto index) const { return first_[index]; }

  template <std::integral... Indices>
    requires(sizeof...(Indices) == S::rank)
  T& operator()(Indices... indices) const {
    return first_[detail::flat_index(S{}, indices...)];
  }

 private:
  T* first_;
};

template <class Op, class... Shapes>
struct no_shape_rule_of_the_operation_takes;
template <class Op>
struct declare_an_operation_outside_unnamed_namespaces;
template <class Op>
struct an_operation_needs_a_static_constexpr_string_view_name;
template <class Op, std::size_t Operands>
struct an_ElementwiseOp_needs_a_static_apply_from_vectors_to_vectors;
template <class Op, std::size_t Operands>
struct a_CustomOp_needs_a_static_compute_of_out_and_its_operands;

namespace detail {

template <class Op, class T>
struct CustomDtype : std::type_identity<T> {};
template <class Op, class T>
  requires requires { typename Op::dtype; }
struct CustomDtype<Op, T> : std::type_identity<typename Op::dtype> {};

/// Gives a user's operation, which has only a `name`, the traits that the library's own have.
template <class Op>
struct Users : Op {
  static constexpr auto traits = Traits{.name = Op::name, .cost = division_cost};
  static constexpr auto derivative = Derivative{
      .excuse = "has no derivative; give its operation a pullback, or use tf::custom_gradient", .is_plain = false};
};

/// Gives a user's `CustomOp` a shape rule and a kernel, from its `shape` and its `compute`.
template <class Op>
struct Customized : Users<Op> {
  template <class First, class... Rest>
  static constexpr auto infer(First, Rest...) {
    if constexpr (requires { Op::shape(typename First::shape{}, typename Rest::shape{}...); }) {
      using Result = decltype(Op::shape(typename First::shape{}, typename Rest::shape{}...));
      return first_refusal(AnyDtype<typename First::dtype>{}, AnyDtype<typename Rest::dtype>{}...,
                           Spec<typename CustomDtype<Op, typename First::dtype>::type, Result>{});
    } else {
      return Refusal<no_shape_rule_of_the_operation_takes<Op, typename First::shape, typename Rest::shape...>>{};
    }
  }

  template <class S, class... Operands>
  static void compute_region(const Arguments& arguments, Fused<Customized, S, Operands...>) {
    Op::compute(TensorView<typename S::dtype, typename S::shape>(arguments.get<typename S::dtype>(sizeof...(Operands))),
                TensorView<const typename Operands::dtype, typename Operands::shape>(Operands::data(arguments))...);
  }

  template <class Region>
  static constexpr KernelInfo kernel{[](const Arguments& arguments) { compute_region(arguments, Region{}); }};
};

template <class Op>
concept users_op = std::is_base_of_v<ElementwiseOp, Op> || std::is_base_of_v<CustomOp, Op>;

template <users_op Op>
using Completed = std::conditional_t<std::is_base_of_v<CustomOp, Op>, Customized<Op>, Users<Op>>;

template <class Op>
concept users_name = requires { typename std::integral_constant<std::size_t, std::string_view(Op::name).size() - 1>; };

template <class Op, class T, class... Operands>
concept applies = requires(std::conditional_t<true, simd::Pack<T>, Operands>... operands) {
  { Op::apply(operands...) } -> std::convertible_to<simd::Pack<T>>;
};

template <class S>
using ViewOf = TensorView<const typename S::dtype, typename S::shape>;

template <class Op, class S, class... Operands>
concept computes = requires(TensorView<typename S::dtype, typename S::shape> out, ViewOf<Operands>... operands) {
  Op::compute(out, operands...);
};

/// Whether `Op` can compute a result of spec `S` from operands of these specs.
template <class Op, class S, class... Dtypes, class... Xs>
constexpr auto kernel_verdict(TypeList<Dtypes...>, TypeList<Xs...>) {
  if constexpr (std::is_base_of_v<CustomOp, Op>) {
    return Require<computes<Op, S, Spec<Dtypes, typename SpecAlone<Xs>::shape>...>,
                   a_CustomOp_needs_a_static_compute_of_out_and_its_operands<Op, sizeof...(Xs)>>{};
  } else {
    return Require<applies<Op, typename S::dtype, Xs...>,
                   an_ElementwiseOp_needs_a_static_apply_from_vectors_to_vectors<Op, sizeof...(Xs)>>{};
  }
}

/// The contract of a user's operation, one clause at a time, so that a mistake is one error.
template <class Op, operand... Xs>
constexpr auto apply_verdict() {
  if constexpr (!has_linkage<Op>) {
    return Refusal<declare_an_operation_outside_unnamed_namespaces<Op>>{};
  } else if constexpr (!users_name<Op>) {
    return Refusal<an_operation_needs_a_static_constexpr_string_view_name<Op>>{};
  } else if constexpr (has_ill_typed_pullback<Op>) {
    return Refusal<pullback_must_be_a_static_function_of_grad_out_and_each_operand<Op>>{};
  } else if constexpr (!accepts<Completed<Op>, Xs...>) {
    return Verdict<Completed<Op>, Xs...>{};
  } else {
    return kernel_verdict<Op, Verdict<Completed<Op>, Xs...>>(typename InferenceFor<Completed<Op>, Xs...>::dtypes{},
                                                             TypeList<Xs...>{});
  }
}

template <class Op, class... Xs>
using ApplyVerdict = decltype(apply_verdict<Op, Xs...>());

}  // namespace detail

/// Applies a user's operation: builds a node, or runs now on Arrays.
template <detail::users_op Op, class... Xs>
  requires(!detail::refusal<detail::ApplyVerdict<Op, Xs...>>)
auto apply(const Xs&... operands) {
  return detail::make<detail::Completed<Op>>(detail::Site{}, operands...);
}
template <detail::users_op Op, class... Xs>
auto apply(const Xs&...) -> decltype(message_of(detail::ApplyVerdict<Op, Xs...>{}));

}  // namespace typeflow
