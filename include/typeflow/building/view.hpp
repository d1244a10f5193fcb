#pragma once

#include <cstddef>

#include <typeflow/building/operation.hpp>
#include <typeflow/graph/node_type.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow::detail {

/// An operation whose value is consecutive elements of its operand, from `FirstElement` on. It takes no step.
template <std::size_t FirstElement = 0>
struct View : Operation {
  static constexpr std::size_t first_element = FirstElement;

  static void plan(Draft&, Task& task) {
    const Value& whole = task.operands[0]->value;
    const Layout& part = task.layout();
    task.value = {whole.buffer, whole.offset + (part.size == 0 ? 0 : FirstElement * (part.bytes / part.size)),
                  part.bytes};
  }
};

/// An operation whose value is its first operand, in the same memory, and whose gradient goes there unchanged.
struct Alias : Operation {
  static constexpr Derivative derivative{.operands = {0}};
  static constexpr auto plan = &plan_alias;
  static auto pullback(const auto& grad, const auto&... /*out and operands*/) { return grad; }
};

template <class Op>
concept view = requires { Op::first_element; };

}  // namespace typeflow::detail
