#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/plan/node_cache.hpp>

namespace typeflow::detail {

/// What a session remembers of one node from run to run.
struct NodeState : Payload {
  /// A variable's value.
  AlignedBytes value;
  bool initialized = false;
  /// How often a Print has printed, or a random node has drawn.
  std::uint64_t count = 0;
};

/// Where a session's prints are redirected to. It is not a `std::function`, whose header is slow to compile.
struct PrintSink : Payload {
  virtual void take(std::string_view text) = 0;
};

/// All that a session shares with its callables.
class State {
 public:
  /// Made on first use, with room for a value of `bytes`. It stays where it is while the node lives.
  [[gnu::noinline]] NodeState& of(Node& node, std::size_t bytes = 0) {
    const Digest key{0, node.serial};
    if (Payload* known = nodes_.find(key)) return static_cast<NodeState&>(*known);
    auto* const made = new NodeState;
    std::unique_ptr<Payload> owned(made);
    made->value = AlignedBytes(bytes);
    const NodePtr owner = node.shared_from_this();
    nodes_.keep(key, {&owner, 1}, std::move(owned), sizeof(NodeState) + bytes);
    return *made;
  }

  /// The plans of `Session::run`, by fetches and feeds.
  NodeCache plans;
  /// If set, takes the text of every Print and print in place of its stream.
  std::shared_ptr<PrintSink> print_sink;
  /// False for a `tf::function`, which has no Session to keep values in.
  bool holds_variables = true;

 private:
  NodeCache nodes_;
};

}  // namespace typeflow::detail
