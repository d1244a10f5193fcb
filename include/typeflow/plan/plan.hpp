#pragma once

#include <cstddef>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/plan/pool.hpp>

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

/// Memory that the caller provides. Steps hold its address, so that kernels load nothing else to find it, and they are
/// rewritten only when it moves.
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

/// A flat list of steps, and the memory they work in. Running it allocates nothing.
class Plan : public Payload {
 public:
  /// Before a run, the caller points these at each feed, and at room for each fetch.
  Span<Port> feeds;
  Span<Port> outputs;
  /// Its `RowCounts`, if some feed has an `upto` axis.
  Payload* row_counts = nullptr;

  void run() {
    if (has_idle_steps_) [[unlikely]]
      drop_idle_steps();
    const Step* const end = end_;
    for (const Step* step = begin_; step != end;) {
      if (step->kernel != nullptr) [[likely]] {
        step->kernel(step->arguments);
        ++step;
      } else {
        step = *step->arguments.get<const bool>(0) == step->when ? step + 1 : step->target;
      }
    }
  }

  void set_steps(Span<Step> steps) {
    begin_ = steps.data();
    end_ = steps.data() + steps.size();
  }

  Span<const Step> steps() const { return {begin_, static_cast<std::size_t>(end_ - begin_)}; }

  Pool records;
  AlignedBytes arena;
  std::size_t arena_bytes = 0;

 private:
  /// A variable never becomes uninitialized again, so once all are initialized their checks can go for good.
  [[gnu::cold, gnu::noinline]] void drop_idle_steps() {
    for (const Step* step = begin_; step != end_; ++step) {
      if (step->idle_after != nullptr && !*step->idle_after) return;
    }
    has_idle_steps_ = false;

    Step* kept = begin_;
    for (Step* step = begin_; step != end_; ++step) {
      step->moves_to = kept;
      if (step->idle_after == nullptr) ++kept;
    }
    for (Step* step = begin_; step != end_; ++step) {
      if (step->kernel == nullptr) step->target = step->target == end_ ? kept : step->target->moves_to;
    }
    for (const Step* step = begin_; step != end_; ++step) {
      if (step->idle_after == nullptr) *step->moves_to = *step;
    }
    end_ = kept;
  }

  Step* begin_ = nullptr;
  Step* end_ = nullptr;
  bool has_idle_steps_ = true;
};

}  // namespace typeflow::detail
