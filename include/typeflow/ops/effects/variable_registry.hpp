#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <typeflow/graph/node.hpp>

namespace typeflow::detail {

/// Every variable of the process, held weakly. Visible, or each shared library would have its own.
class [[gnu::visibility("default")]] VariableRegistry {
 public:
  static VariableRegistry& instance() {
    static VariableRegistry registry;
    return registry;
  }

  [[gnu::noinline]] void add(const NodePtr& variable) {
    const std::lock_guard lock(mutex_);
    if (variables_.size() >= 2 * size_after_sweep_) {
      std::erase_if(variables_, [](const std::weak_ptr<Node>& known) { return known.expired(); });
      size_after_sweep_ = variables_.size();
    }
    variables_.emplace_back(variable);
  }

  [[gnu::noinline]] std::vector<NodePtr> alive() {
    const std::lock_guard lock(mutex_);
    std::vector<NodePtr> snapshot;
    for (const std::weak_ptr<Node>& known : variables_) {
      if (const NodePtr variable = known.lock()) snapshot.push_back(variable);
    }
    return snapshot;
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Node>> variables_;
  std::size_t size_after_sweep_ = 0;
};

}  // namespace typeflow::detail
