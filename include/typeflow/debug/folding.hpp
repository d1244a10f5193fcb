#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <typeflow/debug/contraction.hpp>
#include <typeflow/debug/equal_blocks.hpp>
#include <typeflow/debug/locations.hpp>
#include <typeflow/debug/picture.hpp>

namespace typeflow {
namespace debug {

struct DotOptions {
  /// A scope this many levels deep is one box: "blocks.3" at 1, and "blocks.3.attention" at 2. By default, the depth is
  /// the greatest at which the picture has no more than `most_boxes`.
  std::optional<std::size_t> depth{};
  /// Of a run of equal blocks the first is drawn, and the rest are one box. A picture that is small enough without this
  /// shows them all, unless a depth is given.
  bool fold_equal_blocks = true;
  std::size_t most_boxes = 48;
};

}  // namespace debug

namespace detail::debugger {

/// What is drawn as one box: a Box of the picture, or several.
struct Fold {
  enum class Kind { single, scope, repeats, update };

  Kind kind = Kind::single;
  /// The scope that it stands for or, for repeated blocks, the one that they repeat.
  std::string subject{};
  /// The scope that it is drawn in, and the branch or loop.
  std::string frame{};
  const Scope* control = nullptr;
  std::vector<const Box*> boxes{};
  /// The repeated blocks.
  std::vector<std::string_view> blocks{};
  /// The folds that point to it. True for an arrow that goes back to the start of a loop.
  std::map<std::size_t, bool> sources{};
};

/// Makes few boxes of a large picture. Boxes that belong together stay apart if something else runs between them, or
/// the picture would show a cycle.
class Folding {
 public:
  explicit Folding(const Picture& picture) : boxes_(picture.boxes), locations_(nodes_in(picture)) {
    for (const Box& box : boxes_) {
      const Location& location = placed_.emplace_back(locations_.of(main_node(*box.unit.node, box.unit.fused)));
      most_levels_ = std::max(most_levels_, levels_of(location.scope).size());
      for (const Scope* control : control_path(box.unit.node->scope.get())) {
        std::string& shared = scope_of_control_.try_emplace(control, location.scope).first->second;
        shared.resize(shared_levels(shared, location.scope).size());
      }
    }
    for (const Node* node : locations_.nodes()) {
      const Location& location = locations_.of(*node);
      // An imported model's first block also has the transposition of its input.
      const bool only_moves =
          node->op->is_scaffolding() || node->op->role == Role::view || node->op->fuses_as == Fusing::indexing;
      if (location.pass != debug::Pass::forward || is_written_inline(*node) || only_moves) continue;
      equal_.add(location.scope, join({node->origin.op, describe(layout_of(*node))}));
    }
    equal_.compare();
    find_updates();
  }

  std::vector<Fold> folds(const debug::DotOptions& options) const {
    const bool repeats = options.fold_equal_blocks;
    if (options.depth) return fold({*options.depth, *options.depth, repeats});

    // The backward pass mirrors the forward one, so it gives way first.
    std::vector<Fold> best = fold({SIZE_MAX, SIZE_MAX, false});
    for (std::size_t depth = most_levels_ + 1; depth != 0; --depth) {
      for (const std::size_t backward : {depth, depth - 1}) {
        if (best.size() <= options.most_boxes) return best;
        std::vector<Fold> fewer = fold({depth, backward, repeats});
        const bool shows_too_little = fewer.size() < options.most_boxes / 8 && best.size() < 3 * options.most_boxes;
        if (shows_too_little && depth <= most_levels_) return best;
        if (fewer.size() < best.size()) best = std::move(fewer);
      }
    }
    return best;
  }

 private:
  static constexpr std::size_t most_assignment_boxes = 8;

  struct Depths {
    std::size_t forward;
    std::size_t backward;
    bool folds_repeats;
  };

  using Line = std::tuple<const Scope*, std::string_view, std::uint32_t>;

  static Line line_of(const Node& node) {
    return {node.scope.get(), node.origin.site.file_name(), node.origin.site.line()};
  }

  static Nodes nodes_in(const Picture& picture) {
    Nodes nodes;
    for (const Box& box : picture.boxes) nodes.push_back(box.unit.node);
    return nodes;
  }

  bool goes_back(std::size_t from, std::size_t to) const {
    const Node& node = *boxes_[to].unit.node;
    return node.op->role == Role::loop_variable && boxes_[from].unit.node->serial >= node.serial;
  }

  /// An update is the many assignments that one call built, as an optimizer does, with what is computed only for them.
  void find_updates() {
    const auto assigns = [](const Box& box) {
      return is_assignment(*box.unit.node) && !box.is_pruned && address_of(*box.unit.node).layer.empty();
    };
    std::map<Line, std::size_t> assignments;
    for (const Box& box : boxes_) assignments[line_of(*box.unit.node)] += assigns(box) ? 1U : 0U;

    updates_.resize(boxes_.size());
    std::vector<std::set<std::optional<Line>>> users(boxes_.size());
    for (std::size_t i = boxes_.size(); i-- != 0;) {
      const Node& node = *boxes_[i].unit.node;
      if (assigns(boxes_[i]) && assignments[line_of(node)] > most_assignment_boxes) {
        updates_[i] = line_of(node);
      } else if (users[i].size() == 1 && !stands_alone(boxes_[i]) && placed_[i].pass != debug::Pass::backward) {
        const std::optional<Line>& update = *users[i].begin();
        if (update == line_of(node) || placed_[i].pass == debug::Pass::update) updates_[i] = update;
      }
      for (const std::size_t source : boxes_[i].sources) users[source].insert(updates_[i]);
    }
  }

