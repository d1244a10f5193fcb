#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/core/upto_array.hpp>
#include <typeflow/plan/demand.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/plan/index.hpp>
#include <typeflow/plan/planner.hpp>
#include <typeflow/session/row_groups.hpp>

namespace typeflow::detail {

/// The live rows of each `upto` tensor in a plan. They all follow from the feeds, so they are worked out and checked
/// before any step runs, and steps only read them.
class RowCounts : public Payload {
 public:
  /// A pass of the planner: gives the plan its RowCounts, and each task the counts that it goes by.
  [[gnu::cold]] static void add_to(Draft& draft, const Demand& demand, const Request& request) {
    auto& counts = draft.plan.records.make<RowCounts>();
    draft.plan.row_counts = &counts;
    Builder(counts, draft, demand, request).build();
  }

  static RowCounts& of(const Plan& plan) { return static_cast<RowCounts&>(*plan.row_counts); }

  /// Notes the length of feed number `index`, whose node has the shape `S`.
  template <class S>
  void feed(std::size_t index, std::size_t elements) {
    constexpr std::size_t row_size = S::size / S::extents[0];
    Input& input = inputs_[index];
    if (elements == input.elements) return;
    if (!fills_rows_of(*input.whole, elements)) [[unlikely]]
      fail_rows(*input.origin, *input.whole, elements);
    input.elements = elements;
    input.rows = row_size == 0 ? 0 : elements / row_size;
    is_settled_ = false;
  }

  /// Once every feed has been noted, before a run.
  void settle() {
    if (!is_settled_) update();
  }

  /// Tells each result that has an `upto` axis how many rows it has.
  void size_results(auto& results) const {
    const Layout* const* live = fetched_.data();
    for_each_leaf(results, [&]<class R>(R& result) {
      if constexpr (upto_array<R>) set_rows(result, (*live)->extents[0]);
      ++live;
    });
  }

  [[noreturn, gnu::cold]] static void fail_rows(const Origin& origin, const Layout& whole, std::size_t elements) {
    fail_at(origin, {"it is ", describe(whole), " and takes ", misfit_rows(whole, elements)});
  }

 private:
  struct Count;

  struct Input {
    const Origin* origin;
    const Layout* whole;
    std::size_t elements;
    std::size_t rows;
    /// What its group says that it has. Null for a feed with no `upto` axis, or one that the run does not use.
    const Count* expected;
  };

  /// The live layout of all the tensors of one group and one spec. Only a reshape makes their rows differ from their
  /// feed's, by the ratio of the two bounds.
  struct Count {
    LiveLayout layout;
    const Input* source;
    std::size_t times;
    std::size_t over;
    const Origin* origin;
    Count* next;
  };

  class Builder {
   public:
    Builder(RowCounts& counts, Draft& draft, const Demand& demand, const Request& request)
        : counts_(counts), draft_(draft), request_(request), groups_(draft, demand) {}

    [[gnu::cold]] void build() {
      Pool& records = draft_.plan.records;
      counts_.inputs_ = records.zeroed<Input>(request_.feeds.size());
      for (std::size_t i = 0; i != request_.feeds.size(); ++i) add_input(counts_.inputs_[i], *request_.feeds[i]);

      draft_.tasks.for_each([&](Task& task) {
        const Layout* const counted = RowGroups::counted_by(*task.node);
        if (counted == nullptr || (!task.runs && !task.layout().has_upto)) return;
        const Layout& live = count_for(*task.node, *counted).layout;
        task.rows = live.extents;
        if (task.layout().has_upto) task.live = &live;
      });

      counts_.fetched_ = records.zeroed<const Layout*>(request_.fetches.size());
      for (std::size_t i = 0; i != request_.fetches.size(); ++i)
        counts_.fetched_[i] = draft_.task_of(*request_.fetches[i])->live;
    }

   private:
    /// The first feed of a group is its source, and the others must agree with that.
    void add_input(Input& input, const Node& node) {
      if (!node.type->layout->has_upto) return;
      // A cached plan may outlive the node that was fed.
      input = {&draft_.plan.records.make<Origin>(node.origin), node.type->layout, 0, 0, nullptr};
      const Digest group = groups_.group_of(node);
      if (sources_.find(group) == nullptr) sources_.set(group, &input);
      input.expected = &count_for(node, *input.whole, input.origin);
    }

    const Count& count_for(const Node& node, const Layout& whole, const Origin* origin = nullptr) {
      const Digest group = groups_.group_of(node);
      const Digest key = group.then(reinterpret_cast<std::uintptr_t>(&whole));
      if (const Count* const known = known_.find(key)) return *known;
      const Input* const source = sources_.find(group);
      if (source == nullptr) fail_uncounted(node);
      const std::size_t common = std::gcd(whole.extents[0], source->whole->extents[0]);
      counts_.first_ = &draft_.plan.records.make<Count>(LiveLayout(whole), source, whole.extents[0] / common,
                                                        source->whole->extents[0] / common,
                                                        origin == nullptr ? &node.origin : origin, counts_.first_);
      known_.set(key, counts_.first_);
      return *counts_.first_;
    }

    RowCounts& counts_;
    Draft& draft_;
    const Request& request_;
    RowGroups groups_;
    Index<const Input> sources_;
    Index<const Count> known_;
  };

  [[gnu::noinline]] void update() {
    for (Count* count = first_; count != nullptr; count = count->next) {
      const std::size_t rows = count->source->rows;
      if (count->over != 1 && rows % count->over != 0) [[unlikely]] {
        fail_at(*count->source->origin, {"its feed has ", Decimal(rows), " rows, but ", describe(*count->origin),
                                         " needs a multiple of ", Decimal(count->over)});
      }
      count->layout.set_rows((count->over == 1 ? rows : rows / count->over) * count->times);
    }
    for (const Input& input : inputs_) {
      if (input.expected == nullptr || input.rows == input.expected->layout.extents[0]) continue;
      const Input& other = *input.expected->source;
      fail_at(*input.origin, {"its feed has ", Decimal(input.rows), " rows, but it meets ", describe(*other.origin),
                              ", whose feed has ", Decimal(other.rows), ", and so needs ",
                              Decimal(input.expected->layout.extents[0])});
    }
    is_settled_ = true;
  }

  Span<Input> inputs_;
  Span<const Layout*> fetched_;
  Count* first_ = nullptr;
  bool is_settled_ = false;
};

}  // namespace typeflow::detail
