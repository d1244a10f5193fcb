#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <typeflow/debug/gradient_sum.hpp>
#include <typeflow/debug/probe.hpp>
#include <typeflow/ops/effects/assign.hpp>
#include <typeflow/plan/draft.hpp>

namespace typeflow::detail::debugger {

/// What the probes of one plan keep. The plan owns it.
struct Probes {
  std::deque<Probe> probes;
  std::deque<GradientSum> sums;
  Iterations iterations;
  Blame blame;
  NameSet given_names;

  static void restart(const Arguments& arguments) {
    Probes& all = *static_cast<Probes*>(arguments.context);
    for (GradientSum& sum : all.sums) sum.restart();
    all.iterations.restart();
    all.blame.restart();
  }
};

/// Adds the debugger's steps to a draft. They are ordinary steps, so the later passes keep what they read alive.
class Probing {
 public:
  static void add_to(Draft& draft, Listeners& listeners) {
    Probing probing(draft, listeners);
    Node* first = nullptr;
    draft.tasks.for_each([&](Task& task) {
      if (first == nullptr) first = task.node;
      probing.visit(task);
    });
    for (const auto& [sum, terms] : probing.terms_) probing.add_up(*sum, terms);
    if (first != nullptr) probing.add_step(probing.add_task(0, *first), nullptr, &Probes::restart, &probing.all_);
  }

 private:
  /// A task, and the one among whose steps its probe goes.
  struct Placed {
    Task* task;
    Task* host;
  };

  Probing(Draft& draft, Listeners& listeners)
      : draft_(draft), listeners_(listeners), all_(draft.plan.records.make<Probes>()) {
    draft.tasks.for_each([&](const Task& task) {
      for (std::string& name : names_of(*task.node)) all_.given_names.insert(std::move(name));
      for (const Scope* scope = task.scope(); scope != nullptr; scope = scope->parent.get()) {
        if (scope->repeats) loops_[LoopParts::of(*scope).entry().get()] = scope;
      }
    });
  }

  void visit(Task& task) {
    const Node& node = *task.node;
    if (const auto loop = loops_.find(&node); loop != loops_.end()) open_loops_.push_back(loop->second);
    if (!open_loops_.empty() && &LoopParts::of(*open_loops_.back()).end() == &node) open_loops_.pop_back();
    if (is_variable(node) || !(has_value(node) || node.op->is_action) || is_filled_across_iterations(task)) return;

    Task& host = host_of(task);
    Probe& probe = add_probe(task);
    if (&host == &task) {
      draft_.emit_first(task, &Probe::before).step.arguments.context = &probe;
    } else {
      add_step(host, task.scope(), &Probe::before, &probe);
    }
    if (!has_value(node)) return;
    add_step(host, task.scope(), &Probe::after, &probe, operands_for(probe, task));
    for (const Label* label = Label::first_of(node); label != nullptr; label = label->following()) {
      if (label->term_of) terms_[label->term_of.get()].push_back({&task, &host});
    }
  }

  /// The rows that a scan stacks are not all there until its loop ends, where another node stands for them.
  static bool is_filled_across_iterations(const Task& task) {
    return task.runs && task.recipe->kernel != nullptr && task.first_step != nullptr && task.feed == nullptr &&
           task.value.buffer->scope != task.scope();
  }

  /// A node that was built during a loop, but does not belong to it, is looked at once, when the loop has ended.
  Task& host_of(Task& task) const {
    for (const Scope* loop : open_loops_) {
      if (!encloses(loop, task.scope())) return *draft_.task_of(LoopParts::of(*loop).end());
    }
    return task;
  }

  Probe& add_probe(const Task& task) {
    return all_.probes.emplace_back(draft_.plan, listeners_, all_.blame, task,
                                    all_.iterations.counter_for(draft_, task.scope()), all_.given_names);
  }

  std::vector<Value> operands_for(Probe& probe, Task& task) {
    std::vector<Value> operands{task.value};
    if (!probe.needs_inputs()) return operands;
    for (const Task* input : task.operands) {
      Value value = input->value;
      if (is_variable(*input->node)) {
        if (task.node->op->role == Role::assignment) continue;  // It ignores the old value, and there may be none.
        value = draft_.temporary(value.bytes, task.scope());
        draft_.emit_first(task, &copy_kernel, {input->value, value}).step.arguments.bytes = value.bytes;
      }
      probe.add_input(*input);
      operands.push_back(value);
    }
    return operands;
  }

  /// A run that needs only some terms of a gradient does not compute that gradient.
  void add_up(Node& node, const std::vector<Placed>& terms) {
    if (terms.size() != node.as<TermCount>().terms) return;
    for (const Scope* scope = node.scope.get(); scope != nullptr; scope = scope->parent.get()) {
      if (scope->guard && draft_.task_of(*scope->guard) == nullptr) return;
    }
    Task& task = add_task(node.serial, node);
    task.live = terms.front().task->live;
    GradientSum& sum = all_.sums.emplace_back(add_probe(task), task.live_layout());
    for (const auto& [term, host] : terms) add_step(*host, term->scope(), &GradientSum::add, &sum, {term->value});
    add_step(task, task.scope(), &GradientSum::finish, &sum);
  }

  Task& add_task(std::uint64_t serial, Node& node) {
    auto& task = draft_.records.make<Task>();
    task.node = &node;
    draft_.tasks.set({0, serial}, &task);
    return task;
  }

  void add_step(Task& host, const Scope* scope, Kernel kernel, void* context, const std::vector<Value>& operands = {}) {
    DraftStep& step = draft_.emit(host, kernel);
    step.scope = scope;
    step.step.arguments.context = context;
    step.operands = draft_.records.zeroed<Value>(operands.size());
    std::copy(operands.begin(), operands.end(), step.operands.begin());
  }

  Draft& draft_;
  Listeners& listeners_;
  Probes& all_;
  /// The scope of each loop, by its entry, and those that the visit is inside of.
  std::map<const Node*, const Scope*> loops_;
  std::vector<const Scope*> open_loops_;
  std::map<Node*, std::vector<Placed>> terms_;
};

}  // namespace typeflow::detail::debugger
