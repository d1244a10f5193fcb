#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <typeflow/autodiff/gradient_names.hpp>
#include <typeflow/autodiff/reach.hpp>
#include <typeflow/autodiff/replay.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/ops/control/loop.hpp>

namespace typeflow::detail {

class Backprop;

/// The types that carry the gradient of one loop variable through a backward loop.
struct CarriedTypes {
  const NodeType* variable;
  const NodeType* into_body;
  const NodeType* result;
};

/// Builds the gradients for a node's inputs.
struct Pullback {
  /// Null if there are none.
  void (*run)(Backprop&, Node&, const NodePtr& gradient, const NodeType* const* terms);
  /// Their types.
  const NodeType* const* terms;
};

/// How to differentiate any node of one type. It is worked out at compile time.
struct Rule {
  const NodeType* forward;
  /// The type that sums its gradient. Null where each use's gradient is pulled back by itself, which lets it fuse.
  const NodeType* sum;
  Pullback pullback;
  const CarriedTypes* carried;
};

/// Builds the backward nodes, from the newest forward node to the oldest. Nothing here is a template.
///
/// A node's gradient is built in that node's scope, so the gradient of a branch runs only if the branch did. A loop
/// gets a backward loop, whose scopes retrace the forward ones.
class Backprop {
 public:
  [[gnu::noinline]] Backprop(Span<const Rule> rules, const NodePtr& target)
      : base_(Context::current() == nullptr ? nullptr : Context::current()->scope),
        target_(target),
        reach_(*target, base_.get()) {
    for (const Rule& rule : rules) rules_.set(rule.forward->digest, &rule);
  }

  void add_source(Node& source, bool may_be_unconnected) {
    check_visible(source, base_.get());
    reach_.check(source, may_be_unconnected);
  }

  [[gnu::noinline]] void run() {
    reach_.for_each_open([this](Reached& reached) {
      Node& node = *reached.node;
      if (&node == target_.get()) return pull_back(node, nullptr);
      if (node.type->layout->dtype == Dtype::none)
        return node.inputs.empty() ? close_loop() : open_loop(LoopParts(node));
      if (!reached.unsummed_terms.empty()) label_terms(node, reached.unsummed_terms, scope_for(node.scope));
      if (reached.terms.empty() || is_carried(node)) return;
      reached.gradient = sum_terms(reached, scope_for(node.scope));
      pull_back(node, reached.gradient);
    });
  }

  /// A node of type `sum` that holds the gradient for `source`, which is zero if none came.
  [[gnu::noinline]] NodePtr gradient_of(Node& source, const NodeType& sum) {
    reach_.check(source, true);  // A pullback may have blocked a path since.
    const NodePtr& gradient = reach_[source].gradient;
    return gradient ? gradient : make_node(sum, *sum.op, source.origin.site, {});
  }

  /// A scope does not own its loop's end, so the gradients must.
  const std::vector<NodePtr>& loop_ends() const { return loop_ends_; }

  /// Records `term` as the gradient of one use of `node`.
  [[gnu::noinline]] void contribute(Node& node, const NodePtr& term) {
    const Rule* const rule = rules_.find(node.type->digest);
    if (rule == nullptr) return;
    if (rule->sum != nullptr) return reach_[node].terms.push_back(term);
    if (!node.origin.name.empty()) reach_[node].unsummed_terms.push_back(term);
    pull_back(node, term);
  }

  /// In place of `contribute`, where the pullback of `user` has no gradient for `input`.
  void withhold(const Node& user, Node& input) { reach_.block(user, input); }

  /// Hands `gradient` on to `input`, if the scope `used_in` runs.
  [[gnu::noinline]] void relay(Node& input, const ScopePtr& used_in, const NodeType& gate, const NodePtr& gradient) {
    if (!reach_[input].visited[Reached::open]) return;  // It is in a loop that no gradient enters.
    Context context;
    context.scope = innermost(scope_for(used_in), gradient);
    contribute(input, make_node(gate, *gate.op, Site{}, {&gradient}));
  }

 private:
  /// The backward scope that retraces a forward one.
  struct Retraced {
    ScopePtr scope;
  };

  /// A backward loop that is being built, and the forward variables whose gradients it carries.
  struct OpenLoop {
    LoopParts forward;
    LoopBuilder backward;
    std::vector<NodePtr> variables{};
    std::vector<NodePtr> gradients{};
    OpenLoop* outer = nullptr;
  };

  bool is_carried(const Node& node) const {
    return node.op->role == Role::loop_variable && reach_.is_differentiated_loop(*node.scope);
  }
  const Rule& rule_of(const Node& node) const { return *rules_.find(node.type->digest); }

  static ScopePtr innermost(const ScopePtr& scope, const NodePtr& gradient) {
    if (!gradient) return scope;
    const Scope* const forward = scope && scope->retraces ? scope->retraces.get() : scope.get();
    const bool is_inside = encloses(scope.get(), gradient->scope.get()) || retracing(forward, gradient->scope.get());
    return is_inside ? gradient->scope : scope;
  }

