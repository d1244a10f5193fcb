#pragma once

#include <cstddef>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/plan/pool.hpp>
#include <typeflow/plan/state.hpp>
#include <typeflow/system/float_mode.hpp>

namespace typeflow::detail {

/// One kernel call or, with no kernel, a test that jumps to `target` unless its operand equals `when`.
struct Step {
  Kernel kernel;
  Arguments arguments;
  Step* target;
  bool when;
  /// Set on steps that check or mark a variable's initialization: they do nothing once this flag is true.
  const bool* idle_after;
  /// Its place once those steps are dropped.
  Step* moves_to;
};

/// Memory that the caller provides, or the arena. Steps hold its address, so that kernels load nothing else to find it,
/// and they are rewritten only when it moves.
struct Port {
  struct Use {
    void** slot;
    std::size_t offset;
    const Use* next;
  };

  void point_at(const void* memory) {
    if (memory == address) return;
    address = const_cast<void*>(memory);
    for (const Use* use = uses; use != nullptr; use = use->next)
      *use->slot = static_cast<std::byte*>(address) + use->offset;
  }

  void* address;
  const Use* uses;
};

class Plan;

/// Work that comes before a plan's steps. Only a program that needs one compiles it.
struct Prologue : Payload {
  virtual void run(Plan&) = 0;
};

/// A flat list of steps, and the memory they work in. Running it allocates nothing.
class Plan : public Payload {
 public:
  /// Before a run, the caller points these at each feed, and at room for each fetch.
  Span<Port> feeds;
  Span<Port> outputs;
  /// Its `RowCounts`, if some feed has an `upto` axis.
  Payload* row_counts = nullptr;

  [[gnu::always_inline]] void run() {
    if (float_mode.is_needless()) return run_steps();
    run_in_kernel_mode();
  }

  /// A plan has one set of ports and one arena, so this comes before its ports are pointed anywhere.
  void check_idle() const {
    if (is_interrupted_) fail({"a callback started the very run that called it; make that run after this one returns"});
  }

  std::size_t working_bytes() const { return arena_bytes + precomputed_bytes; }

  Span<Step> steps;
  Span<Step> precomputed_steps;
  Prologue* initialization_checks = nullptr;
  Prologue* precomputation = nullptr;
  /// The variables that the steps use, and those of them that they assign.
  Span<NodeState*> variables;
  Span<NodeState*> assigned_variables;
  FloatModeSwitch float_mode;
  Pool records;
  AlignedBytes arena;
  Port arena_port{};
  std::size_t arena_bytes = 0;
  std::size_t precomputed_bytes = 0;

 private:
  friend class Interruption;

  [[gnu::noinline]] void run_in_kernel_mode() {
    const InKernelMode flushing(float_mode);
    run_steps();
  }

  [[gnu::always_inline]] void run_steps() {
    if (has_prologue_) run_prologue();
    const Step* const end = steps.end();
    for (const Step* step = steps.begin(); step != end;) {
      if (step->kernel != nullptr) [[likely]] {
        step->kernel(step->arguments);
        ++step;
      } else {
        step = *step->arguments.get<const bool>(0) == step->when ? step + 1 : step->target;
      }
    }
  }

  [[gnu::noinline]] void run_prologue() {
    if (initialization_checks != nullptr) [[unlikely]]
      initialization_checks->run(*this);
    if (precomputation != nullptr) precomputation->run(*this);
    for (NodeState* variable : assigned_variables) variable->begin_write();
    has_prologue_ = initialization_checks != nullptr || precomputation != nullptr || !assigned_variables.empty();
  }

  bool has_prologue_ = true;
  bool is_interrupted_ = false;
};

/// While it lives, a run has stopped to call the user's code. That code has its own floating-point mode back, and may
/// run other plans, but may not change a variable under this one.
class Interruption {
 public:
  [[gnu::noinline]] explicit Interruption(Plan& plan) : plan_(plan) {
    plan.float_mode.leave();
    plan.is_interrupted_ = true;
    for (NodeState* variable : plan.variables) variable->interrupted_runs.fetch_add(1);
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  [[gnu::noinline]] ~Interruption() {
    for (NodeState* variable : plan_.variables) variable->interrupted_runs.fetch_add(-1);
    // Another plan may have precomputed from these just now, and the rest of this run may assign them.
    for (NodeState* variable : plan_.assigned_variables) ++variable->version;
    plan_.is_interrupted_ = false;
    plan_.float_mode.enter();
  }

 private:
  Plan& plan_;
};

}  // namespace typeflow::detail
