#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>

#include <typeflow/building/literal.hpp>
#include <typeflow/building/operand.hpp>
#include <typeflow/graph/labels.hpp>
#include <typeflow/graph/node_registry.hpp>

namespace typeflow {
namespace detail {

[[gnu::noinline]] inline void name_node(const NodePtr& node, std::string_view name, Site site) {
  Origin& origin = checked(node)->origin;
  if (name.empty()) fail_at(origin, {"tf::named needs a name that is not empty"});
  // Only messages use a name in firmware, where converters' names of hundreds of characters would take kilobytes of
  // RAM.
  constexpr std::size_t kept_in_firmware = 31;
  if (is_bare_metal && name.size() > kept_in_firmware) name.remove_prefix(name.size() - kept_in_firmware);
  if (origin.name.empty()) {
    if (!is_bare_metal && !node->op->is_action) notable_nodes().add(node);
    const Site caller = if_users(blamed_site(site));
    if (!origin.has_own_site && caller.line() != 0) origin.site = caller;
  }
  add_name(*node, Context::current() == nullptr ? nullptr : Context::current()->place, name);
}

}  // namespace detail

/// `x` itself, which messages, pictures and `debug::Session::watch` now know as `name`, inside the current name scopes.
/// The graph's type and its kernels stay as they are. A variable is read, and an Array is only passed through.
template <detail::tensor_like X>
auto named(const X& x, std::string_view name, detail::Site site = detail::Site::current()) {
  if constexpr (detail::variable<X>) {
    return named(x.read_value(site), name, site);
  } else {
    if constexpr (detail::expression<X>) detail::name_node(x.node_, name, site);
    return x;
  }
}

/// Until the result dies, this thread's new nodes and names are inside the scope `name`, as in "encoder/hidden".
[[nodiscard(
    "the scope ends when its result dies; write const auto scope = tf::name_scope(name)")]] inline detail::NameScope
name_scope(std::string_view name) {
  return detail::NameScope(name);
}

/// Calls `body` inside the scope `name`, and returns its result.
template <std::invocable Body>
auto name_scope(std::string_view name, Body&& body) {
  const detail::NameScope scope(name);
  return body();
}

}  // namespace typeflow
