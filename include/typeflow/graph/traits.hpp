#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include <typeflow/kernels/index_map.hpp>

namespace typeflow::detail {

/// Some of a node's operands, by position. Those from the 63rd on go together.
class OperandSet {
 public:
  constexpr OperandSet(std::initializer_list<std::size_t> positions = {}) {
    for (const std::size_t position : positions) bits_ |= bit(position);
  }

  static constexpr OperandSet from(std::size_t first) {
    OperandSet set;
    set.bits_ = ~(bit(first) - 1);
    return set;
  }

  static constexpr OperandSet before(std::size_t end) {
    OperandSet set;
    set.bits_ = bit(end) - 1;
    return set;
  }

  constexpr bool contains(std::size_t position) const { return (bits_ & bit(position)) != 0; }
  constexpr bool empty() const { return bits_ == 0; }

 private:
  static constexpr std::uint64_t bit(std::size_t position) {
    return std::uint64_t{1} << (position < 63 ? position : 63);
  }

  std::uint64_t bits_ = 0;
};

inline constexpr OperandSet no_operands{};
inline constexpr OperandSet all_of_the_operands = OperandSet::from(0);

/// The part that a node plays in the structure of a graph.
enum class Role : std::uint8_t {
  computation,
  constant,
  /// A variable's memory. It is the first operand of a read, of an assignment, which replaces its whole value, and of
  /// an update, which builds on the old one.
  variable,
  read,
  assignment,
  update,
  /// Consecutive elements of its operand, in the same memory.
  view,
  /// A Tensor: its one input, under a type that hides the graph above.
  erasure,
  /// It has no value, and only makes its operands run.
  group,
  /// One result of a `cond`.
  choice,
  /// The sum of its inputs, each of which counts as often as its scope runs.
  sum,
  /// Zeros, but that the rows of its first operand are added at the positions in its second, along the first axis.
  scattered_rows,
  /// The parts of a loop: see ops/control/loop.hpp.
  loop_entry,
  loop_variable,
  loop_end,
  loop_result,
  /// The value that its operand had in the matching iteration of an earlier loop.
  saved,
  /// See ops/control/link.hpp.
  link,
  manifest,
  with_manifest,
  /// Anything else that the library builds for its own ends, and that computes nothing.
  scaffolding,
};

/// The ways in which one operation can run inside the kernel of another.
enum class Fusing : std::uint8_t {
  none,
  /// Element by element, as the kernel reads it.
  elementwise,
  /// By reading its operand through its `map`, in any kernel that takes elementwise operations in.
  indexing,
  /// Only as `fuses`: the kernel computes elementwise operands straight into their places in its output.
  placing,
  /// By reading its operand with the last two axes exchanged.
  transposition,
  /// As zeros around a convolution's images, which the convolution adds to its own padding.
  padding,
  /// As a product, whose kernel then applies the other operation to each result.
  product,
};

/// What an operation has to do with `tf::function`, inside which an effect runs even if its node is dropped.
enum class Tracing : std::uint8_t {
  /// It is inside a function if one of its operands is.
  as_operands,
  /// It stands for an argument of a function.
  starts,
  /// It is a result of a function, so what uses it is outside again.
  ends,
  /// Its type cannot tell, so dropping it draws no warning.
  unknown,
};

/// How an operation treats operands whose first extent is `upto<N>`.
enum class RowRule : std::uint8_t {
  /// They are a compile error.
  refused,
  /// Each row of the result comes from that row of the operands. Neither `infer` nor the kernel sees an `upto`: see
  /// upto_rule.hpp and kernels/chunks.hpp.
  independent,
  /// The same or, where the result has no such axis, it is the sum of what each row gives.
  combined,
  /// `infer` sees the shapes as they are, and the kernel asks for `live_rows`. The operands must have the same rows.
  counted,
  /// The result, if any, has the rows of the first operand. Those of the others may differ.
  passed_on,
};

constexpr bool runs_on_chunks(RowRule rule) { return rule == RowRule::independent || rule == RowRule::combined; }

/// All that a pass may know of an operation: none asks which operation it is.
///
/// Write `auto traits = Traits{...}`, and a `Derivative` likewise. In a template, `Traits traits{...}` crashes
/// g++ 16.2.
struct Traits {
  std::string_view name{};
  Role role = Role::computation;
  /// Roughly, the instructions that one vector takes.
  std::size_t cost = 1;
  /// It prints, assigns, reads a variable, draws random numbers or can fail, so it runs exactly once, in build order.
  bool is_effect = false;
  /// It is built for what it does, as a Print or an assignment is, so a user will ask why it did not run.
  bool is_action = false;
  /// For an elementwise operation that rejects some values: the message.
  std::string_view fault{};
  /// How it can run inside the kernel of a node that uses it, and which operands its own kernel can take in. An
  /// `Elementwise` or a `Product` need not say.
  Fusing fuses_as = Fusing::none;
  Fusing fuses = Fusing::none;
  /// For a `product`: its result is large and seldom shared, so it takes an epilogue even if its sums are long.
  bool fuses_at_any_depth = false;
  /// For `indexing`, where its elements lie in its operand. For `placing`, where its operand's go, if shapes cannot
  /// tell.
  IndexMap map{};
  /// Operands from this one on are only made to run. Their values are not used.
  std::size_t first_control_operand = SIZE_MAX;
  /// A plain number in one of these positions keeps its own dtype, rather than take that of the other operands.
  OperandSet own_dtype{};
  /// For a placeholder: the name that it is fed by, and whether a run that reaches it cannot do without a feed.
  std::string_view feed_name{};
  bool needs_feed = false;
  Tracing tracing = Tracing::as_operands;
  /// It needs other nodes than its operands, and has a `demand` that asks for them.
  bool chooses_inputs = false;
  /// Its last operand is there only to be differentiated: see ops/control/twin.hpp.
  bool ends_in_twin = false;
  /// An `Elementwise`, an operation that takes no step, and a `Composite` with no traits of its own need not say.
  RowRule rows = RowRule::refused;

  constexpr bool writes_variable() const { return role == Role::assignment || role == Role::update; }

  constexpr bool is_scaffolding() const {
    return role == Role::saved || role == Role::link || role == Role::with_manifest || role == Role::erasure ||
           role == Role::scaffolding;
  }

  constexpr bool can_be_epilogue() const { return fuses_as == Fusing::elementwise && !is_effect; }

  /// An effect must happen exactly once, so it never runs inside another node's kernel.
  constexpr bool can_take_in(const Traits& operand) const {
    if (operand.is_effect || fuses == Fusing::none) return false;
    if (operand.fuses_as == Fusing::product) return can_be_epilogue() || fuses_as == Fusing::indexing;
    if (fuses == Fusing::transposition || fuses == Fusing::padding) return operand.fuses_as == fuses;
    return operand.fuses_as == Fusing::elementwise || operand.fuses_as == Fusing::indexing;
  }
};

}  // namespace typeflow::detail
