#pragma once

#include <typeflow/graph/node_registry.hpp>

namespace typeflow::detail_global {

/// Every variable of the process.
struct [[gnu::visibility("default")]] VariableRegistry {
  static detail::NodeRegistry& instance() {
    static detail::NodeRegistry registry;
    return registry;
  }
};

}  // namespace typeflow::detail_global
