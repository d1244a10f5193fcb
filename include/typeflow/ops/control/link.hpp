#pragma once

#include <typeflow/building/build.hpp>
#include <typeflow/building/operation.hpp>

// A type cannot name a graph that feeds on itself, or a chain whose length only the running program knows. A Link cuts
// such a graph: to the compiler it is a leaf, and only its node knows its input. The types that were cut off still need
// kernels, so a Manifest lists them, and travels with the result.
namespace typeflow::detail {

/// The value of its node's one input. `Traced` says whether that depends on an argument of a `tf::function`.
template <class S, bool Traced = false>
struct Link : Operation {
  static constexpr auto traits =
      Traits{.name = "link", .role = Role::link, .tracing = Traced ? Tracing::starts : Tracing::as_operands};
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_alias;
};

template <bool Traced = false, expression X>
auto link_to(const X& input) {
  using Result = NodeOf<Link<SpecOf<X>, Traced>>;
  return handle_to<Result>(make_node(DefinitionOf<Result>::type, Site{}, {&input.node_}));
}

/// Its operands are only types. It is never a node.
struct Manifest : Operation {
  static constexpr auto traits = Traits{.name = "manifest", .role = Role::manifest};
  static constexpr NoValue infer(auto... /*types*/) { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// Its first operand, which is its node's one input, and a Manifest of what the links above that lead to.
struct WithManifest : Operation {
  static constexpr auto traits = Traits{.name = "link", .role = Role::with_manifest};
  static constexpr auto infer(auto value, auto /*manifest*/) { return value; }
  static constexpr auto plan = &plan_alias;
};

template <class Listed, expression X>
auto with_manifest(const X& value) {
  using Result = NodeOf<WithManifest, X, Listed>;
  return handle_to<Result>(make_node(DefinitionOf<Result>::type, Site{}, {&value.node_}));
}

}  // namespace typeflow::detail
