#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include <typeflow/debug/nodes.hpp>
#include <typeflow/debug/suspect.hpp>

namespace typeflow::detail::debugger {

/// Sees each node of a plan as it runs, and fails the run at the one that is to blame for an inf or a NaN.
class Blame {
 public:
  /// Each node that will be checked, in order.
  void expect(const Node& node) { nodes_.push_back(&node); }

  void restart() { meant_ = {}; }

  void check(const Suspect& suspect) {
    const Statistics statistics = Statistics::of(suspect.output.elements);
    latest_[suspect.output.node] = {statistics, suspect.source};
    if (statistics.infs + statistics.nans == 0) return;
    if (const auto element = suspect.first_fault(meant_)) fail({accusation(suspect, *element)});
    meant_ = {meant_.inf || statistics.infs != 0, meant_.nan || statistics.nans != 0};
  }

 private:
  struct Latest {
    Statistics statistics;
    Source source;
  };

  static constexpr std::size_t levels_shown = 3;
  static constexpr std::size_t most_shown = 8;

  static std::string element_text(Elements elements, std::size_t element) {
    const Layout& layout = *elements.layout;
    return join({brief(elements[element]), layout.rank == 0 ? "" : join({" at ", index_text(layout, element)})});
  }

  std::string summary(const Node& node) const {
    return join({describe(layout_of(node)), " ", latest_.at(&node).statistics.text()});
  }

  std::string accusation(const Suspect& suspect, std::size_t element) const {
    const auto& [node, output] = suspect.output;
    const bool is_made = suspect.source == Source::computed || suspect.source == Source::passed_on;
    const std::string_view verb = is_made ? "made" : suspect.source == Source::feed ? "was fed" : "holds";
    std::string text =
        join({mention(*node), ": it ", verb, " ", element_text(output, element), Iterations::text(suspect.loop)});
    if (output.layout->size > 1) append(text, {"\n  its value is ", summary(*node)});
    if (!is_made) return text + "\n  if that is meant, name it in the option .allow of the debug::Session";

    if (const Node* const call = next_call(*node))
      append(text, {"\n  an operator takes an operand's line; this one goes into ", mention(*call)});
    NodeSet shown;
    for (const auto& [input, elements] : suspect.inputs) {
      append(text,
             {"\n  from ", mention(*input), ": ", describe(*elements.layout), " ", Statistics::of(elements).text()});
      if (suspect.is_elementwise && elements.layout->size > 1)
        append(text, {"; here ", element_text(elements, suspect.source_element(*elements.layout, element))});
      shown.insert(&subject_of(*input));
      append_inputs(text, *input, *node, 2, shown);
    }
    if (suspect.inputs.empty()) append_inputs(text, *node, *node, 1, shown);
    append_sources(text, *node, shown);
    return text;
  }

  /// For an operator: the first node after it that uses it and has a line of its own.
  const Node* next_call(const Node& culprit) const {
    if (culprit.origin.has_own_site || is_named(culprit)) return nullptr;
    NodeSet tainted{&culprit};
    for (const Node* node : nodes_) {
      const auto is_tainted = [&](const NodePtr& input) { return tainted.contains(input.get()); };
      if (std::none_of(node->inputs.begin(), node->inputs.end(), is_tainted)) continue;
      if (node->origin.has_own_site || is_named(*node)) return node;
      tainted.insert(node);
    }
    return nullptr;
  }

  /// Only in a scope around the culprit's is a node's latest value sure to be the one that led to it.
  void append_inputs(std::string& text, const Node& user, const Node& culprit, std::size_t level,
                     NodeSet& shown) const {
    if (level > levels_shown || user.op->role == Role::loop_variable || comes_from(user, Source::feed)) return;
    for (const Node* input : inputs_of(user)) {
      if (!latest_.contains(input) || !encloses(input->scope.get(), culprit.scope.get())) continue;
      if (shown.size() >= most_shown || !shown.insert(&subject_of(*input)).second) continue;
      append(text, {"\n", std::string(2 * level, ' '), "from ", mention(*input), ": ", summary(*input)});
      append_inputs(text, *input, culprit, level + 1, shown);
    }
  }

  /// The feeds and variables further up, the latest first.
  void append_sources(std::string& text, const Node& culprit, NodeSet& shown) const {
    const Nodes above = with_ancestors({&culprit}, [](const Node&) { return false; });
    std::size_t count = 0;
    for (auto place = above.rbegin(); place != above.rend() && count < most_shown; ++place) {
      const Node& node = **place;
      if (!comes_from(node, Source::feed) && !comes_from(node, Source::variable)) continue;
      if (!shown.insert(&subject_of(node)).second) continue;
      append(text, {"\n  further up, from ", mention(node), ": ", summary(node)});
      ++count;
    }
  }

  bool comes_from(const Node& node, Source source) const {
    const auto found = latest_.find(&node);
    return found != latest_.end() && found->second.source == source;
  }

  Nodes nodes_;
  std::unordered_map<const Node*, Latest> latest_;
  NonFinite meant_;
};

}  // namespace typeflow::detail::debugger
