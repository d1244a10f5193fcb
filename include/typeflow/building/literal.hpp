#pragma once

#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/core/number.hpp>
#include <typeflow/plan/draft.hpp>

// How Arrays, plain numbers and variables become operands of a node.
namespace typeflow::detail {

struct ConstantValue : Payload {
  AlignedBytes bytes;

  /// Kernels read the numbers where the node keeps them.
  static void plan(Draft& draft, Task& task) {
    const AlignedBytes& numbers = task.node->as<ConstantValue>().bytes;
    task.value = draft.external(numbers.cell(), task.layout().bytes);
    task.value.buffer->is_steady = !numbers.is_view();
  }

  [[gnu::noinline]] static void copy_into(Node& node, const void* data) {
    attach<ConstantValue>(node).bytes = AlignedBytes(data, node.type->layout->bytes);
  }
};

template <class S>
struct Constant : Operation {
  static constexpr auto traits = Traits{.name = "constant", .role = Role::constant};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &ConstantValue::plan;
};

template <class S>
auto make_constant(const void* data, Site site) {
  auto constant = build<Constant<S>>(site);
  ConstantValue::copy_into(*constant.node_, data);
  return constant;
}

/// `x` as a tensor: a plain number becomes a scalar Array of dtype `T`, and a variable is read, here and once.
template <class T, operand X>
decltype(auto) as_tensor(const X& x) {
  if constexpr (number<X>) {
    return Array<T>(x);
  } else if constexpr (variable<X>) {
    return x.read_value(Site{});
  } else {
    return x;
  }
}

/// As `as_tensor`, and an Array is then copied into a constant.
template <class T, operand X>
decltype(auto) as_node(const X& x) {
  if constexpr (expression<X>) {
    return x;
  } else if constexpr (variable<X>) {
    return x.read_value(Site{});
  } else {
    return make_constant<Spec<T, typename SpecAlone<X>::shape>>(as_tensor<T>(x).data(), Site{});
  }
}

/// For an operand that meets no other. The result is a plain Expression, by value, even for a Tensor.
template <operand X>
auto to_node(const X& x) {
  using Made = decltype(as_node<typename SpecAlone<X>::dtype>(x));
  return decltype(detail::expression_base(std::declval<Made>()))(as_node<typename SpecAlone<X>::dtype>(x));
}

template <class X>
using NodeFor = decltype(detail::to_node(std::declval<const X&>()));

}  // namespace typeflow::detail
