#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/debug/clusters.hpp>
#include <typeflow/debug/picture.hpp>
#include <typeflow/debug/quoting.hpp>
#include <typeflow/debug/statistics.hpp>

namespace typeflow {
namespace detail::debugger {

/// Writes a Picture in Graphviz's language. Users' text appears only in labels.
class Dot {
 public:
  static std::string of(const Picture& picture) {
    Dot dot(picture);
    dot.write_cluster(Cluster::around(picture.boxes), "  ");
    dot.write_edges();
    if (picture.undrawn != 0) {
      append(dot.text_,
             {"  undrawn [label=\"and ", counted(picture.undrawn, "pruned node"), "\", ", pruned_style, "]\n"});
    }
    return std::move(dot.text_) + "}\n";
  }

 private:
  static constexpr std::size_t line_length = 36;
  static constexpr std::string_view pruned_style = R"(fillcolor=grey95, color=grey70, fontcolor=grey55)";

  explicit Dot(const Picture& picture) : picture_(picture) {}

  static std::string_view style_of(const Box& box) {
    const Node& node = *box.unit.node;
    if (box.is_pruned) return pruned_style;
    if (box.unit.is_fed) return R"(fillcolor="#dcf1d8", color="#4f9545")";
    if (node.op->is_action) return R"(fillcolor="#ffe8c7", color="#d0861c")";
    if (!box.unit.fused.empty()) return R"(fillcolor="#d9e8fb", color="#4678b8")";
    return R"(fillcolor=white, color="#555555")";
  }

  /// `[2,3]`, and the dtype before it unless that is float32.
  static std::string shape_text(const Node& node) {
    const std::string whole = describe(layout_of(node));
    return layout_of(node).dtype == Dtype::float32 ? whole.substr(whole.find('[')) : whole;
  }

  static std::string inline_text(const Node& operand) {
    const Node& node = subject_of(operand);
    if (is_variable(node)) return join({full_name(node.origin), " ", shape_text(node)});
    return brief(Elements{&layout_of(node), node.as<ConstantValue>().bytes.data()}[0]);
  }

  /// `matmul(kernel [4,8])`
  static std::string operation_text(const Node& node) {
    if (is_written_inline(node)) return inline_text(node);
    std::string operands;
    for (const NodePtr& input : node.inputs) {
      const Node& operand = before_reshaping(*input);
      if (is_written_inline(operand)) append(operands, {operands.empty() ? "(" : ", ", inline_text(operand)});
    }
    return join({node.origin.op, operands, operands.empty() ? "" : ")"});
  }

  /// The names in bold, the operations in the order they were built, and the shape.
  static std::string label_of(const Box& box) {
    const Node& root = *box.unit.node;
    if (box.assignments != 0) return counted(box.assignments, "assignment");
    Nodes nodes = box.unit.fused;
    nodes.push_back(&root);

    std::string names;
    std::string operations;
    std::size_t column = 0;
    for (const Node* node : nodes) {
      for (const std::string& name : is_variable(*node) ? std::vector<std::string>() : names_of(*node)) {
        const std::string frame = address_of(root.origin.named_in.get()).name_scope;
        append(names, {"<b>", label_text(name.substr(name.starts_with(frame) && name != frame ? frame.size() : 0)),
                       "</b><br/>"});
      }
      const std::string operation = operation_text(*node);
      const bool wraps = column != 0 && column + operation.size() > line_length;
      append(operations, {operations.empty() ? "" : wraps ? ",<br/>" : ", ", label_text(operation)});
      column = (wraps ? 0 : column) + operation.size() + 2;
    }
    const std::string shape = join({"<br/><font point-size=\"9\">", label_text(describe(layout_of(root))), "</font>"});
    return join({names, operations, has_value(root) ? shape : ""});
  }

  void write_cluster(const Cluster& cluster, const std::string& indent) {
    for (const std::size_t index : cluster.boxes) {
      const Box& box = picture_.boxes[index];
      append(text_, {indent, "n", Decimal(index), " [label=<", label_of(box), ">, ", style_of(box),
                     box.is_fetched ? ", penwidth=2.5]\n" : "]\n"});
    }
    for (const Cluster& inner : cluster.clusters) {
      append(text_, {indent, "subgraph cluster_", Decimal(clusters_++), " {\n", indent, "  graph [label=<",
                     label_text(inner.title), " >, ",
                     inner.control == nullptr ? R"(style=rounded, color="#9a8fc4", fontcolor="#5b4d94")"
                                              : R"(style="rounded,dashed", color="#777777", labeljust=r)",
                     "]\n"});
      write_cluster(inner, indent + "  ");
      append(text_, {indent, "}\n"});
    }
  }

  void write_edges() {
    for (std::size_t to = 0; to < picture_.boxes.size(); ++to) {
      const Box& box = picture_.boxes[to];
      for (const std::size_t from : box.sources) {
        const Box& source = picture_.boxes[from];
        const Node& node = *source.unit.node;
        const bool goes_back = box.unit.node->op->role == Role::loop_variable && node.serial >= box.unit.node->serial;
        const bool is_kept_for_gradient = !is_gradient(node) && is_gradient(*box.unit.node);
        append(text_, {"  n", Decimal(from), " -> n", Decimal(to),
                       box.is_pruned || source.is_pruned ? " [color=grey75]"
                       : goes_back                       ? " [constraint=false, style=dashed]"
                       : is_kept_for_gradient            ? R"( [color="#b9c7dc", weight=0])"
                       : !has_value(node)                ? " [style=dotted]"
                                                         : "",
                       "\n"});
      }
    }
  }

  const Picture& picture_;
  std::size_t clusters_ = 0;
  std::string text_ = R"(digraph typeflow {
  graph [fontname=Helvetica, fontsize=11, labeljust=l, nodesep=0.25, ranksep=0.28, newrank=true]
  node [fontname=Helvetica, fontsize=11, shape=box, style="filled,rounded", height=0.3, margin="0.12,0.05"]
  edge [color="#555555", arrowsize=0.6]
)";
};

}  // namespace detail::debugger

namespace debug {

/// The plan for these arguments of `Session::run`, for Graphviz: a box for each kernel, frames for scopes, and what is
/// pruned in grey. It runs nothing, and placeholders need no feeds.
template <detail::run_argument... Arguments>
  requires(detail::FetchedBy<Arguments...>::size != 0)
std::string to_dot(const Arguments&... arguments) {
  const auto outline = detail::debugger::Outline::of(arguments...);
  return detail::debugger::Dot::of(detail::debugger::Picture(outline));
}

}  // namespace debug
}  // namespace typeflow
