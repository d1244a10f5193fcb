#pragma once

#include <string_view>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/plan/index.hpp>

namespace typeflow::detail {

/// A node that a model holds, such as a cached loss, may use the variables of any model. But where no `tf::Variable` is
/// left for one, as after `tf::Tensor<float> scale = tf::Variable(1.f)`, no model can list it.
[[gnu::cold, gnu::noinline]] inline void refuse_orphaned_variables(const NodePtr& member, std::string_view path) {
  Index<const Node> seen;
  Vector<const Node*> pending{member.get()};
  while (!pending.empty()) {
    const Node* const node = pending.back();
    pending.pop_back();
    if (node == nullptr || seen.find({0, node->serial}) != nullptr) continue;
    seen.set({0, node->serial}, node);
    for (const NodePtr& input : node->inputs) pending.push_back(input.get());
    if (node->op->role != Role::variable || !node->attributes) continue;
    const auto& record = node->as<VariableRecord>();
    if (!record.trainable || !record.final_read.expired()) continue;
    fail_at(node->origin, {"a model holds it only through the node \"", path,
                           "\", so it would be neither trained nor saved; make the tf::Variable itself a member"});
  }
}

}  // namespace typeflow::detail
