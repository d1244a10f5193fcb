#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <typeflow/debug/nodes.hpp>

namespace typeflow::detail::debugger {

using Row = std::vector<std::string>;

/// Rows in columns. `alignments` has a '<' or a '>' for each column.
inline std::string table_text(std::string_view alignments, const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(alignments.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i != row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i != row.size(); ++i) {
      const std::string room(widths[i] - row[i].size(), ' ');
      const bool is_left = alignments[i] == '<';
      if (widths[i] != 0) append(line, {is_left ? row[i] : room, is_left ? room : row[i], "  "});
    }
    append(text, {line.substr(0, line.find_last_not_of(' ') + 1), "\n"});
  }
  return text;
}

/// "1,234,567"
inline std::string grouped(std::size_t number) {
  std::string text = std::to_string(number);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

/// `[2,3]`, and the dtype before it unless that is float32.
inline std::string shape_text(const Node& node) {
  const std::string whole = describe(layout_of(node));
  return layout_of(node).dtype == Dtype::float32 ? whole.substr(whole.find('[')) : whole;
}

}  // namespace typeflow::detail::debugger
