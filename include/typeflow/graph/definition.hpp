#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include <typeflow/graph/digest.hpp>
#include <typeflow/graph/expression.hpp>
#include <typeflow/graph/fold.hpp>
#include <typeflow/graph/node_type.hpp>
#include <typeflow/graph/upto_rule.hpp>

namespace typeflow::detail {

// Spellings are read in one pass, through plain pointers. `std::string_view::find` makes several calls for each
// character, and compilers evaluate calls slowly.
template <class Op>
constexpr const char* spelling_of() {
  return __PRETTY_FUNCTION__;
}

constexpr bool begins_with(const char* text, const char* start) {
  while (*start != '\0' && *text == *start) ++text, ++start;
  return *start == '\0';
}

/// Two units may each have their own `Op` of one spelling. They would share a digest, and the linker would merge them.
constexpr bool spells_linkage(const char* spelling) {
  for (const char* at = spelling; *at != '\0'; ++at) {
    if (*at != '{' && *at != '(' && *at != '<' && *at != ')') continue;
    for (const char* const sign : {"{anonymous}", "(anonymous ", "<lambda(", "(lambda at ", ")::"}) {
      if (begins_with(at, sign)) return false;
    }
  }
  return true;
}

template <class Op>
inline constexpr bool has_linkage = spells_linkage(spelling_of<Op>());

/// A graph has one digest on all targets, so the target's namespace, which g++ spells out, does not count.
constexpr Digest digest_of_spelling(const char* spelling) {
  Digest digest;
  const char* piece = spelling;
  for (const char* at = spelling; *at != '\0'; ++at) {
    if (*at != 't' || !begins_with(at, target_scope)) continue;
    digest = digest.then(digest_of({piece, at}));
    piece = at + sizeof target_scope - 1;
  }
  return digest.then(digest_of(piece));
}

template <class Op>
inline constexpr Digest op_digest = digest_of_spelling(spelling_of<Op>());

template <class T, class S, std::uint64_t High, std::uint64_t Low>
typename fold::Bound<High, Low>::type definition_of(const Expression<T, S, High, Low>&);

/// The `Definition` that an expression's digest stands for.
template <class E>
using DefinitionOf = decltype(detail::definition_of(std::declval<const E&>()));

constexpr Digest type_digest(Digest op, std::initializer_list<Digest> operands) {
  for (const Digest operand : operands) op = op.then(operand);
  return op;
}

/// A graph type: `Op` applied to `Operands`, which are Expressions and so short, however deep their graphs are.
template <class Op, class... Operands>
struct Definition {
  using spec = typename NodeSpec<Op, SpecOf<Operands>...>::type;

  static constexpr const NodeType* operands[] = {&DefinitionOf<Operands>::type..., nullptr};
  static constexpr Tracing tracing = Op::traits.tracing;
  static constexpr bool is_traced =
      tracing != Tracing::ends && ((tracing == Tracing::starts) || ... || DefinitionOf<Operands>::is_traced);
  /// It depends on a Tensor, behind which there may be such an argument.
  static constexpr bool may_be_traced =
      ((Op::traits.role == Role::erasure) || ... || DefinitionOf<Operands>::may_be_traced);
  static constexpr bool may_be_dropped = is_traced || tracing == Tracing::unknown;
  static constexpr NodeType type{type_digest(op_digest<Op>, {DefinitionOf<Operands>::type.digest...}),
                                 &Op::template info<Op>,
                                 &spec::layout,
                                 operands,
                                 sizeof...(Operands),
                                 is_traced};

  static_assert(sizeof(fold::Binding<type.digest.high, type.digest.low, Definition>) != 0);
  using Result = Expression<typename spec::dtype, typename spec::shape, type.digest.high, type.digest.low>;
};

/// The type of a node that applies `Op` to nodes of types `Operands`.
template <class Op, class... Operands>
using NodeOf = typename Definition<Op, decltype(detail::expression_base(std::declval<const Operands&>()))...>::Result;

template <class Op, class... Operands>
Op op_of(const Definition<Op, Operands...>&);

/// The last operation of an expression.
template <class E>
using OpOf = decltype(detail::op_of(DefinitionOf<E>{}));

}  // namespace typeflow::detail
