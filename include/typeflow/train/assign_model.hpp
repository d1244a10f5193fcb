#pragma once

#include <algorithm>
#include <concepts>
#include <string_view>
#include <type_traits>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/ops/effects/assign.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/ops/elementwise/arithmetic.hpp>
#include <typeflow/plan/index.hpp>
#include <typeflow/train/hyperparameter.hpp>

// Copies or blends the variables of one model into those of another, as a target network needs.
namespace typeflow {

template <class Target, class Source>
struct both_models_must_have_one_type_not;

namespace detail {

template <class X>
concept several_variables = !operand<X> && holds_variables<X>;

template <class Target, class Source>
using ModelPairVerdict =
    decltype(first_refusal(Require<std::same_as<Target, Source>, both_models_must_have_one_type_not<Target, Source>>{},
                           ModelVerdict<Target>{}));

/// Pairs variables by their paths. One type is not enough for that, since vectors and maps may differ in their keys.
class VariablePairs {
 public:
  explicit VariablePairs(Origin call) : call_(std::move(call)) {}

  [[gnu::noinline]] void add_source(const String& path, const NodePtr& read) { sources_.push_back({path, read}); }

  /// The read of the source for `target`. Null if there is nothing to do: the two models share that variable, or it is
  /// a tied weight and was met before.
  [[gnu::noinline]] NodePtr take_source(const String& path, const Node& target) {
    const auto found = std::find_if(sources_.begin(), sources_.end(), [&](const Source& source) {
      return source.path == path && source.read->inputs[0]->type->digest == target.type->digest;
    });
    if (found == sources_.end()) refuse_lone(path, "target");
    NodePtr read = std::move(found->read);
    sources_.erase(found);

    const Node* const source = read->inputs[0].get();
    const Node* const earlier = source_of_.find({0, target.serial});
    if (earlier != nullptr && earlier != source)
      fail_at(call_, {"the target ties \"", path, "\" to another of its variables, and the source does not"});
    source_of_.set({0, target.serial}, source);
    return earlier != nullptr || source == &target ? nullptr : read;
  }

  [[gnu::noinline]] void check_done(bool has_updates) const {
    if (!sources_.empty()) refuse_lone(sources_.front().path, "source");
    if (has_updates) return;
    fail_at(call_, {"the target has no variable of its own; a copy of a model shares its variables, so construct "
                    "the second model anew"});
  }

 private:
  struct Source {
    String path;
    NodePtr read;
  };

  [[noreturn]] void refuse_lone(std::string_view path, std::string_view model) const {
    fail_at(call_, {"only the ", model, " has ", path.empty() ? "one of the variables" : join({"\"", path, "\""})});
  }

  Origin call_;
  Vector<Source> sources_;
  Index<const Node> source_of_;
};

template <class V>
using ReadOf = decltype(std::declval<const V&>().read_value());

template <class Update, class... Vs>
NodeOf<Group, std::invoke_result_t<const Update&, const Vs&, const ReadOf<Vs>&>...> group_type(const Update&,
                                                                                               TypeList<Vs...>);

/// A node that runs `update(variable, value)` for each variable of `target`, and the value of its twin in `source`.
template <class Model>
auto update_from(const Origin& call, const Model& target, const Model& source, const auto& update) {
  VariablePairs pairs(call);
  // All are read before the first is assigned, in case the two models overlap.
  walk_model(source, {}, [&]<class Part>(const String& path, const Part& part) {
    if constexpr (variable<Part>) pairs.add_source(path, part.read_value().node_);
  });
  Vector<NodePtr> updates;
  walk_model(target, {}, [&]<class Part>(const String& path, const Part& part) {
    if constexpr (variable<Part>) {
      if (const NodePtr read = pairs.take_source(path, *own_node(part).node_))
        updates.push_back(update(part, handle_to<ReadOf<Part>>(read)).node_);
    }
  });
  pairs.check_done(!updates.empty());

  using Updates = decltype(group_type(update, VariableTypes<Model>{}));
  auto all = handle_to<Updates>(make_node(DefinitionOf<Updates>::type, call.site, {}));
  all.node_->inputs = std::move(updates);
  return all;
}

/// A function of a variable and a value, which moves the one towards the other.
template <hyperparameter Decay>
auto moving_average(const Origin& call, const Decay& decay) {
  if constexpr (number<Decay>) {
    const bool is_a_share = decay >= 0 && decay <= 1;
    if (!is_a_share) fail_at(call, {"its decay must lie in [0, 1]"});
  }
  return [share = in_dtype_of_each(1 - decay)]<class V>(const V& average, const auto& value) {
    if constexpr (std::floating_point<typename V::dtype>) {
      return assign_sub(average, (average - value) * share(average));
    } else {
      return assign(average, value);
    }
  };
}

}  // namespace detail

/// A node with no value that gives each variable of `target`, trainable or not, the value of its twin in `source`.
template <detail::several_variables Target, detail::several_variables Source>
  requires(!detail::refusal<detail::ModelPairVerdict<Target, Source>>)
auto assign(const Target& target, const Source& source, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  return detail::update_from({"assign", {}, site}, target, source,
                             [](const auto& variable, const auto& value) { return assign(variable, value); });
}
template <detail::several_variables Target, detail::several_variables Source>
auto assign(const Target&, const Source&) -> decltype(message_of(detail::ModelPairVerdict<Target, Source>{}));

namespace train {

/// `average -= (1 - decay) * (average - value)`. It yields the new average.
template <std::floating_point T, std::size_t... Extents, detail::operand Value, detail::hyperparameter Decay>
  requires detail::can_assign<detail::Assign, Variable<T, Extents...>, Value>
auto assign_moving_average(const Variable<T, Extents...>& average, const Value& value, const Decay& decay,
                           detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  return detail::moving_average({"assign_moving_average", {}, site}, decay)(average, value);
}
template <detail::operand Target, detail::operand Value, class Decay>
auto assign_moving_average(const Target&, const Value&, const Decay&)
    -> decltype(message_of(detail::AssignmentVerdict<detail::Assign, Target, Value>{}));

/// The same for each float variable of a model, as a node with no value. Other variables, such as counters, are copied.
template <detail::several_variables Target, detail::several_variables Source, detail::hyperparameter Decay>
  requires(!detail::refusal<detail::ModelPairVerdict<Target, Source>>)
auto assign_moving_average(const Target& target, const Source& source, const Decay& decay,
                           detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const detail::Origin call{"assign_moving_average", {}, site};
  return detail::update_from(call, target, source, detail::moving_average(call, decay));
}
template <detail::several_variables Target, detail::several_variables Source, class Decay>
auto assign_moving_average(const Target&, const Source&, const Decay&)
    -> decltype(message_of(detail::ModelPairVerdict<Target, Source>{}));

}  // namespace train
}  // namespace typeflow
