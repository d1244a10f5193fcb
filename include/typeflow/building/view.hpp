#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/building/operation.hpp>
#include <typeflow/graph/node_type.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow::detail {

/// An operation whose value is consecutive elements of its operand, from `FirstElement` on. It takes no step.
template <std::size_t FirstElement = 0>
struct View : Operation {
  static constexpr std::size_t first_element = FirstElement;
  static constexpr std::size_t source_of(std::size_t index) { return FirstElement + index; }

  /// The traits of a view of `size` elements. It fuses so that the operations before and after it can share a kernel.
  static constexpr Traits view_traits(std::string_view name, std::size_t size, RowRule rows = RowRule::refused) {
    return {.name = name,
            .role = Role::view,
            .cost = 0,
            .fuses_as = Fusing::indexing,
            .fuses = Fusing::elementwise,
            .map = {size, common_divisor(size, FirstElement)},
            .rows = rows};
  }

  static void plan(Draft&, Task& task) {
    const Value& whole = task.operands[0]->value;
    const Layout& part = task.layout();
    task.value = {whole.buffer, whole.offset + (part.size == 0 ? 0 : FirstElement * (part.bytes / part.size)),
                  part.bytes};
  }
};

/// An operation whose value is its first operand, in the same memory, and whose gradient goes there unchanged.
struct Alias : Operation {
  static constexpr auto derivative = Derivative{.operands = {0}};
  static constexpr auto plan = &plan_alias;
  static auto pullback(const auto& grad, const auto&... /*out and operands*/) { return grad; }
};

template <class Op>
concept view = requires { Op::first_element; };

}  // namespace typeflow::detail
