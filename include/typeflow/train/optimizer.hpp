#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/autodiff/gradients.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/train/hyperparameter.hpp>
#include <typeflow/train/slots.hpp>

namespace typeflow {

template <class Given>
struct an_optimizer_needs_float_Variables_not;
template <class Gradients, class Variables>
struct gradients_must_match_their_Variables;
template <class LossShape>
struct list_the_Variables_or_the_model_after_the_loss;

namespace detail {

/// The float variables of a tuple or a model.
template <holds_variables List>
auto float_variables(const List& var_list) {
  const auto if_float = []<class V>(const V& candidate) {
    if constexpr (std::floating_point<typename V::dtype>) {
      return std::tuple<V>(candidate);
    } else {
      return std::tuple{};
    }
  };
  return std::apply([&](const auto&... each) { return std::tuple_cat(if_float(each)...); }, variables_of(var_list));
}

template <class List>
using FloatVariables = decltype(detail::float_variables(std::declval<const List&>()));

template <class... Vs>
auto only_floats(TypeList<Vs...>)
    -> decltype((TypeList<>{} + ... +
                 std::conditional_t<std::floating_point<typename Vs::dtype>, TypeList<Vs>, TypeList<>>{}));

/// Their distinct types. A step is compiled once for each, however many variables have it.
template <class List>
using FloatVariableTypes = decltype(only_floats(VariableTypes<List>{}));

template <class List>
constexpr auto var_list_verdict() {
  if constexpr (holds_variables<List>) {
    return first_refusal(ModelVerdict<List>{},
                         Require < !has_expression(LeafTypes<List>{}) && FloatVariableTypes<List>::size != 0,
                         an_optimizer_needs_float_Variables_not < List >> {});
  } else {
    return Refusal<an_optimizer_needs_float_Variables_not<List>>{};
  }
}

template <class Loss, class List>
using MinimizeVerdict = decltype(first_refusal(GradientsVerdict<Loss>{}, var_list_verdict<List>()));

/// A tuple of gradients needs a number of variables that the compiler knows.
template <class Loss, class List>
using ComputeGradientsVerdict = decltype(first_refusal(MinimizeVerdict<Loss, List>{}, FlatVerdict<List>{}));

template <operands Gradients, class List>
constexpr auto apply_gradients_verdict() {
  using ListVerdict = decltype(first_refusal(var_list_verdict<List>(), FlatVerdict<List>{}));
  if constexpr (refusal<ListVerdict>) {
    return ListVerdict{};
  } else {
    using Given = decltype(specs_of(LeafTypes<Gradients>{}));
    using Wanted = decltype(specs_of(LeafTypes<FloatVariables<List>>{}));
    return Require<std::same_as<Given, Wanted>, gradients_must_match_their_Variables<Given, Wanted>>{};
  }
}

template <class Gradients, class List>
using ApplyGradientsVerdict = decltype(apply_gradients_verdict<Gradients, List>());

/// The variables that one step has met.
class StepVariables {
 public:
  /// False for a weight that two layers share, from its second path on. A list that repeats one is a mistake.
  [[gnu::noinline]] bool add(const NodePtr& memory, bool is_in_model) {
    if (seen_.find({0, memory->serial}) == nullptr) {
      seen_.set({0, memory->serial}, memory.get());
      return true;
    }
    if (!is_in_model) fail_at(memory->origin, {"it is listed twice for one optimizer step; list it once"});
    return false;
  }

 private:
  Index<const Node> seen_;
};

/// Calls `visit` once on each trainable float variable of `var_list`.
template <class List>
void for_each_trainable(const List& var_list, const auto& visit) {
  StepVariables met;
  walk_model(var_list, {}, [&]<class Part>(const String& path, const Part& part) {
    if constexpr (variable<Part>) {
      if constexpr (std::floating_point<typename Part::dtype>) {
        if (met.add(own_node(part).node_, !path.empty()) && part.trainable()) visit(part);
      }
    }
  });
}

/// A node that runs `updates`. Its type lists their `Kinds`, since only the running program knows how many there are.
template <class... Kinds>
auto group_of_updates(TypeList<Kinds...>, Vector<NodePtr> updates, Site site) {
  using Updates = NodeOf<Group, Kinds...>;
  auto step = handle_to<Updates>(make_node(DefinitionOf<Updates>::type, site, {}));
  if (updates.empty()) fail_at(step.node_->origin, {"none of the variables to optimize is trainable"});
  step.node_->inputs = std::move(updates);
  return step;
}

/// What every optimizer does alike. `Derived::updater()` gives a function from a gradient and its variable to the node
/// that updates that variable. Copies share their state.
template <class Derived, hyperparameter Rate>
class Optimizer {
 public:
  /// A node that takes one step against the gradient of `loss`. `var_list` is a variable, a tuple of them or a model.
  template <class Loss, class List>
    requires(!refusal<MinimizeVerdict<Loss, List>>)
  auto minimize(const Loss& loss, const List& var_list, Site site = Site::current()) const {
    const OnBehalfOf caller(site);
    auto pass = backward_pass(loss, var_list);
    const auto updater = static_cast<const Derived&>(*this).updater();
    const auto update = [&](const auto& variable) { return updater(pass->gradient_for(own_node(variable)), variable); };
    Vector<NodePtr> updates;
    for_each_trainable(var_list, [&](const auto& variable) { updates.push_back(update(variable).node_); });
    return group_of_updates(kinds_of(update, FloatVariableTypes<List>{}), std::move(updates), site);
  }
  template <class Loss, class List>
  auto minimize(const Loss&, const List&) const -> decltype(message_of(MinimizeVerdict<Loss, List>{}));
  template <class Loss>
  auto minimize(const Loss&) const -> list_the_Variables_or_the_model_after_the_loss<typename Loss::shape>;

