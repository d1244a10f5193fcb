#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/debug/folding.hpp>

namespace typeflow::detail::debugger {

/// A frame around boxes: a name scope, a layer, a branch or a loop.
struct Cluster {
  /// Null for a name scope or a layer.
  const Scope* control = nullptr;
  std::string title{};
  std::vector<std::size_t> folds{};
  std::vector<Cluster> clusters{};

  /// Name scopes and control scopes nest in each other. A branch or a loop goes in the name scope of all its nodes.
  static Cluster around(const std::vector<Fold>& folds) {
    std::map<const Scope*, std::string_view> shared;
    for (const Fold& fold : folds) {
      for (const Scope* scope : control_path(fold.control)) {
        std::string_view& common = shared.try_emplace(scope, fold.frame).first->second;
        common = shared_levels(common, fold.frame);
      }
    }

    Cluster root;
    for (std::size_t i = 0; i < folds.size(); ++i) {
      Cluster* cluster = &root;
      std::size_t entered = 0;
      for (const Scope* scope : control_path(folds[i].control)) {
        cluster = &cluster->inside_names(shared[scope].substr(entered)).inside(scope, title_of(*scope));
        entered = shared[scope].size();
      }
      cluster->inside_names(std::string_view(folds[i].frame).substr(entered)).folds.push_back(i);
    }
    return root;
  }

 private:
  static std::string title_of(const Scope& scope) {
    if (scope.repeats) return scope.mirrors ? "loop, backwards" : "loop";
    return scope.when ? "if true" : "if false";
  }

  Cluster& inside(const Scope* scope, std::string_view name) {
    const auto found = std::find_if(clusters.begin(), clusters.end(), [&](const Cluster& cluster) {
      return cluster.control == scope && cluster.title == name;
    });
    return found != clusters.end() ? *found : clusters.emplace_back(Cluster{scope, std::string(name)});
  }

  Cluster& inside_names(std::string_view names) {
    if (names.empty()) return *this;
    const std::string_view level = first_level(names);
    return inside(nullptr, bare(level)).inside_names(names.substr(level.size()));
  }
};

}  // namespace typeflow::detail::debugger
