#pragma once

#include <typeflow/graph/node_registry.hpp>

namespace typeflow::detail {

/// Every variable of the process. Visible, or each shared library would have its own.
struct [[gnu::visibility("default")]] VariableRegistry {
  static NodeRegistry& instance() {
    static NodeRegistry registry;
    return registry;
  }
};

}  // namespace typeflow::detail