  /// A tuple of (gradient, variable) tuples. The gradient of a variable that is not trainable is zero.
  template <class Loss, class List>
    requires(!refusal<ComputeGradientsVerdict<Loss, List>>)
  auto compute_gradients(const Loss& loss, const List& var_list, Site site = Site::current()) const {
    const OnBehalfOf caller(site);
    auto pass = backward_pass(loss, var_list);
    return map_leaves(float_variables(var_list), [&]<class V>(const V& variable) {
      // No gradient reaches a node of the variable's type that nothing uses.
      const auto source = variable.trainable() ? own_node(variable) : build<VariableMemory<SpecOf<V>>>(site);
      return std::tuple{pass->gradient_for(source), variable};
    });
  }
  template <class Loss, class List>
  auto compute_gradients(const Loss&, const List&) const -> decltype(message_of(ComputeGradientsVerdict<Loss, List>{}));
  template <class Loss>
  auto compute_gradients(const Loss&) const -> list_the_Variables_or_the_model_after_the_loss<typename Loss::shape>;

  /// A node that updates each trainable variable in place, from the gradient in the same position.
  template <class Gradients, class List>
    requires(!refusal<ApplyGradientsVerdict<Gradients, List>>)
  auto apply_gradients(const Gradients& gradients, const List& var_list, Site site = Site::current()) const {
    const OnBehalfOf caller(site);
    // Whatever is read is read before the first assignment.
    const auto flat =
        hana::unpack(leaves(gradients), [](const auto*... each) { return std::make_tuple(to_node(*each)...); });
    const auto updater = static_cast<const Derived&>(*this).updater();
    StepVariables met;
    Vector<NodePtr> updates;
    const auto kinds = zip_leaves(flat, float_variables(var_list), [&](const auto& gradient, const auto& variable) {
      if (met.add(own_node(variable).node_, !tuple<List>) && variable.trainable())
        updates.push_back(updater(gradient, variable).node_);
      return TypeList<decltype(updater(gradient, variable))>{};
    });
    return group_of_updates(decltype(joined_kinds(kinds)){}, std::move(updates), site);
  }
  template <class Gradients, class List>
  auto apply_gradients(const Gradients&, const List&) const
      -> decltype(message_of(ApplyGradientsVerdict<Gradients, List>{}));

  /// The same, from what `compute_gradients` returns, or from `std::pair`s.
  template <class... Pairs>
    requires((std::tuple_size<Pairs>::value == 2) && ...)
  auto apply_gradients(const std::tuple<Pairs...>& grads_and_vars, Site site = Site::current()) const {
    return std::apply(
        [&](const auto&... pair) {
          return apply_gradients(std::tie(std::get<0>(pair)...), std::tie(std::get<1>(pair)...), site);
        },
        grads_and_vars);
  }

  /// One pair, since C++ takes `std::tuple{std::pair{gradient, variable}}` for `std::tuple{gradient, variable}`.
  template <operand Gradient, variable V>
  auto apply_gradients(const std::tuple<Gradient, V>& grad_and_var, Site site = Site::current()) const {
    return apply_gradients(std::get<0>(grad_and_var), std::get<1>(grad_and_var), site);
  }

  /// There is no moving, so that no optimizer is ever without its state.
  Optimizer(const Optimizer&) = default;
  Optimizer& operator=(const Optimizer&) = default;
  ~Optimizer() = default;

  /// For the library, so that an optimizer can be listed for a Saver or an initializer.
  friend const KeyedVariables& slots_of(const Optimizer& optimizer) { return optimizer.slots_->keyed(); }

 protected:
  explicit Optimizer(Rate learning_rate) : learning_rate_(std::move(learning_rate)) {}

  /// The learning rate, read now, as a function of a variable to that variable's dtype.
  auto learning_rate() const { return in_dtype_of_each(learning_rate_); }

  Slots& slots() const { return *slots_; }

 private:
  /// The gradients of `loss` for the trainable variables, built and ready to be asked for.
  template <class List>
  static auto backward_pass(const auto& loss, const List& var_list) {
    const auto target = to_node(loss);
    const auto seeds = build_seeds(target, ones_like(target));
    using Sources = decltype(own_node_types(FloatVariableTypes<List>{}));
    auto pass = std::make_unique<BackwardPass<std::remove_const_t<decltype(seeds)>, Sources>>(seeds);
    for_each_trainable(var_list, [&](const auto& variable) { pass->add_source(own_node(variable).node_, false); });
    pass->run();
    return pass;
  }

  template <class Update, class... Vs>
  static TypeList<std::invoke_result_t<const Update&, const Vs&>...> kinds_of(const Update&, TypeList<Vs...>) {
    return {};
  }

  template <class... Kinds>
  static TypeList<Kinds...> joined_kinds(const std::tuple<TypeList<Kinds>...>&);

  Rate learning_rate_;
  std::shared_ptr<Slots> slots_ = std::make_shared<Slots>();
};

}  // namespace detail
}  // namespace typeflow
