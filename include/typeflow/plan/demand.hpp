#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <typeflow/core/origin.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/index.hpp>
#include <typeflow/plan/recipe.hpp>

namespace typeflow::detail {

/// A node, and the memory that stands in for its value.
struct FedNode {
  const Node* node;
  Value value;
};

/// The first pass: finds the nodes that a run needs, and gives each one task, however many others use it.
class Demand {
 public:
  /// A Tensor is only another name for the node that it holds, so feeding it feeds that node too.
  [[gnu::cold]] Demand(Draft& draft, Span<const FedNode> feeds) : draft_(draft) {
    for (const FedNode& feed : feeds) {
      const Node* node = feed.node;
      for (; node->op->role == Role::erasure; node = node->inputs[0].get()) add_feed(*node, feed);
      add_feed(*node, feed);
    }
  }

  /// A recipe is good for any node of its type, so those of all erased types go into one index. The first one wins.
  [[gnu::cold, gnu::noinline]] void learn(const Recipes& recipes) {
    const Digest identity{0, reinterpret_cast<std::uintptr_t>(&recipes)};
    if (learned_.find(identity) != nullptr) return;
    learned_.set(identity, &recipes);
    for (const Recipe& recipe : recipes.entries) {
      if (recipes_.find(recipe.type->digest) == nullptr) recipes_.set(recipe.type->digest, &recipe);
    }
  }

  /// The task of `node`. `for_effect` makes it run even if it is fed.
  [[gnu::cold, gnu::noinline]] Task& require(Node& node, bool for_effect = false) {
    Task* task = draft_.task_of(node);
    if (task == nullptr) {
      task = &draft_.records.make<Task>();
      task->node = &node;
      if (const FedNode* const feed = feed_for(node)) task->feed = &feed->value;
      task->initializes = initializing;
      draft_.tasks.set({0, node.serial}, task);
    }
    if (!task->runs && (task->feed == nullptr || (for_effect && node.op->feed_name.empty()))) {
      task->runs = true;
      node.was_needed = true;
      task->next_pending = std::exchange(pending_, task);
    }
    return *task;
  }

  /// Requires the leaves of the task's region, and the inputs that its type does not name.
  [[gnu::cold, gnu::noinline]] void require_operands(Task& task) {
    const Node& node = *task.node;
    task.operands = draft_.records.zeroed<Task*>(task.recipe->leaves + node.inputs.size() - node.type->arity);
    RegionBits region = task.recipe->region;
    Task** next = task.operands.data();
    walk_region(node, *task.recipe->type, region, next);
  }

  /// Makes input number `index` the task's one operand.
  void require_only_operand(Task& task, std::size_t index) {
    task.operands = draft_.records.zeroed<Task*>(1);
    task.operands[0] = &require(*task.node->inputs[index]);
  }

  /// Follows every requirement, without recursion.
  [[gnu::cold]] void complete() {
    while (pending_ != nullptr) {
      Task& task = *std::exchange(pending_, pending_->next_pending);
      const Node& node = *task.node;
      if (node.recipes != nullptr) learn(*node.recipes);
      task.recipe = recipes_.find(node.type->digest);
      if (task.recipe == nullptr && node.op->writes_variable()) {
        fail_at(node.origin,
                {"it was dropped in a tf::function, behind a Tensor; return it, or keep its value as auto"});
      }
      if (task.recipe == nullptr) {
        fail_at(
            node.origin,
            {"a dropped effect depends on this node, but no fetch does; return the effect from its branch or loop"});
      }
      initializing = task.initializes;
      for (const Scope* scope = task.scope(); scope != nullptr; scope = scope->parent.get()) {
        if (scope->guard) require(*scope->guard);
        if (!scope->repeats) continue;
        const NodePtr loop_end = scope->loop_end.lock();
        if (!loop_end)
          fail_at(node.origin, {"it was dropped in a loop whose results were dropped too; use one of them"});
        require(*loop_end);
      }
      if (task.recipe->demand == nullptr) {
        require_operands(task);
      } else {
        task.recipe->demand(*this, task);
      }
    }
  }

  [[gnu::cold, gnu::noinline]] const FedNode* feed_for(const Node& node) const {
    const Digest key = feed_key(node);
    const FedNode* const feed = feeds_.find(key);
    if (feed == nullptr) return nullptr;
    if (second_feeds_.find(key) != nullptr) fail_at(node.origin, {"it is fed twice in one run"});
    if (const Layout& fed = *feed->node->type->layout; fed != *node.type->layout) {
      fail_at(node.origin, {"it is ", describe(*node.type->layout), ", but the feed of that name is ", describe(fed)});
    }
    return feed;
  }

  /// Passed on to the tasks that are required next.
  bool initializing = false;

 private:
  /// Recurses only as deep as a region, whose size is capped.
  [[gnu::cold]] void walk_region(const Node& node, const NodeType& expected, RegionBits& region, Task**& next) {
    check_operation(node, expected);
    region >>= 1U;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Node& input = *node.inputs[i];
      if (region % 2 == 0) {
        region >>= 1U;
        *next++ = &require(input, i >= node.op->first_control_operand);
      } else if (feed_for(input) == nullptr) {
        walk_region(input, *expected.operands[i], region, next);
      } else {
        fail_at(input.origin, {"it cannot be fed, since it was fused into a Tensor's kernel; make it a Tensor itself, "
                               "and use only that"});
      }
    }
  }

  /// Two operations of one spelling in two units have one digest, and would silently share a kernel.
  static void check_operation(const Node& node, const NodeType& expected) {
    if (node.op == expected.op || node.op->binary != expected.op->binary) return;
    fail_at(node.origin, {"two different operations have this C++ name; give each its own, with external linkage"});
  }

  /// Placeholders go by name, and every other node by identity.
  [[gnu::cold, gnu::noinline]] static Digest feed_key(const Node& node) {
    return node.op->feed_name.empty() ? Digest{0, node.serial} : digest_of(node.op->feed_name);
  }

  [[gnu::cold]] void add_feed(const Node& node, const FedNode& feed) {
    const Digest key = feed_key(node);
    (feeds_.find(key) == nullptr ? feeds_ : second_feeds_).set(key, &feed);
  }

  Draft& draft_;
  Index<const FedNode> feeds_;
  Index<const FedNode> second_feeds_;
  Index<const Recipe> recipes_;
  Index<const Recipes> learned_;
  Task* pending_ = nullptr;
};

}  // namespace typeflow::detail
