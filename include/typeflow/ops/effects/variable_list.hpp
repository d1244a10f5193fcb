#pragma once

#include <array>
#include <boost/hana/accessors.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/building/define_function.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/effects/model_check.hpp>
#include <typeflow/ops/effects/model_parts.hpp>
#include <typeflow/ops/effects/model_walk.hpp>
#include <typeflow/ops/effects/variable.hpp>

// Lists the variables of whatever holds them: a model, an optimizer, or a tuple or container of those.
namespace typeflow {

template <class Holder>
struct pass_the_model_itself_as_no_tuple_can_hold_the_Variables_of;

namespace detail {

/// A variable whose type is not known, and the key that a checkpoint keeps it under.
struct KeyedVariable {
  String key;
  NodePtr memory;
  /// For an optimizer's slot: the variable that it belongs to, whose key goes before its own.
  NodePtr primary{};
};

using KeyedVariables = Vector<KeyedVariable>;

template <class... Xs>
constexpr bool has_expression(TypeList<Xs...>) {
  return sum_of({expression<Xs>...}) != 0;
}

/// The variables that a model has now, and the slots that its optimizers have whenever `keyed` is called.
class VariableList {
 public:
  explicit VariableList(KeyedVariables variables) : variables_(std::move(variables)) {}

  template <holds_variables X>
  explicit VariableList(const X& holder) {
    if constexpr (tuple<X>) {
      static_assert(!has_expression(PartTypes<X>{}),
                    "only a tf::Variable can be listed here, not the result of an operation");
    }
    walk_model(holder, {}, [this]<class Part>(const String& path, const Part& part) {
      if constexpr (form_of<Part> == Form::variable) {
        add(path, own_node(part).node_);
      } else if constexpr (form_of<Part> == Form::optimizer) {
        const auto copy =
            std::allocate_shared<Part>(Allocator<Part>{}, part);  // Copies of an optimizer share their slots.
        slots_.emplace_back(copy, &slots_of(*copy));
      }
    });
  }

  [[gnu::noinline]] KeyedVariables keyed() const {
    KeyedVariables all = variables_;
    for (const auto& slots : slots_) {
      for (const KeyedVariable& slot : *slots)
        all.push_back({slot.primary ? String({key_of(slot.primary), "/", slot.key}) : slot.key, slot.memory});
    }
    return all;
  }

 private:
  [[gnu::noinline]] void add(const String& path, const NodePtr& memory) {
    variables_.push_back({path.empty() ? memory->origin.name : path, memory});
  }

  std::string_view key_of(const NodePtr& memory) const {
    std::string_view key = memory->origin.name;
    for (const KeyedVariable& listed : variables_) {
      if (listed.memory == memory) key = listed.key;
    }
    return key;
  }

  KeyedVariables variables_;
  Vector<std::shared_ptr<const KeyedVariables>> slots_;
};

/// Every variable in `holder`, an optimizer's too.
template <holds_variables X>
KeyedVariables keyed_variables(const X& holder) {
  return VariableList(holder).keyed();
}

template <class X>
concept has_fixed_parts = form_of<X> == Form::reflected || reference_wrapper<X> || std::is_array_v<X> ||
                          requires { std::tuple_size<X>::value; };

template <class... Xs>
constexpr bool counts_are_fixed(TypeList<Xs...>) {
  return sum_of({!variable<Xs> && !has_fixed_parts<Xs> && reaches<Xs, Form::variable>...}) == 0;
}

template <class X>
using FlatVerdict = decltype(first_refusal(
    ModelVerdict<X>{},
    Require<counts_are_fixed(ReachableTypes<X>{}), pass_the_model_itself_as_no_tuple_can_hold_the_Variables_of<X>>{}));

template <class X>
auto flat_variables(const X& holder) {
  if constexpr (variable<X>) {
    return std::tuple<X>(holder);
  } else if constexpr (!reaches<X, Form::variable>) {
    return std::tuple{};
  } else if constexpr (form_of<X> == Form::reflected) {
    return hana::unpack(hana::accessors<X>(), [&](const auto&... member) {
      return std::tuple_cat(detail::flat_variables(hana::second(member)(holder))...);
    });
  } else if constexpr (reference_wrapper<X>) {
    return detail::flat_variables(holder.get());
  } else if constexpr (std::is_array_v<X>) {
    return [&]<std::size_t... Places>(std::index_sequence<Places...>) {
      return std::tuple_cat(detail::flat_variables(holder[Places])...);
    }(std::make_index_sequence<std::extent_v<X>>{});
  } else {
    return std::apply([](const auto&... part) { return std::tuple_cat(detail::flat_variables(part)...); }, holder);
  }
}

}  // namespace detail

/// Calls `visit(key, variable)` on each variable in `holder`. The key of one inside a struct or a map is its path,
/// such as `encoder.dense.kernel` or `blocks.0.bias`. That of any other is its name.
template <detail::holds_variables X, class Visitor>
  requires(!detail::refusal<detail::ModelVerdict<X>>)
void for_each_variable(const X& holder, Visitor&& visit) {
  detail::walk_model(holder, {}, [&]<class Part>(const detail::String& path, const Part& part) {
    if constexpr (detail::variable<Part>) visit(detail::join({path.empty() ? part.name() : path}), part);
  });
}
template <class X, class Visitor>
TYPEFLOW_REFUSING_OVERLOAD(for_each_variable, (detail::ModelVerdict<X>{}), const X&, Visitor&&);

/// `model` itself, whose paths now start with `name` in messages and in the debugger. Its checkpoints keep their keys.
template <class Model, class X = std::remove_cvref_t<Model>>
  requires(!detail::tensor_like<X> && detail::reaches<X, detail::Form::variable>)
Model named(Model&& model, std::string_view name) {
  if (name.empty()) detail::fail({"tf::named needs a name that is not empty"});
  detail::walk_model(model, name, [](const auto&, const auto&) {});
  return std::forward<Model>(model);
}

/// The same variables, in the same order, as a flat tuple.
template <class X>
  requires(!detail::refusal<detail::FlatVerdict<X>>)
auto variables_of(const X& holder) {
  detail::walk_model(holder, {}, [](const auto&, const auto&) {});  // Throws if the model hides a variable.
  return detail::flat_variables(holder);
}
template <class X>
TYPEFLOW_REFUSING_OVERLOAD(variables_of, (detail::FlatVerdict<X>{}), const X&);

}  // namespace typeflow
