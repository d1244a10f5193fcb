#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/autodiff/gradient_names.hpp>
#include <typeflow/autodiff/mirror.hpp>
#include <typeflow/autodiff/reach.hpp>
#include <typeflow/autodiff/rule.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/ops/control/cond.hpp>
#include <typeflow/ops/control/loop.hpp>
#include <typeflow/ops/control/loop_rows.hpp>

namespace typeflow::detail {

/// Builds the backward nodes, from the newest forward node to the oldest, so each has all the terms of its gradient
/// when its turn comes. Nothing here is a template: the Rules say which types to give the nodes.
class Backprop {
 public:
  [[gnu::noinline]] Backprop(Span<const Rule> rules, NodePtr target)
      : mirror_(Context::current() == nullptr ? nullptr : Context::current()->scope),
        target_(std::move(target)),
        reach_(*target_, mirror_.base()) {
    for (const Rule& rule : rules) rules_.set(rule.forward->digest, &rule);
  }

  void add_source(Node& source, bool may_be_unconnected) {
    if (source.op->feed_name.empty()) check_visible(source, mirror_.base());
    reach_.check(source, may_be_unconnected);
  }

  [[gnu::noinline]] void run() {
    Context context;
    context.importer = &mirror_;
    reach_.for_each_open([this](Reached& reached) { visit(reached); });
  }

  /// A node of type `sum` that holds the gradient for `source`, which is zero if none came.
  [[gnu::noinline]] NodePtr gradient_of(Node& source, const NodeType& sum) {
    reach_.check(source, true);  // A pullback may have blocked a path since.
    const NodePtr& gradient = reach_[source].gradient;
    return gradient ? gradient : with_rows_of(source, make_node(sum, source.origin.site, {}));
  }

  /// The same for all placeholders of the name of `source`, which are one input.
  [[gnu::noinline]] NodePtr gradient_of_namesakes(Node& source, const NodeType& sum) {
    reach_.check(source, true);
    NodePtr total = with_rows_of(source, make_node(sum, source.origin.site, {}));
    Index<const NodePtr> in_build_order;
    for (const Reached* namesake : reach_.namesakes(source)) {
      if (namesake->gradient) in_build_order.set({0, namesake->gradient->serial}, &namesake->gradient);
    }
    in_build_order.for_each([&](const NodePtr& term) { add_term(*total, term); });
    return total;
  }

  /// Records `term` as the gradient of one use of `node`.
  [[gnu::noinline]] void contribute(Node& node, const NodePtr& term) {
    const Rule* const rule = rule_of(node);
    if (rule == nullptr) return;
    if (term->op->role == Role::loop_result && term->inputs.size() == 1) place_rows(term);
    if (rule->sum != nullptr) return reach_[node].terms.push_back(term);
    if (!node.origin.name.empty()) reach_[node].unsummed_terms.push_back(term);
    pull_back(node, *rule, term);
  }

  /// In place of `contribute`, where the pullback of `user` has no gradient for `input`.
  void withhold(const Node& user, Node& input) { reach_.block(user, input); }

 private:
  /// A backward loop that is being built.
  struct OpenLoop {
    LoopParts forward;
    LoopBuilder backward;
    /// The forward variables that a gradient reaches, and the backward variables that carry their gradients.
    Vector<NodePtr> variables{};
    Vector<NodePtr> gradients{};
    /// Terms that are complete only when the loop has ended: the rows that it stacks.
    Vector<NodePtr> results{};
    /// Nodes that were built during the forward loop but lie outside it. Their turn comes after it.
    Vector<Reached*> outsiders{};
    OpenLoop* outer = nullptr;
  };

  /// `rows` is the gradient of what a scan reads. Its backward loop completes it, unless the gradient was asked for
  /// inside the scan, where it is that of one iteration.
  void place_rows(const NodePtr& rows) {
    Node& stack = *rows->inputs[0];
    if (stack.scope.get() != mirror_.base()) return open_->results.push_back(rows);
    attach<OneRowOnly>(stack);
    rows->scope = stack.scope;
  }

  const Rule* rule_of(const Node& node) const { return rules_.find(node.type->digest); }

