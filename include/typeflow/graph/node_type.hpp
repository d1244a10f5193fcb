#pragma once

#include <cstddef>

#include <typeflow/core/spec.hpp>
#include <typeflow/graph/digest.hpp>
#include <typeflow/graph/traits.hpp>
#include <typeflow/system/this_binary.hpp>

namespace typeflow::detail {

/// An operation as a value. Each binary has its own, so the address identifies the operation only within one.
struct OpInfo : Traits {
  bool has_kernel;
  const char* binary = &this_binary;
};

/// A graph type as a value that points to its operands' values, so that whole-graph analysis is `constexpr` code.
struct NodeType {
  Digest digest;
  const OpInfo* op;
  const Layout* layout;
  const NodeType* const* operands;
  std::size_t arity;
  /// It depends on an argument of a `tf::function`.
  bool is_traced;

  /// It or one of its operands has an `upto` axis.
  constexpr bool touches_upto() const {
    for (std::size_t i = 0; i < arity; ++i) {
      if (operands[i]->layout->has_upto) return true;
    }
    return layout->has_upto;
  }
};

}  // namespace typeflow::detail
