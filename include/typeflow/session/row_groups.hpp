#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/graph/node.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/plan/demand.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/index.hpp>

namespace typeflow::detail {

/// Sorts the nodes of a run into groups that have the same share of their `upto` rows live: a node is with its
/// operands, and so operands that meet are together. Two inputs that never meet stay apart, and may differ in length.
class RowGroups {
 public:
  [[gnu::cold]] RowGroups(const Draft& draft, const Demand& demand) {
    draft.tasks.for_each([&](const Task& task) { member(*task.node); });
    // This goes on to nodes that have no task: those that are fused, and those that only lend their rows.
    while (pending_ != nullptr) {
      const Node& node = *std::exchange(pending_, pending_->next_pending)->node;
      const FedNode* const feed = demand.feed_for(node);
      if (feed != nullptr) join(node, *feed->node);
      const Task* const task = draft.task_of(node);
      if (feed == nullptr || (task != nullptr && task->runs)) join_sources(node);
    }
  }

  Digest group_of(const Node& node) { return {0, root_of(member(node)).node->serial}; }

  /// The layout whose live rows the steps of `node` go by, or null: its own, or else that of an operand.
  static const Layout* counted_by(const Node& node) {
    if (has_upto(node)) return node.type->layout;
    if (node.rows_like) return node.rows_like->type->layout;
    if (node.op->rows == RowRule::passed_on) return nullptr;
    for (const NodePtr& input : node.inputs) {
      if (has_upto(*input)) return input->type->layout;
    }
    return nullptr;
  }

 private:
  /// A group is a tree of these, which its root stands for.
  struct Member {
    const Node* node;
    Member* parent;
    Member* next_pending;
  };

  static bool has_upto(const Node& node) { return node.type->layout->has_upto; }

  void join_sources(const Node& node) {
    if (counted_by(node) == nullptr) return;
    if (node.rows_like) join(node, *node.rows_like);
    for (const NodePtr& input : node.inputs) {
      join(node, *input);
      if (node.op->rows == RowRule::passed_on) break;
    }
    if (node.op->role != Role::loop_variable || node.scope->loop_end.expired()) return;
    const LoopParts loop = LoopParts::of(*node.scope);
    join(node, *loop.initial(loop.index_of(node)));
    join(node, *loop.next(loop.index_of(node)));
  }

  void join(const Node& node, const Node& source) {
    if (!has_upto(source)) return;
    Member& root = root_of(member(source));
    root_of(member(node)).parent = &root;
  }

  Member& member(const Node& node) {
    if (Member* const known = members_.find({0, node.serial})) return *known;
    pending_ = &records_.make<Member>(&node, nullptr, pending_);
    pending_->parent = pending_;
    members_.set({0, node.serial}, pending_);
    return *pending_;
  }

  /// Halves the path as it goes, so that a long chain of nodes is not walked for each of them.
  static Member& root_of(Member& start) {
    Member* member = &start;
    while (member->parent != member) member = member->parent = member->parent->parent;
    return *member;
  }

  Pool records_;
  Index<Member> members_;
  Member* pending_ = nullptr;
};

}  // namespace typeflow::detail
