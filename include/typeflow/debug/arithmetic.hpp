#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include <typeflow/debug/nodes.hpp>
#include <typeflow/lowering/runs.hpp>

// How much arithmetic a node stands for, from its shapes. It is the textbook's count, whatever the kernel saves.
namespace typeflow::detail::debugger {

/// Never zero, so that it can divide.
inline double inner_extent(const Layout& layout, std::size_t back = 0) {
  return std::max(1.0, static_cast<double>(extent_from_end(layout, back)));
}

/// Zero unless `node` is a matrix product, a convolution, a gradient of one, or a recurrent cell that is one kernel.
inline double multiply_adds(const Node& node) {
  if (node.inputs.size() < 2 || !node.op->has_kernel) return 0;
  const Layout& first = layout_of(*node.inputs[0]);
  const Layout& second = layout_of(*node.inputs[1]);
  const Layout& result = layout_of(node);
  // Each element of a convolution's output sums the weights of one filter.
  const auto convolution = [](const Layout& output, const Layout& filters) {
    return static_cast<double>(output.size) * static_cast<double>(filters.size) / inner_extent(output);
  };
  const std::string_view name = node.op->name;
  if (name.ends_with("Cell") && node.inputs.size() > 4) {
    const auto kernels = node.inputs.end() - 4;  // The bias and the frames follow them.
    return convolution(result, layout_of(*kernels[0])) + convolution(result, layout_of(*kernels[1]));
  }
  if (name.ends_with("backprop_input")) return convolution(first, second);
  if (name.ends_with("backprop_filter")) return convolution(second, result);
  if (name.find("conv") != std::string_view::npos) return convolution(result, second);
  if (first.size == 0 || node.op->fuses_as == Fusing::elementwise || name.find("matmul") == std::string_view::npos)
    return 0;
  // The left matrix is (M,K) or (K,M), and the result has the M.
  const double depth = inner_extent(first) * inner_extent(first, 1) / inner_extent(result, 1);
  return static_cast<double>(result.size) * depth;
}

/// Two for each multiply-add, and one for each element of an elementwise operation or of a reduction's operand.
inline double arithmetic_of(const Node& node) {
  if (const double products = multiply_adds(node); products != 0) return 2 * products;
  const OpInfo& op = *node.op;
  const bool is_elementwise = op.fuses_as == Fusing::elementwise || op.role == Role::update;
  const bool reduces = op.fuses == Fusing::elementwise && op.fuses_as == Fusing::none && !op.is_effect;
  if (op.cost == 0 || !(is_elementwise || reduces)) return 0;
  // An update may touch only a few rows of its variable.
  std::size_t elements = op.role == Role::update ? 0 : layout_of(node).size;
  for (const NodePtr& input : node.inputs) {
    if (!is_variable(*input)) elements = std::max(elements, layout_of(*input).size);
  }
  return static_cast<double>(elements);
}

}  // namespace typeflow::detail::debugger