  [[gnu::noinline]] void visit(Reached& reached) {
    Node& node = *reached.node;
    if (&node == target_.get()) return pull_back(node, *rule_of(node), nullptr);
    if (open_ != nullptr && &node == open_->forward.entry().get()) return close_loop();
    if (open_ != nullptr && !encloses(open_->forward.head(), node.scope.get()))
      return open_->outsiders.push_back(&reached);
    if (node.op->role == Role::loop_end) return open_loop(LoopParts(node));

    for (const WaitingTerm& term : reached.waiting) {
      InGradientOf context(node);
      if (!term.from) pass_on(node, *term.type, term.gradient, term.used_in);
      if (term.from)
        contribute(node, Mirror::cross(*term.type, term.gradient, term.from, mirror_.scope_for(term.used_in)));
    }
    if (!reached.unsummed_terms.empty()) label_terms(node, reached.unsummed_terms, mirror_.scope_for(node.scope));
    if (reached.terms.empty()) return;
    if (node.op->role == Role::loop_variable && reach_.is_differentiated_loop(*node.scope)) return;

    // The gradient of the rows that a loop stacks comes whole from outside it, and stays there.
    const ScopePtr own = mirror_.scope_for(node.scope);
    const ScopePtr& first = reached.terms.front()->scope;
    const bool stays_outside = reached.terms.size() == 1 && outermost_loop(own.get(), first.get()) != nullptr &&
                               encloses(first.get(), own.get()) && open_ != nullptr;
    reached.gradient = sum_terms(reached, stays_outside ? ScopePtr(first) : own);
    pull_back(node, *rule_of(node), reached.gradient);
  }

  [[gnu::noinline]] NodePtr sum_terms(Reached& reached, const ScopePtr& scope) const {
    NodePtr sum = with_rows_of(*reached.node, make_gradient_node(*reached.node, *rule_of(*reached.node)->sum, scope));
    for (const NodePtr& term : std::exchange(reached.terms, {})) add_term(*sum, term);
    return sum;
  }

  /// A sum of no terms has nothing else to tell it how many of its rows are live.
  static NodePtr with_rows_of(Node& forward, NodePtr sum) {
    if (forward.type->layout->has_upto) sum->rows_like = forward.shared_from_this();
    return sum;
  }

  static void add_term(Node& sum, const NodePtr& term) {
    sum.inputs.push_back(term);
    if (outermost_loop(term->scope.get(), sum.scope.get()) == nullptr) return;
    (sum.attributes ? sum.as<KeptLoops>() : attach<KeptLoops>(sum)).keep(term->scope.get(), sum.scope.get());
  }

  /// Where a node of the forward scope `forward` hands on `gradient`. One that is not summed goes on where it is.
  ScopePtr scope_for(const ScopePtr& forward, const NodePtr& gradient) {
    const ScopePtr own = mirror_.scope_for(forward);
    return !gradient || encloses(gradient->scope.get(), own.get()) ? own : gradient->scope;
  }

  [[gnu::noinline]] void pull_back(Node& node, const Rule& rule, const NodePtr& gradient) {
    if (rule.terms == nullptr) return;
    InGradientOf context(node);
    context.scope = scope_for(node.scope, gradient);
    if (rule.pullback == nullptr) return route(node, **rule.terms, gradient);

    Vector<NodePtr> arguments(1, node.shared_from_this());
    arguments.insert(arguments.end(), node.inputs.begin(), node.inputs.end());
    for (std::size_t i = 0; rule.saved != nullptr && rule.saved[i] != nullptr; ++i)
      arguments[i] = mirror_.saved(arguments[i], *rule.saved[i]);
    rule.pullback(*this, node, gradient, arguments.data(), rule.terms);
  }

  /// The pullback of a node that only routes values: its gradient goes the way that they came, as a node of `type`.
  [[gnu::noinline]] void route(Node& node, const NodeType& type, const NodePtr& gradient) {
    const Role role = node.op->role;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Node& input = *node.inputs[i];
      if (!is_float(*input.type)) continue;
      if (role == Role::link) {
        link(node, input, type, gradient, input.scope);
      } else if (role == Role::saved && node.attributes) {
        reach_[input].waiting.push_back({&type, gradient, node.as<Crossing>().from, gradient->scope});
      } else if (role == Role::sum && !encloses(input.scope.get(), node.scope.get())) {
        reach_[input].waiting.push_back({&type, gradient, input.scope, nullptr});
      } else {
        pass_on(input, type, gradient, role == Role::choice ? Cond::scope_of_use(node, i) : node.scope);
      }
    }
  }

