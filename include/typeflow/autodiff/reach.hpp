#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <typeflow/building/operation.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/plan/index.hpp>
#include <typeflow/plan/pool.hpp>

namespace typeflow::detail {

constexpr bool is_float(const NodeType& type) {
  return type.layout->dtype == Dtype::float32 || type.layout->dtype == Dtype::float64;
}

/// Placeholders of one name are one input, whether they have a default or not.
constexpr bool are_namesakes(const NodeType& a, const NodeType& b) {
  return !a.op->feed_name.empty() && a.op->feed_name == b.op->feed_name && a.layout->dtype == b.layout->dtype &&
         std::equal(a.layout->extents, a.layout->extents + a.layout->rank, b.layout->extents,
                    b.layout->extents + b.layout->rank);
}

constexpr bool passes_gradient(const OpInfo& op, std::size_t operand) {
  return info_of(op).derivative.operands.contains(operand);
}

constexpr bool has_derivative(const OpInfo& op) { return info_of(op).has_pullback || routes_values(op.role); }

/// A term that can be built only when the backward pass has got to the scope where it is used.
struct WaitingTerm {
  const NodeType* type;
  NodePtr gradient;
  ScopePtr used_in;
  /// For the gradient of a saved value: the scope of the loop that it comes from.
  ScopePtr from;
};

/// The attributes of a node whose gradient does not reach all the nodes that its value was computed from.
struct Captures : Payload {
  Vector<NodePtr> captured;
};

/// A node that lies above the target of a gradient.
struct Reached {
  /// How a path from the target gets here.
  enum Way : std::uint8_t { open, past_missing_derivative, past_stop, way_count };

  Node* node = nullptr;
  bool visited[way_count]{};
  /// The node at which each way that is not open stopped being so.
  const Node* barrier[way_count]{};
  /// The gradients of its uses so far, and then their sum.
  Vector<NodePtr> terms{};
  NodePtr gradient{};
  Vector<WaitingTerm> waiting{};
  /// For a named node, those that were pulled back one by one instead.
  Vector<NodePtr> unsummed_terms{};
};

/// Finds, on the nodes themselves, where a gradient can flow. Types cannot tell: two variables of one shape share a
/// type.
class Reach {
 public:
  /// `base` is the scope in which the gradient is asked for. A loop around it is not differentiated.
  [[gnu::noinline]] Reach(Node& target, const Scope* base) : base_(base) { walk(target, Reached::open, nullptr); }

  /// For an `input` to which the pullback of `user` turns out to give no gradient.
  void block(const Node& user, Node& input) { walk(input, Reached::past_missing_derivative, &user); }

  /// Placeholders go by name, and come before all other nodes.
  [[gnu::noinline]] Reached& operator[](Node& node) {
    const Digest key = node.op->needs_feed ? Digest{0, node.type->digest.low} : Digest{node.serial, 0};
    if (Reached* const known = index_.find(key)) return *known;
    auto& made = records_.make<Reached>();
    made.node = &node;
    index_.set(key, &made);
    if (!node.op->feed_name.empty()) placeholders_.push_back(&made);
    return made;
  }

  /// `source` itself or, for a placeholder, all that have its name, dtype and shape.
  [[gnu::noinline]] Vector<const Reached*> namesakes(Node& source) {
    const Reached& own = (*this)[source];
    if (source.op->feed_name.empty()) return {&own};
    Vector<const Reached*> found;
    for (const Reached* placeholder : placeholders_) {
      if (are_namesakes(*placeholder->node->type, *source.type)) found.push_back(placeholder);
    }
    return found;
  }

  /// Newest first, so each node comes after all its users.
  void for_each_open(auto visit) const {
    index_.for_each_backwards([&](Reached& reached) {
      if (reached.visited[Reached::open]) visit(reached);
    });
  }

  bool is_differentiated_loop(const Scope& scope) const { return scope.repeats && !encloses(&scope, base_); }

  /// Throws where the gradient for `source` would silently lack a part, or be zero.
  [[gnu::noinline]] void check(Node& source, bool may_be_unconnected) {
    bool is_connected = false;
    const Node* stop = nullptr;
    for (const Reached* reached : namesakes(source)) {
      if (const Node* const barrier = reached->barrier[Reached::past_missing_derivative]) refuse(source, *barrier);
      is_connected = is_connected || reached->visited[Reached::open];
      if (stop == nullptr) stop = reached->barrier[Reached::past_stop];
    }
    if (is_connected || may_be_unconnected) return;
    fail_at(source.origin,
            {"no gradient reaches it: ", stop == nullptr ? "the target does not depend on it" : "it is stopped by ",
             stop == nullptr ? "" : describe(stop->origin),
             "; leave it out, or pass {.unconnected_gradients = tf::UnconnectedGradients::ZERO}"});
  }

