#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <typeflow/building/build.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/partial_write.hpp>

// The gradient of `gather` is some rows, scattered into a table of zeros. Where a variable has no other gradient, an
// optimizer takes the rows themselves and never makes that table, so a step costs what was gathered.
//
// Variables of one shape share a type. So types only tell whether a gradient may be sparse, and the nodes decide.
namespace typeflow::detail {

/// The parts of a gradient, as it comes from the backward pass, that only add up its terms or hand them on.
constexpr bool collects_terms(Role role) {
  return role == Role::sum || role == Role::scaffolding || role == Role::link || role == Role::with_manifest;
}

/// A variable's gradient is the sum for its reads, and each of those the sum for its uses. Any sum further on belongs
/// to something that was computed from the variable.
inline constexpr int sums_above_a_variable = 2;

constexpr bool may_be_sparse(const NodeType& gradient, int sums = sums_above_a_variable) {
  const Role role = gradient.op->role;
  if (role == Role::sum) --sums;
  for (std::size_t i = 0; i != gradient.arity && sums >= 0 && collects_terms(role); ++i) {
    if (may_be_sparse(*gradient.operands[i], sums)) return true;
  }
  return role == Role::scattered_rows;
}

/// Lists the rows and then the positions of each term of `gradient`. False if a term is of another kind, or does not
/// run exactly once whenever `scope` does.
[[gnu::cold]] inline bool list_sparse_terms(const Node& gradient, const Scope* scope, Vector<NodePtr>& terms,
                                            int sums = sums_above_a_variable) {
  const Role role = gradient.op->role;
  if (role == Role::sum) --sums;
  if (sums < 0 || gradient.inputs.empty() || !encloses(gradient.scope.get(), scope)) return false;
  if (role == Role::scattered_rows) {
    terms.insert(terms.end(), gradient.inputs.begin(), gradient.inputs.end());
    return terms.back()->type->layout->dtype == dtype_code<std::int32_t>;
  }
  if (!collects_terms(role)) return false;
  for (const NodePtr& input : gradient.inputs) {
    if (!list_sparse_terms(*input, scope, terms, sums)) return false;
  }
  return true;
}

/// Applies an optimizer's `Rule` to the rows that have a gradient. Its operands are the memory of a variable and of its
/// slots, and the learning rate; the inputs after those are the terms.
///
/// `Rule::apply(rate, g, w, slots...)` changes the Packs `w` and `slots`. It gets the sum of a row's gradients, unless
/// `Rule::is_linear` says that one at a time comes to the same.
template <class Rule, std::size_t Variables>
struct UpdateRows : Computed {
  static constexpr auto traits = Traits{
      .name = "sparse update", .role = Role::update, .is_effect = true, .is_action = true, .rows = RowRule::passed_on};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer(auto... /*operands*/) { return {}; }

  struct Attributes : Payload {
    Rule rule;
  };

  /// A row of the variable, and one gradient for it.
  struct Pick {
    std::size_t row;
    std::size_t order;
    const void* gradient;
  };

  /// What the step keeps: the layout of each term's live positions, and room for all their picks.
  struct Work {
    Rule rule;
    Span<const Layout*> positions;
    Pick* picks;
  };

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Span<const Layout*> positions = draft.plan.records.zeroed<const Layout*>((task.operands.size() - terms) / 2);
    std::size_t most_picks = 0;
    for (std::size_t i = 0; i != positions.size(); ++i) {
      const Task& term = *task.operands[terms + 2 * i + 1];
      positions[i] = term.value.live == nullptr ? &term.layout() : term.value.live;
      most_picks += term.layout().size;
    }
    Pick* const picks = draft.plan.records.zeroed<Pick>(most_picks).data();
    emit_partial_write(draft, task, Variables).step.arguments.context =
        &draft.plan.records.make<Work>(task.node->as<Attributes>().rule, positions, picks);
  }

