#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/system/mutex.hpp>

namespace typeflow::detail {

/// Living nodes from any thread. Each node owns its entry, so the registry keeps no memory of its own.
class NodeRegistry {
 public:
  [[gnu::noinline]] void add(const NodePtr& node) {
    auto* const entry = new Entry(*this, *node);
    entry->further.swap(node->registrations);
    node->registrations.reset(entry);
  }

  /// In the order they were added.
  [[gnu::noinline]] Vector<NodePtr> alive() {
    Vector<NodePtr> snapshot;
    const std::lock_guard lock(mutex_);
    // A failure inside the loop could drop a node's last owner, and its entry would then wait for this lock.
    snapshot.reserve(count_);
    for (const Entry* entry = first_; entry != nullptr; entry = entry->next) {
      if (const NodePtr node = entry->node.weak_from_this().lock()) snapshot.push_back(node);
    }
    return snapshot;
  }

 private:
  struct Entry : Payload {
    Entry(NodeRegistry& list, Node& listed) : registry(list), node(listed) {
      const std::lock_guard lock(registry.mutex_);
      link = std::exchange(registry.end_, &next);
      *link = this;
      ++registry.count_;
    }
    ~Entry() override {
      const std::lock_guard lock(registry.mutex_);
      *link = next;
      (next == nullptr ? registry.end_ : next->link) = link;
      --registry.count_;
    }

    NodeRegistry& registry;
    Node& node;
    Entry* next = nullptr;
    /// The pointer to this entry.
    Entry** link = nullptr;
    /// The node's entry in another registry.
    std::unique_ptr<Payload> further;
  };

  Mutex mutex_;
  Entry* first_ = nullptr;
  Entry** end_ = &first_;
  std::size_t count_ = 0;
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