  /// Hands `gradient` on to `input`, if the forward scope `used_in` runs.
  [[gnu::noinline]] void pass_on(Node& input, const NodeType& type, const NodePtr& gradient, const ScopePtr& used_in) {
    if (!reach_[input].visited[Reached::open]) return;  // It is in a loop that no gradient enters.
    Context context;
    context.scope = scope_for(used_in, gradient);
    contribute(input, make_node(type, Site{}, {&gradient}));
  }

  /// The same, for a use that no type shows. Only a type that a manifest lists expects such a term.
  void link(const Node& user, Node& input, const NodeType& type, const NodePtr& gradient, const ScopePtr& used_in) {
    const Rule* const rule = rule_of(input);
    if (rule == nullptr || !rule->takes_links) return withhold(user, input);
    pass_on(input, type, gradient, used_in);
  }

  /// The terms that a variable has so far are those of its result, and its backward variable starts from them.
  [[gnu::noinline]] void open_loop(const LoopParts& forward) {
    InGradientOf context(forward.end());
    context.scope = mirror_.scope_for(forward.end().scope);
    Vector<NodePtr> variables;
    Vector<NodePtr> initials;
    for (std::size_t i = 0; i < forward.size(); ++i) {
      Reached& variable = reach_[*forward.variable(i)];
      if (!variable.visited[Reached::open] || rule_of(*variable.node) == nullptr) continue;
      variables.push_back(forward.variable(i));
      initials.push_back(sum_terms(variable, context.scope));
    }

    open_ = &records_.make<OpenLoop>(forward, LoopBuilder(*forward.entry()->type, Site{}, forward.head()->iterations),
                                     variables, Vector<NodePtr>{}, Vector<NodePtr>{}, Vector<Reached*>{}, open_);
    LoopBuilder& backward = open_->backward;
    for (std::size_t i = 0; i < variables.size(); ++i)
      open_->gradients.push_back(backward.add_variable(*rule_of(*variables[i])->carried->variable, initials[i]));
    const NodePtr condition = make_node(DefinitionOf<NodeOf<IterationLeft>>::type, Site{}, {});
    condition->inputs.push_back(forward.head()->loop_end.lock());
    condition->scope = backward.head();
    backward.set_condition(condition);
    mirror_.pair(forward.body()->parent, backward.head());
    mirror_.pair(forward.body(), backward.body());

    for (std::size_t i = 0; i < variables.size(); ++i) {
      const Node& variable = *variables[i];
      link(variable, *forward.next(forward.index_of(variable)), *rule_of(variable)->carried->link, open_->gradients[i],
           forward.body());
    }
  }

  /// The terms that a variable has gathered since are its backward variable's next value.
  [[gnu::noinline]] void close_loop() {
    OpenLoop& loop = *std::exchange(open_, open_->outer);
    const InGradientOf context(loop.forward.end());
    for (const NodePtr& variable : loop.variables)
      loop.backward.add_next(sum_terms(reach_[*variable], loop.backward.body()));
    const NodePtr end = loop.backward.finish(DefinitionOf<BackwardEnd>::type);
    ends_.push_back(end);
    for (const NodePtr& result : loop.results) {
      result->serial = ++last_serial;
      result->inputs.push_back(end);
    }
    for (std::size_t i = 0; i < loop.variables.size(); ++i) {
      const Node& variable = *loop.variables[i];
      const CarriedTypes& types = *rule_of(variable)->carried;
      link(variable, *loop.forward.initial(loop.forward.index_of(variable)), *types.link,
           leave_loop(*types.result, loop.gradients[i], end, end->scope), loop.forward.end().scope);
    }
    for (Reached* outsider : loop.outsiders) visit(*outsider);
  }

  /// A scope does not own its loop's end, so these are held until the nodes that need them do.
  Vector<NodePtr> ends_;
  Mirror mirror_;
  NodePtr target_;
  Reach reach_;
  Index<const Rule> rules_;
  Pool records_;
  OpenLoop* open_ = nullptr;
};

}  // namespace typeflow::detail
