#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include <typeflow/graph/node.hpp>

namespace typeflow::detail {

/// Nodes from any thread, held weakly. Sweeping each time the list has doubled keeps it in proportion to the living.
class NodeRegistry {
 public:
  [[gnu::noinline]] void add(const NodePtr& node) {
    const std::lock_guard lock(mutex_);
    if (nodes_.size() >= 2 * size_after_sweep_) sweep();
    nodes_.emplace_back(node);
  }

  /// In the order they were added.
  [[gnu::noinline]] std::vector<NodePtr> alive() {
    std::vector<NodePtr> snapshot;
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<Node>& known : nodes_) {
      if (const NodePtr node = known.lock()) snapshot.push_back(node);
    }
    return snapshot;
  }

 private:
  [[gnu::cold, gnu::noinline]] void sweep() {
    size_after_sweep_ = 0;
    for (std::weak_ptr<Node>& known : nodes_) {
      if (!known.expired()) known.swap(nodes_[size_after_sweep_++]);
    }
    while (nodes_.size() != size_after_sweep_) nodes_.pop_back();
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Node>> nodes_;
  std::size_t size_after_sweep_ = 0;
};

/// Never destroyed, so that the destructor of a global can still use it.
template <class T>
union Immortal {
  Immortal() : value() {}
  ~Immortal() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
  T value;
};

}  // namespace typeflow::detail

namespace typeflow::detail_global {

/// The nodes that a user may expect a run to reach: actions, such as a Print, and those that were given a name.
[[gnu::visibility("default"), gnu::noinline]] inline detail::NodeRegistry& notable_nodes() {
  static detail::Immortal<detail::NodeRegistry> registry;
  return registry.value;
}

/// The memory of every variable in the process.
[[gnu::visibility("default"), gnu::noinline]] inline detail::NodeRegistry& all_variables() {
  static detail::Immortal<detail::NodeRegistry> registry;
  return registry.value;
}

/// Every node that draws random numbers from a seed.
[[gnu::visibility("default"), gnu::noinline]] inline detail::NodeRegistry& random_nodes() {
  static detail::Immortal<detail::NodeRegistry> registry;
  return registry.value;
}

}  // namespace typeflow::detail_global
