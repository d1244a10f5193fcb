#pragma once

#include <cstdint>
#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/labels.hpp>

// The gradient with respect to "layer/hidden" is called "gradients/layer/hidden".
namespace typeflow::detail {

inline constexpr std::string_view gradients_scope = "gradients/";

/// The derivative of what lies in `outer`.
struct GradientPlace : Place {
  GradientPlace(const PlacePtr& around, const char* words, const Node& of)
      : Place(around), relation(words), forward(of.origin), identity(of.identity) {}

  void add_to(Address& address) const override {
    address.scope.insert(0, gradients_scope);
    address.name_scope.insert(0, gradients_scope);
    address.purpose = join({relation, title_of(forward)});
    address.derived_from = identity;
  }

  void note_variable(const PlacePtr&) override {}

  const char* relation;
  Origin forward;
  std::uint64_t identity;
};

/// While it lives, new nodes belong to the derivative of `forward`, and take its line.
struct InGradientOf : Context {
  [[gnu::noinline]] explicit InGradientOf(const Node& forward, const char* relation = "in the gradient of ") {
    const Origin& origin = forward.origin;
    site = origin.site;
    enter<GradientPlace>(origin.built_in ? origin.built_in : origin.named_in, relation, forward);
  }
};

/// A node of type `type`, with no inputs yet, that stands for the whole gradient with respect to `forward`.
[[gnu::noinline]] inline NodePtr make_gradient_node(const Node& forward, const NodeType& type, const ScopePtr& scope) {
  InGradientOf context(forward, "of ");
  context.scope = scope;
  NodePtr gradient = make_node(type, Site{}, {});
  gradient->origin.op = "gradient";
  const auto name_after = [&](const PlacePtr& named_in, std::string_view name) {
    if (name.empty()) return;
    if (context.place && named_in != context.place->outer) context.enter<GradientPlace>(named_in, "of ", forward);
    add_name(*gradient, context.place, name);
  };
  name_after(forward.origin.named_in, forward.origin.name);
  for (const Label* label = Label::first_of(forward); label != nullptr; label = label->following())
    name_after(label->named_in, label->name);
  return gradient;
}

/// For a gradient whose terms are pulled back one by one, so that no node holds it.
[[gnu::noinline]] inline void label_terms(const Node& forward, Span<const NodePtr> terms, const ScopePtr& scope) {
  const NodePtr sum = make_gradient_node(forward, *forward.type, scope);
  attach<TermCount>(*sum).terms = terms.size();
  for (const NodePtr& term : terms) Label::add_to(*term).term_of = sum;
}

}  // namespace typeflow::detail
