#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/debug/picture.hpp>

namespace typeflow::detail::debugger {

/// A frame around boxes: a name scope, a branch or a loop.
struct Cluster {
  /// Null for a name scope.
  const Scope* control = nullptr;
  std::string title{};
  std::vector<std::size_t> boxes{};
  std::vector<Cluster> clusters{};

  /// Name scopes and control scopes nest in each other. A branch or a loop goes in the name scope of all its nodes.
  static Cluster around(const std::vector<Box>& boxes) {
    std::map<const Scope*, std::string> shared;
    for (const Box& box : boxes) {
      const std::string names = address_of(box.unit.node->origin.named_in.get()).name_scope;
      for (const Scope* scope : control_path(box.unit.node->scope.get())) {
        std::string& common = shared.try_emplace(scope, names).first->second;
        while (!names.starts_with(common)) common.resize(outer_scope(common).size());
      }
    }

    Cluster root;
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      const Node& node = *boxes[i].unit.node;
      Cluster* cluster = &root;
      std::size_t entered = 0;
      for (const Scope* scope : control_path(node.scope.get())) {
        cluster = &cluster->inside_names(shared[scope].substr(entered)).inside(scope, title_of(*scope));
        entered = shared[scope].size();
      }
      cluster->inside_names(address_of(node.origin.named_in.get()).name_scope.substr(entered)).boxes.push_back(i);
    }
    return root;
  }

 private:
  /// `a/` for `a/b/`, and nothing for `a/`.
  static std::string_view outer_scope(std::string_view names) {
    names.remove_suffix(1);
    return names.substr(0, names.rfind('/') + 1);
  }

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
    return inside(nullptr, names.substr(0, names.find('/'))).inside_names(names.substr(names.find('/') + 1));
  }
};

}  // namespace typeflow::detail::debugger
