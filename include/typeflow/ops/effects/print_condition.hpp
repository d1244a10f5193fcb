#pragma once

#include <cstddef>

#include <typeflow/building/tensor.hpp>
#include <typeflow/graph/make_node.hpp>
#include <typeflow/kernels/arguments.hpp>

namespace typeflow::detail {

/// The `condition` option of a print: a scalar bool, known now or computed by a node. Options are not templates, so the
/// node's type is erased.
class PrintCondition {
 public:
  PrintCondition() = default;
  // Out of line, since every print compiles these.
  [[gnu::noinline]] PrintCondition(const PrintCondition&) = default;
  [[gnu::noinline]] PrintCondition& operator=(const PrintCondition&) = default;
  [[gnu::noinline]] ~PrintCondition() = default;

  template <operand_of<Spec<bool, Shape<>>> X>
  PrintCondition(const X& condition) {
    if constexpr (node_like<X>) {
      node_ = Tensor<typename X::dtype>(condition).node_;
      checked(node_);
    } else {
      value_ = condition;
    }
  }

  /// Makes its node, if it has one, the last input of `print`.
  void add_to(Node& print) const {
    if (node_) add_input(print, node_, print.scope.get());
  }

  /// In the step of that print, whose last operand is number `last`.
  bool holds(const Arguments& arguments, std::size_t last) const {
    return node_ ? *arguments.get<const bool>(last) : value_;
  }

  bool holds_now(const Origin& print) const {
    if (node_) fail_at(print, {"it has no node to print, so it runs now, before its condition; print a node too"});
    return value_;
  }

 private:
  NodePtr node_;
  bool value_ = true;
};

}  // namespace typeflow::detail
