#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <typeflow/core/spec.hpp>
#include <typeflow/graph/digest.hpp>

namespace typeflow::detail {

/// The ways in which one operation can run inside the kernel of another.
enum class Fusing : std::uint8_t {
  none,
  /// Element by element, as the kernel reads it.
  elementwise,
  /// By reading its operand with the last two axes exchanged.
  transposition,
  /// As a product, whose kernel then applies the other operation to each result.
  product,
};

/// What `Operation::pullback` is until an operation hides it with a function.
struct NoDerivative {
  /// Ends the error for a gradient that would have to pass through the operation.
  std::string_view excuse;
};

/// The base of every operation. Passes ask these questions and know no operation by name; an operation answers by
/// hiding a default. It also gives `name` and `infer`, and `kernel`, `plan` or both: see docs/adding-an-operation.md.
struct Operation {
  /// It prints, assigns, reads a variable, draws random numbers or can fail, so it runs exactly once, in build order.
  static constexpr bool is_effect = false;
  /// It is built for what it does, as a Print or an assignment is, so a user will ask why it did not run.
  static constexpr bool is_action = false;
  /// How it can run inside the kernel of a node that uses it.
  static constexpr Fusing fuses_as = Fusing::none;
  /// Which operands its own kernel can take in.
  static constexpr Fusing fuses = Fusing::none;
  /// Roughly, the instructions that one vector takes.
  static constexpr std::size_t cost = 1;
  /// Operands from this one on are only made to run. Their values are not used.
  static constexpr std::size_t first_control_operand = SIZE_MAX;
  /// The name that it is fed by, for a placeholder.
  static constexpr std::string_view feed_name{};
  /// A run that reaches it cannot do without a feed.
  static constexpr bool needs_feed = false;
  /// It stands for an argument of a `tf::function`.
  static constexpr bool starts_trace = false;
  /// It hides such arguments from the nodes that use it.
  static constexpr bool ends_trace = false;
  /// Dropping it is no mistake, wherever it is built.
  static constexpr bool is_droppable = false;
  /// Its derivative: see building/pullback.hpp. Asking for a gradient through an operation without one is an error.
  static constexpr NoDerivative pullback{
      "has no derivative; give its operation a pullback, or use tf::custom_gradient"};
  /// Its pullback only applies operations to its arguments, so one compiled copy serves all nodes of equal specs.
  static constexpr bool has_plain_pullback = true;
  /// False where the gradient stops on purpose, as TensorFlow's does at `floor`.
  static constexpr bool passes_gradient(std::size_t /*operand*/) { return true; }
  /// It holds one value of a loop from iteration to iteration.
  static constexpr bool is_loop_variable = false;
  /// It is a part of a branch or a loop, which a backward pass needs in order to go the same way.
  static constexpr bool steers = false;
  /// A plain number in this position takes the dtype that the other operands share.
  static constexpr bool shares_dtype(std::size_t /*operand*/) { return true; }
};

/// There is one for each instruction set in each program or shared library, as there may be of any `op_info`.
TYPEFLOW_PER_TARGET [[gnu::visibility("hidden")]] inline constexpr char this_home = 0;

/// An operation's answers as a value.
struct OpInfo {
  std::string_view name;
  std::string_view feed_name;
  std::size_t cost;
  std::size_t first_control_operand;
  bool is_effect;
  bool is_action;
  Fusing fuses_as;
  Fusing fuses;
  bool needs_feed;
  /// Null if it has a derivative.
  const NoDerivative* no_derivative;
  bool has_derivative;
  bool is_loop_variable;
  bool steers;
  /// `passes_gradient` for each operand. Those beyond the last bit share it.
  std::uint64_t gradient_operands;
  const char* home = &this_home;

  constexpr bool passes_gradient(std::size_t operand) const {
    return (gradient_operands >> (operand < 63 ? operand : 63)) % 2 != 0;
  }

  constexpr bool can_be_epilogue() const { return fuses_as == Fusing::elementwise && !is_effect; }

  /// An effect must happen exactly once, so it never runs inside another node's kernel.
  constexpr bool can_take_in(const OpInfo& operand) const {
    if (operand.fuses_as == Fusing::product) return can_be_epilogue();
    return fuses != Fusing::none && fuses == operand.fuses_as && !operand.is_effect;
  }
};

template <class Op>
concept lacks_derivative = std::is_same_v<decltype(Op::pullback), const NoDerivative>;

template <class Op>
inline constexpr const NoDerivative* no_derivative_of = nullptr;
template <lacks_derivative Op>
inline constexpr const NoDerivative* no_derivative_of<Op> = &Op::pullback;

template <class Op>
constexpr std::uint64_t gradient_operands() {
  std::uint64_t bits = 0;
  for (std::size_t operand = 0; operand < 64; ++operand) bits |= std::uint64_t{Op::passes_gradient(operand)} << operand;
  return bits;
}

/// Its address identifies the operation, among those of one `home`.
template <class Op>
inline constexpr OpInfo op_info{Op::name,
                                Op::feed_name,
                                Op::cost,
                                Op::first_control_operand,
                                Op::is_effect,
                                Op::is_action,
                                Op::fuses_as,
                                Op::fuses,
                                Op::needs_feed,
                                no_derivative_of<Op>,
                                !lacks_derivative<Op>,
                                Op::is_loop_variable,
                                Op::steers,
                                gradient_operands<Op>()};

/// A graph type as a value that points to its operands' values, so that whole-graph analysis is `constexpr` code.
struct NodeType {
  Digest digest;
  const OpInfo* op;
  const Layout* layout;
  const NodeType* const* operands;
  std::size_t arity;
  /// It depends on an argument of a `tf::function`.
  bool is_traced;
};

}  // namespace typeflow::detail
