#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <typeflow/graph/context.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/ops/values/fill.hpp>

namespace typeflow::detail {

/// The variables in which an optimizer keeps its state. Each is made when it is first asked for.
class Slots {
 public:
  /// The slot `name` of `primary`, which has its dtype and shape and starts as `initial` everywhere.
  template <class T, std::size_t... Extents>
  Variable<T, Extents...> of(const Variable<T, Extents...>& primary, const std::string& name, T initial = 0) {
    return find_or_make<T, Extents...>(own_node(primary).node_, name, initial, primary.trainable());
  }

  /// A scalar that belongs to no one variable.
  template <class T>
  Variable<T> shared(const std::string& name, T initial) {
    return find_or_make<T>(nullptr, name, initial, true);
  }

  const KeyedVariables& keyed() const { return keyed_; }

 private:
  /// A variable that is not trainable has an update by type, which never runs, so its slots are not kept.
  template <class T, std::size_t... Extents>
  Variable<T, Extents...> find_or_make(const NodePtr& primary, const std::string& name, T initial, bool is_kept) {
    using Slot = Variable<T, Extents...>;
    for (std::size_t i = 0; i < keyed_.size(); ++i) {
      if (keyed_[i].primary == primary && keyed_[i].key == name) return *static_cast<const Slot*>(handles_[i].get());
    }
    Context outermost;  // A training step may be built inside a loop.
    outermost.scope = nullptr;
    if (primary) outermost.name_scope = primary->origin.name_scope;
    Slot slot(fill<Extents...>(initial),
              {.trainable = false, .name = primary ? join({primary->origin.name, "/", name}) : name});
    if (is_kept) {
      keyed_.push_back({name, own_node(slot).node_, primary});
      handles_.push_back(std::make_shared<Slot>(slot));
    }
    return slot;
  }

  KeyedVariables keyed_;
  std::vector<std::shared_ptr<void>> handles_;
};

}  // namespace typeflow::detail
