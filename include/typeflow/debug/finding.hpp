#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/debug/nodes.hpp>

namespace typeflow::detail::debugger {

/// What `explain` has to say of a Print, an Assert or an assignment.
struct Finding {
  std::string action;
  /// The title of the variable that it assigns, if any.
  std::string variable;
  std::string reason;

  static Finding about(const Node& node, std::string reason) {
    return {describe(node.origin), is_assignment(node) ? title_of(node.inputs[0]->origin) : "", std::move(reason)};
  }
};

using Findings = std::vector<Finding>;

/// The nodes that one line of code built, and that share a reason, share a line.
inline std::string findings_text(std::string_view heading, const Findings& findings) {
  constexpr std::size_t most_variables = 3;
  std::map<std::string, std::vector<std::string>> variables;
  for (const Finding& finding : findings) variables[finding.action + finding.reason].push_back(finding.variable);

  std::string text = findings.empty() ? "" : join({heading, "\n"});
  for (const Finding& finding : findings) {
    const std::vector<std::string> group = std::exchange(variables[finding.action + finding.reason], {});
    if (group.empty()) continue;
    append(text, {"  ", finding.action});
    const std::size_t shown = finding.variable.empty() ? 1 : std::min(group.size(), most_variables);
    for (std::size_t i = 0; i < shown && !finding.variable.empty(); ++i)
      append(text, {i == 0 ? " to " : ", ", group[i]});
    if (group.size() > shown) append(text, {" and ", Decimal(group.size() - shown), " more"});
    append(text, {": ", finding.reason, "\n"});
  }
  return text;
}

}  // namespace typeflow::detail::debugger
