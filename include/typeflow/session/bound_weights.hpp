#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

#include <typeflow/building/literal.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/plan/state.hpp>
#include <typeflow/session/session.hpp>

// Weights that kernels read where they lie, as in flash. No copy of them is made, not even a rearranged one.
namespace typeflow {

/// The numbers of one variable, under the key that a checkpoint would give it. It owns neither.
struct WeightView {
  std::string_view key;
  const detail::Layout* layout;
  const void* data;
};

/// `tf::weight_view<3, 2>("dense.kernel", numbers)`, for a flat array in row-major order.
template <std::size_t... Extents, dtype T, std::size_t Size>
constexpr WeightView weight_view(std::string_view key, const T (&numbers)[Size]) {
  constexpr std::size_t size = Shape<Extents...>::size;
  static_assert(Size == (size == 0 ? 1 : size), "the array must have as many elements as the shape");
  return {key, &detail::Spec<T, Shape<Extents...>>::layout, numbers};
}
template <std::size_t... Extents, dtype T, std::size_t Size>
WeightView weight_view(std::string_view, const T (&&)[Size]) = delete;

/// As `tf::constant`, but with no copy. `numbers` must outlive the node, and stay as they are.
template <std::size_t... Extents, dtype T, std::size_t Size>
auto constant_view(const T (&numbers)[Size], detail::Site site = detail::Site::current()) {
  auto constant = detail::build<detail::Constant<detail::Spec<T, Shape<Extents...>>>>(site);
  detail::attach<detail::ConstantValue>(*constant.node_).bytes =
      detail::AlignedBytes::viewing(weight_view<Extents...>({}, numbers).data);
  return constant;
}
template <std::size_t... Extents, dtype T, std::size_t Size>
void constant_view(const T (&&)[Size]) = delete;

struct BindOptions {
  /// Whether the model may have variables that no weight is given for. They stay ordinary variables.
  bool allow_missing = false;
  /// Whether there may be weights that no variable takes.
  bool allow_extra = false;
};

namespace detail {

/// Pairs variables with weights by their keys.
class Binding {
 public:
  Binding(const KeyedVariables& variables, Span<const WeightView> weights) : variables_(variables), weights_(weights) {}

  /// Every mismatch is found before the first variable is bound.
  [[gnu::cold, gnu::noinline]] void apply(State& state, BindOptions options) const {
    for (const KeyedVariable& variable : variables_) {
      if (const WeightView* const weight = weight_for(variable.key)) {
        check(state, variable, *weight);
      } else if (!options.allow_missing) {
        refuse(variable, {"has no weight; .allow_missing leaves such variables as they are"});
      }
    }
    for (const WeightView& weight : weights_) {
      if (weight_for(weight.key) != &weight) fail({"bind_weights: two weights have the key \"", weight.key, "\""});
      if (!options.allow_extra && !is_taken(weight))
        fail({"bind_weights: \"", weight.key, "\" belongs to no variable; .allow_extra skips such weights"});
    }
    for (const KeyedVariable& variable : variables_) {
      if (const WeightView* const weight = weight_for(variable.key)) state.bind(*variable.memory, weight->data);
    }
  }

 private:
  const WeightView* weight_for(std::string_view key) const {
    for (const WeightView& weight : weights_) {
      if (weight.key == key) return &weight;
    }
    return nullptr;
  }

  bool is_taken(const WeightView& weight) const {
    for (const KeyedVariable& variable : variables_) {
      if (variable.key == weight.key) return true;
    }
    return false;
  }

  void check(const State& state, const KeyedVariable& variable, const WeightView& weight) const {
    const Layout& layout = *variable.memory->type->layout;
    if (layout != *weight.layout)
      refuse(variable, {"is ", describe(layout), ", but its weight is ", describe(*weight.layout)});
    // Plans hold the address of its memory.
    if (state.knows(*variable.memory)) refuse(variable, {"is already in use; bind it first, in a new Session"});
    for (const KeyedVariable& earlier : Span(variables_.data(), std::size_t(&variable - variables_.data()))) {
      if (earlier.memory != variable.memory) {
        if (earlier.key == variable.key) refuse(variable, {"is the key of two variables; give each its own .name"});
      } else if (const WeightView* const tied = weight_for(earlier.key)) {
        if (std::memcmp(tied->data, weight.data, layout.bytes) != 0)
          refuse(variable, {"and \"", earlier.key, "\" are one variable, but have different weights"});
      }
    }
  }

  [[noreturn]] static void refuse(const KeyedVariable& variable, Pieces cause) {
    Words text = join({"bind_weights: \"", variable.key, "\" "});
    append(text, cause);
    fail({text});
  }

  const KeyedVariables& variables_;
  Span<const WeightView> weights_;
};

}  // namespace detail

/// Has `session` read the variables of `model` from `weights`, where they lie, and never assign them. It takes the
/// place of initializing or restoring. The numbers must outlive the Session and its callables.
template <detail::holds_variables Model>
void bind_weights(Session& session, const Model& model, std::span<const WeightView> weights, BindOptions options = {}) {
  detail::Binding(detail::keyed_variables(model), weights).apply(state_of(session), options);
}

}  // namespace typeflow
