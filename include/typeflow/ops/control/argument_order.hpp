#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include <typeflow/building/operand.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/plan/index.hpp>

// Nodes that are built among the arguments of one call run from left to right, on every compiler.
//
// Effects run in the order of their serial numbers, and in `group(minimize(loss, w), assign(w, w / 2))` g++ builds the
// second argument first. Such a compiler evaluates a last, defaulted argument before all others. So `ArgumentOrder` is
// one: it sets some numbers aside, and the function later hands them to the nodes that were built since, argument by
// argument. A compiler that goes from left to right makes it last, and then there is nothing to renumber.
namespace typeflow {

template <class...>
struct over_16_arguments_have_no_order_so_pass_one_std_tuple_in_braces;

namespace detail {

class ArgumentOrder {
 public:
  ArgumentOrder() : before_(last_serial.fetch_add(set_aside)), next_(before_ + 1) {}
  ArgumentOrder(const ArgumentOrder&) = delete;
  ArgumentOrder& operator=(const ArgumentOrder&) = delete;
  ~ArgumentOrder() {
    // Gives the numbers back if no node was built.
    std::uint64_t untouched = before_ + set_aside;
    last_serial.compare_exchange_strong(untouched, before_);
  }

  void left_to_right(const auto&... arguments) {
    if (last_serial != before_ + set_aside) (append(arguments), ...);
  }

 private:
  static constexpr std::uint64_t set_aside = std::uint64_t{1} << 22U;

  /// Puts the new nodes of `argument` after those of the arguments so far. Among themselves they keep their order.
  template <class X>
  void append(const X& argument) {
    if constexpr (operands<X>) {
      Vector<NodePtr> roots;
      for_each_leaf(argument, [&]<class Leaf>(const Leaf& leaf) {
        if constexpr (node_like<Leaf>) roots.push_back(own_node(leaf).node_);
      });
      renumber(roots);
    }
  }

  /// Takes along all that they need, so that every node still comes after its inputs, and a loop stays in one piece.
  [[gnu::cold, gnu::noinline]] void renumber(Vector<NodePtr>& pending) {
    Index<Node> found;
    Index<const Scope> loops;
    while (!pending.empty()) {
      const NodePtr node = pending.back();
      pending.pop_back();
      if (node == nullptr || node->serial <= before_ + set_aside || found.find({0, node->serial}) != nullptr) continue;
      found.set({0, node->serial}, node.get());
      for (const NodePtr& input : node->inputs) pending.push_back(input);
      if (node->op->role == Role::variable && node->attributes)
        pending.push_back(node->as<VariableRecord>().initial_value);
      for (const Scope* scope = node->scope.get(); scope != nullptr; scope = scope->parent.get()) {
        pending.push_back(scope->guard);
        const NodePtr end = scope->loop_end.lock();
        if (!end || loops.find({0, end->serial}) != nullptr) continue;
        loops.set({0, end->serial}, scope);
        pending.push_back(end);
        for (const std::weak_ptr<Node>& inside : scope->contents) pending.push_back(inside.lock());
      }
    }
    found.for_each([&](Node& node) {
      if (next_ > before_ + set_aside)
        fail_at(node.origin, {"millions of nodes were built among one call's arguments; build them before the call"});
      node.serial = next_++;
    });
  }

  std::uint64_t before_;
  std::uint64_t next_;
};

/// How many arguments of these deduced types are temporaries that hold nodes.
template <class... Xs>
inline constexpr std::size_t temporaries_among =
    (std::size_t{0} + ... + (!std::is_reference_v<Xs> && any_node<LeafTypes<Xs>> ? 1U : 0U));

/// No parameter can follow a pack, so a function that takes an `ArgumentOrder` spells out this many before it.
inline constexpr std::size_t most_ordered_arguments = 16;

template <class... Xs>
concept too_many_to_order = sizeof...(Xs) > most_ordered_arguments&& temporaries_among<Xs...> > 1;

}  // namespace detail
}  // namespace typeflow

// The types and the parameters of such a function, of which `Absent` fills those that are not given. typeflow.hpp
// undefines these macros.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define TYPEFLOW_ORDERED_TYPES(Absent)                                                                               \
  class X1, class X2, class X3 = Absent, class X4 = Absent, class X5 = Absent, class X6 = Absent, class X7 = Absent, \
  class X8 = Absent, class X9 = Absent, class X10 = Absent, class X11 = Absent, class X12 = Absent,                  \
  class X13 = Absent, class X14 = Absent, class X15 = Absent, class X16 = Absent
// NOLINTEND(bugprone-macro-parentheses)
#define TYPEFLOW_ORDERED_PARAMETERS                                                                                  \
  X1&& x1, X2&& x2, X3&& x3 = {}, X4&& x4 = {}, X5&& x5 = {}, X6&& x6 = {}, X7&& x7 = {}, X8&& x8 = {},              \
  X9&& x9 = {}, X10&& x10 = {}, X11&& x11 = {}, X12&& x12 = {}, X13&& x13 = {}, X14&& x14 = {}, X15&& x15 = {},      \
  X16&& x16 = {}, detail::ArgumentOrder&& order = {}
#define TYPEFLOW_ORDERED(x)                                                                                          \
  x##1, x##2, x##3, x##4, x##5, x##6, x##7, x##8, x##9, x##10, x##11, x##12, x##13, x##14, x##15, x##16
// clang-format on