 private:
  struct Visit {
    Node* node;
    Reached::Way way;
    const Node* barrier;
    const Visit* next;
  };

  [[noreturn]] void refuse(const Node& source, const Node& barrier) const {
    if (const std::string_view obstacle = loop_obstacle(barrier); !obstacle.empty())
      fail_at(barrier.origin, {obstacle});
    const OperationInfo& op = info_of(*barrier.op);
    const bool captures = op.derivative.has_captures && !barrier.as<Captures>().captured.empty();
    const std::string_view excuse =
        routes_values(op.role) ? "lies outside the block of tf::sequential that asks for it; take it after the call"
        : op.has_pullback && !captures
            ? "gives NoGradient for that operand; return its gradient, or zeros_like if that is truly zero"
            : op.derivative.excuse;
    fail_at(barrier.origin,
            {"the gradient for ", describe(source.origin), " would have to pass through this node, which ", excuse,
             ", or cut the path with tf::stop_gradient"});
  }

  [[gnu::noinline]] void walk(Node& start, Reached::Way way, const Node* barrier) {
    enqueue(start, way, barrier);
    while (pending_ != nullptr) {
      const Visit visit = *std::exchange(pending_, pending_->next);
      follow_inputs(*visit.node, visit.way, visit.barrier);
    }
  }

  void enqueue(Node& node, Reached::Way way, const Node* barrier) {
    if (way == Reached::open && !loop_obstacle(node).empty()) {
      way = Reached::past_missing_derivative;
      barrier = &node;
    }
    Reached& reached = (*this)[node];
    if (std::exchange(reached.visited[way], true)) return;
    reached.barrier[way] = barrier;
    pending_ = &(records_.make<Visit>() = {&node, way, barrier, pending_});
  }

  [[gnu::noinline]] void follow_inputs(Node& node, Reached::Way way, const Node* barrier) {
    if (way == Reached::open) open_loops_around(node);
    if (node.op->role == Role::loop_variable && is_differentiated_loop(*node.scope)) {
      const LoopParts loop = LoopParts::of(*node.scope);
      enqueue(*loop.initial(loop.index_of(node)), way, barrier);
      enqueue(*loop.next(loop.index_of(node)), way, barrier);
    }
    if (way == Reached::open && info_of(*node.op).derivative.has_captures) {
      for (const NodePtr& captured : node.as<Captures>().captured)
        enqueue(*captured, Reached::past_missing_derivative, &node);
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Node& input = *node.inputs[i];
      if (way != Reached::past_stop && (!passes_gradient(*node.op, i) || !is_float(*input.type))) {
        enqueue(input, Reached::past_stop, passes_gradient(*node.op, i) ? &input : &node);
      } else if (way == Reached::open && !has_derivative(*node.op)) {
        enqueue(input, Reached::past_missing_derivative, &node);
      } else {
        enqueue(input, way, barrier);
      }
    }
  }

  /// A loop's end and entry have no gradient, but mark where its backward loop starts and ends.
  void open_loops_around(const Node& node) {
    for (const Scope* scope = node.scope.get(); !encloses(scope, base_); scope = scope->parent.get()) {
      if (!scope->repeats) continue;
      (*this)[*scope->loop_end.lock()].visited[Reached::open] = true;
      (*this)[*LoopParts::of(*scope).entry()].visited[Reached::open] = true;
    }
  }

  /// Why no gradient can enter the loops around `node`, or nothing. That matters only if a source lies beyond them.
  /// A backward loop uses up what its forward loop put on tape, so it can run only once for each run of that.
  std::string_view loop_obstacle(const Node& node) const {
    for (const Scope* loop = node.scope.get(); !encloses(loop, base_); loop = loop->parent.get()) {
      if (!loop->repeats) continue;
      for (const Scope* scope = base_; !encloses(scope, loop); scope = scope->parent.get()) {
        if (!scope->repeats) continue;
        return "its loop runs once, but is differentiated inside a later loop; build it in that loop's body, or take "
               "the gradient before that loop";
      }
    }
    return {};
  }

  const Scope* base_;
  Pool records_;
  Index<Reached> index_;
  Vector<const Reached*> placeholders_;
  const Visit* pending_ = nullptr;
};

}  // namespace typeflow::detail