  [[gnu::noinline]] void pull_back(Node& node, const NodePtr& gradient) {
    const Rule* const rule = rules_.find(node.type->digest);
    if (rule == nullptr || rule->pullback.run == nullptr) return;
    InGradientOf context(node);
    context.scope = innermost(scope_for(node.scope), gradient);
    rule->pullback.run(*this, node, gradient, rule->pullback.terms);
  }

  [[gnu::noinline]] NodePtr sum_terms(Reached& reached, const ScopePtr& scope) const {
    NodePtr sum = make_gradient_node(*reached.node, *rule_of(*reached.node).sum, scope);
    sum->inputs = std::exchange(reached.terms, {});
    return sum;
  }

  static Digest key_of(const ScopePtr& scope) { return {0, reinterpret_cast<std::uintptr_t>(scope.get())}; }

  void retrace(const ScopePtr& forward, const ScopePtr& backward) {
    backward->retraces = forward;
    retraced_.set(key_of(forward), &(records_.make<Retraced>() = {backward}));
  }

  /// Where the gradients of the nodes of `forward` are built.
  [[gnu::noinline]] ScopePtr scope_for(const ScopePtr& forward) {
    if (encloses(forward.get(), base_.get())) return base_;
    if (const Retraced* const known = retraced_.find(key_of(forward))) {
      return forward->repeats ? scope_for(LoopParts::of(*forward).body()) : known->scope;
    }
    Context context;
    context.scope = scope_for(forward->parent);
    if (context.scope == forward->parent) return forward;
    // The branch is retraced in a backward loop, or in the later branch or loop that asks for the gradient.
    const NodeType& taped = DefinitionOf<NodeOf<RetracedGuard>>::type;
    const NodePtr guard =
        is_in_differentiated_loop(*forward) ? make_node(taped, *taped.op, Site{}, {&forward->guard}) : forward->guard;
    retrace(forward, open_scope(guard, forward->when));
    return scope_for(forward);
  }

  bool is_in_differentiated_loop(const Scope& scope) const {
    return reach_.is_differentiated_loop(scope) || (scope.parent && is_in_differentiated_loop(*scope.parent));
  }

  /// The terms that a variable has so far are those of its result, and its backward variable starts from them.
  [[gnu::noinline]] void open_loop(const LoopParts& forward) {
    InGradientOf context(forward.end());
    context.scope = scope_for(forward.end().scope);
    std::vector<NodePtr> variables;
    std::vector<NodePtr> initials;
    for (std::size_t i = 0; i < forward.size(); ++i) {
      Reached& variable = reach_[*forward.variable(i)];
      if (!variable.visited[Reached::open]) continue;
      variables.push_back(forward.variable(i));
      initials.push_back(sum_terms(variable, context.scope));
    }

    open_ = &records_.make<OpenLoop>(forward, LoopBuilder(*forward.entry()->type, Site{}, SIZE_MAX), variables,
                                     std::vector<NodePtr>{}, open_);
    LoopBuilder& backward = open_->backward;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      open_->gradients.push_back(backward.add_variable(*rule_of(*variables[i]).carried->variable, initials[i]));
    }
    const NodeType& rewind = DefinitionOf<NodeOf<Rewind>>::type;
    const NodePtr condition = make_node(rewind, *rewind.op, Site{}, {});
    condition->inputs.push_back(forward.body()->parent->loop_end.lock());
    condition->scope = backward.head();
    backward.set_condition(condition);
    retrace(forward.body()->parent, backward.head());
    retrace(forward.body(), backward.body());

    for (std::size_t i = 0; i < variables.size(); ++i) {
      relay(*forward.next(forward.index_of(*variables[i])), forward.body(), *rule_of(*variables[i]).carried->into_body,
            open_->gradients[i]);
    }
  }

  /// The terms that a variable has gathered since are its backward variable's next value.
  [[gnu::noinline]] void close_loop() {
    OpenLoop& loop = *std::exchange(open_, open_->outer);
    const InGradientOf context(loop.forward.end());
    for (const NodePtr& variable : loop.variables)
      loop.backward.add_next(sum_terms(reach_[*variable], loop.backward.body()));
    const NodePtr end = loop.backward.finish(DefinitionOf<BackwardEnd>::type);
    for (std::size_t i = 0; i < loop.variables.size(); ++i) {
      const Node& variable = *loop.variables[i];
      contribute(*loop.forward.initial(loop.forward.index_of(variable)),
                 leave_loop(*rule_of(variable).carried->result, loop.gradients[i], end, end->scope));
    }
    loop_ends_.push_back(end);
    loop_ends_.push_back(loop.forward.body()->parent->loop_end.lock());
  }

  std::vector<NodePtr> loop_ends_;
  ScopePtr base_;
  NodePtr target_;
  Reach reach_;
  Index<const Rule> rules_;
  Pool records_;
  Index<Retraced> retraced_;
  OpenLoop* open_ = nullptr;
};

}  // namespace typeflow::detail
