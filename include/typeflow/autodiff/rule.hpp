#pragma once

#include <typeflow/graph/node.hpp>

namespace typeflow::detail {

class Backprop;

/// The types that carry the gradient of one loop variable through a backward loop.
struct CarriedTypes {
  const NodeType* variable;
  const NodeType* result;
  const NodeType* link;
};

/// How to differentiate any node of one type. It is worked out at compile time, and followed on the nodes.
struct Rule {
  const NodeType* forward = nullptr;
  /// The type that sums its gradient. Null where each use's gradient is pulled back by itself, which lets it fuse.
  const NodeType* sum = nullptr;
  /// Builds the gradients for the node's inputs, from `arguments`: its result and its operands. Null for a node that
  /// only routes values.
  void (*pullback)(Backprop&, Node&, const NodePtr& gradient, const NodePtr* arguments,
                   const NodeType* const* terms) = nullptr;
  /// The types of those gradients. Null if none is wanted.
  const NodeType* const* terms = nullptr;
  /// In a graph with loops: the Saved types through which the pullback sees its arguments.
  const NodeType* const* saved = nullptr;
  const CarriedTypes* carried = nullptr;
  /// A manifest or a loop lists the type, so a Link can be a term of its gradient.
  bool takes_links = false;
};

}  // namespace typeflow::detail
