#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <typeflow/autodiff/gradients.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/ops/elementwise/cast.hpp>
#include <typeflow/train/slots.hpp>

namespace typeflow::detail {

template <class Given>
struct an_optimizer_needs_float_Variables_not;
template <class Gradients, class Variables>
struct gradients_must_match_their_Variables;
template <class LossShape>
struct list_the_Variables_or_the_model_after_the_loss;

/// A plain number, or a scalar node such as a placeholder or a schedule.
template <class X>
concept hyperparameter =
    operand<X> && SpecAlone<X>::shape::rank == 0 && (number<X> || std::floating_point<typename X::dtype>);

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

template <class... Xs>
constexpr bool lists_no_expression(TypeList<Xs...>) {
  return !(expression<Xs> || ...);
}

template <class List>
constexpr auto var_list_verdict() {
  if constexpr (holds_variables<List>) {
    return Require<lists_no_expression(LeafTypes<List>{}) && std::tuple_size_v<FloatVariables<List>> != 0,
                   an_optimizer_needs_float_Variables_not<List>>{};
  } else {
    return Refusal<an_optimizer_needs_float_Variables_not<List>>{};
  }
}

template <class Loss, class List>
using MinimizeVerdict = decltype(first_refusal(GradientsVerdict<Loss>{}, var_list_verdict<List>()));

template <operands Gradients, class List, class Given = decltype(specs_of(LeafTypes<Gradients>{})),
          class Wanted = decltype(specs_of(LeafTypes<FloatVariables<List>>{}))>
using ApplyGradientsVerdict = decltype(first_refusal(
    var_list_verdict<List>(),
    Require<std::same_as<Given, Wanted>, gradients_must_match_their_Variables<Given, Wanted>>{}));

/// What every optimizer does alike. `Derived::updater()` gives a function from a gradient and its variable to the node
/// that updates that variable. Copies share their state.
template <class Derived, hyperparameter Rate>
class Optimizer {
 public:
  /// A node that takes one step against the gradient of `loss`. `var_list` is a variable, a tuple of them or a model.
  template <class Loss, class List>
    requires(!refusal<MinimizeVerdict<Loss, List>>)
  auto minimize(const Loss& loss, const List& var_list, Site site = Site::current()) const {
    const auto variables = float_variables(var_list);
    return apply_gradients(trainable_gradients(loss, variables, site), variables, site);
  }
  template <class Loss, class List>
  auto minimize(const Loss&, const List&) const -> typename MinimizeVerdict<Loss, List>::message;
  template <class Loss>
  auto minimize(const Loss&) const -> list_the_Variables_or_the_model_after_the_loss<typename Loss::shape>;

  /// A tuple of (gradient, variable) tuples. The gradient of a variable that is not trainable is zero.
  template <class Loss, class List>
    requires(!refusal<MinimizeVerdict<Loss, List>>)
  auto compute_gradients(const Loss& loss, const List& var_list, Site site = Site::current()) const {
    const auto variables = float_variables(var_list);
    return zip_leaves(trainable_gradients(loss, variables, site), variables,
                      [](const auto& gradient, const auto& variable) { return std::tuple{gradient, variable}; });
  }
  template <class Loss, class List>
  auto compute_gradients(const Loss&, const List&) const -> typename MinimizeVerdict<Loss, List>::message;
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
    const auto variables = float_variables(var_list);
    auto step = group(zip_leaves(flat, variables, static_cast<const Derived&>(*this).updater()));
    keep_trainable(*step.node_, variables);
    return step;
  }
  template <class Gradients, class List>
  auto apply_gradients(const Gradients&, const List&) const -> typename ApplyGradientsVerdict<Gradients, List>::message;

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

  /// For the library, so that an optimizer can be listed for a Saver or an initializer.
  friend const KeyedVariables& slots_of(const Optimizer& optimizer) { return optimizer.slots_->keyed(); }

 protected:
  explicit Optimizer(Rate learning_rate) : learning_rate_(std::move(learning_rate)) {}

  /// The learning rate, read now, as a function of a variable to that variable's dtype.
  auto learning_rate() const {
    if constexpr (number<Rate>) {
      return [rate = learning_rate_]<class V>(const V&) { return static_cast<typename V::dtype>(rate); };
    } else {
      return [rate = to_node(learning_rate_)]<class V>(const V&) { return cast<typename V::dtype>(rate); };
    }
  }

  Slots& slots() const { return *slots_; }

 private:
  /// A variable that is not trainable is replaced by a node of its type that nothing uses.
  static auto trainable_gradients(const auto& loss, const auto& variables, Site site) {
    const auto target = to_node(loss);
    Reach reach(*checked(target.node_), Context::current() == nullptr ? nullptr : Context::current()->scope.get());
    const auto sources = map_leaves(variables, [&]<class V>(const V& variable) {
      if (!variable.trainable()) return build<VariableMemory<SpecOf<V>>>(site);
      reach.check(*own_node(variable).node_, false);
      return own_node(variable);
    });
    return gradients(target, sources, {.unconnected_gradients = UnconnectedGradients::ZERO}, site);
  }

  /// `step` has one input for each variable. Those of the variables that are not trainable go, and so never run.
  static void keep_trainable(Node& step, const auto& variables) {
    std::vector<NodePtr> kept;
    std::vector<NodePtr> updated;
    std::size_t index = 0;
    for_each_leaf(variables, [&](const auto& variable) {
      const NodePtr& update = step.inputs[index++];
      const NodePtr& memory = own_node(variable).node_;
      for (const NodePtr& earlier : updated) {
        if (earlier == memory) fail_at(memory->origin, {"it is listed twice for one optimizer step; list it once"});
      }
      updated.push_back(memory);
      if (variable.trainable()) kept.push_back(update);
    });
    if (kept.empty()) fail_at(step.origin, {"none of the variables to optimize is trainable"});
    step.inputs = std::move(kept);
  }

  Rate learning_rate_;
  std::shared_ptr<Slots> slots_ = std::make_shared<Slots>();
};

}  // namespace typeflow::detail
