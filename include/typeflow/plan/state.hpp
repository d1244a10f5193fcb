#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/plan/node_cache.hpp>
#include <typeflow/system/bare_metal.hpp>

namespace typeflow::detail {

/// What a session remembers of one node from run to run.
struct NodeState : Payload {
  /// A variable's value. It is a view if the variable is bound to weights that are read where they lie.
  AlignedBytes value;
  bool initialized = false;
  /// It goes up whenever the value may change, which tells plans that what they computed from it is stale.
  std::uint64_t version = 0;
  /// How many runs that use the variable have stopped for a callback. Sessions that share it count here too.
  Atomic<int> interrupted_runs{0};
  /// How often a Print's condition has held, or a random node has drawn.
  std::uint64_t count = 0;
  /// For a variable that another session lends: the state there, which stands in for this one.
  NodeState* lent = nullptr;

  void begin_write() {
    if (interrupted_runs != 0)
      fail({"a callback tried to change a variable that the run which called it uses; change it after that run"});
    ++version;
  }
};

struct PrintJob;

/// Where a session's prints are redirected to. It is not a `std::function`, whose header is slow to compile.
struct PrintSink : Payload {
  virtual void take(std::string_view text) = 0;
  /// True if it has taken the values as they are, to make text of them later.
  virtual bool defers(const PrintJob&) { return false; }
};

class Demand;
class Draft;

/// Takes part in the making of each plan, between its passes. This is all that the planner knows of the debugger.
struct Inspector : Payload {
  virtual void before_demand(Demand&) {}
  virtual void before_steps(Draft&) {}
  virtual void before_schedule(Draft&) {}
};

/// All that a session shares with its callables.
class State : public Allocated {
 public:
  [[gnu::cold, gnu::noinline]] ~State() = default;

  /// Made on first use, with room for a value of `bytes`. It stays where it is while the node lives.
  NodeState& of(Node& node, std::size_t bytes = 0) {
    NodeState& state = own(node, bytes);
    return state.lent == nullptr ? state : *state.lent;
  }

  /// As `of`, for a variable that is about to be given a value from outside any plan.
  NodeState& to_write(Node& variable) {
    check_writable(variable);
    NodeState& state = own(variable, variable.type->layout->bytes);
    state.begin_write();
    return state;
  }

  bool is_bound(Node& variable) { return of(variable, variable.type->layout->bytes).value.is_view(); }

  bool knows(const Node& node) const { return nodes_.find({0, node.identity}) != nullptr; }

  /// For a variable that no plan uses yet.
  void bind(Node& variable, const void* weights) {
    NodeState& state = own(variable, 0);
    state.value = AlignedBytes::viewing(weights);
    state.initialized = true;
  }

  void check_writable(Node& variable) {
    if (is_bound(variable)) {
      fail_at(variable.origin, {"it is bound to weights that can only be read; initialize the other variables with "
                                "tf::variables_initializer, or streams with reset_streams"});
    }
    if (own(variable, variable.type->layout->bytes).lent == nullptr) return;
    fail_at(variable.origin, {"this Session shares it and can only read it; set it in the Session that shared it, "
                              "and initialize the others here with tf::variables_initializer"});
  }

  /// Makes this new state one that `borrow`s from `lender`, and draws other random numbers than it and its other
  /// borrowers do.
  void branch_from(const std::shared_ptr<State>& lender) {
    lender_ = lender;
    keeps_subnormals = lender->keeps_subnormals;
    random_stream = Digest{lender->random_stream, 0}.then(++lender->borrowers_).low;
  }

  /// Looks the variable up now, so that the lender is not touched later, when another thread may be using it.
  void borrow(Node& variable) { own(variable, 0).lent = &lender_->of(variable, variable.type->layout->bytes); }

  /// The plans of `Session::run`, by fetches and feeds.
  NodeCache plans;
  /// If set, takes the text of every Print and print in place of its stream.
  std::shared_ptr<PrintSink> print_sink;
  /// False for a `tf::function`, which has no Session to keep values in.
  bool holds_variables = true;
  bool keeps_subnormals = false;
  SerialSource serial_source;
  /// Mixed into the key of every random node.
  std::uint64_t random_stream = 0;
  /// The `SavedDraws` of the last checkpoint that was restored.
  std::unique_ptr<Payload> saved_draws;
  /// The pass that gives large steps to `threads` threads, if the Session asked for several.
  void (*spread_over_threads)(Draft&) = nullptr;
  std::uint32_t threads = 1;
  /// An `Inspector`, in a `debug::Session`.
  std::unique_ptr<Payload> inspector;

 private:
  [[gnu::cold, gnu::noinline]] NodeState& own(Node& node, std::size_t bytes) {
    const Digest key{0, node.identity};
    if (Payload* known = nodes_.find(key)) return static_cast<NodeState&>(*known);
    auto* const made = new NodeState;
    std::unique_ptr<Payload> owned(made);
    made->value = AlignedBytes(bytes);
    made->value.zeroed(bytes);
    const NodePtr owner = node.shared_from_this();
    nodes_.keep(key, {&owner, 1}, std::move(owned), sizeof(NodeState) + bytes);
    return *made;
  }

  NodeCache nodes_;
  std::shared_ptr<State> lender_;
  std::uint64_t borrowers_ = 0;
};

}  // namespace typeflow::detail
