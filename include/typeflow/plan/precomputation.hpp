#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/plan.hpp>
#include <typeflow/plan/state.hpp>
#include <typeflow/plan/variables.hpp>

// Work on weights happens once.
//
// A value is *steady* if it is a constant, a variable that the plan does not assign, or the result of a pure kernel on
// steady values, such as `w * scale`. Those kernels leave the plan's steps, and run before them only when one of their
// variables has a new version. What the other steps read of their results is kept; the rest passes through the arena.
// Weights that are read where they lie do not count as steady, since their owner has no room for a copy.
namespace typeflow::detail {

class Precomputation : public Prologue {
 public:
  /// Moves the steady steps to the front of the list, and returns its new first step.
  [[gnu::cold]] static DraftStep* hoist(Draft& draft, DraftStep* first) {
    Hoisting hoisting(draft);
    DraftStep** link = &first;
    while (*link != nullptr) {
      DraftStep& step = **link;
      drop_needless_copy(step);
      if (hoisting.is_steady(step)) {
        *link = step.next;
        hoisting.take(step);
      } else {
        hoisting.serve(step);
        link = &step.next;
      }
    }
    return hoisting.finish(first);
  }

  void run(Plan& plan) override {
    Sources changed = 0;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (sources_[i].state->version != sources_[i].version) [[unlikely]]
        changed |= bit_for(i);
    }
    if (changed != 0 || is_first_run_) [[unlikely]]
      refresh(plan, changed);
  }

 private:
  /// A set of variables, a bit for each. Past 64 they share bits, which can only make a step run needlessly.
  using Sources = std::uint64_t;

  static Sources bit_for(std::size_t source) { return Sources{1} << (source % 64); }

  /// A variable, and its version when the steps last ran.
  struct Source {
    const NodeState* state;
    std::uint64_t version;
  };

  /// A read of a variable that the plan does not assign is that variable's memory.
  static void drop_needless_copy(DraftStep& step) {
    Buffer* const read = step.operands.empty() ? nullptr : step.operands.back().buffer;
    if (read == nullptr || read->lender == nullptr || read->lender->variable->is_assigned) return;
    read->merged_into = std::exchange(read->lender, nullptr);
    step.kind = DraftStep::Kind::label;
  }

  [[gnu::noinline]] void refresh(Plan& plan, Sources changed) {
    for (std::size_t i = 0; i < triggers_.size(); ++i) {
      const Step& step = plan.precomputed_steps[i];
      if (is_first_run_ || (triggers_[i] & changed) != 0) step.kernel(step.arguments);
    }
    for (Source& source : sources_) source.version = source.state->version;
    is_first_run_ = false;
  }

  class Hoisting {
   public:
    explicit Hoisting(Draft& draft)
        : draft_(draft), sources_(draft.records.zeroed<Source>(draft.buffer_count).data()) {}

    bool is_steady(const DraftStep& step) const {
      const Task* const task = step.kernel_of;
      if (task == nullptr || task->node->op->is_effect || task->first_step != task->last_step) return false;
      if (task->rows != nullptr) return false;
      // A result that was merged lies in the caller's memory, or in a buffer that another branch writes too.
      if (output_of(step).merged_into != nullptr || output_of(step).bytes == 0) return false;
      std::size_t elements_read = 0;
      for (std::size_t i = 0; i < task->operands.size(); ++i) {
        if (!is_steady(step.operands[i].buffer->resolved())) return false;
        elements_read += task->operands[i]->layout().size;
      }
      // A broadcast is as quick to make again as to read, so it is not worth its memory.
      return task->layout().size <= 2 * elements_read + small_size || task->node->op->fuses_as == Fusing::product;
    }

    void take(DraftStep& step) {
      Buffer& output = output_of(step);
      for (const Value& operand : step.operands) output.sources |= sources_of(operand.buffer->resolved());
      output.is_steady = true;
      step.may_work_in_place = false;
      step.scope = nullptr;
      step.next = latest_;
      latest_ = &step;
      ++count_;
    }

    /// Keeps the results that an ordinary step reads.
    void serve(DraftStep& step) {
      pack_weights_of(step);
      for (const Value& operand : step.operands) {
        Buffer& buffer = operand.buffer->resolved();
        if (!buffer.is_steady || buffer.is_placed()) continue;
        buffer.cell = draft_.plan.records.make<AlignedBytes>(buffer.bytes).zeroed(buffer.bytes).cell();
        draft_.plan.precomputed_bytes += buffer.bytes;
      }
    }

    DraftStep* finish(DraftStep* first) {
      if (count_ == 0) return first;
      Plan& plan = draft_.plan;
      auto& made = plan.records.make<Precomputation>();
      made.sources_ = plan.records.zeroed<Source>(source_count_);
      for (std::size_t i = 0; i < source_count_; ++i) made.sources_[i] = sources_[i];
      made.triggers_ = plan.records.zeroed<Sources>(count_);
      plan.precomputation = &made;
      draft_.precomputed_count = count_;

      // From the last step back: a result that is not kept must be made again whenever a step that reads it runs.
      for (std::size_t i = count_; i-- != 0;) {
        DraftStep& step = *latest_;
        made.triggers_[i] = output_of(step).sources;
        for (const Value& operand : step.operands) {
          if (Buffer& buffer = operand.buffer->resolved(); !buffer.is_placed()) buffer.sources |= made.triggers_[i];
        }
        latest_ = step.next;
        step.next = first;
        first = &step;
      }
      std::size_t position = 0;
      for (DraftStep* step = first; step != nullptr; step = step->next) step->position = position++;
      return first;
    }

   private:
    static constexpr std::size_t small_size = 1024;

    /// It comes before the scratch memory.
    static Buffer& output_of(const DraftStep& step) { return *step.operands[step.operands.size() - 2].buffer; }

    static bool is_steady(const Buffer& buffer) {
      return buffer.variable == nullptr ? buffer.is_steady : !buffer.variable->is_assigned;
    }

    /// The variables behind a steady buffer.
    Sources sources_of(Buffer& buffer) {
      if (buffer.variable != nullptr && buffer.sources == 0) {
        buffer.sources = bit_for(source_count_);
        sources_[source_count_++].state = buffer.variable->state;
      }
      return buffer.sources;
    }

    /// A product that would rearrange a steady operand on each run is given it rearranged.
    void pack_weights_of(DraftStep& product) {
      const Task* const task = product.kernel_of;
      if (task == nullptr || task->recipe->packing == nullptr) return;
      const Packing& packing = *task->recipe->packing;
      Value& weights = product.operands[packing.operand];
      if (!is_steady(weights.buffer->resolved())) return;
      const Value packed = draft_.temporary(packing.bytes, nullptr);
      take(draft_.make_step(packing.run, {weights, packed, draft_.temporary(0, nullptr)}));
      weights = packed;
      product.step.arguments.is_packed = true;
      // A team's scratch memory is already cut into equal parts.
      if (Value& scratch = product.operands.back(); scratch.bytes == task->recipe->scratch_bytes)
        scratch = draft_.temporary(scratch.bytes - packing.spared_bytes, product.scope);
    }

    Draft& draft_;
    Source* sources_;
    std::size_t source_count_ = 0;
    /// The steps that were taken, as a list from the last to the first.
    DraftStep* latest_ = nullptr;
    std::size_t count_ = 0;
  };

  Span<Source> sources_;
  /// For each step, the variables that make it run.
  Span<Sources> triggers_;
  bool is_first_run_ = true;
};

}  // namespace typeflow::detail
