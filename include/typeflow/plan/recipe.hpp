#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/core/span.hpp>
#include <typeflow/graph/node_type.hpp>
#include <typeflow/kernels/arguments.hpp>

namespace typeflow::detail {

class Demand;
class Draft;
struct Task;

/// The nodes that one kernel covers, depth first from the lowest bit: a one for an operation, whose operands follow,
/// and a zero for a tensor read from memory.
using RegionBits = std::uint64_t;

inline constexpr RegionBits unfused = 1;

/// How to run any node of one type. Lowering writes it at compile time, and the planner follows it.
struct Recipe {
  const NodeType* type;
  RegionBits region;
  /// How many tensors the region reads.
  std::size_t leaves;
  /// Null for an operation whose `plan` brings its own steps.
  Kernel kernel;
  std::size_t scratch_bytes;
  /// Null where the node needs just its operands.
  void (*demand)(Demand&, Task&);
  void (*plan)(Draft&, Task&);
  bool is_divisible;
  const Packing* packing = nullptr;
};

/// The recipes for one set of fetches, or for one erased type.
struct Recipes {
  Span<const Recipe> entries;
};

}  // namespace typeflow::detail
