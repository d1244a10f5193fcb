#pragma once

#include <cstddef>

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

template <class Op>
concept view = requires { Op::first_element; };

}  // namespace typeflow::detail