  static bool stands_alone(const Box& box) { return box.unit.is_fed || box.unit.node->op->needs_feed; }

  /// The fold that a box belongs in, with nothing in it yet.
  Fold wish_of(std::size_t index, Depths depths) const {
    const Location& location = placed_[index];
    Fold fold{.frame = location.frame(), .control = boxes_[index].unit.node->scope.get()};
    if (stands_alone(boxes_[index])) return fold;
    if (const auto& update = updates_[index]) return {.kind = Fold::Kind::update, .control = std::get<0>(*update)};

    const bool is_backward = location.pass == debug::Pass::backward;
    const std::size_t depth = is_backward ? depths.backward : depths.forward;
    std::string_view folded = first_levels(location.scope, depth);
    const auto repeat = depths.folds_repeats ? equal_.around(folded) : EqualBlocks::Repeat{};
    if (!repeat && levels_of(location.scope).size() < depth) return fold;

    if (repeat) folded = repeat.block;
    if (repeat) fold.blocks.push_back(repeat.block);
    fold.kind = repeat ? Fold::Kind::repeats : Fold::Kind::scope;
    fold.subject = repeat ? repeat.original : folded;
    fold.frame = folded.empty() ? "" : Location{std::string(outer_levels(folded)), location.pass}.frame();
    const std::vector<const Scope*> controls = control_path(fold.control);
    const auto inside = std::find_if(controls.begin(), controls.end(), [&](const Scope* control) {
      return scope_of_control_.at(control).starts_with(folded);
    });
    fold.control = inside == controls.begin() ? nullptr : *(inside - 1);
    return fold;
  }

  std::vector<Fold> fold(Depths depths) const {
    std::vector<std::set<std::size_t>> arrows(boxes_.size());
    for (std::size_t to = 0; to != boxes_.size(); ++to) {
      for (const std::size_t from : boxes_[to].sources) {
        if (!goes_back(from, to)) arrows[to].insert(from);
      }
    }
    Contraction graph(std::move(arrows));

    using Key =
        std::tuple<Fold::Kind, std::string, const Scope*, bool, std::optional<debug::Pass>, std::optional<Line>>;
    std::map<Key, std::vector<std::size_t>> leaders;
    std::vector<Fold> folds;
    std::vector<std::size_t> fold_of(boxes_.size());
    for (std::size_t i = 0; i != boxes_.size(); ++i) {
      Fold wish = wish_of(i, depths);
      if (wish.kind != Fold::Kind::single) {
        const auto pass = updates_[i] ? std::nullopt : std::optional(placed_[i].pass);
        auto& alike = leaders[{wish.kind, wish.subject, wish.control, boxes_[i].is_pruned, pass, updates_[i]}];
        if (std::none_of(alike.rbegin(), alike.rend(), [&](std::size_t leader) { return graph.merge(leader, i); }))
          alike.push_back(i);
      }
      fold_of[i] = graph.leader_of(i) == i ? folds.size() : fold_of[graph.leader_of(i)];
      Fold& fold = graph.leader_of(i) == i ? folds.emplace_back(wish) : folds[fold_of[i]];
      fold.boxes.push_back(&boxes_[i]);
      if (!wish.blocks.empty() && std::count(fold.blocks.begin(), fold.blocks.end(), wish.blocks[0]) == 0)
        fold.blocks.push_back(wish.blocks[0]);
    }

    for (Fold& fold : folds) {
      if (fold.blocks.size() != 1) continue;
      fold.kind = Fold::Kind::scope;  // Others run between it and its equals.
      fold.subject = fold.blocks[0];
    }
    for (std::size_t to = 0; to != boxes_.size(); ++to) {
      Fold& fold = folds[fold_of[to]];
      for (const std::size_t from : boxes_[to].sources) {
        if (fold_of[from] == fold_of[to] && fold.kind != Fold::Kind::single) continue;
        fold.sources.try_emplace(fold_of[from], true).first->second &= goes_back(from, to);
      }
    }
    return folds;
  }

  const std::vector<Box>& boxes_;
  Locations locations_;
  /// For each box: where it lies, and the update that it is part of.
  std::vector<Location> placed_;
  std::vector<std::optional<Line>> updates_;
  /// For each branch or loop: the scope that all its boxes share.
  std::map<const Scope*, std::string> scope_of_control_;
  EqualBlocks equal_;
  std::size_t most_levels_ = 0;
};

}  // namespace detail::debugger
}  // namespace typeflow