  template <class Table>
  static void run(const Arguments& arguments) {
    using T = typename Table::dtype;
    constexpr std::size_t width = dims_of<typename Table::shape>.size(1);
    const Work& work = *static_cast<const Work*>(arguments.context);
    Pick* const end = list_picks(arguments, work, width * sizeof(T));
    if constexpr (!Rule::is_linear) {
      std::sort(work.picks, end,
                [](const Pick& a, const Pick& b) { return a.row != b.row ? a.row < b.row : a.order < b.order; });
    }
    for (const Pick* first = work.picks; first != end;) {
      const Pick* last = first;
      while (last != end && last->row == first->row) ++last;
      update_row<simd::Pack<T>, width>(arguments, work.rule, first, last, std::make_index_sequence<Variables>{});
      first = last;
    }
  }
  template <class Region>
  static constexpr KernelInfo kernel{&run<RegionOperand<Region, 0>>};

 private:
  static constexpr std::size_t terms = Variables + 1;

  static Pick* list_picks(const Arguments& arguments, const Work& work, std::size_t row_bytes) {
    std::size_t count = 0;
    for (std::size_t term = 0; term != work.positions.size(); ++term) {
      const auto* const rows = arguments.get<const std::byte>(terms + 2 * term);
      const auto* const positions = arguments.get<const std::int32_t>(terms + 2 * term + 1);
      for (std::size_t i = 0; i != work.positions[term]->size; ++i, ++count)
        work.picks[count] = {static_cast<std::size_t>(positions[i]), count, rows + i * row_bytes};
    }
    return work.picks + count;
  }

  /// The picks in `[first, last)` are all of one row.
  template <class P, std::size_t Width, std::size_t... Index>
  [[gnu::flatten]] static void update_row(const Arguments& arguments, const Rule rule, const Pick* first,
                                          const Pick* last, std::index_sequence<Index...>) {
    using T = typename P::value_type;
    const P rate(*arguments.get<const T>(Variables));
    T* const rows[] = {arguments.get<T>(Index) + first->row * Width...};
    for_each_vector<Width, P::lanes>([&]<std::size_t Count>(std::size_t column, Lanes<Count>) {
      P sum = simd::load<Count>(static_cast<const T*>(first->gradient) + column);
      for (const Pick* pick = first + 1; pick != last; ++pick)
        sum += simd::load<Count>(static_cast<const T*>(pick->gradient) + column);
      P values[] = {simd::load<Count>(rows[Index] + column)...};
      rule.apply(rate, sum, values[Index]...);
      (simd::store<Count>(rows[Index] + column, values[Index]), ...);
    });
  }
};

/// A node that updates `w` and its `slots`: by `rule` on some rows if `gradient` is sparse, and otherwise by the node
/// that `update_all()` builds.
template <class Gradient, class Rule, class V, class... Slots>
auto update_rows_or(const auto& update_all, const Rule& rule, const auto& rate, const Gradient& gradient, const V& w,
                    const Slots&... slots) {
  if constexpr (may_be_sparse(DefinitionOf<Gradient>::type)) {
    using Op = UpdateRows<Rule, 1 + sizeof...(slots)>;
    const auto update_rows = [&] {
      return build<Op>(Site{}, memory_of(w), memory_of(slots)..., as_node<typename V::dtype>(rate));
    };
    using Either = NodeOf<Group, decltype(update_all()), decltype(update_rows())>;

    const Scope* const scope = Context::current()->scope.get();
    Vector<NodePtr> terms;
    const bool is_sparse = list_sparse_terms(*gradient.node_, scope, terms);
    const NodePtr update = is_sparse ? update_rows().node_ : update_all().node_;
    if (is_sparse) {
      attach<typename Op::Attributes>(*update).rule = rule;
      for (const NodePtr& term : terms) add_input(*update, term, scope);
    }
    return handle_to<Either>(make_node(DefinitionOf<Either>::type, Site{}, {&update}));
  } else {
    return update_all();
  }
}

}  // namespace typeflow::detail
