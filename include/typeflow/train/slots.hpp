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
#include <typeflow/plan/index.hpp>

namespace typeflow::detail {

/// The variables in which an optimizer keeps its state. Each is made when it is first asked for.
class Slots {
 public:
  /// The slot `name` of `primary`, which has its dtype and shape and starts as `initial` everywhere.
  template <class T, std::size_t... Extents>
  Variable<T, Extents...> of(const Variable<T, Extents...>& primary, const std::string& name, T initial = 0) {
    return find_or_make<T, Extents...>(own_node(primary).node_, name, initial);
  }

  /// A scalar that belongs to no one variable.
  template <class T>
  Variable<T> shared(const std::string& name, T initial) {
    return find_or_make<T>(nullptr, name, initial);
  }

  const KeyedVariables& keyed() const { return keyed_; }

 private:
  template <class T, std::size_t... Extents>
  Variable<T, Extents...> find_or_make(const NodePtr& primary, const std::string& name, T initial) {
    using Slot = Variable<T, Extents...>;
    const Digest key = digest_of(name).then(primary ? primary->identity : 0);
    if (const void* const known = by_key_.find(key)) return *static_cast<const Slot*>(known);
    Context outermost;  // A training step may be built inside a loop.
    outermost.scope = nullptr;
    if (primary) outermost.name_scope = primary->origin.name_scope;
    Slot slot(fill<Extents...>(initial),
              {.trainable = false, .name = primary ? join({primary->origin.name, "/", name}) : name});
    keyed_.push_back({name, own_node(slot).node_, primary});
    by_key_.set(key, handles_.emplace_back(std::make_shared<Slot>(slot)).get());
    return slot;
  }

  KeyedVariables keyed_;
  std::vector<std::shared_ptr<void>> handles_;
  Index<void> by_key_;
};

}  // namespace typeflow::detail
