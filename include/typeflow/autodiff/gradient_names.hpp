#pragma once

#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/labels.hpp>

// The gradient with respect to "layer/hidden" is called "gradients/layer/hidden".
namespace typeflow::detail {

inline constexpr std::string_view gradients_scope = "gradients/";

/// While it lives, new nodes belong to the derivative of `forward`, and take its line.
class InGradientOf : public Context {
 public:
  [[gnu::noinline]] explicit InGradientOf(const Node& forward)
      : path_({gradients_scope, forward.origin.name_scope}),
        purpose_(join({"in the gradient of ", title_of(forward.origin)})) {
    site = forward.origin.site;
    name_scope = path_;
    purpose = purpose_;
  }

 private:
  String path_;
  String purpose_;
};

/// A node of type `type`, with no inputs yet, that stands for the whole gradient with respect to `forward`.
[[gnu::noinline]] inline NodePtr make_gradient_node(const Node& forward, const NodeType& type, const ScopePtr& scope) {
  InGradientOf context(forward);
  context.scope = scope;
  NodePtr gradient = make_node(type, Site{}, {});
  gradient->origin.op = "gradient";
  gradient->origin.purpose = join({"of ", title_of(forward.origin)});
  gradient->origin.name = forward.origin.name;
  for (const Label* label = Label::first_of(forward); label != nullptr; label = label->following()) {
    if (!label->name.empty()) add_name(*gradient, gradients_scope, label->name);
  }
  return gradient;
}

/// For a gradient whose terms are pulled back one by one, so that no node holds it.
[[gnu::noinline]] inline void label_terms(const Node& forward, Span<const NodePtr> terms, const ScopePtr& scope) {
  const NodePtr sum = make_gradient_node(forward, *forward.type, scope);
  attach<TermCount>(*sum).terms = terms.size();
  for (const NodePtr& term : terms) Label::add_to(*term).term_of = sum;
}

}  // namespace typeflow::detail
