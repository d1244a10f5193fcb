#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include <typeflow/core/string.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/graph/node.hpp>

// Names are text on nodes. No type holds one, so they change no kernel.
namespace typeflow::detail {

/// Something that a node is known as, beside the name in its Origin.
struct Label : Payload {
  /// A further name, and where it was given.
  String name;
  PlacePtr named_in;
  /// Or else a sum that the node is a term of, and that only a debugger computes. Its attributes are a `TermCount`.
  NodePtr term_of;
  std::unique_ptr<Payload> next;

  static const Label* first_of(const Node& node) { return static_cast<const Label*>(node.labels.get()); }
  const Label* following() const { return static_cast<const Label*>(next.get()); }

  [[gnu::noinline]] static Label& add_to(Node& node) {
    auto* const label = new Label;
    label->next.swap(node.labels);
    node.labels.reset(label);
    return *label;
  }
};

struct TermCount : Payload {
  std::size_t terms = 0;
};

/// The first name of a node is the one that messages use. A later one does not replace it.
[[gnu::noinline]] inline void add_name(Node& node, const PlacePtr& place, std::string_view name) {
  Origin& origin = node.origin;
  if (origin.name.empty()) {
    origin.named_in = place;
    origin.name = name;
    return;
  }
  bool is_known = origin.named_in == place && origin.name == name;
  for (const Label* label = Label::first_of(node); label != nullptr; label = label->following())
    is_known = is_known || (label->named_in == place && label->name == name);
  if (is_known) return;
  Label& label = Label::add_to(node);
  label.named_in = place;
  label.name = name;
}

/// While it lives, new nodes are in the name scope `name`, inside the current one.
class NameScope : Context {
 public:
  [[gnu::noinline]] explicit NameScope(std::string_view name) {
    if (!name.empty()) enter<Named>(place, name);
  }

 private:
  struct Named : Place {
    Named(const PlacePtr& around, std::string_view name)
        : Place(around), prefix({name, name.ends_with('/') ? "" : "/"}) {}

    void add_to(Address& address) const override {
      append(address.scope, {prefix});
      append(address.name_scope, {prefix});
    }

    String prefix;
  };
};

}  // namespace typeflow::detail
