#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/debug/clusters.hpp>
#include <typeflow/debug/folding.hpp>
#include <typeflow/debug/picture.hpp>
#include <typeflow/debug/quoting.hpp>
#include <typeflow/debug/statistics.hpp>
#include <typeflow/debug/table.hpp>

namespace typeflow {
namespace detail::debugger {

/// Writes a Picture in Graphviz's language. Users' text appears only in labels.
class Dot {
 public:
  static std::string of(const Picture& picture, const debug::DotOptions& options) {
    const Folding folding(picture);
    Dot dot(folding.folds(options));
    dot.write_cluster(Cluster::around(dot.folds_), "  ");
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

  explicit Dot(std::vector<Fold> folds) : folds_(std::move(folds)) {}

  static std::string_view style_of(const Fold& fold) {
    const Box& box = *fold.boxes.back();
    const Node& node = *box.unit.node;
    if (box.is_pruned) return pruned_style;
    if (fold.kind == Fold::Kind::repeats) return R"(fillcolor="#ebe6fa", color="#7a6bb5", shape=box3d, style=filled)";
    if (fold.kind == Fold::Kind::scope && !is_assignment(node)) return R"(fillcolor="#ebe6fa", color="#7a6bb5")";
    if (box.unit.is_fed) return R"(fillcolor="#dcf1d8", color="#4f9545")";
    if (node.op->is_action || fold.kind == Fold::Kind::update) return R"(fillcolor="#ffe8c7", color="#d0861c")";
    if (!box.unit.fused.empty()) return R"(fillcolor="#d9e8fb", color="#4678b8")";
    return R"(fillcolor=white, color="#555555")";
  }

  /// `name`, less the scope that its frame already shows.
  static std::string_view within(std::string_view frame, std::string_view name) {
    return name.substr(name.starts_with(frame) && name != frame ? frame.size() : 0);
  }

  static std::string inline_text(const Node& operand, std::string_view frame) {
    const Node& node = subject_of(operand);
    if (frame.starts_with(gradients_scope)) frame.remove_prefix(gradients_scope.size());
    if (is_variable(node)) return join({within(frame, full_name(node.origin)), " ", shape_text(node)});
    return brief(Elements{&layout_of(node), node.as<ConstantValue>().bytes.data()}[0]);
  }

  /// `matmul(kernel [4,8])`
  static std::string operation_text(const Node& node, std::string_view frame) {
    if (is_written_inline(node)) return inline_text(node, frame);
    std::string operands;
    for (const NodePtr& input : node.inputs) {
      const Node& operand = before_reshaping(*input);
      if (is_written_inline(operand)) append(operands, {operands.empty() ? "(" : ", ", inline_text(operand, frame)});
    }
    return join({node.origin.op, operands, operands.empty() ? "" : ")"});
  }

  static Nodes nodes_of(const Box& box) {
    Nodes nodes = box.unit.fused;
    nodes.push_back(box.unit.node);
    return nodes;
  }

  /// Graphviz refuses an element with nothing in it.
  static std::string bold_line(std::string_view text) {
    return join({"<b>", text.empty() ? " " : label_text(text), "</b><br/>"});
  }

  static std::string small_line(std::string_view text) {
    return join({"<br/><font point-size=\"9\">", label_text(text), "</font>"});
  }

  /// The operations in the order they were built, and the shape.
  static std::string kernel_text(const Box& box, std::string_view frame) {
    std::string text;
    std::size_t column = 0;
    for (const Node* node : nodes_of(box)) {
      const std::string operation = operation_text(*node, frame);
      const bool wraps = column != 0 && column + operation.size() > line_length;
      append(text, {text.empty() ? "" : wraps ? ",<br/>" : ", ", label_text(operation)});
      column = (wraps ? 0 : column) + operation.size() + 2;
    }
    return has_value(*box.unit.node) ? text + small_line(describe(layout_of(*box.unit.node))) : text;
  }

  /// A name that spells out its scope, as an imported model's do, is given by its last part.
  static std::string names_text(const Box& box, std::string_view frame) {
    std::string text;
    for (const Node* node : nodes_of(box)) {
      for (const std::string& name : is_variable(*node) ? std::vector<std::string>() : names_of(*node)) {
        const std::string_view inner = within(frame, name);
        const bool is_spelt = inner.starts_with('/') && !inner.ends_with('/');
        text += bold_line(is_spelt ? inner.substr(inner.rfind('/') + 1) : inner);
      }
    }
    return text;
  }

  /// What a fold holds: its one kernel, or else how many. A forward pass also has its parameters and its last shape.
  static std::string contents_text(const Fold& fold) {
    if (fold.boxes.size() == 1) return kernel_text(*fold.boxes[0], fold.subject);
    std::size_t kernels = 0;
    std::size_t parameters = 0;
    NodeSet variables;
    for (const Box* box : fold.boxes) {
      kernels += box->unit.has_steps ? 1 : 0;
      for (const Node* input : box->unit.inputs) {
        const Node* const variable = variable_behind(*input);
        if (variable != nullptr && variables.insert(variable).second) parameters += layout_of(*variable).size;
      }
    }
    const Node& last = *fold.boxes.back()->unit.node;
    if (is_assignment(last)) return "updated by " + counted(kernels, "kernel");
    if (is_gradient(last) || !has_value(last)) return counted(kernels, "kernel");
    return join({counted(kernels, "kernel"), parameters == 0 ? "" : ", " + grouped(parameters) + " parameters",
                 small_line(describe(layout_of(last)))});
  }

  static std::string label_of(const Fold& fold) {
    const Box& first = *fold.boxes.front();
    const std::size_t outer = outer_levels(fold.subject).size();
    const std::string_view own = std::string_view(fold.subject).substr(outer);
    switch (fold.kind) {
      case Fold::Kind::single:
        return names_text(first, fold.frame) + kernel_text(first, fold.frame);
      case Fold::Kind::scope:
        return bold_line(!own.empty()                    ? bare(own)
                         : is_gradient(*first.unit.node) ? "gradients"
                                                         : "graph") +
               contents_text(fold);
      case Fold::Kind::repeats: {
        const auto [low, high] = std::minmax_element(fold.blocks.begin(), fold.blocks.end(), [](auto a, auto b) {
          return std::pair(a.size(), a) < std::pair(b.size(), b);
        });
        return join({bold_line(blocks_text(low->substr(outer), high->substr(outer))), Decimal(fold.blocks.size()),
                     " more like ", label_text(bare(own)), "<br/>", contents_text(fold)});
      }
      case Fold::Kind::update:
        break;
    }
    const auto assigns = [](const Box* box) { return is_assignment(*box->unit.node); };
    const auto count = static_cast<std::size_t>(std::count_if(fold.boxes.begin(), fold.boxes.end(), assigns));
    return count == 0 ? contents_text(fold) : counted(count, "assignment");
  }

  void write_cluster(const Cluster& cluster, const std::string& indent) {
    for (const std::size_t index : cluster.folds) {
      const Fold& fold = folds_[index];
      const bool is_fetched =
          std::any_of(fold.boxes.begin(), fold.boxes.end(), [](const Box* box) { return box->is_fetched; });
      append(text_, {indent, "n", Decimal(index), " [label=<", label_of(fold), ">, ", style_of(fold),
                     is_fetched ? ", penwidth=2.5]\n" : "]\n"});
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
    for (std::size_t to = 0; to < folds_.size(); ++to) {
      const Box& box = *folds_[to].boxes.back();
      for (const auto& [from, goes_back] : folds_[to].sources) {
        const Box& source = *folds_[from].boxes.back();
        const Node& node = *source.unit.node;
        const bool is_kept_for_gradient = !is_gradient(node) && is_gradient(*box.unit.node);
        const bool is_update = folds_[to].kind == Fold::Kind::update;
        append(text_, {"  n", Decimal(from), " -> n", Decimal(to),
                       box.is_pruned || source.is_pruned ? " [color=grey75]"
                       : goes_back                       ? " [constraint=false, style=dashed]"
                       : is_kept_for_gradient            ? R"( [color="#b9c7dc", weight=0])"
                       : is_update                       ? R"( [color="#e3c08a", weight=0])"
                       : !has_value(node)                ? " [style=dotted]"
                                                         : "",
                       "\n"});
      }
    }
  }

  std::vector<Fold> folds_;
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
/// pruned in grey. A large graph is folded. It runs nothing, and placeholders need no feeds.
template <detail::run_argument... Arguments>
  requires(detail::FetchedBy<Arguments...>::size != 0)
std::string to_dot(const DotOptions& options, const Arguments&... arguments) {
  const auto outline = detail::debugger::Outline::of(arguments...);
  return detail::debugger::Dot::of(detail::debugger::Picture(outline), options);
}

template <detail::run_argument... Arguments>
  requires(detail::FetchedBy<Arguments...>::size != 0)
std::string to_dot(const Arguments&... arguments) {
  return to_dot({}, arguments...);
}

}  // namespace debug
}  // namespace typeflow
