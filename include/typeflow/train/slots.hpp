#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/graph/context.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/ops/values/fill.hpp>
#include <typeflow/plan/index.hpp>

namespace typeflow::detail {

/// The variables in which an optimizer keeps its state. Each is made when it is first asked for.
class Slots {
 public:
  /// The slot of `primary` that is called `name` and then `suffix`. It has the dtype and shape of `primary`, and starts
  /// as `initial` everywhere.
  template <class T, std::size_t... Extents>
  const Variable<T, Extents...>& of(const Variable<T, Extents...>& primary, std::string_view name,
                                    std::string_view suffix = {}, T initial = 0) {
    return slot<T, Extents...>(own_node(primary).node_, name, suffix, initial);
  }

  /// A scalar that belongs to no one variable.
  template <class T>
  const Variable<T>& shared(std::string_view name, std::string_view suffix, T initial) {
    return slot<T>(nullptr, name, suffix, initial);
  }

  const KeyedVariables& keyed() const { return keyed_; }

 private:
  /// Holds a Variable of any type.
  struct Slot : Payload {
    virtual const NodePtr& memory() const = 0;
  };

  template <class T, std::size_t... Extents>
  struct SlotOf : Slot {
    SlotOf(double initial, const VariableOptions& options)
        : variable(fill<Extents...>(static_cast<T>(initial)), options) {}
    const NodePtr& memory() const override { return own_node(variable).node_; }
    static Slot* make(double initial, const VariableOptions& options) { return new SlotOf(initial, options); }

    Variable<T, Extents...> variable;
  };

  template <class T, std::size_t... Extents>
  const Variable<T, Extents...>& slot(const NodePtr& primary, std::string_view name, std::string_view suffix,
                                      T initial) {
    using Held = SlotOf<T, Extents...>;
    return static_cast<const Held&>(find_or_make(primary, name, suffix, initial, &Held::make)).variable;
  }

  [[gnu::noinline]] const Slot& find_or_make(const NodePtr& primary, std::string_view name, std::string_view suffix,
                                             double initial, Slot* (*make)(double, const VariableOptions&)) {
    const String key({name, suffix});
    const Digest digest = digest_of(key).then(primary ? primary->identity : 0);
    if (const Slot* const known = by_key_.find(digest)) return *known;
    Context outermost;  // A training step may be built inside a loop.
    outermost.scope = nullptr;
    if (primary) outermost.place = primary->origin.named_in;
    std::unique_ptr<Slot> made(
        make(initial, {.trainable = false, .name = primary ? String({primary->origin.name, "/", key}) : key}));
    keyed_.push_back({key, made->memory(), primary});
    by_key_.set(digest, made.get());
    return *owned_.emplace_back(std::move(made));
  }

  KeyedVariables keyed_;
  std::vector<std::unique_ptr<Slot>> owned_;
  Index<const Slot> by_key_;
};

}  // namespace typeflow::detail
