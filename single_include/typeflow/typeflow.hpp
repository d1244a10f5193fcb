// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

// ---- typeflow/typeflow.hpp
// typeflow: a TensorFlow-style dataflow graph as a C++ type.

// ---- typeflow/building/tensor.hpp

#include <concepts>
#include <cstddef>
#include <string_view>
#include <utility>

// ---- typeflow/building/build.hpp

#include <memory>
#include <utility>

// ---- typeflow/core/origin.hpp

#include <source_location>
#include <string>
#include <string_view>

// ---- typeflow/core/decimal.hpp

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace typeflow::detail {

/// A number's digits, the same in every locale, held without allocating.
class Decimal {
 public:
  explicit Decimal(std::integral auto number) { write_integer(static_cast<std::int64_t>(number)); }

  /// `format` is whatever `std::to_chars` takes after the number.
  explicit Decimal(std::floating_point auto number, auto... format) { write(number, format...); }

  operator std::string_view() const { return {digits_.data(), length_}; }

 private:
  [[gnu::noinline]] void write_integer(std::int64_t number) { write(number); }

  void write(auto... arguments) {
    char* const first = digits_.data();
    length_ = static_cast<std::size_t>(std::to_chars(first, first + digits_.size(), arguments...).ptr - first);
  }

  std::array<char, 32> digits_{};
  std::size_t length_ = 0;
};

}  // namespace typeflow::detail
// ---- typeflow/core/error.hpp

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace typeflow {

/// Every mistake that types cannot show. The message names the node, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

using Pieces = std::initializer_list<std::string_view>;

/// Kept out of line, since `std::string`'s inlined appends are slow to compile.
[[gnu::noinline]] inline void append(std::string& text, Pieces pieces) {
  for (const std::string_view piece : pieces) text.append(piece);
}

[[gnu::noinline]] inline std::string join(Pieces pieces) {
  std::string text;
  append(text, pieces);
  return text;
}

/// The one place that throws.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(Pieces message) { throw Error(join(message)); }

}  // namespace detail
}  // namespace typeflow

namespace typeflow::detail {

/// A line of the user's program. An operator cannot capture one, and passes `Site{}`.
using Site = std::source_location;

/// What a message calls a node.
struct Origin {
  std::string_view op;
  std::string name;
  Site site;
};

/// `Print "y" (model.cpp:12)`, less whatever is unknown.
[[gnu::cold]] inline std::string describe(const Origin& origin) {
  std::string text = join({origin.op});
  if (!origin.name.empty()) append(text, {" \"", origin.name, "\""});
  if (origin.site.line() != 0) append(text, {" (", origin.site.file_name(), ":", Decimal(origin.site.line()), ")"});
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_at(const Origin& origin, Pieces cause) {
  std::string text = describe(origin);
  append(text, {": "});
  append(text, cause);
  fail({text});
}

}  // namespace typeflow::detail
// ---- typeflow/core/structure.hpp

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/concat.hpp>
#include <boost/hana/flatten.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

// A structure is one leaf, or a std::tuple of structures: what users pass for Python's nested lists of tensors.
namespace typeflow::detail {

namespace hana = boost::hana;

template <class X>
inline constexpr bool is_tuple = false;
template <class... Xs>
inline constexpr bool is_tuple<std::tuple<Xs...>> = true;

template <class X>
concept tuple = is_tuple<X>;

/// Pointers to the leaves, depth first, in a flat Hana tuple.
template <class X>
constexpr auto leaves(X& structure) {
  if constexpr (tuple<std::remove_const_t<X>>) {
    return std::apply([](auto&... parts) { return hana::flatten(hana::make_tuple(leaves(parts)...)); }, structure);
  } else {
    return hana::make_tuple(&structure);
  }
}

/// The same structure with each leaf replaced by `function(leaf)`, called in order.
template <class X, class Function>
auto map_leaves(const X& structure, const Function& function) {
  if constexpr (tuple<X>) {
    return std::apply(
        [&](const auto&... parts) {
          return std::tuple<decltype(map_leaves(parts, function))...>{map_leaves(parts, function)...};
        },
        structure);
  } else {
    return function(structure);
  }
}

/// As `map_leaves`, over two structures of one form. A tuple of one matches a bare leaf, as in TensorFlow.
template <class X, class Y, class Function>
auto zip_leaves(const X& left, const Y& right, const Function& function) {
  if constexpr (tuple<X> && tuple<Y>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<decltype(zip_leaves(std::get<I>(left), std::get<I>(right), function))...>{
          zip_leaves(std::get<I>(left), std::get<I>(right), function)...};
    }(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else if constexpr (tuple<X>) {
    return zip_leaves(std::get<0>(left), right, function);
  } else if constexpr (tuple<Y>) {
    return zip_leaves(left, std::get<0>(right), function);
  } else {
    return function(left, right);
  }
}

template <class... Xs>
struct TypeList {
  static constexpr std::size_t size = sizeof...(Xs);
};

template <class... Xs, class... Ys>
TypeList<Xs..., Ys...> operator+(TypeList<Xs...>, TypeList<Ys...>);

template <class X>
struct Flattened : std::type_identity<TypeList<X>> {};
template <class... Xs>
struct Flattened<std::tuple<Xs...>>
    : std::type_identity<decltype((TypeList<>{} + ... + typename Flattened<std::remove_cvref_t<Xs>>::type{}))> {};

/// The types of the leaves of all of `Xs`.
template <class... Xs>
using LeafTypes = typename Flattened<std::tuple<Xs...>>::type;

}  // namespace typeflow::detail
// ---- typeflow/graph/context.hpp

#include <utility>
#include <vector>

// ---- typeflow/graph/node.hpp

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

// ---- typeflow/graph/node_type.hpp

#include <cstddef>
#include <cstdint>
#include <string_view>

// ---- typeflow/core/spec.hpp

#include <cstddef>
#include <string>

// ---- typeflow/core/dtype.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace typeflow {

/// The element types of tensors.
template <class T>
concept dtype = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
                std::same_as<T, std::int64_t> || std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t> ||
                std::same_as<T, bool>;

namespace detail {

/// A dtype as a value. `none` belongs to nodes that yield nothing, whose C++ dtype is `void`.
enum class Dtype : std::uint8_t { none, float32, float64, int32, int64, int8, uint8, boolean };

template <class T>
inline constexpr Dtype dtype_code = Dtype::none;
template <>
inline constexpr Dtype dtype_code<float> = Dtype::float32;
template <>
inline constexpr Dtype dtype_code<double> = Dtype::float64;
template <>
inline constexpr Dtype dtype_code<std::int32_t> = Dtype::int32;
template <>
inline constexpr Dtype dtype_code<std::int64_t> = Dtype::int64;
template <>
inline constexpr Dtype dtype_code<std::int8_t> = Dtype::int8;
template <>
inline constexpr Dtype dtype_code<std::uint8_t> = Dtype::uint8;
template <>
inline constexpr Dtype dtype_code<bool> = Dtype::boolean;

template <class T>
inline constexpr std::size_t element_bytes = sizeof(T);
template <>
inline constexpr std::size_t element_bytes<void> = 0;

/// TensorFlow's name for a dtype.
constexpr std::string_view name_of(Dtype code) {
  constexpr const char* names[] = {"none", "float32", "float64", "int32", "int64", "int8", "uint8", "bool"};
  return names[static_cast<std::size_t>(code)];
}

/// Calls `visitor(T{})` for the C++ type of `code`, which is not `none`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(Dtype code, Visitor&& visitor) {
  switch (code) {
    case Dtype::float32:
      return visitor(float{});
    case Dtype::float64:
      return visitor(double{});
    case Dtype::int32:
      return visitor(std::int32_t{});
    case Dtype::int64:
      return visitor(std::int64_t{});
    case Dtype::int8:
      return visitor(std::int8_t{});
    case Dtype::uint8:
      return visitor(std::uint8_t{});
    default:
      return visitor(bool{});
  }
}

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/core/shape.hpp

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

namespace typeflow {
namespace detail {

inline constexpr std::size_t max_rank = 32;

/// A shape as a value, so that shape rules are ordinary `constexpr` code. `to_shape` turns it back into a type.
struct Dims {
  std::size_t rank = 0;
  std::size_t extents[max_rank]{};

  constexpr Dims() = default;
  constexpr Dims(std::initializer_list<std::size_t> list) {
    for (const std::size_t extent : list) push_back(extent);
  }

  constexpr void push_back(std::size_t extent) { extents[rank++] = extent; }
  constexpr std::size_t& operator[](std::size_t axis) { return extents[axis]; }
  constexpr std::size_t operator[](std::size_t axis) const { return extents[axis]; }
  constexpr const std::size_t* begin() const { return extents; }
  constexpr const std::size_t* end() const { return extents + rank; }

  /// The product of the extents of axes `[first, last)`.
  constexpr std::size_t size(std::size_t first = 0, std::size_t last = max_rank) const {
    std::size_t product = 1;
    for (std::size_t axis = first; axis < last && axis < rank; ++axis) product *= extents[axis];
    return product;
  }

  /// How many elements apart two neighbours along `axis` lie.
  constexpr std::size_t stride(std::size_t axis) const { return size(axis + 1); }

  friend constexpr bool operator==(const Dims&, const Dims&) = default;
};

/// Whether the bytes of a tensor of the widest dtype can be counted.
constexpr bool is_addressable(std::initializer_list<std::size_t> extents) {
  std::size_t room = PTRDIFF_MAX / sizeof(double);
  for (const std::size_t extent : extents) room /= extent == 0 ? 1 : extent;
  return room != 0;
}

}  // namespace detail

/// The extents of a row-major tensor. `Shape<>` is a scalar's.
template <std::size_t... Extents>
struct Shape {
  static_assert(sizeof...(Extents) <= detail::max_rank, "a tensor has at most 32 axes");
  static_assert(detail::is_addressable({Extents...}), "the size of this shape overflows");

  static constexpr std::size_t rank = sizeof...(Extents);
  static constexpr std::size_t size = (std::size_t{1} * ... * Extents);
  static constexpr std::array<std::size_t, rank> extents{Extents...};
};

namespace detail {

template <class S>
inline constexpr Dims dims_of;
template <std::size_t... Extents>
inline constexpr Dims dims_of<Shape<Extents...>>{Extents...};

template <Dims D>
constexpr auto to_shape() {
  return []<std::size_t... Axes>(std::index_sequence<Axes...>) {
    return Shape<D[Axes]...>{};
  }(std::make_index_sequence<D.rank>{});
}

}  // namespace detail
}  // namespace typeflow

namespace typeflow::detail {

/// A dtype and a shape as a value, for code that is not a template.
struct Layout {
  Dtype dtype;
  std::size_t rank;
  const std::size_t* extents;
  std::size_t size;
  std::size_t bytes;
};

/// A dtype and a shape as a type: all that shape rules and kernels know of a tensor.
template <class T, class S>
struct Spec {
  using dtype = T;
  using shape = S;
  static constexpr Layout layout{dtype_code<T>, S::rank, dims_of<S>.extents, S::size, S::size* element_bytes<T>};
};

/// The result of a shape rule that was worked out as a value.
template <class T, Dims D>
constexpr auto to_spec() {
  return Spec<T, decltype(to_shape<D>())>{};
}

/// The spec of a node that is run only for its effects.
using NoValue = Spec<void, Shape<>>;

/// `float32 [2,3]`
[[gnu::cold]] inline std::string describe(const Layout& layout) {
  std::string text = join({name_of(layout.dtype), " ["});
  for (std::size_t axis = 0; axis < layout.rank; ++axis)
    append(text, {axis == 0 ? "" : ",", Decimal(layout.extents[axis])});
  append(text, {"]"});
  return text;
}

}  // namespace typeflow::detail
// ---- typeflow/graph/digest.hpp

#include <cstdint>
#include <string_view>

namespace typeflow::detail {

/// 128 bits that stand for a graph type, or for a list of serial numbers.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// The digest of this one followed by `word`. Each half depends on every bit of both.
  constexpr Digest then(std::uint64_t word) const {
    const std::uint64_t first = scramble(high + word + 0x9e3779b97f4a7c15) ^ low;
    return {scramble(first) + high, first};
  }
  constexpr Digest then(Digest other) const { return then(other.high).then(other.low); }

  friend constexpr bool operator==(Digest a, Digest b) { return a.high == b.high && a.low == b.low; }
  friend constexpr bool operator<(Digest a, Digest b) { return a.high != b.high ? a.high < b.high : a.low < b.low; }

 private:
  /// The finalizer of SplitMix64.
  static constexpr std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }
};

constexpr Digest digest_of(std::string_view text) {
  Digest digest;
  std::uint64_t word = 0;
  for (const char character : text) {
    word = word << 8U | static_cast<unsigned char>(character);
    if (word >> 56U == 0) continue;
    digest = digest.then(word);
    word = 0;
  }
  return digest.then(word);
}

}  // namespace typeflow::detail

namespace typeflow::detail {

/// The ways in which one operation can run inside the kernel of another.
enum class Fusing : std::uint8_t {
  none,
  /// Element by element, as the kernel reads it.
  elementwise,
  /// By reading its operand with the last two axes exchanged.
  transposition,
};

/// The base of every operation. Passes ask these questions and know no operation by name; an operation answers by
/// hiding a default. It also gives `name` and `infer`, and `kernel`, `plan` or both: see docs/architecture.md.
struct Operation {
  /// It prints, assigns, reads a variable, draws random numbers or can fail, so it runs exactly once, in build order.
  static constexpr bool is_effect = false;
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
  /// A plain number in this position takes the dtype that the other operands share.
  static constexpr bool shares_dtype(std::size_t /*operand*/) { return true; }
};

/// An operation's answers as a value.
struct OpInfo {
  std::string_view name;
  std::string_view feed_name;
  std::size_t cost;
  std::size_t first_control_operand;
  bool is_effect;
  Fusing fuses_as;
  Fusing fuses;
  bool needs_feed;

  /// An effect must happen exactly once, so it never runs inside another node's kernel.
  constexpr bool can_take_in(const OpInfo& operand) const {
    return fuses != Fusing::none && fuses == operand.fuses_as && !operand.is_effect;
  }
};

/// Its address identifies the operation, in shared libraries too.
template <class Op>
[[gnu::visibility("default")]] inline constexpr OpInfo op_info{
    Op::name,      Op::feed_name, Op::cost,  Op::first_control_operand,
    Op::is_effect, Op::fuses_as,  Op::fuses, Op::needs_feed};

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

namespace typeflow::detail {

struct Node;
struct Recipes;
struct Scope;
using NodePtr = std::shared_ptr<Node>;
using ScopePtr = std::shared_ptr<Scope>;

/// Whatever is owned without its type being known: a constant's numbers, a Print's options, a cached plan.
struct Payload {
  Payload() = default;
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  virtual ~Payload() = default;
};

/// A branch, or a part of a loop. Its nodes run only when `guard`, if it has one, equals `when`.
struct Scope {
  ScopePtr parent;
  NodePtr guard;
  bool when = true;
};

/// Whether nodes of `outer` can be used in `inner`. Null is the outermost scope.
inline bool encloses(const Scope* outer, const Scope* inner) {
  while (inner != nullptr && inner != outer) inner = inner->parent.get();
  return inner == outer;
}

/// One node of a graph, whatever its C++ type. It owns its inputs, and does not change once it is built.
struct Node : std::enable_shared_from_this<Node> {
  const NodeType* type = nullptr;
  /// The operation as the unit that built the node saw it. See `Demand::check_operation`.
  const OpInfo* op = nullptr;
  /// Its identity, and its place in the order of effects.
  std::uint64_t serial = 0;
  ScopePtr scope;
  Origin origin;
  /// The operands that its type names, then any that are known only at run time.
  std::vector<NodePtr> inputs;
  std::unique_ptr<Payload> attributes;
  /// Where a type was erased: the kernels for this node and for everything above it.
  const Recipes* recipes = nullptr;
  Node* next_to_destroy = nullptr;

  template <class Attributes>
  Attributes& as() const {
    return static_cast<Attributes&>(*attributes);
  }
};

/// Visible, or each shared library would count on its own.
[[gnu::visibility("default")]] inline std::atomic<std::uint64_t> last_serial{0};

/// Destroys the nodes that die with `node` one after another, since recursion would overflow the stack on a long chain.
[[gnu::cold]] inline void destroy_node(Node* node) {
  thread_local Node* waiting = nullptr;
  thread_local bool draining = false;
  node->next_to_destroy = std::exchange(waiting, node);
  if (std::exchange(draining, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next_to_destroy);
  draining = false;
}

}  // namespace typeflow::detail

namespace typeflow::detail {

/// Where this thread is building nodes. A new Context starts as a copy of the one around it, and is current until it
/// dies.
class [[gnu::visibility("default")]] Context {
 public:
  Context() : outer_(std::exchange(innermost_, this)) {
    if (outer_ == nullptr) return;
    scope = outer_->scope;
    site = outer_->site;
    effects = outer_->effects;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { innermost_ = outer_; }

  /// Null outside every branch, function and composite operation.
  static const Context* current() { return innermost_; }

  ScopePtr scope;
  /// The user's call, while the library builds nodes on its behalf.
  Site site;
  /// While a `tf::function` is traced: the effects that are to run on every call.
  std::vector<NodePtr>* effects = nullptr;

 private:
  static inline thread_local const Context* innermost_ = nullptr;
  const Context* outer_;
};

inline bool is_tracing() { return Context::current() != nullptr && Context::current()->effects != nullptr; }

/// The line to blame for a node: the call that the library is working for, if any, and otherwise `own`.
inline Site blamed_site(Site own) {
  const Context* const context = Context::current();
  return context != nullptr && context->site.line() != 0 ? context->site : own;
}

}  // namespace typeflow::detail
// ---- typeflow/graph/definition.hpp

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

// ---- typeflow/graph/expression.hpp

#include <cstdint>
#include <type_traits>


namespace typeflow {
namespace detail {

/// What every expression holds: a share of its node.
struct Handle {
  NodePtr node_;

  __attribute__((
      unavailable("a node has no value until it runs; branch with tf::cond, and compare with tf::equal"))) explicit
  operator bool() const;
};

/// The part of an expression that is the same for every graph of one dtype and shape.
template <class T, class S>
struct Typed : Handle {
  using dtype = T;
  using shape = S;
};

/// The lowest bit of a type's digest says that a node of that type may be dropped.
constexpr bool is_droppable(std::uint64_t low) { return low % 2 != 0; }

}  // namespace detail

/// A node of dtype `T` and shape `S`. The two numbers are a digest of the whole graph above it, so write `auto`.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
struct [[nodiscard(
    "a node runs only if a fetch depends on it, so a dropped Print will not print; "
    "use its result, fetch it, or pass it to tf::control_dependencies")]] Expression : detail::Typed<T, S> {
  template <std::uint64_t OtherHigh, std::uint64_t OtherLow>
  __attribute__((unavailable(
      "each graph has its own type; to reassign, declare the variable as a tf::Tensor<dtype, dims...>"))) void
  operator=(const Expression<T, S, OtherHigh, OtherLow>&);
};

/// A node inside a `tf::function`, which runs its effects even if they are dropped.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
  requires(detail::is_droppable(Low))
struct Expression<T, S, High, Low> : detail::Typed<T, S> {};

namespace detail {

/// Also takes a Tensor to the Expression that it derives from.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
Expression<T, S, High, Low> expression_base(const Expression<T, S, High, Low>&);

template <class X>
concept expression = std::is_base_of_v<Handle, X>;

template <class X>
using SpecOf = Spec<typename X::dtype, typename X::shape>;

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/graph/fold.hpp

#include <cstdint>

// The trick that keeps graph types short.
//
// Nested plainly, the type of `x = x + tanh(x)` doubles in length with each step, and so do its symbols and debug
// information. So a type names its operands only by a digest, and this file is the compile-time map from a digest back
// to the type. `Key` declares a function, `Binding` defines it when it is instantiated, and the function's return type
// is the answer. Such friends are all overloads in their namespace, and adding to a large overload set is slow, so the
// keys are dealt over 64 namespaces.
namespace typeflow::detail::fold {

template <std::uint64_t Index>
struct Shard;

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif

#define TYPEFLOW_SHARD(octal)                                        \
  namespace shard##octal {                                           \
    template <std::uint64_t High, std::uint64_t Low>                 \
    struct Key {                                                     \
      friend auto unfold(Key);                                       \
    };                                                               \
    template <class K, class Value>                                  \
    struct Binding : K {                                             \
      friend auto unfold(K) { return static_cast<Value*>(nullptr); } \
    };                                                               \
  }                                                                  \
  template <>                                                        \
  struct Shard<octal> {                                              \
    template <std::uint64_t High, std::uint64_t Low>                 \
    using Key = shard##octal::Key<High, Low>;                        \
    template <class K, class Value>                                  \
    using Binding = shard##octal::Binding<K, Value>;                 \
  };
// clang-format off
#define TYPEFLOW_EIGHT_SHARDS(prefix)                                                                     \
  TYPEFLOW_SHARD(prefix##0) TYPEFLOW_SHARD(prefix##1) TYPEFLOW_SHARD(prefix##2) TYPEFLOW_SHARD(prefix##3) \
  TYPEFLOW_SHARD(prefix##4) TYPEFLOW_SHARD(prefix##5) TYPEFLOW_SHARD(prefix##6) TYPEFLOW_SHARD(prefix##7)
TYPEFLOW_EIGHT_SHARDS(00) TYPEFLOW_EIGHT_SHARDS(01) TYPEFLOW_EIGHT_SHARDS(02) TYPEFLOW_EIGHT_SHARDS(03)
TYPEFLOW_EIGHT_SHARDS(04) TYPEFLOW_EIGHT_SHARDS(05) TYPEFLOW_EIGHT_SHARDS(06) TYPEFLOW_EIGHT_SHARDS(07)
#undef TYPEFLOW_EIGHT_SHARDS
#undef TYPEFLOW_SHARD
// clang-format on

#pragma GCC diagnostic pop

        template <std::uint64_t High, std::uint64_t Low>
        using Key = typename Shard<High % 64>::template Key<High, Low>;

/// Instantiating this binds the digest to `Value`.
template <std::uint64_t High, std::uint64_t Low, class Value>
using Binding = typename Shard<High % 64>::template Binding<Key<High, Low>, Value>;

template <class Value>
Value pointee(Value*);

/// The type that a digest was bound to.
template <std::uint64_t High, std::uint64_t Low>
struct Bound {
  using type = decltype(fold::pointee(unfold(Key<High, Low>{})));
};

}  // namespace typeflow::detail::fold

namespace typeflow::detail {

template <class Op>
constexpr std::string_view spelling_of() {
  return __PRETTY_FUNCTION__;
}

/// Two units may each have their own `Op` of one spelling. They would share a digest, and the linker would merge them.
constexpr bool spells_linkage(std::string_view spelling) {
  for (const std::string_view sign : {"{anonymous}", "(anonymous ", "<lambda(", "(lambda at ", ")::"}) {
    if (spelling.find(sign) != std::string_view::npos) return false;
  }
  return true;
}

template <class Op>
inline constexpr bool has_linkage = spells_linkage(spelling_of<Op>());

template <class Op>
inline constexpr Digest op_digest = digest_of(spelling_of<Op>());

template <class T, class S, std::uint64_t High, std::uint64_t Low>
typename fold::Bound<High, Low>::type definition_of(const Expression<T, S, High, Low>&);

/// The `Definition` that an expression's digest stands for.
template <class E>
using DefinitionOf = decltype(detail::definition_of(std::declval<const E&>()));

constexpr Digest type_digest(Digest op, std::initializer_list<Digest> operands, bool droppable) {
  for (const Digest operand : operands) op = op.then(operand);
  return {op.high, op.low << 1U | (droppable ? 1U : 0U)};
}

/// A graph type: `Op` applied to `Operands`, which are Expressions and so short, however deep their graphs are.
template <class Op, class... Operands>
struct Definition {
  using spec = decltype(Op::infer(SpecOf<Operands>{}...));

  static constexpr const NodeType* operands[] = {&DefinitionOf<Operands>::type..., nullptr};
  static constexpr bool is_traced = !Op::ends_trace && (Op::starts_trace || ... || DefinitionOf<Operands>::is_traced);
  static constexpr NodeType type{
      type_digest(op_digest<Op>, {DefinitionOf<Operands>::type.digest...}, is_traced || Op::is_droppable),
      &op_info<Op>,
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
// ---- typeflow/graph/make_node.hpp

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>


namespace typeflow::detail {

inline const NodePtr& checked(const NodePtr& node) {
  if (!node) fail({"an empty Tensor, or a node that was moved from, was used; assign a value to it first"});
  return node;
}

inline void check_visible(const Node& node, const Scope* from) {
  if (encloses(node.scope.get(), from)) return;
  fail_at(node.origin,
          {"it was built inside a branch or a loop, and is used outside it; return it from that function instead"});
}

/// Adds an input that `node` uses in the scope `used_in`.
[[gnu::noinline]] inline void add_input(Node& node, const NodePtr& input, const Scope* used_in) {
  check_visible(*checked(input), used_in);
  node.inputs.push_back(input);
}

/// A scope inside the current one, whose nodes run when `guard` equals `when`, or always if `guard` is null.
[[gnu::noinline]] inline ScopePtr open_scope(const NodePtr& guard, bool when) {
  ScopePtr scope(new Scope{Context::current() == nullptr ? nullptr : Context::current()->scope, guard, when});
  if (guard) check_visible(*guard, scope->parent.get());
  return scope;
}

/// A new node in the current scope. One with no site of its own, an operator's, takes that of its newest input.
[[gnu::noinline]] inline NodePtr make_node(const NodeType& type, const OpInfo& op, Site site,
                                           std::initializer_list<const NodePtr*> inputs) {
  NodePtr node(new Node, &destroy_node);
  node->type = &type;
  node->op = &op;
  node->serial = ++last_serial;
  node->origin.op = op.name;
  node->origin.site = blamed_site(site);
  if (const Context* context = Context::current()) node->scope = context->scope;

  std::uint64_t newest = node->origin.site.line() == 0 ? 0 : node->serial;
  for (const NodePtr* input : inputs) {
    add_input(*node, *input, node->scope.get());
    if ((*input)->serial < newest || (*input)->origin.site.line() == 0) continue;
    newest = (*input)->serial;
    node->origin.site = (*input)->origin.site;
  }
  return node;
}

}  // namespace typeflow::detail
// ---- typeflow/lowering/recipes.hpp

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

// ---- typeflow/kernels/arguments.hpp

#include <cstddef>
#include <cstring>


namespace typeflow::detail {

/// Where a tensor lies: `offset` bytes past the address kept in `cell`. Feeding a call is one store to a cell.
struct Address {
  void* const* cell;
  std::size_t offset;
};

/// All that a kernel is given. Its operands come first, then its output, then any scratch memory.
struct Arguments {
  const Address* addresses = nullptr;
  /// For kernels that are not templates: whatever their operation prepared, and a byte count.
  void* context = nullptr;
  std::size_t bytes = 0;
  const Origin* origin = nullptr;

  template <class T>
  [[gnu::always_inline]] T* get(std::size_t index) const {
    return static_cast<T*>(
        static_cast<void*>(static_cast<std::byte*>(*addresses[index].cell) + addresses[index].offset));
  }
};

using Kernel = void (*)(const Arguments&);

inline void copy_kernel(const Arguments& arguments) {
  std::memmove(arguments.get<void>(1), arguments.get<const void>(0), arguments.bytes);
}

}  // namespace typeflow::detail
// ---- typeflow/lowering/fusion.hpp

#include <cstddef>
#include <cstdint>

// ---- typeflow/lowering/type_graph.hpp

#include <cstddef>
#include <cstdint>


namespace typeflow::detail {

/// A list of graph types as a value.
struct NodeTypes {
  const NodeType* const* first;
  std::size_t size;

  constexpr const NodeType* const* begin() const { return first; }
  constexpr const NodeType* const* end() const { return first + size; }

  constexpr bool contains(const NodeType& type) const {
    for (const NodeType* listed : *this) {
      if (listed->digest == type.digest) return true;
    }
    return false;
  }
};

template <class... Expressions>
inline constexpr const NodeType* node_type_array[] = {&DefinitionOf<Expressions>::type..., nullptr};

template <class List>
inline constexpr NodeTypes node_types{};
template <class... Expressions>
inline constexpr NodeTypes node_types<TypeList<Expressions...>>{node_type_array<Expressions...>,
                                                                sizeof...(Expressions)};

/// The distinct types that some roots reach, each after its operands.
///
/// Compilers cap both the depth and the steps of a constant evaluation, so this is a loop over plain arrays.
template <std::size_t Capacity>
class TypeGraph {
 public:
  static constexpr std::size_t capacity = Capacity;

  struct Vertex {
    const NodeType* type;
    /// How many operand positions, over all types, name this one.
    std::uint32_t uses;
    /// It is a root, or some user of it cannot take it in.
    bool must_be_stored;
    /// The depth-first walk's stack.
    std::uint32_t reached_from;
    std::uint32_t next_operand;
  };

  /// The walk does not go above the types in `opaque`.
  constexpr TypeGraph(NodeTypes roots, NodeTypes opaque) {
    for (const NodeType* root : roots) {
      std::uint32_t current = enter(*root, 0, true);
      while (current != 0 && !overflowed) {
        Vertex& vertex = vertices[current];
        if (vertex.next_operand == vertex.type->arity || (opaque.size != 0 && opaque.contains(*vertex.type))) {
          order[size++] = current;
          current = vertex.reached_from;
        } else {
          const NodeType& operand = *vertex.type->operands[vertex.next_operand++];
          current = enter(operand, current, !vertex.type->op->can_take_in(*operand.op));
        }
      }
    }
  }

  /// Vertices are numbered from one. Zero means that the graph does not hold the type.
  constexpr std::uint32_t number_of(const NodeType& type) const { return slots_[slot_of(type)]; }

  /// The vertex at a place in the order.
  constexpr const Vertex& operator[](std::size_t place) const { return vertices[order[place]]; }

  Vertex vertices[Capacity + 1]{};
  std::uint32_t order[Capacity]{};
  std::size_t size = 0;
  bool overflowed = false;

 private:
  /// Counts a use of `type`, and returns the vertex to go on from: its own if it is new, and otherwise `from`.
  constexpr std::uint32_t enter(const NodeType& type, std::uint32_t from, bool must_be_stored) {
    std::uint32_t& number = slots_[slot_of(type)];
    if (number != 0) {
      ++vertices[number].uses;
      vertices[number].must_be_stored |= must_be_stored;
      return from;
    }
    if (entered_ == Capacity) {
      overflowed = true;
      return 0;
    }
    vertices[number = ++entered_] = {&type, 1, must_be_stored, from, 0};
    return number;
  }

  constexpr std::size_t slot_of(const NodeType& type) const {
    std::size_t slot = type.digest.high % (2 * Capacity);
    while (slots_[slot] != 0 && vertices[slots_[slot]].type->digest != type.digest) slot = (slot + 1) % (2 * Capacity);
    return slot;
  }

  std::uint32_t slots_[2 * Capacity]{};
  std::uint32_t entered_ = 0;
};

template <class Roots, class Opaque, std::size_t Capacity>
inline constexpr TypeGraph<Capacity> attempted_graph{node_types<Roots>, node_types<Opaque>};

/// A graph's size is not known until it has been walked, so the capacity grows until the walk fits.
template <class Roots, class Opaque, std::size_t Capacity = 128>
constexpr const auto& fitting_graph() {
  if constexpr (attempted_graph<Roots, Opaque, Capacity>.overflowed) {
    return fitting_graph<Roots, Opaque, 8 * Capacity>();
  } else {
    return attempted_graph<Roots, Opaque, Capacity>;
  }
}

template <class Roots, class Opaque = TypeList<>>
inline constexpr const auto& type_graph = fitting_graph<Roots, Opaque>();

}  // namespace typeflow::detail
// ---- typeflow/plan/recipe.hpp

#include <cstddef>
#include <cstdint>
#include <span>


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
};

/// The recipes for one set of fetches, or for one erased type.
struct Recipes {
  std::span<const Recipe> entries;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// Operations and leaves in one region. More would spill registers, and slow the compiler.
inline constexpr std::size_t largest_region = 56;

/// A type with several uses is computed again in each if it costs no more than storing and loading it would.
inline constexpr std::size_t recompute_cost = 2;

/// A type whose value is kept in memory, and the region that computes it.
struct StoredType {
  Digest digest;
  RegionBits region;
};

/// Decides, on types alone, which operations run inside the loop of another.
template <std::size_t Capacity>
class Fusion {
 public:
  constexpr Fusion(const TypeGraph<Capacity>& graph, NodeTypes fed) {
    for (const NodeType* type : fed) is_stored_[graph.number_of(*type)] = true;
    for (std::size_t place = 0; place < graph.size; ++place) {
      is_stored_[graph.order[place]] |= graph[place].must_be_stored;
      regions_[graph.order[place]] = grow(graph, *graph[place].type);
    }
    for (std::size_t place = 0; place < graph.size; ++place) {
      if (is_stored_[graph.order[place]])
        stored[size++] = {graph[place].type->digest, regions_[graph.order[place]].bits};
    }
  }

  StoredType stored[Capacity]{};
  std::size_t size = 0;

 private:
  /// No member has a default: g++ 12 loses those in the elements of a constexpr array.
  struct Region {
    RegionBits bits;
    std::size_t length;
    std::size_t cost;
  };

  /// The region of `type`, from those of its operands.
  constexpr Region grow(const TypeGraph<Capacity>& graph, const NodeType& type) {
    Region region{unfused, 1, type.op->cost};
    if (type.op->fuses == Fusing::none) return region;
    for (std::size_t i = 0; i < type.arity; ++i) {
      const NodeType& operand = *type.operands[i];
      const std::uint32_t number = graph.number_of(operand);
      const Region& above = regions_[number];
      const bool is_repeated_by_broadcast =
          operand.op->fuses_as == Fusing::elementwise && operand.layout->size < type.layout->size;
      if (!is_stored_[number] && !is_repeated_by_broadcast &&
          (graph.vertices[number].uses == 1 || above.cost <= recompute_cost) &&
          region.length + above.length + (type.arity - i - 1) <= largest_region) {
        region = {region.bits | above.bits << region.length, region.length + above.length, region.cost + above.cost};
      } else {
        is_stored_[number] = true;
        ++region.length;
      }
    }
    return region;
  }

  Region regions_[Capacity + 1]{};
  bool is_stored_[Capacity + 1]{};
};

template <class Roots, class Fed>
inline constexpr Fusion fusion{type_graph<Roots>, node_types<Fed>};

}  // namespace typeflow::detail
// ---- typeflow/lowering/region_type.hpp

#include <cstddef>
#include <utility>

// ---- typeflow/kernels/region.hpp

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// ---- typeflow/core/broadcast.hpp

#include <cstddef>
#include <initializer_list>


namespace typeflow::detail {

/// `dims` with leading ones, up to `rank`: NumPy aligns shapes on their last axis.
constexpr Dims padded_to(std::size_t rank, const Dims& dims) {
  Dims padded;
  while (padded.rank + dims.rank < rank) padded.push_back(1);
  for (const std::size_t extent : dims) padded.push_back(extent);
  return padded;
}

/// Whether repeating `from` along its missing and unit axes gives `to`.
constexpr bool stretches_to(const Dims& from, const Dims& to) {
  if (from.rank > to.rank) return false;
  for (std::size_t axis = 0; axis < from.rank; ++axis) {
    if (from[axis] != 1 && from[axis] != to[to.rank - from.rank + axis]) return false;
  }
  return true;
}

/// The shape that all of `shapes` stretch to, if there is one.
constexpr Dims broadcast(std::initializer_list<Dims> shapes) {
  Dims result;
  for (const Dims& dims : shapes) {
    result = padded_to(dims.rank, result);
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      if (dims[axis] != 1) result[result.rank - dims.rank + axis] = dims[axis];
    }
  }
  return result;
}

template <class... Shapes>
concept broadcastable = (stretches_to(dims_of<Shapes>, broadcast({dims_of<Shapes>...})) && ...);

}  // namespace typeflow::detail
// ---- typeflow/simd/simd.hpp
// The SIMD layer: the only part of typeflow that knows about instruction sets or xsimd.

// ---- typeflow/simd/arithmetic.hpp
// Arithmetic that has no operator.

#include <cmath>
#include <concepts>
#include <type_traits>

// ---- typeflow/simd/batch.hpp
// The way to and from xsimd's batches, for the functions that come from there.

#include <concepts>

// ---- typeflow/simd/pack.hpp
// One register of numbers, with the arithmetic operators.

#include <concepts>
#include <cstddef>
#include <type_traits>

// ---- typeflow/simd/mask.hpp
// A truth value for each lane of a Pack.

#include <concepts>
#include <cstddef>

// ---- typeflow/simd/mask_register.hpp
// How the target holds the result of a comparison: a bit for each lane on AVX-512, a lane of ones or zeros elsewhere.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// ---- typeflow/simd/vector.hpp
// The compiler's vector types, which Pack and Mask wrap. Their operators are right for every element type on every
// target, which those of xsimd 8 are not.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// ---- typeflow/simd/target.hpp
// The instruction set this unit is compiled for.

#include <cstddef>

// GCC 12 warns about the deliberately undefined registers inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

// Names the inline namespace, so that units built for different instruction sets share no symbol. A namespace can only
// be reopened by its name, hence a macro; simd.hpp undefines it.
#if defined(__AVX512BW__) && defined(__AVX512DQ__)
#define TYPEFLOW_SIMD_TARGET avx512
#elif defined(__AVX512F__)
#define TYPEFLOW_SIMD_TARGET avx512f
#elif defined(__AVX2__) && defined(__FMA__)
#define TYPEFLOW_SIMD_TARGET avx2_fma
#elif defined(__AVX2__)
#define TYPEFLOW_SIMD_TARGET avx2
#elif defined(__FMA__)
#define TYPEFLOW_SIMD_TARGET avx_fma
#elif defined(__AVX__)
#define TYPEFLOW_SIMD_TARGET avx
#elif defined(__SSE4_1__)
#define TYPEFLOW_SIMD_TARGET sse4
#elif defined(__SSE2__)
#define TYPEFLOW_SIMD_TARGET sse2
#elif defined(__aarch64__)
#define TYPEFLOW_SIMD_TARGET neon
#else
#error "typeflow needs SSE2 or 64-bit NEON"
#endif

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

#if defined(__AVX512F__)
inline constexpr std::size_t register_bytes = 64;
#elif defined(__AVX__)
inline constexpr std::size_t register_bytes = 32;
#else
inline constexpr std::size_t register_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t register_count = 32;
#else
inline constexpr std::size_t register_count = 16;
#endif

/// Chosen by width, not by default, as xsimd may prefer a vector unit (SVE) that the rest of this folder does not use.
#if defined(__aarch64__)
using Architecture = xsimd::neon64;
#else
using Architecture = xsimd::default_arch;
#endif

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

template <class T, std::size_t Lanes>
struct VectorOf {
  using type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};

template <class T>
inline constexpr std::size_t lanes_of = register_bytes / sizeof(T);

/// A whole register of T, unless told otherwise.
template <class T, std::size_t Lanes = lanes_of<T>>
using Vector = typename VectorOf<T, Lanes>::type;

/// The signed integer as wide as T.
template <class T>
using SignedOf =
    std::conditional_t<sizeof(T) == 1, std::int8_t, std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>;

template <class T>
using UnsignedOf = std::make_unsigned_t<SignedOf<T>>;

/// The same bits as another vector or intrinsic type.
template <class To, class From>
[[gnu::always_inline]] inline To reinterpret(From from) {
  return __builtin_bit_cast(To, from);
}

/// Lanes First + I... of `low` followed by `high`.
template <std::size_t First, class V, std::size_t... I>
[[gnu::always_inline]] inline auto pick_lanes(V low, V high, std::index_sequence<I...>) {
  return __builtin_shufflevector(low, high, (First + I)...);
}

template <std::size_t First, std::size_t Count, class V>
[[gnu::always_inline]] inline auto slice_lanes(V vector) {
  return pick_lanes<First>(vector, vector, std::make_index_sequence<Count>{});
}

template <class V>
[[gnu::always_inline]] inline auto join_lanes(V low, V high) {
  return pick_lanes<0>(low, high, std::make_index_sequence<2 * sizeof(V) / sizeof(low[0])>{});
}

/// Fills a register with a shorter vector and zeros.
template <class V>
[[gnu::always_inline]] inline auto pad_lanes(V vector) {
  if constexpr (sizeof(V) == register_bytes) {
    return vector;
  } else {
    return pad_lanes(join_lanes(vector, V{}));
  }
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/vector_convert.hpp
// Conversion between registers of different element types. Lane i goes to lane i, and lanes left over become zero.

#include <cstdint>
#include <type_traits>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// Sign- or zero-extends the first bytes. GCC 12 would do the portable form a lane at a time.
template <class Byte>
[[gnu::always_inline]] inline Vector<std::int32_t> widen_bytes(Vector<Byte> bytes) {
  using Result = Vector<std::int32_t>;
#if defined(__SSE2__)
  [[maybe_unused]] constexpr bool is_signed = std::is_signed_v<Byte>;
  [[maybe_unused]] const auto low = reinterpret<__m128i>(slice_lanes<0, 2>(reinterpret<Vector<std::int64_t>>(bytes)));
#endif
#if defined(__AVX512F__)
  return reinterpret<Result>(is_signed ? _mm512_maskz_cvtepi8_epi32(0xffff, low)
                                       : _mm512_maskz_cvtepu8_epi32(0xffff, low));
#elif defined(__AVX2__)
  return reinterpret<Result>(is_signed ? _mm256_cvtepi8_epi32(low) : _mm256_cvtepu8_epi32(low));
#elif defined(__SSE2__) && !defined(__AVX__)
  const __m128i twice = _mm_unpacklo_epi8(low, low);
  const __m128i four_times = _mm_unpacklo_epi16(twice, twice);
  return reinterpret<Result>(is_signed ? _mm_srai_epi32(four_times, 24) : _mm_srli_epi32(four_times, 24));
#else
  return __builtin_convertvector(slice_lanes<0, lanes_of<std::int32_t>>(bytes), Result);
#endif
}

/// Keeps the low byte of each lane.
template <class Byte>
[[gnu::always_inline]] inline Vector<Byte> narrow_to_bytes(Vector<std::int32_t> words) {
#if defined(__AVX512F__)
  return reinterpret<Vector<Byte>>(pad_lanes(_mm512_maskz_cvtepi32_epi8(0xffff, reinterpret<__m512i>(words))));
#elif defined(__SSE2__)
  const auto masked = reinterpret<Vector<long long>>(words & 0xff);
  const __m128i zero{};
#if defined(__AVX__)
  const __m128i shorts = _mm_packs_epi32(slice_lanes<0, 2>(masked), slice_lanes<2, 2>(masked));
#else
  const __m128i shorts = _mm_packs_epi32(masked, zero);
#endif
  return reinterpret<Vector<Byte>>(pad_lanes(_mm_packus_epi16(shorts, zero)));
#else
  return pad_lanes(__builtin_convertvector(words, Vector<Byte, lanes_of<std::int32_t>>));
#endif
}

/// As static_cast on each lane, so a float must be in the range of the integer it becomes.
template <class To, class From>
[[gnu::always_inline]] inline Vector<To> convert_vector(Vector<From> from) {
  if constexpr (sizeof(To) == sizeof(From)) {
    return __builtin_convertvector(from, Vector<To>);
  } else if constexpr (sizeof(From) == 1) {
    return convert_vector<To, std::int32_t>(widen_bytes<From>(from));
  } else if constexpr (sizeof(To) == 1) {
    return narrow_to_bytes<To>(convert_vector<std::int32_t, From>(from));
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return pad_lanes(__builtin_convertvector(from, Vector<To, lanes_of<From>>));
#if defined(__AVX512F__)
  } else if constexpr (std::is_same_v<From, std::int32_t> && std::is_same_v<To, double>) {
    // The form below crashes GCC 12 at -O0.
    return _mm512_maskz_cvtepi32_pd(0xff, reinterpret<__m256i>(slice_lanes<0, 8>(from)));
#endif
  } else {
    // Widening all the lanes and dropping half is one instruction; GCC takes four to widen half of them.
    const auto wide = __builtin_convertvector(from, Vector<To, lanes_of<From>>);
    Vector<To> first_half;
    __builtin_memcpy(&first_half, &wide, sizeof first_half);
    return first_half;
  }
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

enum class Relation { equal, unequal, less, less_or_equal };

#if defined(__AVX512BW__) && defined(__AVX512DQ__)

template <class T>
struct MaskRegister {
  using type = std::conditional_t<sizeof(T) == 1, __mmask64, std::conditional_t<sizeof(T) == 4, __mmask16, __mmask8>>;

  template <std::size_t Count>
  [[gnu::always_inline]] static type first() {
    return static_cast<type>(Count == 64 ? ~0ULL : (1ULL << Count % 64) - 1);
  }

  [[gnu::always_inline]] static bool any(type mask) { return mask != 0; }

  template <class From>
  [[gnu::always_inline]] static type from(typename MaskRegister<From>::type mask) {
    return static_cast<type>(mask);
  }

  template <Relation R>
  [[gnu::always_inline]] static type compare(Vector<T> a, Vector<T> b) {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr int code = predicate(R, _CMP_EQ_OQ, _CMP_NEQ_UQ, _CMP_LT_OQ, _CMP_LE_OQ);
      if constexpr (sizeof(T) == 4) return _mm512_cmp_ps_mask(a, b, code);
      if constexpr (sizeof(T) == 8) return _mm512_cmp_pd_mask(a, b, code);
    } else {
      constexpr int code = predicate(R, _MM_CMPINT_EQ, _MM_CMPINT_NE, _MM_CMPINT_LT, _MM_CMPINT_LE);
      const auto left = reinterpret<__m512i>(a), right = reinterpret<__m512i>(b);
      if constexpr (std::is_same_v<T, std::uint8_t>) return _mm512_cmp_epu8_mask(left, right, code);
      if constexpr (std::is_same_v<T, std::int8_t>) return _mm512_cmp_epi8_mask(left, right, code);
      if constexpr (sizeof(T) == 4) return _mm512_cmp_epi32_mask(left, right, code);
      if constexpr (sizeof(T) == 8) return _mm512_cmp_epi64_mask(left, right, code);
    }
  }

  [[gnu::always_inline]] static Vector<T> blend(type mask, Vector<T> yes, Vector<T> no) {
    if constexpr (std::is_same_v<T, float>) {
      return _mm512_mask_blend_ps(mask, no, yes);
    } else if constexpr (std::is_same_v<T, double>) {
      return _mm512_mask_blend_pd(mask, no, yes);
    } else {
      const auto set = reinterpret<__m512i>(yes), clear = reinterpret<__m512i>(no);
      if constexpr (sizeof(T) == 1) return reinterpret<Vector<T>>(_mm512_mask_blend_epi8(mask, clear, set));
      if constexpr (sizeof(T) == 4) return reinterpret<Vector<T>>(_mm512_mask_blend_epi32(mask, clear, set));
      if constexpr (sizeof(T) == 8) return reinterpret<Vector<T>>(_mm512_mask_blend_epi64(mask, clear, set));
    }
  }

 private:
  static constexpr int predicate(Relation relation, int equal, int unequal, int less, int less_or_equal) {
    const int codes[] = {equal, unequal, less, less_or_equal};
    return codes[static_cast<int>(relation)];
  }
};

#else

template <class T>
struct MaskRegister {
  using type = Vector<SignedOf<T>>;

  template <std::size_t Count>
  [[gnu::always_inline]] static type first() {
    return ones_before<Count>(std::make_index_sequence<lanes_of<T>>{});
  }

  [[gnu::always_inline]] static bool any(type mask) {
#if defined(__AVX__) && !defined(__AVX512F__)
    return !_mm256_testz_si256(reinterpret<__m256i>(mask), reinterpret<__m256i>(mask));
#elif defined(__SSE2__) && !defined(__AVX__)
    return _mm_movemask_epi8(reinterpret<__m128i>(mask)) != 0;
#else
    const auto words = reinterpret<Vector<std::uint64_t>>(mask);
    std::uint64_t found = 0;
    for (std::size_t i = 0; i < lanes_of<std::uint64_t>; ++i) found |= words[i];
    return found != 0;
#endif
  }

  template <class From>
  [[gnu::always_inline]] static type from(typename MaskRegister<From>::type mask) {
    return convert_vector<SignedOf<T>, SignedOf<From>>(mask);
  }

  template <Relation R>
  [[gnu::always_inline]] static type compare(Vector<T> a, Vector<T> b) {
    if constexpr (R == Relation::equal) return reinterpret<type>(a == b);
    if constexpr (R == Relation::unequal) return reinterpret<type>(a != b);
    if constexpr (R == Relation::less) return reinterpret<type>(a < b);
    if constexpr (R == Relation::less_or_equal) return reinterpret<type>(a <= b);
  }

  [[gnu::always_inline]] static Vector<T> blend(type mask, Vector<T> yes, Vector<T> no) {
#if defined(__AVX2__)
    return mask < 0 ? yes : no;  // The blend instructions read only the sign.
#else
    return reinterpret<Vector<T>>((mask & reinterpret<type>(yes)) | (~mask & reinterpret<type>(no)));
#endif
  }

 private:
  template <std::size_t Count, std::size_t... I>
  [[gnu::always_inline]] static type ones_before(std::index_sequence<I...>) {
    return type{(I < Count ? -1 : 0)...};
  }
};

#endif

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

template <class T>
class Mask {
 public:
  using value_type = bool;
  using Register = typename MaskRegister<T>::type;
  static constexpr std::size_t lanes = lanes_of<T>;

  Mask() = default;

  template <std::same_as<bool> Bool>
  [[gnu::always_inline]] Mask(Bool value) : raw_(value ? MaskRegister<T>::template first<lanes>() : Register{}) {}

  [[gnu::always_inline]] static Mask from_raw(Register raw) {
    Mask mask;
    mask.raw_ = raw;
    return mask;
  }

  [[gnu::always_inline]] Register raw() const { return raw_; }

  [[gnu::always_inline]] Mask operator!() const { return from_raw(static_cast<Register>(~raw_)); }

  template <class U>
  [[gnu::always_inline]] Mask operator&(Mask<U> other) const {
    return from_raw(raw_ & MaskRegister<T>::template from<U>(other.raw()));
  }

  template <class U>
  [[gnu::always_inline]] Mask operator|(Mask<U> other) const {
    return from_raw(raw_ | MaskRegister<T>::template from<U>(other.raw()));
  }

  template <class U>
  [[gnu::always_inline]] Mask operator^(Mask<U> other) const {
    return from_raw(raw_ ^ MaskRegister<T>::template from<U>(other.raw()));
  }

 private:
  Register raw_;
};

/// True in the first Count lanes only.
template <class T, std::size_t Count>
  requires(Count <= lanes_of<T>)
[[gnu::always_inline]] inline Mask<T> first_lanes() {
  return Mask<T>::from_raw(MaskRegister<T>::template first<Count>());
}

/// Whether any of the first Count lanes is true.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline bool any(Mask<T> mask) {
  return MaskRegister<T>::any((mask & first_lanes<T, Count>()).raw());
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// Holds float, double, int32_t, int64_t, int8_t or uint8_t. Integers wrap on overflow.
template <class T>
class Pack {
 public:
  using value_type = T;
  static constexpr std::size_t lanes = lanes_of<T>;

  Pack() = default;

  /// The number in every lane. Subtracting zero is how a vector is filled; adding it would lose the sign of -0.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  [[gnu::always_inline]] Pack(Number number) : raw_(static_cast<T>(number) - Vector<T>{}) {}

  /// The bits of any vector or intrinsic type that fills a register.
  template <class Register>
  [[gnu::always_inline]] static Pack from_raw(Register raw) {
    Pack pack;
    pack.raw_ = reinterpret<Vector<T>>(raw);
    return pack;
  }

  [[gnu::always_inline]] Vector<T> raw() const { return raw_; }
  [[gnu::always_inline]] T operator[](std::size_t lane) const { return raw_[lane]; }

  [[gnu::always_inline]] friend Pack operator-(Pack a) { return from_raw(-a.wrapping()); }
  [[gnu::always_inline]] friend Pack operator+(Pack a, Pack b) { return from_raw(a.wrapping() + b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator-(Pack a, Pack b) { return from_raw(a.wrapping() - b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator*(Pack a, Pack b) { return from_raw(a.wrapping() * b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator/(Pack a, Pack b)
    requires std::floating_point<T>
  {
    return from_raw(a.raw_ / b.raw_);
  }

  [[gnu::always_inline]] friend Pack operator~(Pack a)
    requires std::integral<T>
  {
    return from_raw(~a.raw_);
  }
  [[gnu::always_inline]] friend Pack operator&(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ & b.raw_);
  }
  [[gnu::always_inline]] friend Pack operator|(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ | b.raw_);
  }
  [[gnu::always_inline]] friend Pack operator^(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ ^ b.raw_);
  }

  /// Shifts are by less than the width of T. A signed lane keeps its sign when shifted right.
  [[gnu::always_inline]] friend Pack operator<<(Pack a, int bits)
    requires std::integral<T>
  {
    return from_raw(a.wrapping() << static_cast<Wrapping>(bits));
  }
  [[gnu::always_inline]] friend Pack operator>>(Pack a, int bits)
    requires std::integral<T>
  {
    return from_raw(a.raw_ >> static_cast<T>(bits));
  }

  [[gnu::always_inline]] Pack& operator+=(Pack other) { return *this = *this + other; }
  [[gnu::always_inline]] Pack& operator-=(Pack other) { return *this = *this - other; }
  [[gnu::always_inline]] Pack& operator*=(Pack other) { return *this = *this * other; }
  [[gnu::always_inline]] Pack& operator/=(Pack other) { return *this = *this / other; }
  [[gnu::always_inline]] Pack& operator&=(Pack other) { return *this = *this & other; }
  [[gnu::always_inline]] Pack& operator|=(Pack other) { return *this = *this | other; }
  [[gnu::always_inline]] Pack& operator^=(Pack other) { return *this = *this ^ other; }
  [[gnu::always_inline]] Pack& operator<<=(int bits) { return *this = *this << bits; }
  [[gnu::always_inline]] Pack& operator>>=(int bits) { return *this = *this >> bits; }

  [[gnu::always_inline]] friend Mask<T> operator==(Pack a, Pack b) { return compare<Relation::equal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator!=(Pack a, Pack b) { return compare<Relation::unequal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator<(Pack a, Pack b) { return compare<Relation::less>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator<=(Pack a, Pack b) { return compare<Relation::less_or_equal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator>(Pack a, Pack b) { return b < a; }
  [[gnu::always_inline]] friend Mask<T> operator>=(Pack a, Pack b) { return b <= a; }

 private:
  /// Signed overflow is undefined in vectors too, so integers are computed unsigned.
  using Wrapping = std::conditional_t<std::integral<T>, UnsignedOf<T>, T>;

  [[gnu::always_inline]] Vector<Wrapping> wrapping() const { return reinterpret<Vector<Wrapping>>(raw_); }

  template <Relation R>
  [[gnu::always_inline]] static Mask<T> compare(Pack a, Pack b) {
    return Mask<T>::from_raw(MaskRegister<T>::template compare<R>(a.raw_, b.raw_));
  }

  Vector<T> raw_;
};

/// A parameter that takes its type from an earlier one, and so accepts a plain number too: `maximum(x, 0)`.
template <class T>
using Operand = std::type_identity_t<Pack<T>>;

/// Applies a scalar function to each lane, for the few operations that have no exact vector form.
template <class Function, class T, class... Packs>
inline Pack<T> map_lanes(Function function, Pack<T> first, Packs... others) {
  Vector<T> result{};
  for (std::size_t lane = 0; lane < Pack<T>::lanes; ++lane) result[lane] = function(first[lane], others[lane]...);
  return Pack<T>::from_raw(result);
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

template <std::floating_point T>
using Batch = xsimd::batch<T, Architecture>;

template <class T>
[[gnu::always_inline]] inline Batch<T> to_batch(Pack<T> pack) {
  return Batch<T>(reinterpret<typename Batch<T>::register_type>(pack.raw()));
}

template <class T>
[[gnu::always_inline]] inline Pack<T> to_pack(xsimd::batch<T, Architecture> batch) {
  return Pack<T>::from_raw(batch.data);
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/convert.hpp
// Conversion and selection between Packs and Masks of any element types.
//
// A loop that mixes types advances by the lane count of its widest one, so lane i always goes to lane i. Lanes that the
// source does not have hold harmless values.

#include <concepts>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

template <class To, class From>
  requires(sizeof(To) == sizeof(From))
[[gnu::always_inline]] inline Pack<To> bit_cast(Pack<From> pack) {
  return Pack<To>::from_raw(pack.raw());
}

template <class To, class From>
[[gnu::always_inline]] inline Mask<To> convert(Mask<From> mask) {
  return Mask<To>::from_raw(MaskRegister<To>::template from<From>(mask.raw()));
}

template <class U, class T>
[[gnu::always_inline]] inline Pack<T> select(Mask<U> condition, Pack<T> yes, Operand<T> no) {
  return Pack<T>::from_raw(MaskRegister<T>::blend(convert<T>(condition).raw(), yes.raw(), no.raw()));
}

template <class U, class A, class B>
[[gnu::always_inline]] inline Mask<A> select(Mask<U> condition, Mask<A> yes, Mask<B> no) {
  const Mask<A> chosen = convert<A>(condition);
  return (chosen & yes) | ((!chosen) & no);
}

/// Floats truncate toward zero and integers wrap. A NaN, or a float too large for the integer, gives some value.
template <class To, class From>
[[gnu::always_inline]] inline Pack<To> convert(Pack<From> pack) {
  if constexpr (std::floating_point<From> && std::integral<To>) {
    // Compilers assume that the value fits, so make sure it does. Bytes are converted by way of int32.
    constexpr From limit = sizeof(To) == 8 ? From{0x1p63} : From{0x1p31};
    pack = select((pack > -limit) & (pack < limit), pack, -limit);
  }
  return Pack<To>::from_raw(convert_vector<To, From>(pack.raw()));
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/floating.hpp
// The sign and class of floating-point lanes. All read the bits, so -ffast-math cannot assume the answer.

#include <concepts>
#include <limits>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

template <std::floating_point T>
struct Format {
  using Bits = SignedOf<T>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr Bits exponent_bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits sign_bit = std::numeric_limits<Bits>::min();
  static constexpr Bits infinity_bits = (2 * exponent_bias + 1) << fraction_bits;
  /// From here on, every number is an integer.
  static constexpr T integer_threshold = static_cast<T>(Bits{1} << fraction_bits);
  /// Adding this rounds a much smaller number to an integer, and leaves that integer in the low bits of the sum.
  static constexpr T shifter = integer_threshold + integer_threshold / 2;
};

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<SignedOf<T>> bits_of(Pack<T> x) {
  return bit_cast<SignedOf<T>>(x);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<SignedOf<T>> magnitude_bits(Pack<T> x) {
  return bits_of(x) & ~Format<T>::sign_bit;
}

/// Negates the lanes of x where `signs` has its top bit set.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> flip_sign(Pack<T> x, Pack<SignedOf<T>> signs) {
  return bit_cast<T>(bits_of(x) ^ (signs & Format<T>::sign_bit));
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> copysign(Pack<T> magnitude, Operand<T> sign) {
  return flip_sign(bit_cast<T>(magnitude_bits(magnitude)), bits_of(sign));
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_nan(Pack<T> x) {
  return convert<T>(magnitude_bits(x) > Format<T>::infinity_bits);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_inf(Pack<T> x) {
  return convert<T>(magnitude_bits(x) == Format<T>::infinity_bits);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_finite(Pack<T> x) {
  return convert<T>(magnitude_bits(x) < Format<T>::infinity_bits);
}

/// Keeps -ffast-math from regrouping a sum whose rounding is the point.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> as_written(Pack<T> x) {
  Vector<T> raw = x.raw();
#if (defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)) && defined(__SSE2__)
  __asm__("" : "+v"(raw));
#elif defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)
  __asm__("" : "+w"(raw));
#endif
  return Pack<T>::from_raw(raw);
}

/// Keeps the compiler from contracting a product with the sum that follows it. Clang does not, across statements.
template <class T>
[[gnu::always_inline]] inline Pack<T> rounded(Pack<T> product) {
  Vector<T> raw = product.raw();
#if !defined(__clang__) && (defined(__FMA__) || defined(__AVX512F__))
  if constexpr (std::floating_point<T>) __asm__("" : "+v"(raw));
#elif !defined(__clang__) && defined(__aarch64__)
  if constexpr (std::floating_point<T>) __asm__("" : "+w"(raw));
#endif
  return Pack<T>::from_raw(raw);
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// a * b + c, rounded once where the target has the instruction and twice elsewhere.
template <class T>
[[gnu::always_inline]] inline Pack<T> fma(Pack<T> a, Operand<T> b, Operand<T> c) {
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_fmadd_ps(a.raw(), b.raw(), c.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_fmadd_pd(a.raw(), b.raw(), c.raw()));
#elif defined(__FMA__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_fmadd_ps(a.raw(), b.raw(), c.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_fmadd_pd(a.raw(), b.raw(), c.raw()));
#elif defined(__aarch64__)
  if constexpr (std::floating_point<T>) return to_pack(xsimd::fma(to_batch(a), to_batch(b), to_batch(c)));
#endif
  return a * b + c;
}

/// x, or `limit` where x exceeds it. A NaN in x stays and one in `limit` is ignored, as in one x86 instruction.
template <class T>
[[gnu::always_inline]] inline Pack<T> at_most(Pack<T> x, Operand<T> limit) {
  const Vector<T> a = limit.raw(), b = x.raw();
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_min_ps(0xffff, a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_min_pd(0xff, a, b));
#elif defined(__AVX__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_min_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_min_pd(a, b));
#elif defined(__SSE2__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm_min_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm_min_pd(a, b));
#endif
  return Pack<T>::from_raw(a < b ? a : b);
}

/// The mirror image of `at_most`.
template <class T>
[[gnu::always_inline]] inline Pack<T> at_least(Pack<T> x, Operand<T> limit) {
  const Vector<T> a = limit.raw(), b = x.raw();
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_max_ps(0xffff, a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_max_pd(0xff, a, b));
#elif defined(__AVX__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_max_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_max_pd(a, b));
#elif defined(__SSE2__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm_max_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm_max_pd(a, b));
#endif
  return Pack<T>::from_raw(a > b ? a : b);
}

/// `source` where that is NaN, else `result`. No intrinsic is used, so a constant source (relu's zero) costs nothing.
template <class T>
[[gnu::always_inline]] inline Pack<T> keep_nan(Pack<T> source, Pack<T> result) {
  return Pack<T>::from_raw(source.raw() != source.raw() ? source.raw() : result.raw());
}

/// A NaN on either side gives NaN.
template <class T>
[[gnu::always_inline]] inline Pack<T> minimum(Pack<T> a, Operand<T> b) {
  return keep_nan(b, at_most(a, b));
}

/// A NaN on either side gives NaN.
template <class T>
[[gnu::always_inline]] inline Pack<T> maximum(Pack<T> a, Operand<T> b) {
  return keep_nan(b, at_least(a, b));
}

/// The most negative integer stays as it is.
template <class T>
[[gnu::always_inline]] inline Pack<T> abs(Pack<T> x) {
  if constexpr (std::floating_point<T>) return bit_cast<T>(magnitude_bits(x));
  if constexpr (std::signed_integral<T>) return at_least(x, -x);
  return x;
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> sqrt(Pack<T> x) {
#if defined(__aarch64__)  // xsimd 8 only estimates it there.
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(vsqrtq_f32(x.raw()));
#endif
  return to_pack(xsimd::sqrt(to_batch(x)));
}

/// Exact, as C's.
template <std::floating_point T>
inline Pack<T> fmod(Pack<T> a, Operand<T> b) {
  return map_lanes([](T x, T y) { return std::fmod(x, y); }, a, b);
}

/// Rounds toward zero and never traps: a zero divisor gives some value, and the most negative integer over -1 wraps.
template <std::integral T>
inline Pack<T> truncate_divide(Pack<T> a, Operand<T> b) {
  const auto divide = [](T x, T y) { return static_cast<T>(x / y); };
  b = select(b != 0, b, 1);
  if constexpr (std::is_unsigned_v<T>) return map_lanes(divide, a, b);
  return select(b == -1, -a, map_lanes(divide, a, select(b != -1, b, 1)));
}

/// What `truncate_divide` leaves; it has the sign of a.
template <std::integral T>
[[gnu::always_inline]] inline Pack<T> truncate_modulo(Pack<T> a, Operand<T> b) {
  return a - truncate_divide(a, b) * b;
}

/// c0 + c1 x + c2 x^2 + ... by Horner's rule.
template <class T, class... Higher>
[[gnu::always_inline]] inline Pack<T> polynomial([[maybe_unused]] Pack<T> x, double constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return fma(polynomial(x, higher...), x, constant);
  }
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/erf.hpp
// The error function. That of xsimd is 68 ulp off near 2.2 for doubles, and overflows on huge ones.
//
// The polynomials were fitted by the Remez exchange, for the least error in erf itself.

#include <concepts>

// ---- typeflow/simd/exponential.hpp
// exp and expm1. Those of xsimd overflow too early and have no subnormal results.

#include <concepts>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
template <class T>
inline constexpr double log_two_high = std::same_as<T, float> ? 0x1.62e4p-1 : 0x1.62e42fefa4p-1;
template <class T>
inline constexpr double log_two_low = std::same_as<T, float> ? 0x1.7f7d1cp-20 : -0x1.8432a1b0e2634p-43;

/// x = power * ln 2 + remainder, with a whole power and |remainder| <= ln 2 / 2.
template <class T>
struct LogTwoSplit {
  Pack<T> power, remainder;
};

template <class T>
[[gnu::always_inline]] inline LogTwoSplit<T> split_by_log_two(Pack<T> x) {
  constexpr T shifter = Format<T>::shifter;
  const Pack<T> power = as_written(as_written(fma(x, 1.4426950408889634, shifter)) - shifter);
  return {power, fma(power, -log_two_low<T>, as_written(fma(power, -log_two_high<T>, x)))};
}

/// (e^r - 1 - r) / r^2 for a remainder r. Fitted by the Remez exchange for the least absolute error: 6e-8 and 1e-16.
template <class T>
[[gnu::always_inline]] inline Pack<T> exp_tail(Pack<T> r) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(r, 0.5, 0.166665766, 0.0416663741, 0.00836323508, 0.00139412183);
  } else {
    return polynomial(r, 0.50000000000000011, 0.16666666666666674, 0.041666666666623817, 0.0083333333333221252,
                      0.0013888888917368799, 0.00019841269886838796, 2.4801521055554926e-05, 2.7557242057037719e-06,
                      2.762020255544038e-07, 2.5110155093092287e-08);
  }
}

/// x * 2^power, for a whole power of up to twice the exponent range. It overflows and underflows as a product does.
template <class T>
[[gnu::always_inline]] inline Pack<T> scale_by_power_of_two(Pack<T> x, Pack<T> power) {
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_scalef_ps(0xffff, x.raw(), power.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_scalef_pd(0xff, x.raw(), power.raw()));
#else
  // 2^power itself may be out of range, so apply it as two factors, sharing out the sum of their exponent fields.
  constexpr T offset = Format<T>::shifter + 2 * Format<T>::exponent_bias;
  const auto both = reinterpret<Vector<UnsignedOf<T>>>((power + offset).raw());
  const auto first = (both >> 1) << Format<T>::fraction_bits;
  const auto second = (both << Format<T>::fraction_bits) - first;
  return as_written(x * Pack<T>::from_raw(first)) * Pack<T>::from_raw(second);
#endif
}

/// Arguments at which e^x has already become infinite, and zero.
template <class T>
inline constexpr T exp_overflow = std::same_as<T, float> ? 89 : 710;
template <class T>
inline constexpr T exp_underflow = std::same_as<T, float> ? -105 : -746;

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> exp(Pack<T> x) {
  const auto [power, r] = split_by_log_two(at_most(at_least(x, exp_underflow<T>), exp_overflow<T>));
  return scale_by_power_of_two(fma(fma(exp_tail(r), r, 1), r, 1), power);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> expm1(Pack<T> x) {
  const auto [power, r] = split_by_log_two(at_most(at_least(x, -40), exp_overflow<T>));
  const Pack<T> near_zero = fma(exp_tail(r), r * r, r);
  // 2^power * near_zero + (2^power - 1), computed at half size because 2^power overflows before the result does.
  const Pack<T> half = scale_by_power_of_two(Pack<T>(0.5), power);
  return select(power == 0, copysign(near_zero, x), 2 * as_written(fma(half, near_zero, as_written(half - 0.5))));
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// erf(x) / x - 1 for |x| <= 1, from the square of x.
template <class T>
[[gnu::always_inline]] inline Pack<T> erf_excess(Pack<T> square) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(square, 0.128379166, -0.376126258, 0.112835851, -0.026853812, 0.00518832773, -0.000801019399,
                      7.8538625e-05);
  } else {
    return polynomial(square, 0.12837916709551256, -0.37612638903183521, 0.11283791670944185, -0.026866170643111479,
                      0.0052239776061185758, -0.00085483259293197829, 0.00012055293577066666, -1.4924712305310657e-05,
                      1.6447131613087269e-06, -1.6206314085345138e-07, 1.371098183503464e-08, -7.7794712058142141e-10);
  }
}

/// log(1 - erf(x)) for x >= 1. It stops changing where erf rounds to 1.
template <class T>
[[gnu::always_inline]] inline Pack<T> log_erfc(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(at_most(x, 4) - 1, -1.84960552, -2.63896682, -0.843118337, -0.041500687, 0.00989088994,
                      -0.00182616178, 0.000185573629);
  } else {
    return polynomial(at_most(x, 6) - 1, -1.8496055099332482, -2.6389675142347757, -0.84310725635941286,
                      -0.041561098025076154, 0.010033825179098078, -0.0019779012157746076, 0.00023731643510597759,
                      2.6296325020096097e-05, -2.7198967671570219e-05, 9.6713688771734045e-06, -2.1319309755521457e-06,
                      2.0480511187958847e-07, 5.8015348269144804e-08, -3.3392727938404266e-08, 8.5191715075407126e-09,
                      -1.3191744977379566e-09, 1.1933347620637164e-10, -4.8653812735865821e-12);
  }
}

template <std::floating_point T>
inline Pack<T> erf(Pack<T> x) {
  const Pack<T> size = abs(x);
  return copysign(select(size < 1, fma(erf_excess(x * x), size, size), 1 - exp(log_erfc(size))), x);
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/fold.hpp
// Reduction of a Pack to one number.

#include <cstddef>
#include <utility>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// Exchanges each lane with the one Distance away.
template <std::size_t Distance, class T, std::size_t... I>
[[gnu::always_inline]] inline Pack<T> swap_lanes(Pack<T> pack, std::index_sequence<I...>) {
  return Pack<T>::from_raw(__builtin_shufflevector(pack.raw(), pack.raw(), (I ^ Distance)...));
}

/// Combines all the lanes as a balanced tree. `combine` takes two Packs and gives one.
template <std::size_t Distance = 1, class T, class Combine>
[[gnu::always_inline]] inline T fold_lanes(Pack<T> pack, Combine combine) {
  if constexpr (Distance == Pack<T>::lanes) {
    return pack[0];
  } else {
    const Pack<T> swapped = swap_lanes<Distance>(pack, std::make_index_sequence<Pack<T>::lanes>{});
    return fold_lanes<2 * Distance, T>(combine(pack, swapped), combine);
  }
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/logarithm.hpp
// log and log1p. Those of xsimd 8 are wrong for subnormal doubles, and do not compile for AVX-512 at -O0.

#include <concepts>
#include <limits>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// (2 atanh(s) / s - 2) / z with z = s^2. Fitted by the Remez exchange for the least relative error in atanh.
template <class T>
[[gnu::always_inline]] inline Pack<T> atanh_tail(Pack<T> z) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(z, 0.666667765, 0.39977527, 0.29872153);
  } else {
    return polynomial(z, 0.6666666666666734, 0.39999999999413549, 0.28571428742663812, 0.22222198542500013,
                      0.18183566035638932, 0.15314004022145489, 0.14796441992962428);
  }
}

/// log(x) + correction, where the correction is too small to be added afterwards.
template <class T>
[[gnu::always_inline]] inline Pack<T> corrected_log(Pack<T> x, Operand<T> correction) {
  using Limits = std::numeric_limits<T>;
  constexpr int fraction_bits = Format<T>::fraction_bits;
  const Mask<T> subnormal = x < Limits::min();
  const auto bits = bits_of(select(subnormal, x * 0x1p64, x));

  // x = 2^power (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const auto exponent = (bits - bits_of(Pack<T>(0.70710678118654752))) >> fraction_bits;
  const Pack<T> f = as_written(bit_cast<T>(bits - (exponent << fraction_bits)) - 1);
  const Pack<T> shifter = Format<T>::shifter;
  const Pack<T> power = as_written(bit_cast<T>(bits_of(shifter) + exponent) - select(subnormal, shifter + 64, shifter));

  // log(1 + f) = 2 atanh(s), and 2 s = f - s f: the exact f leads, and the rounded s only adjusts it.
  const Pack<T> s = f / (2 + f), z = s * s;
  const Pack<T> adjustment = fma(s, fma(z, atanh_tail(z), -f), fma(power, log_two_low<T>, correction));
  const Pack<T> result = fma(power, log_two_high<T>, as_written(f + as_written(adjustment)));

  const Pack<T> special = select(x < 0, Pack<T>(Limits::quiet_NaN()), select(x == 0, Pack<T>(-Limits::infinity()), x));
  return select((x > 0) & (x <= Limits::max()), result, special);
}

template <std::floating_point T>
inline Pack<T> log(Pack<T> x) {
  return corrected_log(x, 0);
}

template <std::floating_point T>
inline Pack<T> log1p(Pack<T> x) {
  const Pack<T> sum = as_written(1 + x);
  const Pack<T> rounded_away = x - as_written(sum - 1);
  return copysign(corrected_log(sum, rounded_away / sum), x);
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/memory.hpp
// Loads and stores of the first Count lanes. They need no alignment and touch no byte beyond those lanes.
//
// A partial register moves in plain pieces whose sizes are powers of two, never by a masked instruction. A load then
// has the same pieces as the store before it, so the processor forwards each one without waiting for the cache.

#include <cstddef>
#include <cstdint>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

template <class Piece>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  Piece value;
};

/// Moves the first Bytes bytes of a Width-byte value, halving it until a part is either full or empty.
template <std::size_t Width, std::size_t Bytes>
struct Pieces {
  static constexpr std::size_t half = Width / 2;
  using Low = Pieces<half, (Bytes < half ? Bytes : half)>;
  using High = Pieces<half, (Bytes < half ? 0 : Bytes - half)>;

  // Up to eight bytes are put together in an integer, and more in a vector of those.
  using Word = std::conditional_t<
      Width == 1, std::uint8_t,
      std::conditional_t<Width == 2, std::uint16_t, std::conditional_t<Width == 4, std::uint32_t, std::uint64_t>>>;
  using Value = std::conditional_t<(Width <= 8), Word, Vector<Word, Width / sizeof(Word)>>;

  [[gnu::always_inline]] static Value load([[maybe_unused]] const char* source) {
    if constexpr (Bytes == 0) {
      return Value{};
    } else if constexpr (Bytes == Width) {
      return reinterpret_cast<const Unaligned<Value>*>(source)->value;
    } else {
      const auto low = Low::load(source);
      const auto high = High::load(Bytes > half ? source + half : source);
      if constexpr (Width <= 8) return static_cast<Value>(low | Value{high} << 8 * half);
      if constexpr (Width == 16) return Value{low, high};
      if constexpr (Width > 16) return join_lanes(low, high);
    }
  }

  [[gnu::always_inline]] static void store(char* target, Value value) {
    if constexpr (Bytes == Width) {
      reinterpret_cast<Unaligned<Value>*>(target)->value = value;
    } else {
      Low::store(target, part<0>(value));
      if constexpr (Bytes > half) High::store(target + half, part<1>(value));
    }
  }

  template <std::size_t Which>
  [[gnu::always_inline]] static auto part(Value value) {
    if constexpr (Width <= 8) return static_cast<typename Low::Value>(value >> 8 * half * Which);
    if constexpr (Width == 16) return std::uint64_t{value[Which]};
    if constexpr (Width > 16) return slice_lanes<Which * half / 8, half / 8>(value);
  }
};

template <std::size_t Count, class T>
concept lane_count = Count >= 1 && Count <= lanes_of<T>;

/// The other lanes are zero.
template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline Pack<T> load(const T* source) {
  return Pack<T>::from_raw(Pieces<register_bytes, Count * sizeof(T)>::load(reinterpret_cast<const char*>(source)));
}

template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline void store(T* target, Pack<T> pack) {
  Pieces<register_bytes, Count * sizeof(T)>::store(reinterpret_cast<char*>(target),
                                                   reinterpret<Vector<std::uint64_t>>(pack.raw()));
}

/// The other lanes are false.
template <class T, std::size_t Count>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline Mask<T> load_mask(const bool* source) {
  return convert<T>(load<Count>(reinterpret_cast<const std::uint8_t*>(source)) != 0);
}

template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline void store(bool* target, Mask<T> mask) {
  store<Count>(reinterpret_cast<std::uint8_t*>(target), select(mask, Pack<std::uint8_t>(1), 0));
}

/// Stores a whole Pack past the caches. The target is aligned to `register_bytes`; call `stream_fence` after the last.
template <class T>
[[gnu::always_inline]] inline void stream(T* target, Pack<T> pack) {
#if defined(__AVX512F__)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(target), reinterpret<__m512i>(pack.raw()));
#elif defined(__AVX__)
  _mm256_stream_si256(reinterpret_cast<__m256i*>(target), reinterpret<__m256i>(pack.raw()));
#elif defined(__SSE2__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(target), reinterpret<__m128i>(pack.raw()));
#else
  store<Pack<T>::lanes>(target, pack);
#endif
}

/// Orders streamed stores before later ones, as other threads see them.
[[gnu::always_inline]] inline void stream_fence() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/power.hpp
// Raising to a power.

#include <cmath>
#include <concepts>
#include <limits>

// ---- typeflow/simd/rounding.hpp
// Rounding to whole numbers. All keep the sign of zero, and pass infinities and NaN through.

#include <concepts>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

#if defined(__SSE4_1__) || defined(__aarch64__)

/// Halves go to the even side.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> round(Pack<T> x) {
  return to_pack(xsimd::nearbyint(to_batch(x)));
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> floor(Pack<T> x) {
#if defined(__aarch64__)  // xsimd 8 loses the sign of zero there.
  return copysign(to_pack(xsimd::floor(to_batch(x))), x);
#else
  return to_pack(xsimd::floor(to_batch(x)));
#endif
}

#else

/// Halves go to the even side. SSE2 has no instruction for this, but a large enough sum has no room for a fraction.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> round(Pack<T> x) {
  constexpr T large = Format<T>::integer_threshold;
  return select(abs(x) < large, copysign(as_written(abs(x) + large) - large, x), x);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> floor(Pack<T> x) {
  const Pack<T> nearest = round(x);
  return nearest - select(nearest > x, Pack<T>(1), 0);
}

#endif

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> ceil(Pack<T> x) {
  return -floor(-x);
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// base^exponent for floats with base >= 0. Working in double keeps the digits that the exponent would magnify.
template <std::same_as<float> T>
[[gnu::always_inline]] inline Pack<T> positive_pow(Pack<T> base, Pack<T> exponent) {
  constexpr std::size_t half = Pack<T>::lanes / 2;
  const auto upper = [](Pack<T> x) { return Pack<T>::from_raw(pad_lanes(slice_lanes<half, half>(x.raw()))); };
  const auto lower_power = [](Pack<T> x, Pack<T> y) {
    return slice_lanes<0, half>(convert<T>(exp(convert<double>(y) * log(convert<double>(x)))).raw());
  };
  return Pack<T>::from_raw(join_lanes(lower_power(base, exponent), lower_power(upper(base), upper(exponent))));
}

/// As C's, corner cases included.
template <std::floating_point T>
inline Pack<T> pow(Pack<T> base, Operand<T> exponent) {
  if constexpr (std::same_as<T, float>) {
    const Mask<T> whole = floor(exponent) == exponent;
    const Mask<T> odd = whole & (floor(exponent * 0.5) != exponent * 0.5);
    const Mask<T> undefined = (base < 0) & is_finite(base) & !whole;
    const Mask<T> one = (exponent == 0) | (base == 1) | ((base == -1) & is_inf(exponent));
    const Pack<T> magnitude = positive_pow(abs(base), exponent);
    const Pack<T> result = select(odd, copysign(magnitude, base), magnitude);
    return select(one, Pack<T>(1), select(undefined, Pack<T>(std::numeric_limits<T>::quiet_NaN()), result));
  } else {
    return map_lanes([](T x, T y) { return std::pow(x, y); }, base, exponent);
  }
}

/// Wraps on overflow. A negative exponent counts as zero.
template <std::integral T>
inline Pack<T> pow(Pack<T> base, Operand<T> exponent) {
  Pack<T> result = 1;
  for (exponent = maximum(exponent, 0); any<Pack<T>::lanes>(exponent != 0); exponent >>= 1) {
    result = select((exponent & 1) != 0, result * base, result);
    base *= base;
  }
  return result;
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/saturating.hpp
// tanh and sigmoid, without branches: they sit in the inner loops of most networks.

#include <concepts>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// numerator / denominator held to [-1, 1], for a denominator that is positive or NaN.
template <std::same_as<float> T>
[[gnu::always_inline]] inline Pack<T> saturating_quotient(Pack<T> numerator, Pack<T> denominator) {
#if defined(__AVX512DQ__)
  constexpr int smaller_magnitude_with_first_sign = 0b0010;
  return Pack<T>::from_raw(_mm512_range_ps(numerator.raw(), denominator.raw(), smaller_magnitude_with_first_sign)) /
         denominator;
#else
  return at_most(at_least(numerator / denominator, -1), 1);
#endif
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> tanh(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    // x P(x^2) / Q(x^2), fitted by the Remez exchange for the least relative error, then tuned by a random search for
    // the least error after rounding. Q is monic, so its first step is an addition and spares the busy multipliers.
    // Past |x| = 8.55 only the factor x grows, which carries the quotient into saturation.
    const Pack<T> square = at_most(x * x, 73.1269531);
    const Pack<T> p = polynomial(square, 1203021.25, 161537.328, 4272.18945, 25.9134102, 0.0176706575);
    const Pack<T> q = fma(fma(fma(square + 406.286346, square, 31384.2578), square, 562544.375), square, 1203021.25);
    return saturating_quotient(x * p, q);
  } else {
    const Pack<T> grown = expm1(2 * at_most(abs(x), 20));
    return copysign(grown / (grown + 2), x);
  }
}

/// 1 / (1 + e^-x). The exponential is taken on the side where it is small, which keeps the negative tail accurate.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> sigmoid(Pack<T> x) {
  const Pack<T> small = exp(copysign(x, -1));
  return select(x < 0, small, 1) / (1 + small);
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd
// ---- typeflow/simd/trigonometric.hpp
// sin, cos, tan and atan. The first three are not xsimd's, which choose how to reduce the angle from all the lanes
// together: a result would depend on its neighbours, and so on where in a tensor an element lies.

#include <cmath>
#include <concepts>


namespace typeflow::detail::simd {
inline namespace TYPEFLOW_SIMD_TARGET {

/// An angle as a number of quarter turns, and the sine and cosine of what remains.
template <class T>
struct ReducedAngle {
  /// Up to here the count of quarter turns has 12 (20) bits, so its products with the parts of pi/2 are exact.
  static constexpr T limit = std::same_as<T, float> ? 6'000 : 1'000'000;

  Pack<SignedOf<T>> quarters;  // Only the low bits count.
  Pack<T> sine, cosine;

  /// The polynomials were fitted by the Remez exchange on [0, 1.01 pi/4], for the least error relative to the sine
  /// (4e-9, 4e-18) and the least absolute error in the cosine (1e-10, 5e-20).
  [[gnu::always_inline]] explicit ReducedAngle(Pack<T> angle) {
    const Pack<T> shifted = as_written(fma(angle, 0.63661977236758134, Format<T>::shifter));
    const Pack<T> count = as_written(shifted - Format<T>::shifter);
    quarters = bits_of(shifted);
    if constexpr (std::same_as<T, float>) {
      const Pack<T> r = subtract(angle, count, 0x1.922p+0, -0x1.2aep-18, -0x1.deap-31, 0x1.184698p-44), z = r * r;
      sine = fma(polynomial(z, -0.166666542, 0.0083321315, -0.000195108394), r * z, r);
      cosine = polynomial(z, 1, -0.5, 0.0416666457, -0.0013887306, 2.44312051e-05);
    } else {
      const Pack<T> r =
          subtract(angle, count, 0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104);
      const Pack<T> z = r * r;
      sine = fma(polynomial(z, -0.16666666666666627, 0.0083333333333212856, -0.00019841269828869957,
                            2.7557313355959787e-06, -2.5050704031584332e-08, 1.589358347442142e-10),
                 r * z, r);
      cosine = polynomial(z, 1, -0.5, 0.041666666666666588, -0.0013888888888872598, 2.4801587288491667e-05,
                          -2.755731405645864e-07, 2.0875681864136349e-09, -1.1357447892382937e-11);
    }
  }

  /// The sine of the angle that lies `more` quarter turns further on.
  [[gnu::always_inline]] Pack<T> sine_after(int more) const {
    const auto turned = quarters + more;
    return flip_sign(select((turned & 1) == 0, sine, cosine), turned << (int{8 * sizeof(T)} - 2));
  }

 private:
  template <class... Parts>
  [[gnu::always_inline]] static Pack<T> subtract(Pack<T> angle, Pack<T> count, Parts... parts) {
    ((angle = as_written(fma(count, -parts, angle))), ...);
    return angle;
  }
};

/// Leaves the lanes that are too large to reduce to the C library.
template <class T, class Function>
[[gnu::always_inline]] inline Pack<T> mend_large_angles(Pack<T> result, Pack<T> x, Function function) {
  const Mask<T> large = abs(x) > ReducedAngle<T>::limit;
  if (any<Pack<T>::lanes>(large)) [[unlikely]] {
    return select(large, map_lanes(function, x), result);
  }
  return result;
}

template <std::floating_point T>
inline Pack<T> sin(Pack<T> x) {
  const Pack<T> result = flip_sign(ReducedAngle<T>(abs(x)).sine_after(0), bits_of(x));
  return mend_large_angles(result, x, [](T angle) { return std::sin(angle); });
}

template <std::floating_point T>
inline Pack<T> cos(Pack<T> x) {
  return mend_large_angles(ReducedAngle<T>(abs(x)).sine_after(1), x, [](T angle) { return std::cos(angle); });
}

template <std::floating_point T>
inline Pack<T> tan(Pack<T> x) {
  const ReducedAngle<T> reduced(abs(x));
  const Pack<T> result = flip_sign(reduced.sine_after(0) / reduced.sine_after(1), bits_of(x));
  return mend_large_angles(result, x, [](T angle) { return std::tan(angle); });
}

template <std::floating_point T>
inline Pack<T> atan(Pack<T> x) {
  return to_pack(xsimd::atan(to_batch(x)));
}

}  // namespace TYPEFLOW_SIMD_TARGET
}  // namespace typeflow::detail::simd

#undef TYPEFLOW_SIMD_TARGET

// A region is the part of a graph that one kernel computes: a tree of `Fused` operations over `Leaf` tensors in memory.
// Its type names nothing above those leaves, so equal layers share one kernel.
//
// A kernel reads a region through `reader`, which is given the flat index at which a row starts and returns a function
// from a column and a lane count to a Pack, or to a Mask for bools. The function holds its pointers and scalars by
// value: vector stores may alias anything, so whatever it read through a reference would be loaded again after each
// one.
namespace typeflow::detail {

/// The longest run of consecutive elements of `to` along which a tensor of shape `from` either always advances or
/// stays.
constexpr std::size_t longest_row(const Dims& from, const Dims& to) {
  const Dims padded = padded_to(to.rank, from);
  std::size_t row = 1;
  std::size_t distinct = 1;
  for (std::size_t axis = to.rank; axis-- > 0;) {
    distinct *= padded[axis];
    if (distinct != 1 && distinct != row * to[axis]) break;
    row *= to[axis];
  }
  return row;
}

/// Whether a tensor of shape `from` advances along the rows of `to`.
constexpr bool advances_along_rows(const Dims& from, const Dims& to) {
  const Dims padded = padded_to(to.rank, from);
  for (std::size_t axis = to.rank; axis-- > 0;) {
    if (to[axis] != 1) return padded[axis] != 1;
  }
  return true;
}

/// The element of a tensor of shape `From` that is broadcast to element `index` of `To`.
template <class From, class To>
[[gnu::always_inline]] inline std::size_t broadcast_source(std::size_t index) {
  if constexpr (From::size == To::size) {
    return index;
  } else {
    return [index]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      constexpr std::size_t added = To::rank - From::rank;
      return (std::size_t{0} + ... +
              (index / std::integral_constant<std::size_t, dims_of<To>.stride(added + Axis)>::value %
               dims_of<From>[Axis] * std::integral_constant<std::size_t, dims_of<From>.stride(Axis)>::value));
    }(std::make_index_sequence<From::rank>{});
  }
}

template <std::size_t Count>
using Lanes = std::integral_constant<std::size_t, Count>;

/// A loop that mixes dtypes advances by the lanes of its widest one, and holds bools in masks of that width.
template <std::size_t Bytes>
using IntegerOfWidth =
    std::conditional_t<Bytes == 8, std::int64_t, std::conditional_t<Bytes == 4, std::int32_t, std::uint8_t>>;

/// The kernel's operand number `Index`. Naming the instruction set keeps units built for different ones from sharing
/// kernels.
template <class S, std::size_t Index, class InstructionSet = simd::Architecture>
struct Leaf {
  using spec = S;
  using dtype = typename S::dtype;
  using shape = typename S::shape;

  static constexpr std::size_t leaves = 1;
  static constexpr std::size_t cost = 0;
  static constexpr std::size_t widest = sizeof(dtype);
  template <class To>
  static constexpr std::size_t row = longest_row(dims_of<shape>, dims_of<To>);

  [[gnu::always_inline]] static const dtype* data(const Arguments& arguments) {
    return arguments.get<const dtype>(Index);
  }

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t start) {
    using Carrier = IntegerOfWidth<Width>;
    const dtype* const first = data(arguments) + broadcast_source<shape, To>(start);
    if constexpr (advances_along_rows(dims_of<shape>, dims_of<To>)) {
      return [first]<std::size_t Count>(std::size_t column, Lanes<Count>) __attribute__((always_inline)) {
        if constexpr (std::same_as<dtype, bool>) {
          return simd::load_mask<Carrier, Count>(first + column);
        } else {
          return simd::load<Count>(first + column);
        }
      };
    } else {
      using Repeated = std::conditional_t<std::same_as<dtype, bool>, simd::Mask<Carrier>, simd::Pack<dtype>>;
      return [value = *first](std::size_t, auto) __attribute__((always_inline)) { return Repeated(value); };
    }
  }
};

/// An operation that rejects some values: `faults` marks their lanes, and `fault` is the message.
template <class Op>
concept fallible = requires { Op::fault; };

/// `Op` applied to `Operands`, with a result of spec `S`.
template <class Op, class S, class... Operands>
struct Fused {
  using spec = S;
  using dtype = typename S::dtype;
  using shape = typename S::shape;

  static constexpr std::size_t leaves = (0 + ... + Operands::leaves);
  static constexpr std::size_t cost = (Op::cost + ... + Operands::cost);
  static constexpr std::size_t widest = std::max({sizeof(dtype), Operands::widest...});
  template <class To>
  static constexpr std::size_t row = std::min({To::size, Operands::template row<To>...});

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t start) {
    return [origin = arguments.origin, ... operands = Operands::template reader<To, Width>(arguments, start)](
               std::size_t column, auto lanes)
               __attribute__((always_inline)) { return apply(origin, lanes, operands(column, lanes)...); };
  }

 private:
  template <std::size_t Count>
  [[gnu::always_inline]] static auto apply([[maybe_unused]] const Origin* origin, Lanes<Count>, auto... values) {
    if constexpr (fallible<Op>) {
      if (simd::any<Count>(Op::faults(values...))) [[unlikely]]
        fail_at(*origin, {Op::fault});
    }
    return Op::apply(values...);
  }
};

}  // namespace typeflow::detail

// From a graph type and the bits that fusion chose, to the `Fused` and `Leaf` types that a kernel is instantiated on.
namespace typeflow::detail {

/// A place in a region: the bits from there on, and the number of leaves before it.
struct RegionCursor {
  RegionBits bits;
  std::size_t leaf;

  /// The place of operand `operand` of the operation `type` that is here. Its arity gives the place after it.
  constexpr RegionCursor at_operand(const NodeType& type, std::size_t operand) const {
    RegionCursor cursor{bits >> 1U, leaf};
    for (std::size_t i = 0; i < operand; ++i) {
      const NodeType& passed = *type.operands[i];
      cursor = cursor.bits % 2 == 0 ? RegionCursor{cursor.bits >> 1U, cursor.leaf + 1}
                                    : cursor.at_operand(passed, passed.arity);
    }
    return cursor;
  }
};

template <class D, RegionBits Bits, std::size_t FirstLeaf = 0, class Indices = std::make_index_sequence<D::type.arity>>
struct RegionType {
  using type = Leaf<typename D::spec, FirstLeaf>;
};

template <class Op, class... Operands, RegionBits Bits, std::size_t FirstLeaf, std::size_t... I>
  requires(Bits % 2 == 1)
struct RegionType<Definition<Op, Operands...>, Bits, FirstLeaf, std::index_sequence<I...>> {
  using D = Definition<Op, Operands...>;
  static constexpr RegionCursor here{Bits, FirstLeaf};
  using type = Fused<Op, typename D::spec,
                     typename RegionType<DefinitionOf<Operands>, here.at_operand(D::type, I).bits,
                                         here.at_operand(D::type, I).leaf>::type...>;
};

}  // namespace typeflow::detail
// ---- typeflow/plan/draft.hpp

#include <cstddef>
#include <initializer_list>
#include <span>
#include <utility>

// ---- typeflow/plan/index.hpp

#include <map>


namespace typeflow::detail {

/// The one map that every `Index` shares, so that it is compiled once.
class UntypedIndex {
 public:
  [[gnu::noinline]] ~UntypedIndex() = default;

 protected:
  [[gnu::noinline, gnu::cold]] void*& slot(Digest key) { return entries_.insert({key, nullptr}).first->second; }

  [[gnu::noinline]] void* lookup(Digest key) const {
    const auto entry = entries_.find(key);
    return entry == entries_.end() ? nullptr : entry->second;
  }

  std::map<Digest, void*> entries_;
};

/// An ordered map to records that are owned elsewhere.
template <class T>
class Index : UntypedIndex {
 public:
  T* find(Digest key) const { return static_cast<T*>(lookup(key)); }
  void set(Digest key, T* record) { slot(key) = const_cast<void*>(static_cast<const void*>(record)); }
  void erase(Digest key) { entries_.erase(entries_.find(key)); }

  /// In the order of the keys.
  void for_each(auto visit) const {
    for (const auto& entry : entries_) visit(*static_cast<T*>(entry.second));
  }
};

}  // namespace typeflow::detail
// ---- typeflow/plan/plan.hpp

#include <cstddef>
#include <span>

// ---- typeflow/core/aligned_bytes.hpp

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>


namespace typeflow::detail {

/// A cache line, which is also the widest vector.
inline constexpr std::size_t buffer_alignment = 64;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// Uninitialized heap memory that starts on a cache line.
class AlignedBytes {
 public:
  AlignedBytes() = default;

  [[gnu::noinline]] explicit AlignedBytes(std::size_t bytes) : data_(::operator new(bytes, alignment, std::nothrow)) {
    if (data_ == nullptr) fail({"out of memory: cannot allocate ", Decimal(bytes), " bytes for tensors"});
  }

  AlignedBytes(const void* source, std::size_t bytes) : AlignedBytes(bytes) {
    if (bytes != 0) std::memcpy(data_, source, bytes);
  }

  AlignedBytes(AlignedBytes&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
  AlignedBytes& operator=(AlignedBytes&& other) noexcept {
    std::swap(data_, other.data_);
    return *this;
  }
  ~AlignedBytes() { ::operator delete(data_, alignment); }

  void* data() const { return data_; }

  /// Where the address is kept, which is how a step refers to memory.
  void* const* cell() const { return &data_; }

 private:
  static constexpr std::align_val_t alignment{buffer_alignment};
  void* data_ = nullptr;
};

}  // namespace typeflow::detail
// ---- typeflow/plan/pool.hpp

#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace typeflow::detail {

/// Owns records that point at each other and die together.
///
/// The planner keeps its records here, in intrusive lists, rather than in a standard container for each: every program
/// compiles the planner, and those containers were most of its compile time.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  [[gnu::noinline]] ~Pool() {
    while (newest_ != nullptr) {
      if (newest_->destroy != nullptr) newest_->destroy(newest_ + 1);
      ::operator delete(std::exchange(newest_, newest_->older));
    }
  }

  template <class T>
  T& make() {
    T* const object = new (allocate(sizeof(T))) T{};
    if constexpr (!std::is_trivially_destructible_v<T>)
      newest_->destroy = [](void* memory) { static_cast<T*>(memory)->~T(); };
    return *object;
  }

  /// `count` plain records with every bit zero.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::span<T> zeroed(std::size_t count) {
    return {static_cast<T*>(allocate(count * sizeof(T))), count};
  }

  std::size_t bytes() const { return bytes_; }

 private:
  struct alignas(std::max_align_t) Header {
    Header* older;
    void (*destroy)(void*);
  };

  [[gnu::noinline]] void* allocate(std::size_t bytes) {
    newest_ = new (::operator new(sizeof(Header) + bytes)) Header{newest_, nullptr};
    bytes_ += sizeof(Header) + bytes;
    return std::memset(static_cast<void*>(newest_ + 1), 0, bytes);
  }

  Header* newest_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// One kernel call or, with no kernel, a test that jumps to `target` unless its operand equals `when`.
struct Step {
  Kernel kernel;
  Arguments arguments;
  Step* target;
  bool when;
  /// Set on steps that check or mark a variable's initialization: they do nothing once this flag is true.
  const bool* idle_after;
  /// Its place once those steps are dropped.
  Step* moves_to;
};

/// A flat list of steps, and the memory they work in. Running it allocates nothing.
class Plan : public Payload {
 public:
  /// Before a run, the caller points these at each feed, and at room for each fetch.
  std::span<void*> feeds;
  std::span<void*> outputs;

  void run() {
    if (has_idle_steps_) [[unlikely]]
      drop_idle_steps();
    const Step* const end = end_;
    for (const Step* step = begin_; step != end;) {
      if (step->kernel != nullptr) [[likely]] {
        step->kernel(step->arguments);
        ++step;
      } else {
        step = *step->arguments.get<const bool>(0) == step->when ? step + 1 : step->target;
      }
    }
  }

  void set_steps(std::span<Step> steps) {
    begin_ = steps.data();
    end_ = steps.data() + steps.size();
  }

  std::span<const Step> steps() const { return {begin_, end_}; }

  Pool records;
  AlignedBytes arena;
  std::size_t arena_bytes = 0;

 private:
  /// A variable never becomes uninitialized again, so once all are initialized their checks can go for good.
  [[gnu::cold, gnu::noinline]] void drop_idle_steps() {
    for (const Step* step = begin_; step != end_; ++step) {
      if (step->idle_after != nullptr && !*step->idle_after) return;
    }
    has_idle_steps_ = false;

    Step* kept = begin_;
    for (Step* step = begin_; step != end_; ++step) {
      step->moves_to = kept;
      if (step->idle_after == nullptr) ++kept;
    }
    for (Step* step = begin_; step != end_; ++step) {
      if (step->kernel == nullptr) step->target = step->target == end_ ? kept : step->target->moves_to;
    }
    for (const Step* step = begin_; step != end_; ++step) {
      if (step->idle_after == nullptr) *step->moves_to = *step;
    }
    end_ = kept;
  }

  Step* begin_ = nullptr;
  Step* end_ = nullptr;
  bool has_idle_steps_ = true;
};

}  // namespace typeflow::detail
// ---- typeflow/plan/state.hpp

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

// ---- typeflow/plan/node_cache.hpp

#include <cstddef>
#include <memory>
#include <span>
#include <utility>


namespace typeflow::detail {

/// Keeps things for as long as the nodes they belong to are alive. Keys come from serial numbers, never from addresses.
class NodeCache {
 public:
  NodeCache() = default;
  NodeCache(const NodeCache&) = delete;
  NodeCache& operator=(const NodeCache&) = delete;
  [[gnu::cold]] ~NodeCache() {
    while (newest_ != nullptr) delete std::exchange(newest_, newest_->older);
  }

  Payload* find(Digest key) const { return index_.find(key); }

  /// Keeps `payload`, which weighs about `bytes`, until one of `owners` dies. There is at least one.
  [[gnu::cold]] void keep(Digest key, std::span<const NodePtr> owners, std::unique_ptr<Payload> payload,
                          std::size_t bytes) {
    // Sweeping each time the weight has doubled bounds both the dead weight and the time spent.
    if (bytes_ + bytes > 2 * bytes_after_sweep_) sweep();
    for (const NodePtr& owner : owners) newest_ = new Claim{key, owner, newest_};
    index_.set(key, payload.get());
    newest_->payload = std::move(payload);
    newest_->bytes = bytes;
    bytes_ += bytes;
  }

 private:
  /// One owner of an entry. An entry's claims are neighbours in the list, and the first of them holds it.
  struct Claim {
    Digest key;
    std::weak_ptr<Node> owner;
    Claim* older;
    std::unique_ptr<Payload> payload{};
    std::size_t bytes = 0;
  };

  [[gnu::cold]] void sweep() {
    for (Claim** link = &newest_; *link != nullptr;) {
      const Digest key = (*link)->key;
      bool orphaned = false;
      Claim** end = link;
      for (; *end != nullptr && (*end)->key == key; end = &(*end)->older)
        orphaned = orphaned || (*end)->owner.expired();
      if (orphaned) {
        index_.erase(key);
        bytes_ -= (*link)->bytes;
        for (const Claim* const kept = *end; *link != kept;) delete std::exchange(*link, (*link)->older);
      } else {
        link = end;
      }
    }
    bytes_after_sweep_ = bytes_;
  }

  Index<Payload> index_;
  Claim* newest_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t bytes_after_sweep_ = 0;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// What a session remembers of one node from run to run.
struct NodeState : Payload {
  /// A variable's value.
  AlignedBytes value;
  bool initialized = false;
  /// How often a Print has printed, or a random node has drawn.
  std::uint64_t count = 0;
};

/// All that a session shares with its callables.
class State {
 public:
  /// Made on first use, with room for a value of `bytes`. It stays where it is while the node lives.
  [[gnu::cold]] NodeState& of(Node& node, std::size_t bytes = 0) {
    const Digest key{0, node.serial};
    if (Payload* known = nodes_.find(key)) return static_cast<NodeState&>(*known);
    auto* const made = new NodeState;
    std::unique_ptr<Payload> owned(made);
    made->value = AlignedBytes(bytes);
    const NodePtr owner = node.shared_from_this();
    nodes_.keep(key, {&owner, 1}, std::move(owned), sizeof(NodeState) + bytes);
    return *made;
  }

  /// The plans of `Session::run`, by fetches and feeds.
  NodeCache plans;
  /// If set, takes the text of every Print and print in place of its stream.
  std::function<void(std::string_view)> on_print;
  /// False for a `tf::function`, which has no Session to keep values in.
  bool holds_variables = true;

 private:
  NodeCache nodes_;
};

}  // namespace typeflow::detail

// A plan in the making. Operations add buffers and steps to it; the passes in this folder order and place them.
namespace typeflow::detail {

struct DraftStep;

/// Memory for one tensor. It has no address until the arena is laid out, unless it lies outside the arena.
struct Buffer {
  std::size_t bytes = 0;
  Address address{};
  /// The scope in which it is written.
  const Scope* scope = nullptr;
  /// Set once it turns out to be the same memory as another buffer.
  Buffer* merged_into = nullptr;
  /// The variable that it borrows, and for a variable, the buffers that borrow it at the step being looked at.
  Buffer* lender = nullptr;
  Buffer* borrowers = nullptr;
  DraftStep* first_use = nullptr;
  DraftStep* last_use = nullptr;
  /// Its neighbour in whichever list a pass has put it in.
  Buffer* next = nullptr;

  bool is_placed() const { return address.cell != nullptr; }

  Buffer& resolved() {
    Buffer* buffer = this;
    while (buffer->merged_into != nullptr) buffer = buffer->merged_into;
    return *buffer;
  }
};

/// A node's result: a part of a buffer, usually all of it.
struct Value {
  Buffer* buffer;
  std::size_t offset;
  std::size_t bytes;
};

struct DraftStep {
  enum class Kind { call, test, label };

  /// A label does nothing, but can be jumped to, and keeps its operands alive.
  Kind kind = Kind::label;
  Step step{};
  std::span<Value> operands;
  const Scope* scope = nullptr;
  /// Where a test jumps to.
  DraftStep* target = nullptr;
  /// On the label that starts a loop: the test that jumps back to it, and the label of the loop around it.
  DraftStep* loop_end = nullptr;
  DraftStep* outer_loop = nullptr;
  /// The variable that it writes, element by element.
  Buffer* overwrites = nullptr;
  /// The buffers that nothing uses after it.
  Buffer* dying = nullptr;
  std::size_t position = 0;
  DraftStep* next = nullptr;
};

/// A node that the run needs.
struct Task {
  Node* node = nullptr;
  const Recipe* recipe = nullptr;
  /// The leaves of its region, then the inputs that its type does not name.
  std::span<Task*> operands;
  Value value{};
  /// The feed that stands in for its value, if any.
  const Value* feed = nullptr;
  /// False for a fed node, unless a control dependency wants its effect.
  bool runs = false;
  /// It was first reached on behalf of a variable's initial value.
  bool initializes = false;
  /// Steps run in the order of their tasks' serial numbers, whichever task's plan added them.
  DraftStep* first_step = nullptr;
  DraftStep* last_step = nullptr;
  Task* next_pending = nullptr;

  const Layout& layout() const { return *node->type->layout; }
  const Scope* scope() const { return node->scope.get(); }
};

class Draft {
 public:
  Draft(Plan& made, State& session) : plan(made), state(session) {}

  Task* task_of(const Node& node) const { return tasks.find({0, node.serial}); }

  /// A buffer in the arena.
  [[gnu::noinline]] Value temporary(std::size_t bytes, const Scope* scope) {
    auto& buffer = records.make<Buffer>();
    buffer.bytes = bytes;
    buffer.scope = scope;
    return {&buffer, 0, bytes};
  }
  Value temporary(const Task& task) { return temporary(task.layout().bytes, task.scope()); }

  /// Memory outside the arena, whose address is in `cell` at run time.
  [[gnu::noinline]] Value external(void* const* cell, std::size_t bytes) {
    const Value value = temporary(bytes, nullptr);
    value.buffer->address.cell = cell;
    return value;
  }

  /// A step that belongs to no task yet. It calls `kernel`, or is a label if that is null.
  [[gnu::noinline, gnu::cold]] DraftStep& make_step(Kernel kernel, std::initializer_list<Value> operands) {
    auto& step = records.make<DraftStep>();
    step.kind = kernel == nullptr ? DraftStep::Kind::label : DraftStep::Kind::call;
    step.step.kernel = kernel;
    step.operands = records.zeroed<Value>(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) step.operands[i] = operands.begin()[i];
    return step;
  }

  /// Adds a step after those that `task` has, in its scope.
  [[gnu::noinline, gnu::cold]] DraftStep& emit(Task& task, Kernel kernel, std::initializer_list<Value> operands = {}) {
    DraftStep& step = make_step(kernel, operands);
    step.scope = task.scope();
    step.step.arguments.origin = &task.node->origin;
    (task.last_step == nullptr ? task.first_step : task.last_step->next) = &step;
    return *(task.last_step = &step);
  }

  /// Adds a step that takes the task's operands from number `first` on, and then `more`.
  [[gnu::noinline, gnu::cold]] DraftStep& emit_on_operands(Task& task, Kernel kernel, std::size_t first,
                                                           std::initializer_list<Value> more = {}) {
    DraftStep& step = emit(task, kernel);
    step.operands = records.zeroed<Value>(task.operands.size() - first + more.size());
    Value* next = step.operands.data();
    for (const Task* operand : task.operands.subspan(first)) *next++ = operand->value;
    for (const Value& value : more) *next++ = value;
    return step;
  }

  [[gnu::noinline]] DraftStep& emit_copy(Task& task, Value from, Value to) {
    DraftStep& step = emit(task, &copy_kernel, {from, to});
    step.step.arguments.bytes = to.bytes;
    return step;
  }

  /// Gets `from` into the whole buffer `to`, in `scope`. Where it can, it has `from` computed there in the first place.
  [[gnu::cold]] void move(Task& task, Value from, Value to, const Scope* scope) {
    if (to.bytes == 0) return;
    Buffer& source = *from.buffer;
    const bool is_free = !source.is_placed() && source.merged_into == nullptr && source.lender == nullptr;
    if (is_free && source.scope == scope && source.bytes == to.bytes) {
      source.merged_into = to.buffer;
    } else {
      emit_copy(task, from, to).scope = scope;
    }
  }

  Plan& plan;
  State& state;
  Pool records;
  /// By serial number.
  Index<Task> tasks;
  /// Set by the first step that borrows a variable, so that a program with no variables does not compile the pass.
  void (*settle_borrowing)(DraftStep* first) = nullptr;
};

/// The plan of an operation with a kernel: one step, into a buffer of its own.
[[gnu::cold]] inline void plan_kernel(Draft& draft, Task& task) {
  task.value = draft.temporary(task);
  draft.emit_on_operands(task, task.recipe->kernel, 0,
                         {task.value, draft.temporary(task.recipe->scratch_bytes, task.scope())});
}

/// The plan of an operation whose value is its first operand's memory.
inline void plan_alias(Draft&, Task& task) { task.value = task.operands[0]->value; }

/// The plan of an operation that has no value, and only makes its operands run.
inline void plan_nothing(Draft&, Task&) {}

}  // namespace typeflow::detail

// The only place where a graph's kernels are instantiated, so a type that no root reaches costs no code.
namespace typeflow::detail {

/// An operation that is computed by a kernel, which it makes for a region with itself at the root.
struct Computed : Operation {
  template <class Region>
  static constexpr std::size_t scratch_bytes = 0;
  static constexpr auto plan = &plan_kernel;
};

template <class Op>
concept has_kernel = std::is_base_of_v<Computed, Op>;

template <class Op>
concept has_demand = requires { Op::demand; };

template <class D, RegionBits Bits>
consteval Recipe recipe_for() {
  using Op = decltype(op_of(D{}));
  Recipe recipe{&D::type, Bits, D::type.arity, nullptr, 0, nullptr, Op::plan};
  if constexpr (has_kernel<Op>) {
    using Region = typename RegionType<D, Bits>::type;
    recipe.leaves = Region::leaves;
    recipe.kernel = Op::template kernel<Region>;
    recipe.scratch_bytes = Op::template scratch_bytes<Region>;
  }
  if constexpr (has_demand<Op>) recipe.demand = Op::demand;
  return recipe;
}

/// A pack expansion, since recursion would reach the compiler's depth limit on a deep graph.
template <const auto& Fusion, std::size_t... I>
consteval auto recipes_for(std::index_sequence<I...>) {
  return std::array<Recipe, sizeof...(I)>{
      recipe_for<typename fold::Bound<Fusion.stored[I].digest.high, Fusion.stored[I].digest.low>::type,
                 Fusion.stored[I].region>()...};
}

template <class Roots, class Fed>
inline constexpr auto recipe_table =
    recipes_for<fusion<Roots, Fed>>(std::make_index_sequence<fusion<Roots, Fed>.size>{});

/// The recipes for fetching nodes of the types `Roots` while nodes of the types `Fed` are fed.
template <class Roots, class Fed = TypeList<>>
inline constexpr Recipes recipes{recipe_table<Roots, Fed>};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// Has the `tf::function` being traced, if any, run `effect` on every call. No fetch may reach it, so it is compiled
/// here.
template <expression E>
void keep_in_trace(const E& effect) {
  if (!is_tracing()) return;
  effect.node_->recipes = &recipes<TypeList<E>>;
  Context::current()->effects->push_back(effect.node_);
}

/// Inside a `tf::function`, an effect that depends on an argument may be dropped.
template <class Op, class E>
concept traced_effect = Op::is_effect && is_droppable(DefinitionOf<E>::type.digest.low);

/// A typed handle on a node of `Op` that was put together by hand.
template <class Op, expression Result>
Result adopt(NodePtr node) {
  Result result{{{std::move(node)}}};
  if constexpr (traced_effect<Op, Result>) keep_in_trace(result);
  return result;
}

/// A typed handle on a new node that applies `Op`. The caller may still add attributes, and inputs that the type omits.
template <class Op, expression... Operands>
auto build(Site site, const Operands&... operands) {
  static_assert(has_linkage<Op>, "declare an operation at namespace scope, outside any unnamed namespace");
  using Result = NodeOf<Op, Operands...>;
  Result result{{{make_node(DefinitionOf<Result>::type, op_info<Op>, site, {&operands.node_...})}}};
  if constexpr (traced_effect<Op, Result>) keep_in_trace(result);
  return result;
}

/// Gives a node that was just built its attributes.
template <class Attributes>
Attributes& attach(Node& node) {
  auto* const attributes = new Attributes;
  node.attributes.reset(attributes);
  return *attributes;
}

/// A typed handle on a node that is known to have the type `E`.
template <expression E>
E handle_to(NodePtr node) {
  return E{{{std::move(node)}}};
}

}  // namespace typeflow::detail
// ---- typeflow/building/literal.hpp

#include <string_view>

// ---- typeflow/building/operand.hpp

// ---- typeflow/core/array.hpp

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>

// ---- typeflow/core/array_storage.hpp

#include <cstddef>
#include <type_traits>


namespace typeflow::detail {

template <class T, std::size_t Size>
struct InlineStorage {
  T elements[Size == 0 ? 1 : Size];

  constexpr T* data() { return elements; }
  constexpr const T* data() const { return elements; }
};

template <class T, std::size_t Size>
class HeapStorage {
 public:
  HeapStorage() : bytes_(Size * sizeof(T)) {}
  HeapStorage(const HeapStorage& other) : bytes_(other.data(), Size * sizeof(T)) {}
  HeapStorage(HeapStorage&&) noexcept = default;
  HeapStorage& operator=(HeapStorage&&) noexcept = default;
  ~HeapStorage() = default;

  /// Reuses the memory, unless it was moved away, so that copying a result out of a prepared call does not allocate.
  HeapStorage& operator=(const HeapStorage& other) {
    if (this == &other) return *this;
    if (data() == nullptr) bytes_ = AlignedBytes(Size * sizeof(T));
    std::memcpy(data(), other.data(), Size * sizeof(T));
    return *this;
  }

  T* data() { return static_cast<T*>(bytes_.data()); }
  const T* data() const { return static_cast<const T*>(bytes_.data()); }

 private:
  AlignedBytes bytes_;
};

/// Larger Arrays live on the heap, so that a model's worth of them fits on a small stack.
inline constexpr std::size_t largest_inline_array_bytes = 512;

template <class T, std::size_t Size>
using ArrayStorage =
    std::conditional_t<Size * sizeof(T) <= largest_inline_array_bytes, InlineStorage<T, Size>, HeapStorage<T, Size>>;

}  // namespace typeflow::detail
// ---- typeflow/core/number.hpp

#include <concepts>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>


namespace typeflow::detail {

/// A plain C++ number. It has no dtype of its own, and takes that of the tensor it meets.
template <class N>
concept number = std::is_arithmetic_v<N>;

/// Whether a number of type `N` can stand for a `T`: no fraction becomes an integer, and bools keep to themselves.
template <class N, class T>
concept number_for = number<N> && dtype<T> && (std::same_as<N, bool> == std::same_as<T, bool>) &&
                     (std::integral<N> || std::floating_point<T>);

/// The dtype of a number that meets no tensor.
template <number N>
using NaturalDtype =
    std::conditional_t<dtype<N>, N,
                       std::conditional_t<std::floating_point<N>, double,
                                          std::conditional_t<(sizeof(N) < 4), std::int32_t, std::int64_t>>>;

/// Throws rather than wrap, since `bytes < 300` would otherwise mean `bytes < 44`.
template <class T, number_for<T> N>
constexpr T convert_number(N value) {
  if constexpr (std::integral<T> && !std::same_as<T, N>) {
    if (!std::in_range<T>(+value)) {
      fail({"the number ", std::to_string(+value), " does not fit in ", name_of(dtype_code<T>),
            "; tf::cast the tensor to a wider dtype"});
    }
  }
  return static_cast<T>(value);
}

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

/// Asks for an Array that a kernel is about to fill.
struct Uninitialized {};

/// A container or a view of `T`s that knows its size.
template <class Range, class T>
concept range_of = requires(const Range& range) {
  std::size(range);
  requires std::same_as<std::iter_value_t<decltype(std::begin(range))>, T>;
};

}  // namespace detail

/// Numbers in memory, row-major. An operation on Arrays alone runs at once.
template <dtype T, std::size_t... Extents>
class Array {
 public:
  using value_type = T;
  using dtype = T;
  using shape = Shape<Extents...>;

  /// All zeros.
  constexpr Array() {
    for (T& element : *this) element = T{};
    if constexpr (shape::size == 0) *data() = T{};
  }

  /// Every element, flat.
  template <detail::number_for<T>... Numbers>
    requires(sizeof...(Numbers) == shape::size && shape::size > 0)
  constexpr Array(Numbers... elements) {
    T* next = data();
    ((*next++ = detail::convert_number<T>(elements)), ...);
  }

  /// A copy of a flat container, which must hold exactly `size()` elements.
  template <detail::range_of<T> Range>
  explicit Array(const Range& range) {
    if (std::size(range) != size()) {
      detail::fail({"an Array of ", detail::describe(detail::Spec<T, shape>::layout), " holds ",
                    detail::Decimal(size()), " elements, but was given ", detail::Decimal(std::size(range))});
    }
    T* next = data();
    for (const T element : range) *next++ = element;
  }

  explicit Array(detail::Uninitialized) {}

  static constexpr std::size_t size() { return shape::size; }
  constexpr T* data() { return storage_.data(); }
  constexpr const T* data() const { return storage_.data(); }
  constexpr T* begin() { return data(); }
  constexpr const T* begin() const { return data(); }
  constexpr T* end() { return data() + size(); }
  constexpr const T* end() const { return data() + size(); }

  /// One index for each axis, unchecked.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == shape::rank)
  constexpr T& operator()(Indices... indices) {
    return data()[flat_index(indices...)];
  }
  template <std::integral... Indices>
    requires(sizeof...(Indices) == shape::rank)
  constexpr const T& operator()(Indices... indices) const {
    return data()[flat_index(indices...)];
  }

  /// A flat index, unchecked.
  constexpr T& operator[](std::integral auto index) { return data()[index]; }
  constexpr const T& operator[](std::integral auto index) const { return data()[index]; }

  constexpr operator T() const
    requires(shape::rank == 0)
  {
    return *data();
  }

  /// Whether all elements are equal. Deduced, so that `scalar == 5` compares elements instead of converting the 5.
  template <std::same_as<Array> Other>
  constexpr bool operator==(const Other& other) const {
    for (std::size_t i = 0; i != size(); ++i) {
      if (data()[i] != other.data()[i]) return false;
    }
    return true;
  }

 private:
  static constexpr std::size_t flat_index(auto... indices) {
    std::size_t index = 0;
    ((index = index * Extents + static_cast<std::size_t>(indices)), ...);
    return index;
  }

  detail::ArrayStorage<T, shape::size> storage_;
};

namespace detail {

template <class X>
inline constexpr bool is_array = false;
template <class T, std::size_t... Extents>
inline constexpr bool is_array<Array<T, Extents...>> = true;

template <class X>
concept array = is_array<X>;

template <class T, std::size_t... Extents>
Array<T, Extents...> array_with(Spec<T, Shape<Extents...>>);

template <class S>
using ArrayOf = decltype(array_with(S{}));

}  // namespace detail
}  // namespace typeflow

// What an operation accepts.
namespace typeflow::detail {

/// The base of `tf::Variable`, which becomes a node each time it is used.
struct VariableBase {};

template <class X>
concept variable = std::is_base_of_v<VariableBase, X>;

template <class X>
concept node_like = expression<X> || variable<X>;

template <class X>
concept tensor_like = node_like<X> || array<X>;

template <class X>
concept operand = tensor_like<X> || number<X>;

template <tensor_like X>
SpecOf<X> kind_of(const X&);
template <number N>
N kind_of(const N&);

/// All that matters of an operand to a shape rule: its Spec or, for a plain number, its C++ type.
template <class X>
using KindOf = decltype(detail::kind_of(std::declval<const X&>()));

template <class T, class S>
Spec<T, S> spec_alone(Spec<T, S>);
template <number N>
Spec<NaturalDtype<N>, Shape<>> spec_alone(N);

/// The spec of an operand that meets no other.
template <class X>
using SpecAlone = decltype(detail::spec_alone(KindOf<X>{}));

}  // namespace typeflow::detail

// How Arrays, plain numbers and variables become operands of a node.
namespace typeflow::detail {

struct ConstantValue : Payload {
  AlignedBytes bytes;

  /// Kernels read the numbers where the node keeps them.
  static void plan(Draft& draft, Task& task) {
    task.value = draft.external(task.node->as<ConstantValue>().bytes.cell(), task.layout().bytes);
  }

  [[gnu::noinline]] static void copy_into(Node& node, const void* data) {
    attach<ConstantValue>(node).bytes = AlignedBytes(data, node.type->layout->bytes);
  }
};

template <class S>
struct Constant : Operation {
  static constexpr std::string_view name = "constant";
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &ConstantValue::plan;
};

template <class S>
auto make_constant(const void* data, Site site) {
  auto constant = build<Constant<S>>(site);
  ConstantValue::copy_into(*constant.node_, data);
  return constant;
}

/// `x` as a tensor: a plain number becomes a scalar Array of dtype `T`, and a variable is read, here and once.
template <class T, operand X>
decltype(auto) as_tensor(const X& x) {
  if constexpr (number<X>) {
    return Array<T>(x);
  } else if constexpr (variable<X>) {
    return x.read_value(Site{});
  } else {
    return x;
  }
}

/// As `as_tensor`, and an Array is then copied into a constant.
template <class T, operand X>
decltype(auto) as_node(const X& x) {
  if constexpr (node_like<X>) {
    return as_tensor<T>(x);
  } else {
    return make_constant<Spec<T, typename SpecAlone<X>::shape>>(as_tensor<T>(x).data(), Site{});
  }
}

/// For an operand that meets no other. The result is a plain Expression, by value, even for a Tensor.
template <operand X>
auto to_node(const X& x) {
  using Made = decltype(as_node<typename SpecAlone<X>::dtype>(x));
  return decltype(detail::expression_base(std::declval<Made>()))(as_node<typename SpecAlone<X>::dtype>(x));
}

template <class X>
using NodeFor = decltype(detail::to_node(std::declval<const X&>()));

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

/// A leaf to the compiler. Its node has one input, and the recipes for everything above it.
template <class S>
struct Erased : Operation {
  static constexpr std::string_view name = "Tensor";
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_alias;
};

/// It belongs to its input's scope, so naming a value in a branch does not trap it there.
[[gnu::noinline]] inline NodePtr erase(const NodeType& erased, const NodePtr& input, const Recipes& recipes) {
  NodePtr node = make_node(erased, *erased.op, Site{}, {&input});
  node->scope = input->scope;
  node->recipes = &recipes;
  return node;
}

/// An operand of exactly this dtype and shape.
template <class X, class S>
concept operand_of = std::same_as<KindOf<X>, S> || (number_for<X, typename S::dtype> && S::shape::rank == 0);

}  // namespace detail

/// Any expression of this dtype and shape, with its graph type erased: what a loop reassigns, and what a function that
/// is not a template returns. Converting to it compiles the expression, and nothing fuses across it. `Tensor<void>`
/// holds a node that has no value, such as a `print` or a `group`.
template <class T, std::size_t... Extents>
  requires dtype<T> || (std::is_void_v<T> && sizeof...(Extents) == 0)
class Tensor : public detail::NodeOf<detail::Erased<detail::Spec<T, Shape<Extents...>>>> {
  using Spec = detail::Spec<T, Shape<Extents...>>;
  using Base = detail::NodeOf<detail::Erased<Spec>>;

 public:
  /// Empty: using it throws, until it is assigned.
  Tensor() : Base{{{nullptr}}} {}

  template <detail::operand_of<Spec> X>
  Tensor(const X& value) : Base{{{erase(detail::to_node(detail::as_tensor<T>(value)))}}} {}

 private:
  template <class E>
  static detail::NodePtr erase(const E& value) {
    return detail::erase(detail::DefinitionOf<Base>::type, value.node_, detail::recipes<detail::TypeList<E, Base>>);
  }
};

template <class T, std::size_t... Extents>
Tensor(const detail::Typed<T, Shape<Extents...>>&) -> Tensor<T, Extents...>;
template <class T, std::size_t... Extents>
Tensor(const Array<T, Extents...>&) -> Tensor<T, Extents...>;

}  // namespace typeflow
// ---- typeflow/ops/control/cond.hpp

#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

// ---- typeflow/building/inference.hpp

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>


// How a mistake becomes one short error on the user's line.
//
// An operation's `infer` returns the Spec of its result, or a `Refusal` that holds a struct which is never defined and
// whose name is the message. Each public function has two overloads: the real one, constrained by `accepts`, and a bare
// declaration that returns `Mistake`. Calling the second fails at the call, since its return type is incomplete, and
// nothing in the library is instantiated.
namespace typeflow::detail {

template <class Message>
struct Refusal {
  using message = Message;
};

template <class Verdict>
concept refusal = requires { typename Verdict::message; };

/// The first of the verdicts that is a refusal, or else the last.
template <class First, class... Rest>
constexpr auto first_refusal(First first, Rest... rest) {
  if constexpr (refusal<First> || sizeof...(Rest) == 0) {
    return first;
  } else {
    return first_refusal(rest...);
  }
}

struct Accepted {};

template <bool Holds, class Message>
using Require = std::conditional_t<Holds, Accepted, Refusal<Message>>;

template <class Number, class Dtype>
struct plain_number_cannot_take_the_tensors_dtype;

template <class Op, class Indices, class... Kinds>
struct Inference;

template <class Op, std::size_t... I, class... Kinds>
struct Inference<Op, std::index_sequence<I...>, Kinds...> {
  /// The operand whose dtype plain numbers take: the first tensor, or else the first fraction, or else the first.
  static constexpr std::size_t leader() {
    constexpr int claims[] = {(!Op::shares_dtype(I) ? 0 : !number<Kinds> ? 3 : std::floating_point<Kinds> ? 2 : 1)...};
    std::size_t best = 0;
    for (std::size_t i = 0; i < sizeof...(I); ++i) best = claims[i] > claims[best] ? i : best;
    return best;
  }

  template <class Kind>
  using Alone = decltype(spec_alone(Kind{}));
  using Shared = Spec<typename Alone<std::tuple_element_t<leader(), std::tuple<Kinds...>>>::dtype, Shape<>>;

  template <std::size_t Index, class Kind>
  using Resolved = std::conditional_t<number<Kind> && Op::shares_dtype(Index), Shared, Alone<Kind>>;

  template <class Kind, class T>
  using NumberFits = Require<!number<Kind> || number_for<Kind, T>, plain_number_cannot_take_the_tensors_dtype<Kind, T>>;

  using dtypes = TypeList<typename Resolved<I, Kinds>::dtype...>;
  using verdict = decltype(first_refusal(NumberFits<Kinds, typename Resolved<I, Kinds>::dtype>{}...,
                                         Op::infer(Resolved<I, Kinds>{}...)));
};

template <class Op, class... Xs>
using InferenceFor = Inference<Op, std::index_sequence_for<Xs...>, KindOf<Xs>...>;

/// The Spec of `Op` on operands of the C++ types `Xs`, or a Refusal.
template <class Op, class... Xs>
using Verdict = typename InferenceFor<Op, Xs...>::verdict;

template <class Op, class... Xs>
concept accepts = requires { typename Verdict<Op, Xs...>::shape; };

template <class Op, class... Xs>
using Mistake = typename Verdict<Op, Xs...>::message;

}  // namespace typeflow::detail
// ---- typeflow/ops/control/matching.hpp

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>

// ---- typeflow/ops/control/dependencies.hpp

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>


// Effects run in the order they were built, so a dependency has only to make sure that a node runs at all.
namespace typeflow {
namespace detail {

struct Group : Operation {
  static constexpr std::string_view name = "group";
  static constexpr std::size_t first_control_operand = 0;
  static constexpr NoValue infer(auto... /*inputs*/) { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// Its first operand, once the second has run.
struct After : Operation {
  static constexpr std::string_view name = "control_dependencies";
  static constexpr std::size_t first_control_operand = 1;
  static constexpr auto infer(auto value, auto /*dependency*/) { return value; }
  static constexpr auto plan = &plan_alias;
};

template <class List>
inline constexpr bool all_operands = false;
template <operand... Xs>
inline constexpr bool all_operands<TypeList<Xs...>> = true;

/// An operand, or nested tuples of them.
template <class X>
concept operands = all_operands<LeafTypes<X>>;

template <class Structure>
auto build_group(Site site, const Structure& inputs) {
  return hana::unpack(leaves(inputs), [&](const auto*... input) { return build<Group>(site, to_node(*input)...); });
}

/// Calls `body`, and makes each of its results wait for the node that `dependency()` then gives. With no result, that
/// node is the result.
template <class AfterOp>
auto build_after(Site site, auto&& body, const auto& dependency) {
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return dependency();
  } else {
    const auto results = map_leaves(body(), [](const auto& result) { return to_node(result); });
    const auto awaited = dependency();
    return map_leaves(results, [&](const auto& result) { return build<AfterOp>(site, result, awaited); });
  }
}

}  // namespace detail

/// A node with no value that runs all of `inputs`: nodes, or tuples of them.
template <detail::operands... Inputs>
auto group(const Inputs&... inputs) {
  return detail::build_group({}, std::tie(inputs...));
}

inline auto no_op(detail::Site site = detail::Site::current()) { return detail::build<detail::Group>(site); }

/// Calls `body`, and returns its results, each of which now runs `control_inputs` first.
template <detail::operands Inputs, std::invocable Body>
auto control_dependencies(const Inputs& control_inputs, Body&& body, detail::Site site = detail::Site::current()) {
  const auto inputs = detail::build_group(site, control_inputs);
  return detail::build_after<detail::After>(site, body, [&] { return inputs; });
}

}  // namespace typeflow

// The checks that branches and loops share.
namespace typeflow::detail {

template <class Dtype, class Shape>
struct predicate_must_be_a_scalar_bool_not;
template <class Given>
struct predicate_must_be_a_scalar_bool_tensor_not_a_plain;

template <class X>
constexpr auto predicate_verdict() {
  if constexpr (tensor_like<X>) {
    return Require<std::same_as<SpecOf<X>, Spec<bool, Shape<>>>,
                   predicate_must_be_a_scalar_bool_not<typename X::dtype, typename X::shape>>{};
  } else {
    return Refusal<predicate_must_be_a_scalar_bool_tensor_not_a_plain<X>>{};
  }
}

/// How tuples nest in a structure. A tuple of one counts as its element.
template <class X>
struct Nesting : std::type_identity<void> {};
template <class X>
struct Nesting<std::tuple<X>> : Nesting<std::remove_cvref_t<X>> {};
template <class... Xs>
struct Nesting<std::tuple<Xs...>> : std::type_identity<TypeList<typename Nesting<std::remove_cvref_t<Xs>>::type...>> {};

template <class Messages, class... Xs, class... Ys>
constexpr auto leaves_verdict(TypeList<Xs...>, TypeList<Ys...>) {
  constexpr auto pair_verdict = []<class T, class S, class U, class R>(Spec<T, S>, Spec<U, R>) {
    return first_refusal(Require<std::same_as<T, U>, typename Messages::template dtype<T, U>>{},
                         Require<std::same_as<S, R>, typename Messages::template shape<S, R>>{});
  };
  return first_refusal(pair_verdict(SpecAlone<Xs>{}, SpecAlone<Ys>{})...);
}

/// Whether two structures hold as many tensors, nested alike, of the same dtypes and shapes. `Messages` words the
/// refusal.
template <class Messages, class X, class Y>
constexpr auto match_verdict() {
  if constexpr (std::is_void_v<X> || std::is_void_v<Y>) {
    return Refusal<typename Messages::template no_tensor<void>>{};
  } else if constexpr (!operands<X> || !operands<Y>) {
    return Refusal<typename Messages::template no_tensor<std::conditional_t<operands<X>, Y, X>>>{};
  } else if constexpr (LeafTypes<X>::size != LeafTypes<Y>::size) {
    return Refusal<typename Messages::template count<LeafTypes<X>::size, LeafTypes<Y>::size>>{};
  } else if constexpr (LeafTypes<X>::size == 0) {
    return Refusal<typename Messages::template no_tensor<X>>{};
  } else if constexpr (!std::same_as<typename Nesting<X>::type, typename Nesting<Y>::type>) {
    return Refusal<typename Messages::nesting>{};
  } else {
    return leaves_verdict<Messages>(LeafTypes<X>{}, LeafTypes<Y>{});
  }
}

template <class List>
inline constexpr bool any_node = false;
template <class... Xs>
inline constexpr bool any_node<TypeList<Xs...>> = (node_like<Xs> || ...);

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

template <class Returned>
struct cond_branches_must_return_tensors_not;
template <std::size_t First, std::size_t Second>
struct cond_branches_differ_in_count;
struct cond_branches_differ_in_how_their_tuples_nest;
template <class First, class Second>
struct cond_branches_differ_in_dtype;
template <class First, class Second>
struct cond_branches_differ_in_shape;

struct BranchMessages {
  template <class Returned>
  using no_tensor = cond_branches_must_return_tensors_not<Returned>;
  template <std::size_t First, std::size_t Second>
  using count = cond_branches_differ_in_count<First, Second>;
  using nesting = cond_branches_differ_in_how_their_tuples_nest;
  template <class First, class Second>
  using dtype = cond_branches_differ_in_dtype<First, Second>;
  template <class First, class Second>
  using shape = cond_branches_differ_in_shape<First, Second>;
};

template <class Function>
using Returned = std::remove_cvref_t<std::invoke_result_t<Function&>>;

template <class Predicate, class TrueFn, class FalseFn>
using CondVerdict = decltype(first_refusal(predicate_verdict<Predicate>(),
                                           match_verdict<BranchMessages, Returned<TrueFn>, Returned<FalseFn>>()));

/// The two scopes of a `cond`.
struct Branches {
  ScopePtr if_true;
  ScopePtr if_false;

  [[gnu::noinline]] explicit Branches(const NodePtr& predicate)
      : if_true(open_scope(checked(predicate), true)), if_false(open_scope(predicate, false)) {}
};

/// One result of a `cond`. Its operands are the predicate, and a value from each branch.
struct Cond : Operation {
  static constexpr std::string_view name = "cond";
  /// In a `tf::function`, the dropped effects in its branches need its predicate.
  static constexpr bool is_effect = true;
  static constexpr auto infer(auto /*predicate*/, auto if_true, auto /*if_false*/) { return if_true; }

  struct Attributes : Payload {
    ScopePtr scopes[2];
  };

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    for (std::size_t i = 0; i < 2; ++i) {
      draft.move(task, task.operands[1 + i]->value, task.value, task.node->as<Attributes>().scopes[i].get());
    }
  }

  [[gnu::noinline]] static NodePtr merge(const NodeType& type, Site site, const Branches& branches,
                                         const NodePtr& if_true, const NodePtr& if_false) {
    NodePtr node = make_node(type, *type.op, site, {&branches.if_true->guard});
    add_input(*node, if_true, branches.if_true.get());
    add_input(*node, if_false, branches.if_false.get());
    auto& scopes = attach<Attributes>(*node).scopes;
    scopes[0] = branches.if_true;
    scopes[1] = branches.if_false;
    return node;
  }
};

/// Calls `function` with `scope` current, and makes nodes of its results there.
auto build_in(const ScopePtr& scope, auto&& function) {
  Context context;
  context.scope = scope;
  return map_leaves(function(), [](const auto& result) { return to_node(result); });
}

template <class Predicate>
auto build_cond(Site site, const Predicate& predicate, auto& true_fn, auto& false_fn) {
  const Branches branches(predicate.node_);
  const auto if_true = build_in(branches.if_true, true_fn);
  const auto if_false = build_in(branches.if_false, false_fn);
  return zip_leaves(if_true, if_false, [&]<class X, class Y>(const X& x, const Y& y) {
    using Result = NodeOf<Cond, Predicate, X, Y>;
    return adopt<Cond, Result>(Cond::merge(DefinitionOf<Result>::type, site, branches, x.node_, y.node_));
  });
}

}  // namespace detail

/// The result of `true_fn` if the scalar `pred` is true when it runs, and otherwise that of `false_fn`: a tensor, or a
/// tuple. Both functions are called now. What they build runs only if their branch is taken; what was built before runs
/// either way. With Arrays alone, only the chosen function is called.
template <class Predicate, std::invocable TrueFn, std::invocable FalseFn>
  requires(!detail::refusal<detail::CondVerdict<Predicate, TrueFn, FalseFn>>)
auto cond(const Predicate& pred, TrueFn&& true_fn, FalseFn&& false_fn, detail::Site site = detail::Site::current()) {
  using Result = detail::Returned<TrueFn>;
  if constexpr (std::same_as<Result, detail::Returned<FalseFn>> &&
                !detail::any_node<detail::LeafTypes<Predicate, Result>>) {
    return pred() ? Result(true_fn()) : Result(false_fn());
  } else {
    return detail::build_cond(site, detail::to_node(pred), true_fn, false_fn);
  }
}
template <class Predicate, class TrueFn, class FalseFn>
auto cond(const Predicate&, TrueFn&&, FalseFn&&) -> typename detail::CondVerdict<Predicate, TrueFn, FalseFn>::message;

}  // namespace typeflow
// ---- typeflow/ops/control/repeat.hpp

#include <cstddef>
#include <tuple>
#include <type_traits>

namespace typeflow {
namespace detail {

/// A tuple of state is spread over the function's parameters, unless the function takes it whole.
template <class Function, class State>
inline constexpr bool takes_spread = false;
template <class Function, class... Parts>
inline constexpr bool takes_spread<Function, std::tuple<Parts...>> = std::is_invocable_v<Function&, const Parts&...>;

}  // namespace detail

/// `body(body(... body(state)))`, `Count` times. It is unrolled, so the graph stays a type and the steps can fuse.
template <std::size_t Count, class State, class Body>
auto repeat(const State& state, Body&& body) {
  if constexpr (Count == 0) {
    return state;
  } else if constexpr (Count > 1) {
    // By halves, so that the depth of instantiation is logarithmic.
    return repeat<Count - Count / 2>(repeat<Count / 2>(state, body), body);
  } else if constexpr (detail::takes_spread<Body, State>) {
    return std::apply(body, state);
  } else {
    return body(state);
  }
}

}  // namespace typeflow
// ---- typeflow/ops/effects/assign.hpp

#include <concepts>
#include <string_view>
#include <type_traits>

// ---- typeflow/building/elementwise.hpp

#include <concepts>
#include <type_traits>

// ---- typeflow/kernels/elementwise.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>


namespace typeflow::detail {

/// Up to this cost a loop's own bookkeeping shows, so it is unrolled.
inline constexpr std::size_t light_loop_cost = 12;

/// An output this large leaves the last cache before anything reads it, so it is written past the caches.
inline constexpr std::size_t streaming_bytes = std::size_t{16} << 20U;

/// Calls `body(column, lanes)` over `Length` elements: whole vectors, then one partial vector.
template <std::size_t Length, std::size_t Count, bool Unrolled = false>
[[gnu::always_inline]] inline void for_each_vector(auto body) {
  constexpr std::size_t whole = Length / Count * Count;
  if constexpr (whole != 0 && Unrolled) {
#pragma GCC unroll 4
    for (std::size_t column = 0; column != whole; column += Count) body(column, Lanes<Count>{});
  } else if constexpr (whole != 0) {
#pragma GCC unroll 1
    for (std::size_t column = 0; column != whole; column += Count) body(column, Lanes<Count>{});
  }
  if constexpr (whole != Length) body(whole, Lanes<Length - whole>{});
}

/// Writes every element of `Region` to `output`, which may be one of its leaves of the same size.
template <class Region, bool Streamed = false>
[[gnu::always_inline]] inline void evaluate(const Arguments& arguments, typename Region::dtype* output) {
  using Shape = typename Region::shape;
  constexpr std::size_t row = Region::template row<Shape>;
  constexpr std::size_t count = simd::register_bytes / Region::widest;
  for (std::size_t start = 0; start != Shape::size; start += row) {
    for_each_vector<row, count, (Region::cost <= light_loop_cost)>(
        [target = output + start, read = Region::template reader<Shape, Region::widest>(
                                      arguments, start)]<std::size_t Count>(std::size_t column, Lanes<Count> lanes)
            __attribute__((always_inline)) {
              if constexpr (Streamed && Count == count) {
                simd::stream(target + column, read(column, lanes));
              } else {
                simd::store<Count>(target + column, read(column, lanes));
              }
            });
  }
}

/// Streaming needs whole registers at aligned addresses in every row.
template <class Region, class T = typename Region::dtype, class Shape = typename Region::shape,
          std::size_t Row = Region::template row<Shape>>
concept streamable = Shape::size * sizeof(T) >= streaming_bytes && !std::same_as<T, bool> &&
                     Region::widest == sizeof(T) && (Row == Shape::size || Row * sizeof(T) % simd::register_bytes == 0);

/// The one loop of a fused region.
template <class Region>
[[gnu::flatten]] void elementwise_kernel([[maybe_unused]] const Arguments& arguments) {
  if constexpr (Region::shape::size != 0) {
    auto* const output = arguments.get<typename Region::dtype>(Region::leaves);
    if constexpr (streamable<Region>) {
      if (reinterpret_cast<std::uintptr_t>(output) % simd::register_bytes == 0) {
        evaluate<Region, true>(arguments, output);
        return simd::stream_fence();
      }
    }
    evaluate<Region>(arguments, output);
  }
}

}  // namespace typeflow::detail

namespace typeflow::detail {

template <class... Shapes>
struct shapes_do_not_broadcast;
template <class... Dtypes>
struct dtypes_differ_so_use_tf_cast;
template <class Given>
struct needs_float_or_double_not;
template <class Given>
struct needs_a_numeric_dtype_not;
template <class Given>
struct needs_an_integer_dtype_not;
template <class Given>
struct needs_bool_not;
struct this_node_has_no_value;

// The dtypes that an operation is defined on.
template <class T>
using Floats = Require<std::floating_point<T>, needs_float_or_double_not<T>>;
template <class T>
using Numbers = Require<dtype<T> && !std::same_as<T, bool>, needs_a_numeric_dtype_not<T>>;
template <class T>
using Integers = Require<std::integral<T> && !std::same_as<T, bool>, needs_an_integer_dtype_not<T>>;
template <class T>
using Bools = Require<std::same_as<T, bool>, needs_bool_not<T>>;
template <class T>
using AnyDtype = Require<dtype<T>, this_node_has_no_value>;

template <class First, class... Rest>
using SameDtype = Require<(std::same_as<typename First::dtype, typename Rest::dtype> && ...),
                          dtypes_differ_so_use_tf_cast<typename First::dtype, typename Rest::dtype...>>;

/// A `T` of the shape that all of `Shapes` broadcast to.
template <class T, class... Shapes>
constexpr auto broadcast_spec() {
  if constexpr (broadcastable<Shapes...>) {
    return to_spec<T, broadcast({dims_of<Shapes>...})>();
  } else {
    return Refusal<shapes_do_not_broadcast<Shapes...>>{};
  }
}

/// What a division, or a function made of a polynomial, costs beside an addition.
inline constexpr std::size_t division_cost = 4;
inline constexpr std::size_t transcendental_cost = 16;

/// An operation that maps each element through its `apply`, a function of Packs (Masks for bool), and so fuses.
/// Its operands share a dtype that `Domain` accepts, and broadcast. Its dtype is theirs, unless `Result` is given.
template <template <class> class Domain, class Result = void>
struct Elementwise : Computed {
  static constexpr Fusing fuses_as = Fusing::elementwise;
  static constexpr Fusing fuses = Fusing::elementwise;

  template <class First, class... Rest>
  static constexpr auto infer(First, Rest...) {
    using T = typename First::dtype;
    return first_refusal(SameDtype<First, Rest...>{}, Domain<T>{},
                         broadcast_spec<std::conditional_t<std::is_void_v<Result>, T, Result>, typename First::shape,
                                        typename Rest::shape...>());
  }

  template <class Region>
  static constexpr Kernel kernel = &elementwise_kernel<Region>;
};

/// An operation whose value is its operand's. It fuses, and where it has nothing to fuse it takes no step at all.
struct PassThrough : Elementwise<AnyDtype> {
  static constexpr std::size_t cost = 0;
  static auto apply(auto x) { return x; }
  static void plan(Draft& draft, Task& task) {
    (task.recipe->region == unfused ? plan_alias : plan_kernel)(draft, task);
  }
};

}  // namespace typeflow::detail
// ---- typeflow/ops/effects/variable.hpp

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

// ---- typeflow/ops/effects/variable_registry.hpp

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>


namespace typeflow::detail {

/// Every variable of the process, held weakly. Visible, or each shared library would have its own.
class [[gnu::visibility("default")]] VariableRegistry {
 public:
  static VariableRegistry& instance() {
    static VariableRegistry registry;
    return registry;
  }

  [[gnu::cold]] void add(const NodePtr& variable) {
    const std::lock_guard lock(mutex_);
    if (variables_.size() >= 2 * size_after_sweep_) {
      std::erase_if(variables_, [](const std::weak_ptr<Node>& known) { return known.expired(); });
      size_after_sweep_ = variables_.size();
    }
    variables_.emplace_back(variable);
  }

  [[gnu::cold]] std::vector<NodePtr> alive() {
    const std::lock_guard lock(mutex_);
    std::vector<NodePtr> snapshot;
    for (const std::weak_ptr<Node>& known : variables_) {
      if (const NodePtr variable = known.lock()) snapshot.push_back(variable);
    }
    return snapshot;
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Node>> variables_;
  std::size_t size_after_sweep_ = 0;
};

}  // namespace typeflow::detail
// ---- typeflow/plan/borrowing.hpp

#include <utility>


// A read of a variable keeps its value whatever is assigned later. It borrows the variable's own memory, and is copied
// only when an assignment falls inside its lifetime.
namespace typeflow::detail {

/// A step that writes a variable element by element may read the same elements as it goes.
inline bool survives(const Buffer& borrower, const DraftStep& write) {
  if (borrower.last_use != &write) return borrower.last_use->position < write.position;
  for (const Value& operand : write.operands) {
    if (operand.buffer == &borrower && operand.bytes != borrower.bytes) return false;
  }
  return true;
}

/// Drops the copy of each read that no assignment disturbs.
[[gnu::cold]] inline void settle_borrowing(DraftStep* first) {
  const auto borrower_made_by = [](DraftStep& step) -> Buffer* {
    Buffer* const target = step.operands.empty() ? nullptr : step.operands.back().buffer;
    return target != nullptr && target->lender != nullptr && target->first_use == &step ? target : nullptr;
  };
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (Buffer* const borrower = borrower_made_by(*step))
      borrower->next = std::exchange(borrower->lender->borrowers, borrower);
    if (step->overwrites == nullptr) continue;
    for (Buffer* borrower = std::exchange(step->overwrites->borrowers, nullptr); borrower != nullptr;
         borrower = borrower->next) {
      if (!survives(*borrower, *step)) borrower->lender = nullptr;
    }
  }
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (Buffer* const borrower = borrower_made_by(*step)) {
      borrower->merged_into = borrower->lender;
      step->kind = DraftStep::Kind::label;
    }
  }
}

/// The value that `variable` has at this point of `task`.
[[gnu::cold]] inline Value borrow(Draft& draft, Task& task, Value variable) {
  const Value value = draft.temporary(variable.bytes, task.scope());
  value.buffer->lender = variable.buffer;
  draft.emit_copy(task, variable, value);
  draft.settle_borrowing = &settle_borrowing;
  return value;
}

}  // namespace typeflow::detail
// ---- typeflow/plan/demand.hpp

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>


namespace typeflow::detail {

/// A node, and the memory that stands in for its value.
struct FedNode {
  const Node* node;
  Value value;
};

/// The first pass: finds the nodes that a run needs, and gives each one task, however many others use it.
class Demand {
 public:
  Demand(Draft& draft, std::span<const FedNode> feeds) : draft_(draft), feeds_(feeds) {}

  /// A recipe is good for any node of its type, so those of all erased types go into one index. The first one wins.
  [[gnu::cold, gnu::noinline]] void learn(const Recipes& recipes) {
    const Digest identity{0, reinterpret_cast<std::uintptr_t>(&recipes)};
    if (learned_.find(identity) != nullptr) return;
    learned_.set(identity, &recipes);
    for (const Recipe& recipe : recipes.entries) {
      if (recipes_.find(recipe.type->digest) == nullptr) recipes_.set(recipe.type->digest, &recipe);
    }
  }

  /// The task of `node`. `for_effect` makes it run even if it is fed.
  [[gnu::cold, gnu::noinline]] Task& require(Node& node, bool for_effect = false) {
    Task* task = draft_.task_of(node);
    if (task == nullptr) {
      task = &draft_.records.make<Task>();
      task->node = &node;
      task->feed = feed_for(node);
      task->initializes = initializing;
      draft_.tasks.set({0, node.serial}, task);
    }
    if (!task->runs && (task->feed == nullptr || (for_effect && node.op->feed_name.empty()))) {
      task->runs = true;
      task->next_pending = std::exchange(pending_, task);
    }
    return *task;
  }

  /// Requires the leaves of the task's region, and the inputs that its type does not name.
  [[gnu::cold, gnu::noinline]] void require_operands(Task& task) {
    const Node& node = *task.node;
    task.operands = draft_.records.zeroed<Task*>(task.recipe->leaves + node.inputs.size() - node.type->arity);
    RegionBits region = task.recipe->region;
    Task** next = task.operands.data();
    walk_region(node, *task.recipe->type, region, next);
  }

  /// Follows every requirement, without recursion.
  [[gnu::cold]] void complete() {
    while (pending_ != nullptr) {
      Task& task = *std::exchange(pending_, pending_->next_pending);
      const Node& node = *task.node;
      if (node.recipes != nullptr) learn(*node.recipes);
      task.recipe = recipes_.find(node.type->digest);
      if (task.recipe == nullptr) {
        fail_at(node.origin,
                {"a dropped effect depends on this node, but no fetch does; return the effect from its branch"});
      }
      initializing = task.initializes;
      for (const Scope* scope = task.scope(); scope != nullptr; scope = scope->parent.get()) {
        if (scope->guard) require(*scope->guard);
      }
      if (task.recipe->demand == nullptr) {
        require_operands(task);
      } else {
        task.recipe->demand(*this, task);
      }
    }
  }

  /// Passed on to the tasks that are required next.
  bool initializing = false;

 private:
  /// Recurses only as deep as a region, whose size is capped.
  [[gnu::cold]] void walk_region(const Node& node, const NodeType& expected, RegionBits& region, Task**& next) {
    check_operation(node, expected);
    region >>= 1U;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Node& input = *node.inputs[i];
      if (region % 2 == 0) {
        region >>= 1U;
        *next++ = &require(input, i >= node.op->first_control_operand);
      } else if (feed_for(input) == nullptr) {
        walk_region(input, *expected.operands[i], region, next);
      } else {
        fail_at(input.origin, {"it cannot be fed, since it was fused into a Tensor's kernel; make it a Tensor itself"});
      }
    }
  }

  /// Two operations of one spelling in two units have one digest, and would silently share a kernel.
  static void check_operation(const Node& node, const NodeType& expected) {
    if (node.op == expected.op) return;
    fail_at(node.origin, {"two different operations have this C++ name; give each its own, with external linkage"});
  }

  /// Placeholders go by name, and every other node by identity.
  [[gnu::cold, gnu::noinline]] const Value* feed_for(const Node& node) const {
    const Value* found = nullptr;
    for (const FedNode& feed : feeds_) {
      if (node.op->feed_name.empty() ? feed.node != &node : feed.node->op->feed_name != node.op->feed_name) continue;
      if (found != nullptr) fail_at(node.origin, {"it is fed twice in one run"});
      if (const std::string fed = describe(*feed.node->type->layout); fed != describe(*node.type->layout)) {
        fail_at(node.origin, {"it is ", describe(*node.type->layout), ", but the feed of that name is ", fed});
      }
      found = &feed.value;
    }
    return found;
  }

  Draft& draft_;
  std::span<const FedNode> feeds_;
  Index<const Recipe> recipes_;
  Index<const Recipes> learned_;
  Task* pending_ = nullptr;
};

}  // namespace typeflow::detail

namespace typeflow {

struct VariableOptions {
  bool trainable = true;
  std::string name = "Variable";
};

namespace detail {

/// The attributes of a variable's own node, which stands for its memory in a Session.
struct VariableRecord : Payload {
  NodePtr initial_value;
  bool trainable = true;

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    if (!draft.state.holds_variables) {
      fail_at(task.node->origin, {"a tf::function has no Session to keep a variable in; use Session::make_callable"});
    }
    task.value = draft.external(state_of(draft, task).value.cell(), task.layout().bytes);
  }

  static NodeState& state_of(Draft& draft, const Task& variable) {
    return draft.state.of(*variable.node, variable.layout().bytes);
  }

  /// Has `task` fail here unless `variable` is initialized.
  [[gnu::cold]] static void emit_check(Draft& draft, Task& task, const Task& variable) {
    constexpr Kernel check = [](const Arguments& arguments) {
      if (*static_cast<const bool*>(arguments.context)) return;
      fail_at(*arguments.origin, {"Attempting to use uninitialized value ", arguments.origin->name,
                                  "; run tf::global_variables_initializer() in this Session first"});
    };
    emit_on_flag(draft, task, variable, check);
  }

  /// Records that `write`, the last step of `task`, gives `variable` a whole new value.
  [[gnu::cold]] static void finish_write(Draft& draft, Task& task, const Task& variable, DraftStep& write) {
    if (variable.feed != nullptr)
      fail_at(variable.node->origin, {"it is both fed and assigned in one run; do one or the other"});
    write.overwrites = variable.value.buffer;
    emit_on_flag(draft, task, variable,
                 [](const Arguments& arguments) { *static_cast<bool*>(arguments.context) = true; });
  }

 private:
  static void emit_on_flag(Draft& draft, Task& task, const Task& variable, Kernel kernel) {
    bool& initialized = state_of(draft, variable).initialized;
    Step& step = draft.emit(task, kernel).step;
    step.arguments.context = &initialized;
    step.arguments.origin = &variable.node->origin;
    step.idle_after = &initialized;
  }
};

template <class S>
struct VariableMemory : Operation {
  static constexpr std::string_view name = "Variable";
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &VariableRecord::plan;
};

/// A variable's value at one point of a run. On behalf of another variable's initializer, a variable that has no value
/// yet gives its initial value, as in TensorFlow.
struct Read : Operation {
  static constexpr std::string_view name = "read";
  static constexpr bool is_effect = true;
  static constexpr auto infer(auto variable) { return variable; }

  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    demand.require_operands(task);
    if (task.initializes) demand.require(initial_value(task));
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Task& variable = *task.operands[0];
    if (variable.feed != nullptr) return plan_alias(draft, task);
    if (!task.initializes) {
      VariableRecord::emit_check(draft, task, variable);
      task.value = borrow(draft, task, variable.value);
      return;
    }
    task.value = draft.temporary(task);
    Step& step = draft
                     .emit(task, &copy_current_or_initial,
                           {variable.value, draft.task_of(initial_value(task))->value, task.value})
                     .step;
    step.arguments.context = &VariableRecord::state_of(draft, variable).initialized;
    step.arguments.bytes = task.value.bytes;
  }

 private:
  static Node& initial_value(const Task& task) { return *task.node->inputs[0]->as<VariableRecord>().initial_value; }

  static void copy_current_or_initial(const Arguments& arguments) {
    const bool initialized = *static_cast<const bool*>(arguments.context);
    std::memcpy(arguments.get<void>(2), arguments.get<const void>(initialized ? 0 : 1), arguments.bytes);
  }
};

/// Added to a serial number, puts a node after all others.
inline constexpr std::uint64_t after_the_run = std::uint64_t{1} << 63U;

[[gnu::noinline]] inline void define_variable(const NodePtr& node, NodePtr initial_value, VariableOptions options) {
  node->origin.name = std::move(options.name);
  if (is_tracing())
    fail_at(node->origin, {"a tf::function has no Session to keep a variable in; use Session::make_callable"});
  if (node->scope)
    fail_at(node->origin, {"a variable cannot be made inside a branch or a loop; make it before, and use it there"});
  auto& record = attach<VariableRecord>(*node);
  record.initial_value = std::move(initial_value);
  record.trainable = options.trainable;
  VariableRegistry::instance().add(node);
}

}  // namespace detail

/// A tensor that keeps its value from run to run. Each Session has its own value. Copies are the same variable.
/// It is read where it is used as an operand, and that read keeps its value whatever is assigned later.
template <dtype T, std::size_t... Extents>
class Variable : detail::VariableBase {
  using Spec = detail::Spec<T, Shape<Extents...>>;
  using Memory = detail::NodeOf<detail::VariableMemory<Spec>>;

 public:
  using dtype = T;
  using shape = Shape<Extents...>;

  /// `initial_value` is computed each time the variable's initializer runs, and only then.
  template <detail::operand_of<Spec> X>
  explicit Variable(const X& initial_value, VariableOptions options = {}, detail::Site site = detail::Site::current())
      : Variable(Tensor<T, Extents...>(initial_value).node_, std::move(options), site) {}

  auto read_value(detail::Site site = detail::Site::current()) const {
    return detail::build<detail::Read>(site, memory_);
  }

  const std::string& name() const { return detail::checked(memory_.node_)->origin.name; }
  bool trainable() const { return detail::checked(memory_.node_)->template as<detail::VariableRecord>().trainable; }

  /// For the library: the node that assignments and feeds name, and the read that a fetch stands for.
  friend const Memory& memory_of(const Variable& variable) { return variable.memory_; }
  friend const auto& final_read_of(const Variable& variable) { return variable.final_read_; }

 private:
  Variable(detail::NodePtr initial_value, VariableOptions options, detail::Site site)
      : memory_(detail::build<detail::VariableMemory<Spec>>(site)),
        final_read_(detail::build<detail::Read>(site, memory_)) {
    memory_.node_->recipes = &detail::recipes<detail::TypeList<Memory>>;
    final_read_.node_->serial += detail::after_the_run;
    detail::define_variable(memory_.node_, std::move(initial_value), std::move(options));
  }

  Memory memory_;
  detail::NodeOf<detail::Read, Memory> final_read_;
};

template <class T, std::size_t... Extents>
Variable(const detail::Typed<T, Shape<Extents...>>&, VariableOptions = {}) -> Variable<T, Extents...>;
template <class T, std::size_t... Extents>
Variable(const Array<T, Extents...>&, VariableOptions = {}) -> Variable<T, Extents...>;
template <class T, std::size_t... Extents>
Variable(const Variable<T, Extents...>&, VariableOptions) -> Variable<T, Extents...>;
template <detail::number N>
Variable(N, VariableOptions = {}) -> Variable<detail::NaturalDtype<N>>;

}  // namespace typeflow

namespace typeflow {
namespace detail {

template <class Op>
struct only_a_Variable_can_be_assigned_not_the_result_of;
template <class Given>
struct only_a_Variable_can_be_assigned_not;
template <class Variable, class Value>
struct assigned_shape_differs_from_the_variables;

struct AssignmentBase {};

/// One loop computes the value, fused, straight into the variable. It yields the new value.
template <template <class> class Domain, bool ReadsOldValue>
struct Assignment : Elementwise<Domain>, AssignmentBase {
  static constexpr bool is_effect = true;

  template <class Target, class Value>
  static constexpr auto infer(Target target, Value) {
    using Wanted = typename Target::shape;
    using Given = typename Value::shape;
    return first_refusal(
        SameDtype<Target, Value>{}, Domain<typename Target::dtype>{},
        Require<std::same_as<Wanted, Given>, assigned_shape_differs_from_the_variables<Wanted, Given>>{}, target);
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Task& variable = *task.operands[0];
    if (ReadsOldValue) VariableRecord::emit_check(draft, task, variable);
    VariableRecord::finish_write(draft, task, variable,
                                 draft.emit_on_operands(task, task.recipe->kernel, 0, {variable.value}));
    task.value = borrow(draft, task, variable.value);
  }
};

struct Assign : Assignment<AnyDtype, false> {
  static constexpr std::string_view name = "assign";
  static auto apply(auto /*old*/, auto value) { return value; }
};

struct AssignAdd : Assignment<Numbers, true> {
  static constexpr std::string_view name = "assign_add";
  static auto apply(auto old, auto value) { return old + value; }
};

struct AssignSub : Assignment<Numbers, true> {
  static constexpr std::string_view name = "assign_sub";
  static auto apply(auto old, auto value) { return old - value; }
};

template <class Op, class Target, class Value>
constexpr auto assignment_verdict() {
  if constexpr (variable<Target>) {
    return Verdict<Op, Target, Value>{};
  } else if constexpr (!expression<Target>) {
    return Refusal<only_a_Variable_can_be_assigned_not<Target>>{};
  } else {
    return first_refusal(Require<std::is_base_of_v<AssignmentBase, OpOf<Target>>,
                                 only_a_Variable_can_be_assigned_not_the_result_of<OpOf<Target>>>{},
                         Verdict<Op, Target, Value>{});
  }
}

template <class Op, operand Target, operand Value>
using AssignmentVerdict = decltype(assignment_verdict<Op, Target, Value>());

template <class Op, class Target, class Value>
concept can_assign = !refusal<AssignmentVerdict<Op, Target, Value>>;

/// The result of an assignment can be assigned again, which runs both.
template <class Op, class Target, class Value>
auto build_assignment(Site site, const Target& target, const Value& value) {
  const auto& assigned = as_node<typename Target::dtype>(value);
  if constexpr (variable<Target>) {
    return build<Op>(site, memory_of(target), assigned);
  } else {
    using Memory = NodeOf<VariableMemory<SpecOf<Target>>>;
    return build<Op>(site, handle_to<Memory>(checked(target.node_)->inputs[0]), build<After>(site, assigned, target));
  }
}

}  // namespace detail

// Each is a node: it changes the variable when it runs, and yields the new value. `value` may depend on the variable.

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::Assign, Target, Value>
auto assign(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::Assign>(site, ref, value);
}
template <class Target, class Value>
auto assign(const Target&, const Value&) -> typename detail::AssignmentVerdict<detail::Assign, Target, Value>::message;

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::AssignAdd, Target, Value>
auto assign_add(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::AssignAdd>(site, ref, value);
}
template <class Target, class Value>
auto assign_add(const Target&, const Value&) ->
    typename detail::AssignmentVerdict<detail::AssignAdd, Target, Value>::message;

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::AssignSub, Target, Value>
auto assign_sub(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::AssignSub>(site, ref, value);
}
template <class Target, class Value>
auto assign_sub(const Target&, const Value&) ->
    typename detail::AssignmentVerdict<detail::AssignSub, Target, Value>::message;

}  // namespace typeflow
// ---- typeflow/ops/effects/initializer.hpp

#include <boost/hana/for_each.hpp>
#include <string_view>
#include <utility>
#include <vector>


namespace typeflow {
namespace detail {

/// Its inputs are variables. Each is initialized at its own place in build order, so a chain of them just works.
struct Initialize : Operation {
  static constexpr std::string_view name = "initializer";
  static constexpr bool is_effect = true;
  static constexpr NoValue infer() { return {}; }

  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    demand.require_operands(task);
    demand.initializing = true;
    for (const NodePtr& variable : task.node->inputs) demand.require(*variable->as<VariableRecord>().initial_value);
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    for (Task* variable : task.operands) {
      const Task& initial_value = *draft.task_of(*variable->node->as<VariableRecord>().initial_value);
      VariableRecord::finish_write(draft, *variable, *variable,
                                   draft.emit_copy(*variable, initial_value.value, variable->value));
    }
  }

  static auto of(std::vector<NodePtr> variables, Site site) {
    auto initializer = build<Initialize>(site);
    initializer.node_->inputs = std::move(variables);
    if (initializer.node_->scope) {
      fail_at(initializer.node_->origin, {"it cannot be built inside a branch or a loop; use tf::assign there"});
    }
    return initializer;
  }
};

template <class List>
inline constexpr bool all_variables = false;
template <variable... Xs>
inline constexpr bool all_variables<TypeList<Xs...>> = true;

/// A variable, or nested tuples of them.
template <class X>
concept variables = all_variables<LeafTypes<X>>;

}  // namespace detail

/// A node that gives these variables their initial values.
template <detail::variables List>
auto variables_initializer(const List& var_list, detail::Site site = detail::Site::current()) {
  std::vector<detail::NodePtr> nodes;
  detail::hana::for_each(detail::leaves(var_list),
                         [&](const auto* variable) { nodes.push_back(detail::checked(memory_of(*variable).node_)); });
  return detail::Initialize::of(std::move(nodes), site);
}

/// A node that initializes every variable that is alive now, on any thread.
inline auto global_variables_initializer(detail::Site site = detail::Site::current()) {
  return detail::Initialize::of(detail::VariableRegistry::instance().alive(), site);
}

}  // namespace typeflow
// ---- typeflow/ops/effects/print.hpp

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// ---- typeflow/ops/effects/printer.hpp

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// ---- typeflow/text/element.hpp

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>


namespace typeflow::detail {

/// The longest text of one element, as in `-2.2250738585072014e-308`.
inline constexpr std::size_t longest_element_text = 24;

/// TensorFlow's rule: the type's safe number of digits if they read back as the same value, otherwise all of them.
template <std::floating_point T>
Decimal float_text(T value) {
  using Limits = std::numeric_limits<T>;
  const Decimal brief(value, std::chars_format::general, Limits::digits10);
  const std::string_view digits = brief;
  T read_back{};
  std::from_chars(digits.data(), digits.data() + digits.size(), read_back);
  if (read_back == value) return brief;
  // The sign of a NaN depends on the hardware, so it is not shown.
  return Decimal(std::isnan(value) ? std::abs(value) : value, std::chars_format::general, Limits::max_digits10);
}

inline void append_element(std::string& text, Dtype dtype, const void* data, std::size_t index) {
  append(text, {visit_dtype(dtype, [&]<class T>(T) {
           const T value = static_cast<const T*>(data)[index];
           if constexpr (std::floating_point<T>) {
             return float_text(value);
           } else {
             return Decimal(value);
           }
         })});
}

/// Text as an element of a string tensor: C escapes, with bytes from 0x80 up left alone so that UTF-8 stays readable.
[[gnu::cold]] inline std::string escaped(std::string_view raw) {
  constexpr std::string_view special = "\n\r\t\"'\\";
  constexpr std::string_view letters = "nrt\"'\\";
  constexpr std::string_view octal = "01234567";
  std::string text;
  for (const char& character : raw) {
    const auto byte = static_cast<unsigned char>(character);
    if (const std::size_t found = special.find(character); found != std::string_view::npos) {
      append(text, {"\\", {&letters[found], 1}});
    } else if (byte < 0x20 || byte == 0x7f) {
      append(text, {"\\", {&octal[byte / 64U], 1}, {&octal[byte / 8U % 8U], 1}, {&octal[byte % 8U], 1}});
    } else {
      append(text, {{&character, 1}});
    }
  }
  return text;
}

/// A plain number as Python writes it, which is how `tf.print` shows one: `True`, `3`, `1.0`, `1e-05`.
template <class N>
std::string host_number_text(N value) {
  if constexpr (std::same_as<N, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::integral<N>) {
    return std::to_string(+value);
  } else {
    if (std::isnan(value)) return "nan";
    const N magnitude = std::abs(value);
    if (magnitude != 0 && (magnitude < N(1e-4L) || magnitude >= N(1e16L))) {
      return join({Decimal(value, std::chars_format::scientific)});
    }
    return join({Decimal(value, std::chars_format::fixed), value == std::floor(value) ? ".0" : ""});
  }
}

}  // namespace typeflow::detail

// What `Print` and `print` share: their items, and the step that writes them.
namespace typeflow::detail {

template <class X>
concept text = std::is_convertible_v<const X&, std::string_view>;

template <class X>
concept printable = text<X> || (operand<X> && dtype<typename SpecAlone<X>::dtype>);

/// Text, or a tensor if it has a layout.
struct PrintItem {
  std::string_view text;
  const Layout* layout;
  const void* data;
};

inline PrintItem print_item(const std::string& text) { return {text, nullptr, nullptr}; }
template <array X>
PrintItem print_item(const X& tensor) {
  return {{}, &SpecOf<X>::layout, tensor.data()};
}

struct TextValue : Payload {
  std::string text;
};

/// Text as a node with no value, so that every item of a print is an operand.
struct Text : Operation {
  static constexpr std::string_view name = "text";
  static constexpr NoValue infer() { return {}; }
  static constexpr auto plan = &plan_nothing;
};

[[gnu::noinline]] inline NodeOf<Text> item_node(const std::string& text) {
  auto node = build<Text>(Site{});
  attach<TextValue>(*node.node_).text = text;
  return node;
}
template <tensor_like X>
decltype(auto) item_node(const X& tensor) {
  return as_node<typename X::dtype>(tensor);
}

/// The step of a node whose attributes, of type `Format`, compose and write a line.
template <class Format>
class Printer {
 public:
  /// The node's operands from `first_item` on are the items.
  [[gnu::cold]] static void plan(Draft& draft, Task& task, std::size_t first_item) {
    auto& printer = draft.plan.records.make<Printer>();
    printer.format_ = &task.node->as<Format>();
    printer.state_ = &draft.state;
    printer.printed_ = &draft.state.of(*task.node).count;
    printer.items_ = draft.plan.records.zeroed<PrintItem>(task.operands.size() - first_item);

    // With room for the longest line, a print to a callback never allocates.
    std::size_t longest = printer.format_->fixed_length(printer.items_.size());
    for (std::size_t i = 0; i < printer.items_.size(); ++i) {
      const Task& operand = *task.operands[first_item + i];
      if (const Layout& layout = operand.layout(); layout.dtype == Dtype::none) {
        printer.items_[i] = print_item(operand.node->as<TextValue>().text);
        longest += printer.items_[i].text.size();
      } else {
        printer.items_[i].layout = &layout;
        longest += (printer.format_->shown(layout) + 1) * (longest_element_text + 4 * (layout.rank + 1));
      }
    }
    printer.line_.reserve(longest);
    draft.emit_on_operands(task, &run, first_item).step.arguments.context = &printer;
  }

 private:
  [[gnu::cold]] static void run(const Arguments& arguments) {
    Printer& printer = *static_cast<Printer*>(arguments.context);
    if (printer.format_->is_silent_after(*printer.printed_)) return;
    ++*printer.printed_;
    for (std::size_t i = 0; i < printer.items_.size(); ++i) printer.items_[i].data = arguments.get<const void>(i);
    printer.line_.clear();
    printer.format_->compose(printer.line_, printer.items_);
    if (printer.state_->on_print) {
      printer.state_->on_print(printer.line_);
    } else {
      printer.format_->write(printer.line_, *arguments.origin);
    }
  }

  const Format* format_ = nullptr;
  const State* state_ = nullptr;
  std::uint64_t* printed_ = nullptr;
  std::span<PrintItem> items_;
  std::string line_;
};

/// Eager mode.
template <class Format>
void print_now(const Format& format, const Origin& origin, std::initializer_list<PrintItem> items) {
  if (format.is_silent_after(0)) return;
  std::string line;
  format.compose(line, items);
  format.write(line, origin);
}

}  // namespace typeflow::detail
// ---- typeflow/text/output_stream.hpp

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <iostream>
#include <string>
#include <string_view>


namespace typeflow::detail {

/// Writes `line` in one piece, so that lines from several threads do not mix.
inline void write_line(std::ostream& stream, std::string_view line) {
  stream.write(line.data(), static_cast<std::streamsize>(line.size())).flush();
}

/// Where `tf::print` writes: one of TensorFlow's stream names, or a `std::ostream` that outlives the node.
class OutputStream {
 public:
  OutputStream(std::ostream& stream) : stream_(&stream) {}
  OutputStream(const char* name) : OutputStream(std::string_view(name)) {}
  OutputStream(const std::string& name) : OutputStream(std::string_view(name)) {}

  OutputStream(std::string_view name) {
    constexpr std::string_view file_scheme = "file://";
    if (name == "stdout") {
      stream_ = &std::cout;
    } else if (name == "log(info)") {
      severity_ = "I";
    } else if (name == "log(warning)") {
      severity_ = "W";
    } else if (name == "log(error)") {
      severity_ = "E";
    } else if (name.starts_with(file_scheme)) {
      stream_ = nullptr;
      path_ = name.substr(file_scheme.size());
    } else if (name != "stderr") {
      fail(
          {"print: unknown output_stream \"", name,
           R"text("; use "stdout", "stderr", "log(info)", "log(warning)", "log(error)", "file://PATH" or a std::ostream)text"});
    }
  }

  void write(std::string_view line, const Origin& origin) const {
    if (stream_ == nullptr) return append_to_file(line, origin);
    if (severity_.empty()) return write_line(*stream_, line);
    write_line(*stream_,
               join({timestamp(), ": ", severity_, " ", origin.site.line() == 0 ? "typeflow" : origin.site.file_name(),
                     ":", Decimal(origin.site.line()), "] ", line, "\n"}));
  }

 private:
  /// Opened for each line, as TensorFlow does, so the file may be moved or removed between runs.
  void append_to_file(std::string_view line, const Origin& origin) const {
    std::FILE* const file = std::fopen(path_.c_str(), "ab");
    if (file == nullptr) fail_at(origin, {"cannot open \"", path_, "\" to append: ", std::strerror(errno)});
    std::setvbuf(file, nullptr, _IONBF, 0);
    const bool written = std::fwrite(line.data(), 1, line.size(), file) == line.size();
    if (std::fclose(file) != 0 || !written)
      fail_at(origin, {"cannot write to \"", path_, "\": ", std::strerror(errno)});
  }

  /// `2026-12-25 16:00:00.123456`, in local time.
  static std::string timestamp() {
    std::timespec now{};
    std::timespec_get(&now, TIME_UTC);
    std::tm local{};
    localtime_r(&now.tv_sec, &local);
    std::array<char, 32> seconds{};
    std::strftime(seconds.data(), seconds.size(), "%Y-%m-%d %H:%M:%S", &local);
    const Decimal padded_microseconds(1'000'000 + now.tv_nsec / 1000);
    return join({seconds.data(), ".", std::string_view(padded_microseconds).substr(1)});
  }

  std::ostream* stream_ = &std::cerr;
  std::string_view severity_;
  std::string path_;
};

}  // namespace typeflow::detail
// ---- typeflow/text/tensor_text.hpp

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>


// TensorFlow's two ways to write a tensor. In both, a negative `summarize` keeps every element.
namespace typeflow::detail {

/// `tf.Print`'s form, which keeps the first `summarize` elements: `[[1 2 3][4...]...]`.
class LeadingText {
 public:
  static void write(std::string& text, const Layout& layout, const void* data, std::int64_t summarize) {
    LeadingText writer{text, layout, data, shown(layout, summarize)};
    append(text, {"["});
    if (writer.kept_ != 0) writer.write_axis(0);
    append(text, {writer.kept_ < layout.size ? "...]" : "]"});
  }

  /// A bound on the number of entries written.
  static std::size_t shown(const Layout& layout, std::int64_t summarize) {
    const auto limit = static_cast<std::size_t>(summarize);  // A negative number becomes a huge one.
    return limit < layout.size ? limit : layout.size;
  }

 private:
  LeadingText(std::string& text, const Layout& layout, const void* data, std::size_t kept)
      : text_(text), layout_(layout), data_(data), kept_(kept) {}

  [[gnu::cold]] void write_axis(std::size_t axis) {
    const bool innermost = axis + 1 >= layout_.rank;
    const std::size_t extent = layout_.rank == 0 ? 1 : layout_.extents[axis];
    std::size_t entry = 0;
    for (; entry < extent && next_ < kept_; ++entry) {
      if (innermost) {
        if (entry != 0) append(text_, {" "});
        append_element(text_, layout_.dtype, data_, next_++);
      } else {
        append(text_, {"["});
        write_axis(axis + 1);
        append(text_, {"]"});
      }
    }
    if (innermost && axis != 0 && entry < extent) append(text_, {"..."});
  }

  std::string& text_;
  const Layout& layout_;
  const void* data_;
  std::size_t kept_;
  std::size_t next_ = 0;
};

/// `tf.print`'s form, which keeps `summarize` entries at both ends of every axis: `[1 2 3 ... 5 6 7]`.
class EdgesText {
 public:
  static void write(std::string& text, const Layout& layout, const void* data, std::int64_t summarize) {
    const EdgesText writer{text, layout, data, layout.size == 0 ? 0 : edge(layout, summarize)};
    if (layout.rank == 0 && summarize == 0) {
      append(text, {"..."});
    } else {
      writer.write_block(0, 0, layout.size);
    }
  }

  /// A bound on the number of entries written, each `...` among them.
  static std::size_t shown(const Layout& layout, std::int64_t summarize) {
    const std::size_t most = 2 * edge(layout, summarize) + 1;
    std::size_t entries = 1;
    for (std::size_t axis = 0; axis < layout.rank; ++axis)
      entries *= most < layout.extents[axis] ? most : layout.extents[axis];
    return entries;
  }

 private:
  EdgesText(std::string& text, const Layout& layout, const void* data, std::size_t kept)
      : text_(text), layout_(layout), data_(data), edge_(kept) {}

  static std::size_t edge(const Layout& layout, std::int64_t summarize) {
    return LeadingText::shown(layout, summarize);
  }

  [[gnu::cold]] void write_block(std::size_t axis, std::size_t first, std::size_t size) const {
    if (axis == layout_.rank) return append_element(text_, layout_.dtype, data_, first);
    const std::size_t extent = layout_.extents[axis];
    append(text_, {"["});
    for (std::size_t entry = 0; entry < extent; ++entry) {
      const bool elided = entry == edge_ && extent > 2 * edge_;
      if (entry != 0 || elided) write_separator(axis);
      if (elided) {
        append(text_, {"..."});
        entry = extent - edge_ - 1;
      } else {
        write_block(axis + 1, first + entry * (size / extent), size / extent);
      }
    }
    append(text_, {"]"});
  }

  void write_separator(std::size_t axis) const {
    const std::size_t newlines = layout_.rank - axis - 1;
    for (std::size_t i = 0; i < newlines; ++i) append(text_, {"\n"});
    for (std::size_t i = 0; i <= (newlines == 0 ? 0 : axis); ++i) append(text_, {" "});
  }

  std::string& text_;
  const Layout& layout_;
  const void* data_;
  std::size_t edge_;
};

}  // namespace typeflow::detail

namespace typeflow {

/// Writes every element, in `tf::print`'s form.
template <class T, std::size_t... Extents>
std::ostream& operator<<(std::ostream& stream, const Array<T, Extents...>& array) {
  std::string text;
  detail::EdgesText::write(text, detail::Spec<T, Shape<Extents...>>::layout, array.data(), -1);
  return stream << text;
}

}  // namespace typeflow

namespace typeflow {

/// The options of `tf::print`, which TensorFlow runs as the operation PrintV2.
struct PrintV2Options {
  /// "stderr", "stdout", "log(info)", "log(warning)", "log(error)", "file://PATH", or a `std::ostream`.
  detail::OutputStream output_stream = "stderr";
  std::string name{};
  /// How many entries to show at each end of every axis. Negative is all.
  std::int64_t summarize = 3;
  std::string sep = " ";
  std::string end = "\n";
  /// Filled in by the compiler, since no argument can follow the items.
  detail::Site site = detail::Site::current();
};

namespace detail {

/// The items joined by `sep`, then `end`.
struct JoinedFormat : Payload {
  PrintV2Options options;

  static bool is_silent_after(std::uint64_t /*printed*/) { return false; }
  std::size_t shown(const Layout& layout) const { return EdgesText::shown(layout, options.summarize); }
  std::size_t fixed_length(std::size_t items) const { return items * options.sep.size() + options.end.size(); }

  [[gnu::cold]] void compose(std::string& line, std::span<const PrintItem> items) const {
    for (const PrintItem& item : items) {
      append(line, {&item == items.data() ? std::string_view() : options.sep, item.text});
      if (item.layout != nullptr) EdgesText::write(line, *item.layout, item.data, options.summarize);
    }
    append(line, {options.end});
  }

  void write(std::string_view line, const Origin& origin) const { options.output_stream.write(line, origin); }

  /// Only tensors are formatted as tensors. Text stays as it is, and a plain number looks as it does in Python.
  template <class X>
  static decltype(auto) item(const X& x) {
    if constexpr (text<X>) {
      return std::string(std::string_view(x));
    } else if constexpr (number<X>) {
      return host_number_text(x);
    } else {
      return x;
    }
  }
};

/// `HasNoNode` marks a print of text alone. No type can tell whether that is inside a `tf::function`, so it may be
/// dropped.
template <bool HasNoNode>
struct PrintV2 : Operation {
  static constexpr std::string_view name = "print";
  static constexpr bool is_effect = true;
  static constexpr bool is_droppable = HasNoNode;
  static constexpr NoValue infer(auto... /*items*/) { return {}; }
  static void plan(Draft& draft, Task& task) { Printer<JoinedFormat>::plan(draft, task, 0); }
};

template <class... Items>
auto build_print_v2(const PrintV2Options& options, const Items&... items) {
  auto node = build<PrintV2<!(node_like<Items> || ...)>>(options.site, item_node(JoinedFormat::item(items))...);
  attach<JoinedFormat>(*node.node_).options = options;
  node.node_->origin.name = options.name;
  return node;
}

/// Text that comes first among the items, and picks up the caller's line on its way in.
struct LeadingLabel {
  template <text X>
  LeadingLabel(const X& label, Site where = Site::current()) : text(label), site(where) {}
  std::string_view text;
  Site site;
};

template <class... Items>
inline constexpr bool starts_with_text = false;
template <text First, class... Rest>
inline constexpr bool starts_with_text<First, Rest...> = true;

}  // namespace detail

/// A node with no value that writes its items when it runs. With an Array and no node among them, it prints now.
template <detail::printable... Items>
auto print(const PrintV2Options& options, const Items&... items) {
  if constexpr ((detail::node_like<Items> || ...) || !(detail::array<Items> || ...)) {
    return detail::build_print_v2(options, items...);
  } else if (detail::is_tracing()) {
    detail::build_print_v2(options, items...);
  } else {
    detail::JoinedFormat format;
    format.options = options;
    detail::print_now(format, {"print", options.name, options.site}, {detail::print_item(format.item(items))...});
  }
}

template <detail::printable... Items>
auto print(detail::LeadingLabel label, const Items&... items) {
  return print({.site = label.site}, label.text, items...);
}

template <detail::printable... Items>
  requires(!detail::starts_with_text<Items...>)
auto print(const Items&... items) {
  return print({.site = {}}, items...);
}

}  // namespace typeflow
// ---- typeflow/ops/effects/print_through.hpp

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <tuple>


namespace typeflow {

/// The options of `tf::Print`.
struct PrintOptions {
  /// Written as it is, before the items.
  std::string message{};
  /// How often to print in one Session. Negative is always.
  std::int64_t first_n = -1;
  /// How many leading elements of each item to show. Negative is all.
  std::int64_t summarize = 3;
  std::string name{};
};

namespace detail {

/// `message[item][item]`, to stderr.
struct BracketedFormat : Payload {
  PrintOptions options;

  bool is_silent_after(std::uint64_t printed) const { return printed >= static_cast<std::uint64_t>(options.first_n); }
  std::size_t shown(const Layout& layout) const { return LeadingText::shown(layout, options.summarize); }
  std::size_t fixed_length(std::size_t items) const { return options.message.size() + items * sizeof("[...]") + 1; }

  [[gnu::cold]] void compose(std::string& line, std::span<const PrintItem> items) const {
    append(line, {options.message});
    for (const PrintItem& item : items) {
      if (item.layout == nullptr) {
        append(line, {"[", options.summarize == 0 ? "..." : item.text, "]"});
      } else {
        LeadingText::write(line, *item.layout, item.data, options.summarize);
      }
    }
    append(line, {"\n"});
  }

  static void write(std::string_view line, const Origin&) { write_line(std::cerr, line); }

  /// TensorFlow makes a tensor of every item, so text is escaped and a plain number is a scalar.
  template <class X>
  static decltype(auto) item(const X& x) {
    if constexpr (text<X>) {
      return escaped(x);
    } else {
      return as_tensor<typename SpecAlone<X>::dtype>(x);
    }
  }

  [[gnu::noinline]] static void attach_to(Node& node, const PrintOptions& options) {
    attach<BracketedFormat>(node).options = options;
    node.origin.name = options.name;
  }
};

struct Print : Operation {
  static constexpr std::string_view name = "Print";
  static constexpr bool is_effect = true;
  static constexpr auto infer(auto input, auto... /*items*/) { return input; }

  static void plan(Draft& draft, Task& task) {
    Printer<BracketedFormat>::plan(draft, task, 1);
    plan_alias(draft, task);
  }
};

template <class X, class... Items>
auto build_print(Site site, const PrintOptions& options, const X& input, const Items&... data) {
  auto node =
      build<Print>(site, as_node<typename SpecAlone<X>::dtype>(input), item_node(BracketedFormat::item(data))...);
  BracketedFormat::attach_to(*node.node_, options);
  return node;
}

}  // namespace detail

/// Passes `input` through, and writes `data` to stderr when it runs. With no node among them, it prints now.
template <detail::operand X, class... Items>
  requires detail::printable<X> && (detail::printable<std::remove_cvref_t<Items>> && ...)
auto Print(const X& input, const std::tuple<Items...>& data, const PrintOptions& options = {},
           detail::Site site = detail::Site::current()) {
  return std::apply(
      [&](const auto&... items) {
        if constexpr ((detail::node_like<X> || ... || detail::node_like<std::remove_cvref_t<Items>>)) {
          return detail::build_print(site, options, input, items...);
        } else {
          if (detail::is_tracing()) {
            detail::keep_in_trace(detail::build_print(site, options, 0, items...));
          } else {
            detail::BracketedFormat format;
            format.options = options;
            detail::print_now(format, {}, {detail::print_item(format.item(items))...});
          }
          return detail::as_tensor<typename detail::SpecAlone<X>::dtype>(input);
        }
      },
      data);
}

}  // namespace typeflow
// ---- typeflow/ops/elementwise/activations.hpp

#include <cstddef>
#include <string_view>

// ---- typeflow/building/define_function.hpp

// ---- typeflow/building/make.hpp

#include <type_traits>

// ---- typeflow/building/eager.hpp

#include <cstddef>
#include <span>
#include <utility>

// ---- typeflow/building/view.hpp

#include <cstddef>


namespace typeflow::detail {

/// An operation whose value is consecutive elements of its operand, from `FirstElement` on. It takes no step.
template <std::size_t FirstElement = 0>
struct View : Operation {
  static constexpr std::size_t first_element = FirstElement;

  static void plan(Draft&, Task& task) {
    const Value& whole = task.operands[0]->value;
    const Layout& part = task.layout();
    task.value = {whole.buffer, whole.offset + (part.size == 0 ? 0 : FirstElement * (part.bytes / part.size)),
                  part.bytes};
  }
};

template <class Op>
concept view = requires { Op::first_element; };

}  // namespace typeflow::detail

namespace typeflow::detail {

/// Runs `Op` on Arrays at once, with the kernel that a graph would use if it fused nothing.
template <has_kernel Op, array... Arrays>
auto run_eagerly(Site site, const Arrays&... operands) {
  using S = decltype(Op::infer(SpecOf<Arrays>{}...));
  ArrayOf<S> result{Uninitialized{}};
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    using Region = Fused<Op, S, Leaf<SpecOf<Arrays>, I>...>;
    AlignedBytes scratch;
    if constexpr (Op::template scratch_bytes<Region> != 0) scratch = AlignedBytes(Op::template scratch_bytes<Region>);
    void* const cells[] = {const_cast<typename Arrays::dtype*>(operands.data())..., result.data()};
    const Address addresses[] = {{&cells[I], 0}..., {&cells[sizeof...(I)], 0}, {scratch.cell(), 0}};
    const Origin origin{Op::name, {}, blamed_site(site)};
    Op::template kernel<Region>({.addresses = addresses, .origin = &origin});
  }(std::index_sequence_for<Arrays...>{});
  return result;
}

/// Arrays own their numbers, so what is a view in a graph is a copy here.
template <view Op, array X>
auto run_eagerly(Site, const X& operand) {
  using Result = ArrayOf<decltype(Op::infer(SpecOf<X>{}))>;
  return Result(std::span(operand.data() + Op::first_element, Result::size()));
}

}  // namespace typeflow::detail

namespace typeflow::detail {

/// An operation that is a plain function, `compose`, of other operations. Its `infer` checks the operands first, so
/// that a mistake is still reported on the user's line.
struct Composite : Operation {};

template <class Op, class... Dtypes, class... Xs>
auto make_with(TypeList<Dtypes...>, Site site, const Xs&... operands) {
  if constexpr (std::is_base_of_v<Composite, Op>) {
    Context context;
    context.site = blamed_site(site);
    return Op::compose(as_tensor<Dtypes>(operands)...);
  } else if constexpr ((node_like<Xs> || ...)) {
    return build<Op>(site, as_node<Dtypes>(operands)...);
  } else {
    return run_eagerly<Op>(site, as_tensor<Dtypes>(operands)...);
  }
}

/// Applies an operation that `accepts` the operands: builds a node if any of them is one, and otherwise runs at once.
template <class Op, class... Xs>
auto make(Site site, const Xs&... operands) {
  if constexpr (!std::is_base_of_v<Composite, Op> && (expression<Xs> && ...)) {
    return build<Op>(site, operands...);  // The usual case, with fewer functions to instantiate for each graph type.
  } else {
    return make_with<Op>(typename InferenceFor<Op, Xs...>::dtypes{}, site, operands...);
  }
}

}  // namespace typeflow::detail

// Each macro writes the pair of overloads that inference.hpp describes, for one public name. They are functions rather
// than objects so that `tanh(x)` is found by argument-dependent lookup, and does not clash with ::tanh. A named
// function takes the caller's line as a last, defaulted argument; an operator cannot. typeflow.hpp undefines the
// macros.

#define TYPEFLOW_UNARY_FUNCTION(name, Op)                              \
  template <class X>                                                   \
    requires detail::accepts<Op, X>                                    \
  auto name(const X& x, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x);                                  \
  }                                                                    \
  template <class X>                                                   \
  auto name(const X&) -> detail::Mistake<Op, X>

#define TYPEFLOW_BINARY_FUNCTION(name, Op)                                         \
  template <class X, class Y>                                                      \
    requires detail::accepts<Op, X, Y>                                             \
  auto name(const X& x, const Y& y, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x, y);                                           \
  }                                                                                \
  template <class X, class Y>                                                      \
  auto name(const X&, const Y&) -> detail::Mistake<Op, X, Y>

#define TYPEFLOW_TERNARY_FUNCTION(name, Op)                                                    \
  template <class X, class Y, class Z>                                                         \
    requires detail::accepts<Op, X, Y, Z>                                                      \
  auto name(const X& x, const Y& y, const Z& z, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x, y, z);                                                    \
  }                                                                                            \
  template <class X, class Y, class Z>                                                         \
  auto name(const X&, const Y&, const Z&) -> detail::Mistake<Op, X, Y, Z>

#define TYPEFLOW_UNARY_OPERATOR(symbol, Op)     \
  template <detail::tensor_like X>              \
    requires detail::accepts<Op, X>             \
  auto operator symbol(const X& x) {            \
    return detail::make<Op>(detail::Site{}, x); \
  }                                             \
  template <detail::tensor_like X>              \
  auto operator symbol(const X&)->detail::Mistake<Op, X>

#define TYPEFLOW_BINARY_OPERATOR(symbol, Op)       \
  template <class X, class Y>                      \
    requires detail::accepts<Op, X, Y>             \
  auto operator symbol(const X& x, const Y& y) {   \
    return detail::make<Op>(detail::Site{}, x, y); \
  }                                                \
  template <class X, class Y>                      \
  auto operator symbol(const X&, const Y&)->detail::Mistake<Op, X, Y>
// ---- typeflow/ops/elementwise/arithmetic.hpp

#include <concepts>
#include <string_view>
#include <tuple>


// Integers wrap on overflow.
namespace typeflow {
namespace detail {

struct Add : Elementwise<Numbers> {
  static constexpr std::string_view name = "add";
  static auto apply(auto x, auto y) { return x + y; }
};

struct Subtract : Elementwise<Numbers> {
  static constexpr std::string_view name = "subtract";
  static auto apply(auto x, auto y) { return x - y; }
};

/// The product is rounded even where a sum follows, so that a value does not depend on what it was fused with.
struct Multiply : Elementwise<Numbers> {
  static constexpr std::string_view name = "multiply";
  static auto apply(auto x, auto y) { return simd::rounded(x * y); }
};

struct Negative : Elementwise<Numbers> {
  static constexpr std::string_view name = "negative";
  static auto apply(auto x) { return -x; }
};

struct Square : Elementwise<Numbers> {
  static constexpr std::string_view name = "square";
  static auto apply(auto x) { return Multiply::apply(x, x); }
};

struct SquaredDifference : Elementwise<Numbers> {
  static constexpr std::string_view name = "squared_difference";
  static constexpr std::size_t cost = 2;
  static auto apply(auto x, auto y) { return Square::apply(x - y); }
};

/// -1, 0 or 1, and NaN for NaN.
struct Sign : Elementwise<Numbers> {
  static constexpr std::string_view name = "sign";
  static constexpr std::size_t cost = 4;
  template <class P>
  static auto apply(P x) {
    return select(x > 0, P(1), select(x < 0, P(-1), select(x == 0, P(0), x)));
  }
};

struct Abs : Elementwise<Numbers> {
  static constexpr std::string_view name = "abs";
  static auto apply(auto x) { return simd::abs(x); }
};

template <class... Shapes>
struct add_n_needs_equal_shapes;

struct AddN : Composite {
  template <class First, class... Rest>
  static constexpr auto infer(First first, Rest... rest) {
    return first_refusal(Require<(std::same_as<typename First::shape, typename Rest::shape> && ...),
                                 add_n_needs_equal_shapes<typename First::shape, typename Rest::shape...>>{},
                         Add::infer(first, rest...));
  }
  static auto compose(const auto&... terms) { return (... + terms); }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(add, detail::Add);
TYPEFLOW_BINARY_FUNCTION(subtract, detail::Subtract);
TYPEFLOW_BINARY_FUNCTION(multiply, detail::Multiply);
TYPEFLOW_BINARY_FUNCTION(squared_difference, detail::SquaredDifference);
TYPEFLOW_UNARY_FUNCTION(negative, detail::Negative);
TYPEFLOW_UNARY_FUNCTION(square, detail::Square);
TYPEFLOW_UNARY_FUNCTION(sign, detail::Sign);
TYPEFLOW_UNARY_FUNCTION(abs, detail::Abs);

TYPEFLOW_BINARY_OPERATOR(+, detail::Add);
TYPEFLOW_BINARY_OPERATOR(-, detail::Subtract);
TYPEFLOW_BINARY_OPERATOR(*, detail::Multiply);
TYPEFLOW_UNARY_OPERATOR(-, detail::Negative);

/// The sum of tensors of one shape.
template <class... Xs>
  requires detail::accepts<detail::AddN, Xs...>
auto add_n(const std::tuple<Xs...>& inputs, detail::Site site = detail::Site::current()) {
  return std::apply([&](const auto&... terms) { return detail::make<detail::AddN>(site, terms...); }, inputs);
}
template <class... Xs>
auto add_n(const std::tuple<Xs...>&) -> detail::Mistake<detail::AddN, Xs...>;

}  // namespace typeflow
// ---- typeflow/ops/elementwise/transcendental.hpp

#include <cstddef>
#include <string_view>


namespace typeflow {
namespace detail {

struct Transcendental : Elementwise<Floats> {
  static constexpr std::size_t cost = transcendental_cost;
};

struct Exp : Transcendental {
  static constexpr std::string_view name = "exp";
  static auto apply(auto x) { return simd::exp(x); }
};

struct Expm1 : Transcendental {
  static constexpr std::string_view name = "expm1";
  static auto apply(auto x) { return simd::expm1(x); }
};

struct Log : Transcendental {
  static constexpr std::string_view name = "log";
  static auto apply(auto x) { return simd::log(x); }
};

struct Log1p : Transcendental {
  static constexpr std::string_view name = "log1p";
  static auto apply(auto x) { return simd::log1p(x); }
};

struct Sin : Transcendental {
  static constexpr std::string_view name = "sin";
  static auto apply(auto x) { return simd::sin(x); }
};

struct Cos : Transcendental {
  static constexpr std::string_view name = "cos";
  static auto apply(auto x) { return simd::cos(x); }
};

struct Tan : Transcendental {
  static constexpr std::string_view name = "tan";
  static auto apply(auto x) { return simd::tan(x); }
};

struct Atan : Transcendental {
  static constexpr std::string_view name = "atan";
  static auto apply(auto x) { return simd::atan(x); }
};

struct Tanh : Transcendental {
  static constexpr std::string_view name = "tanh";
  static auto apply(auto x) { return simd::tanh(x); }
};

struct Erf : Transcendental {
  static constexpr std::string_view name = "erf";
  static auto apply(auto x) { return simd::erf(x); }
};

struct Sigmoid : Transcendental {
  static constexpr std::string_view name = "sigmoid";
  static auto apply(auto x) { return simd::sigmoid(x); }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(exp, detail::Exp);
TYPEFLOW_UNARY_FUNCTION(expm1, detail::Expm1);
TYPEFLOW_UNARY_FUNCTION(log, detail::Log);
TYPEFLOW_UNARY_FUNCTION(log1p, detail::Log1p);
TYPEFLOW_UNARY_FUNCTION(sin, detail::Sin);
TYPEFLOW_UNARY_FUNCTION(cos, detail::Cos);
TYPEFLOW_UNARY_FUNCTION(tan, detail::Tan);
TYPEFLOW_UNARY_FUNCTION(atan, detail::Atan);
TYPEFLOW_UNARY_FUNCTION(tanh, detail::Tanh);
TYPEFLOW_UNARY_FUNCTION(erf, detail::Erf);
TYPEFLOW_UNARY_FUNCTION(sigmoid, detail::Sigmoid);

}  // namespace typeflow

// NaN passes through each of these.
namespace typeflow {
namespace detail {

struct Relu : Elementwise<Numbers> {
  static constexpr std::string_view name = "relu";
  static auto apply(auto x) { return simd::maximum(x, 0); }
};

struct Relu6 : Elementwise<Numbers> {
  static constexpr std::string_view name = "relu6";
  static constexpr std::size_t cost = 2;
  static auto apply(auto x) { return simd::minimum(Relu::apply(x), 6); }
};

struct LeakyRelu : Elementwise<Floats> {
  static constexpr std::string_view name = "leaky_relu";
  static constexpr std::size_t cost = 3;
  static auto apply(auto x, auto alpha) { return select(x > 0, x, x * alpha); }
};

struct Elu : Transcendental {
  static constexpr std::string_view name = "elu";
  static auto apply(auto x) { return select(x < 0, simd::expm1(x), x); }
};

struct Selu : Transcendental {
  static constexpr std::string_view name = "selu";
  static constexpr double scale = 1.0507009873554804934;
  static constexpr double alpha = 1.6732632423543772848;
  static auto apply(auto x) { return select(x < 0, scale * alpha * simd::expm1(x), scale * x); }
};

/// log(1 + exp(x)), in a form that neither overflows nor loses the negative tail.
struct Softplus : Transcendental {
  static constexpr std::string_view name = "softplus";
  static auto apply(auto x) { return Relu::apply(x) + simd::log1p(simd::exp(-simd::abs(x))); }
};

struct Softsign : Elementwise<Floats> {
  static constexpr std::string_view name = "softsign";
  static constexpr std::size_t cost = division_cost + 2;
  static auto apply(auto x) { return x / (1 + simd::abs(x)); }
};

}  // namespace detail

namespace nn {

TYPEFLOW_UNARY_FUNCTION(relu, detail::Relu);
TYPEFLOW_UNARY_FUNCTION(relu6, detail::Relu6);
TYPEFLOW_UNARY_FUNCTION(elu, detail::Elu);
TYPEFLOW_UNARY_FUNCTION(selu, detail::Selu);
TYPEFLOW_UNARY_FUNCTION(softplus, detail::Softplus);
TYPEFLOW_UNARY_FUNCTION(softsign, detail::Softsign);
using typeflow::sigmoid;
using typeflow::tanh;

struct LeakyReluOptions {
  double alpha = 0.2;
};

template <class X>
  requires detail::accepts<detail::LeakyRelu, X, X>
auto leaky_relu(const X& x, LeakyReluOptions options = {}, detail::Site site = detail::Site::current()) {
  using T = typename detail::SpecAlone<X>::dtype;
  return detail::make<detail::LeakyRelu>(site, x, static_cast<T>(options.alpha));
}
template <class X>
auto leaky_relu(const X&, LeakyReluOptions = {}) -> detail::Mistake<detail::LeakyRelu, X, X>;

}  // namespace nn
}  // namespace typeflow
// ---- typeflow/ops/elementwise/cast.hpp

#include <concepts>
#include <string_view>


namespace typeflow {
namespace detail {

template <class To>
struct Cast : Elementwise<AnyDtype, To> {
  static constexpr std::string_view name = "cast";
  template <class X>
  static auto apply(X x) {
    if constexpr (std::same_as<typename X::value_type, To>) {
      return x;
    } else if constexpr (std::same_as<To, bool>) {
      return x != 0;
    } else if constexpr (std::same_as<typename X::value_type, bool>) {
      return simd::select(x, simd::Pack<To>(1), 0);
    } else {
      return simd::convert<To>(x);
    }
  }
};

}  // namespace detail

/// Floats truncate toward zero, integers wrap, and whatever is not zero is true, NaN included.
template <dtype To, class X>
  requires detail::accepts<detail::Cast<To>, X>
auto cast(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Cast<To>>(site, x);
}
template <dtype To, class X>
auto cast(const X&) -> detail::Mistake<detail::Cast<To>, X>;

}  // namespace typeflow
// ---- typeflow/ops/elementwise/comparison.hpp

#include <concepts>
#include <string_view>


// NaN is unequal to everything, and neither less nor greater.
namespace typeflow {
namespace detail {

struct NotEqual : Elementwise<AnyDtype, bool> {
  static constexpr std::string_view name = "not_equal";
  template <class X>
  static auto apply(X x, auto y) {
    if constexpr (std::same_as<typename X::value_type, bool>) {
      return x ^ y;
    } else {
      return x != y;
    }
  }
};

struct Equal : Elementwise<AnyDtype, bool> {
  static constexpr std::string_view name = "equal";
  static auto apply(auto x, auto y) { return !NotEqual::apply(x, y); }
};

struct Less : Elementwise<Numbers, bool> {
  static constexpr std::string_view name = "less";
  static auto apply(auto x, auto y) { return x < y; }
};

struct LessEqual : Elementwise<Numbers, bool> {
  static constexpr std::string_view name = "less_equal";
  static auto apply(auto x, auto y) { return x <= y; }
};

struct Greater : Elementwise<Numbers, bool> {
  static constexpr std::string_view name = "greater";
  static auto apply(auto x, auto y) { return x > y; }
};

struct GreaterEqual : Elementwise<Numbers, bool> {
  static constexpr std::string_view name = "greater_equal";
  static auto apply(auto x, auto y) { return x >= y; }
};

struct IsNan : Elementwise<Floats, bool> {
  static constexpr std::string_view name = "is_nan";
  static auto apply(auto x) { return simd::is_nan(x); }
};

struct IsInf : Elementwise<Floats, bool> {
  static constexpr std::string_view name = "is_inf";
  static auto apply(auto x) { return simd::is_inf(x); }
};

struct IsFinite : Elementwise<Floats, bool> {
  static constexpr std::string_view name = "is_finite";
  static auto apply(auto x) { return simd::is_finite(x); }
};

template <class X, class Y>
concept compared_with_node = operand<X> && operand<Y> && (node_like<X> || node_like<Y>);

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(equal, detail::Equal);
TYPEFLOW_BINARY_FUNCTION(not_equal, detail::NotEqual);
TYPEFLOW_BINARY_FUNCTION(less, detail::Less);
TYPEFLOW_BINARY_FUNCTION(less_equal, detail::LessEqual);
TYPEFLOW_BINARY_FUNCTION(greater, detail::Greater);
TYPEFLOW_BINARY_FUNCTION(greater_equal, detail::GreaterEqual);
TYPEFLOW_UNARY_FUNCTION(is_nan, detail::IsNan);
TYPEFLOW_UNARY_FUNCTION(is_inf, detail::IsInf);
TYPEFLOW_UNARY_FUNCTION(is_finite, detail::IsFinite);

TYPEFLOW_BINARY_OPERATOR(<, detail::Less);
TYPEFLOW_BINARY_OPERATOR(<=, detail::LessEqual);
TYPEFLOW_BINARY_OPERATOR(>, detail::Greater);
TYPEFLOW_BINARY_OPERATOR(>=, detail::GreaterEqual);

// In TensorFlow 1 these compare identity, silently.
template <class X, class Y>
  requires detail::compared_with_node<X, Y>
__attribute__((unavailable("nodes have no values yet; compare with tf::equal, and branch with tf::cond"))) bool
operator==(const X&, const Y&);

template <class X, class Y>
  requires detail::compared_with_node<X, Y>
__attribute__((
    unavailable("nodes have no values yet; compare with tf::not_equal or tf::equal, and branch with tf::cond"))) bool
operator!=(const X&, const Y&);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/compound_assignment.hpp

#include <concepts>

// ---- typeflow/ops/elementwise/division.hpp

#include <concepts>
#include <string_view>
#include <type_traits>


namespace typeflow {
namespace detail {

/// Integers are divided as floats: bytes as float, and wider ones as double.
struct TrueDiv : Elementwise<Numbers> {
  static constexpr std::string_view name = "truediv";
  static constexpr std::size_t cost = division_cost;

  template <class T>
  using Quotient =
      std::conditional_t<std::floating_point<T>, T, std::conditional_t<element_bytes<T> == 1, float, double>>;

  template <class X>
  static constexpr auto infer(X x, auto y) {
    return Elementwise<Numbers, Quotient<typename X::dtype>>::infer(x, y);
  }
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    return simd::convert<Quotient<T>>(x) / simd::convert<Quotient<T>>(y);
  }
};

struct Reciprocal : Elementwise<Floats> {
  static constexpr std::string_view name = "reciprocal";
  static constexpr std::size_t cost = division_cost;
  static auto apply(auto x) { return 1 / x; }
};

/// Whether truncating left `remainder` with the other sign than `divisor`, so that flooring goes one further.
auto was_rounded_up(auto remainder, auto divisor) { return (remainder != 0) & ((remainder < 0) ^ (divisor < 0)); }

/// A division that fails on a zero when it is on integers. Only that form is an effect.
template <class Op>
struct OnIntegers : Op {
  static constexpr bool is_effect = true;
  static constexpr std::string_view fault = "Integer division by zero";
  static auto faults(auto /*x*/, auto y) { return y == 0; }
};

struct FloorDiv : Elementwise<Numbers> {
  static constexpr std::string_view name = "floordiv";
  static constexpr std::size_t cost = transcendental_cost;
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::floor(x / y);
    } else {
      const auto quotient = simd::truncate_divide(x, y);
      return select(was_rounded_up(x - quotient * y, y), quotient - 1, quotient);
    }
  }
};

struct TruncateDiv : Elementwise<Numbers> {
  static constexpr std::string_view name = "truncatediv";
  static constexpr std::size_t cost = transcendental_cost;
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::copysign(simd::floor(simd::abs(x / y)), x / y);
    } else {
      return simd::truncate_divide(x, y);
    }
  }
};

/// It has the sign of `x`.
struct TruncateMod : Elementwise<Numbers> {
  static constexpr std::string_view name = "truncatemod";
  static constexpr std::size_t cost = transcendental_cost;
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::fmod(x, y);
    } else {
      return simd::truncate_modulo(x, y);
    }
  }
};

/// It has the sign of `y`.
struct FloorMod : Elementwise<Numbers> {
  static constexpr std::string_view name = "floormod";
  static constexpr std::size_t cost = transcendental_cost;
  static auto apply(auto x, auto y) {
    const auto remainder = TruncateMod::apply(x, y);
    return select(was_rounded_up(remainder, y), remainder + y, remainder);
  }
};

/// `Op` on floats, and `OnIntegers` on integers.
template <class Op, class IntegerOp = OnIntegers<Op>>
struct ByDtype : Composite {
  static constexpr auto infer(auto x, auto y) { return Op::infer(x, y); }
  template <class X>
  static auto compose(const X& x, const auto& y) {
    return make<std::conditional_t<std::floating_point<typename X::dtype>, Op, IntegerOp>>(Site{}, x, y);
  }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(truediv, detail::TrueDiv);
TYPEFLOW_BINARY_FUNCTION(divide, detail::TrueDiv);
TYPEFLOW_BINARY_FUNCTION(floordiv, detail::ByDtype<detail::FloorDiv>);
TYPEFLOW_BINARY_FUNCTION(floormod, detail::ByDtype<detail::FloorMod>);
TYPEFLOW_BINARY_FUNCTION(mod, detail::ByDtype<detail::FloorMod>);
TYPEFLOW_BINARY_FUNCTION(truncatediv, detail::ByDtype<detail::TruncateDiv>);
TYPEFLOW_BINARY_FUNCTION(truncatemod, detail::ByDtype<detail::TruncateMod>);
TYPEFLOW_UNARY_FUNCTION(reciprocal, detail::Reciprocal);

TYPEFLOW_BINARY_OPERATOR(/, detail::TrueDiv);
TYPEFLOW_BINARY_OPERATOR(%, detail::ByDtype<detail::FloorMod>);

}  // namespace typeflow

// `x += y` is `x = x + y`, on a Tensor or an Array. A variable changes only through `tf::assign`.
namespace typeflow {
namespace detail {

template <class X>
concept reassignable = expression<X> || array<X>;

}  // namespace detail

template <detail::reassignable X>
auto operator+=(X& x, const auto& y) -> decltype(x = x + y) {
  return x = x + y;
}
template <detail::reassignable X>
auto operator-=(X& x, const auto& y) -> decltype(x = x - y) {
  return x = x - y;
}
template <detail::reassignable X>
auto operator*=(X& x, const auto& y) -> decltype(x = x * y) {
  return x = x * y;
}
template <detail::reassignable X>
auto operator/=(X& x, const auto& y) -> decltype(x = x / y) {
  return x = x / y;
}

}  // namespace typeflow
// ---- typeflow/ops/elementwise/identity.hpp

#include <string_view>


namespace typeflow {
namespace detail {

struct Identity : PassThrough {
  static constexpr std::string_view name = "identity";
};

struct StopGradient : PassThrough {
  static constexpr std::string_view name = "stop_gradient";
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(identity, detail::Identity);
TYPEFLOW_UNARY_FUNCTION(stop_gradient, detail::StopGradient);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/logic.hpp

#include <string_view>


// Both sides are always evaluated.
namespace typeflow {
namespace detail {

struct LogicalAnd : Elementwise<Bools> {
  static constexpr std::string_view name = "logical_and";
  static auto apply(auto x, auto y) { return x & y; }
};

struct LogicalOr : Elementwise<Bools> {
  static constexpr std::string_view name = "logical_or";
  static auto apply(auto x, auto y) { return x | y; }
};

struct LogicalXor : Elementwise<Bools> {
  static constexpr std::string_view name = "logical_xor";
  static auto apply(auto x, auto y) { return x ^ y; }
};

struct LogicalNot : Elementwise<Bools> {
  static constexpr std::string_view name = "logical_not";
  static auto apply(auto x) { return !x; }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(logical_and, detail::LogicalAnd);
TYPEFLOW_BINARY_FUNCTION(logical_or, detail::LogicalOr);
TYPEFLOW_BINARY_FUNCTION(logical_xor, detail::LogicalXor);
TYPEFLOW_UNARY_FUNCTION(logical_not, detail::LogicalNot);

// Python's spellings, and then C++'s.
TYPEFLOW_BINARY_OPERATOR(&, detail::LogicalAnd);
TYPEFLOW_BINARY_OPERATOR(|, detail::LogicalOr);
TYPEFLOW_BINARY_OPERATOR(^, detail::LogicalXor);
TYPEFLOW_UNARY_OPERATOR(~, detail::LogicalNot);
TYPEFLOW_BINARY_OPERATOR(&&, detail::LogicalAnd);
TYPEFLOW_BINARY_OPERATOR(||, detail::LogicalOr);
TYPEFLOW_UNARY_OPERATOR(!, detail::LogicalNot);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/power.hpp

#include <cstddef>
#include <string_view>


namespace typeflow {
namespace detail {

struct Sqrt : Elementwise<Floats> {
  static constexpr std::string_view name = "sqrt";
  static constexpr std::size_t cost = division_cost;
  static auto apply(auto x) { return simd::sqrt(x); }
};

struct Rsqrt : Elementwise<Floats> {
  static constexpr std::string_view name = "rsqrt";
  static constexpr std::size_t cost = 2 * division_cost;
  static auto apply(auto x) { return 1 / simd::sqrt(x); }
};

/// 0^0 is 1, and a negative base with a fractional exponent gives NaN.
struct Pow : Elementwise<Numbers> {
  static constexpr std::string_view name = "pow";
  static constexpr std::size_t cost = 2 * transcendental_cost;
  static auto apply(auto x, auto y) { return simd::pow(x, y); }
};

struct IntegerPow : Pow {
  static constexpr bool is_effect = true;
  static constexpr std::string_view fault = "Integers to negative integer powers are not allowed";
  static auto faults(auto /*x*/, auto y) { return y < 0; }
};

using PowByDtype = ByDtype<Pow, IntegerPow>;

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(sqrt, detail::Sqrt);
TYPEFLOW_UNARY_FUNCTION(rsqrt, detail::Rsqrt);
TYPEFLOW_BINARY_FUNCTION(pow, detail::PowByDtype);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/rounding.hpp

#include <concepts>
#include <string_view>


namespace typeflow {
namespace detail {

struct Floor : Elementwise<Floats> {
  static constexpr std::string_view name = "floor";
  static auto apply(auto x) { return simd::floor(x); }
};

struct Ceil : Elementwise<Floats> {
  static constexpr std::string_view name = "ceil";
  static auto apply(auto x) { return simd::ceil(x); }
};

/// Halves go to the even side. Integers stay as they are.
struct Round : Elementwise<Numbers> {
  static constexpr std::string_view name = "round";
  template <class T>
  static auto apply(simd::Pack<T> x) {
    if constexpr (std::floating_point<T>) x = simd::round(x);
    return x;
  }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(floor, detail::Floor);
TYPEFLOW_UNARY_FUNCTION(ceil, detail::Ceil);
TYPEFLOW_UNARY_FUNCTION(round, detail::Round);
TYPEFLOW_UNARY_FUNCTION(rint, detail::Round);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/selection.hpp

#include <cstddef>
#include <string_view>


namespace typeflow {
namespace detail {

/// All three operands broadcast, and both sides are evaluated.
struct Where : Elementwise<AnyDtype> {
  static constexpr std::string_view name = "where";
  static constexpr bool shares_dtype(std::size_t operand) { return operand != 0; }

  template <class Condition, class X, class Y>
  static constexpr auto infer(Condition, X, Y) {
    return first_refusal(
        Bools<typename Condition::dtype>{}, SameDtype<X, Y>{}, AnyDtype<typename X::dtype>{},
        broadcast_spec<typename X::dtype, typename Condition::shape, typename X::shape, typename Y::shape>());
  }
  static auto apply(auto condition, auto x, auto y) { return simd::select(condition, x, y); }
};

/// A NaN on either side gives NaN.
struct Maximum : Elementwise<Numbers> {
  static constexpr std::string_view name = "maximum";
  static constexpr std::size_t cost = 2;
  static auto apply(auto x, auto y) { return simd::maximum(x, y); }
};

/// A NaN on either side gives NaN.
struct Minimum : Elementwise<Numbers> {
  static constexpr std::string_view name = "minimum";
  static constexpr std::size_t cost = 2;
  static auto apply(auto x, auto y) { return simd::minimum(x, y); }
};

struct ClipByValue : Elementwise<Numbers> {
  static constexpr std::string_view name = "clip_by_value";
  static constexpr std::size_t cost = 4;
  static auto apply(auto x, auto low, auto high) { return simd::maximum(simd::minimum(x, high), low); }
};

}  // namespace detail

TYPEFLOW_TERNARY_FUNCTION(where, detail::Where);
TYPEFLOW_TERNARY_FUNCTION(where_v2, detail::Where);
TYPEFLOW_BINARY_FUNCTION(maximum, detail::Maximum);
TYPEFLOW_BINARY_FUNCTION(minimum, detail::Minimum);
TYPEFLOW_TERNARY_FUNCTION(clip_by_value, detail::ClipByValue);

}  // namespace typeflow
// ---- typeflow/ops/values/constant.hpp

#include <array>
#include <cstddef>
#include <type_traits>


// A constant holds a copy of its numbers. Its dtype is theirs, unless one is given: `tf::constant<float>({1, 2})`.
namespace typeflow {
namespace detail {

template <class T, std::size_t... Extents>
auto constant_of(const void* data, Site site) {
  return make_constant<Spec<T, Shape<Extents...>>>(data, site);
}

template <class Given, class N>
using DtypeOr = std::conditional_t<std::is_void_v<Given>, NaturalDtype<N>, Given>;

}  // namespace detail

template <class T = void, detail::number N>
  requires detail::number_for<N, detail::DtypeOr<T, N>>
auto constant(N value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<detail::DtypeOr<T, N>>(Array<detail::DtypeOr<T, N>>(value).data(), site);
}

template <dtype T, std::size_t... Extents>
auto constant(const Array<T, Extents...>& value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, Extents...>(value.data(), site);
}

template <dtype T, std::size_t A>
auto constant(const std::array<T, A>& value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A>(value.data(), site);
}

// Nested braces. C++ deduces one rank at a time, so higher ranks come from an Array.
template <dtype T, std::size_t A>
auto constant(const T (&value)[A], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A>(value, site);
}

template <dtype T, std::size_t A, std::size_t B>
auto constant(const T (&value)[A][B], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C>
auto constant(const T (&value)[A][B][C], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C, std::size_t D>
auto constant(const T (&value)[A][B][C][D], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C, D>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C, std::size_t D, std::size_t E>
auto constant(const T (&value)[A][B][C][D][E], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C, D, E>(value, site);
}

}  // namespace typeflow
// ---- typeflow/ops/values/fill.hpp

#include <cstddef>
#include <string_view>


namespace typeflow {
namespace detail {

template <class From, class To>
struct cannot_broadcast_first_shape_to_second;
template <class Given>
struct fill_needs_a_scalar_not;

/// It fuses, so a tensor of one repeated value takes no memory unless it is fetched.
template <class To>
struct BroadcastTo : Elementwise<AnyDtype> {
  static constexpr std::string_view name = "broadcast_to";
  static constexpr std::size_t cost = 0;

  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    return first_refusal(
        AnyDtype<T>{},
        Require<stretches_to(dims_of<From>, dims_of<To>), cannot_broadcast_first_shape_to_second<From, To>>{},
        Spec<T, To>{});
  }
  static auto apply(auto x) { return x; }
};

template <class To>
struct Fill : Composite {
  template <class T, class From>
  static constexpr auto infer(Spec<T, From> value) {
    return first_refusal(Require < From::rank == 0, fill_needs_a_scalar_not < From >> {},
                         BroadcastTo<To>::infer(value));
  }
  static auto compose(const auto& value) { return make<BroadcastTo<To>>(Site{}, value); }
};

/// `value` in the dtype and shape of `X`, and an Array if that is one.
template <class X>
auto filled_like(int value, Site site) {
  using T = typename X::dtype;
  if constexpr (array<X>) {
    return make<Fill<typename X::shape>>(site, static_cast<T>(value));
  } else {
    return make<Fill<typename X::shape>>(site, constant(static_cast<T>(value)));
  }
}

template <class X>
concept valued = tensor_like<X> && dtype<typename X::dtype>;

}  // namespace detail

template <std::size_t... Extents, class X>
  requires detail::accepts<detail::BroadcastTo<Shape<Extents...>>, X>
auto broadcast_to(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::BroadcastTo<Shape<Extents...>>>(site, x);
}
template <std::size_t... Extents, class X>
auto broadcast_to(const X&) -> detail::Mistake<detail::BroadcastTo<Shape<Extents...>>, X>;

/// A scalar, repeated. A plain number gives a node, as `constant` does.
template <std::size_t... Extents, class X>
  requires detail::accepts<detail::Fill<Shape<Extents...>>, X>
auto fill(const X& value, detail::Site site = detail::Site::current()) {
  if constexpr (detail::number<X>) {
    return fill<Extents...>(constant(value), site);
  } else {
    return detail::make<detail::Fill<Shape<Extents...>>>(site, value);
  }
}
template <std::size_t... Extents, class X>
auto fill(const X&) -> detail::Mistake<detail::Fill<Shape<Extents...>>, X>;

template <dtype T = float, std::size_t... Extents>
auto zeros(detail::Site site = detail::Site::current()) {
  return fill<Extents...>(static_cast<T>(0), site);
}

template <dtype T = float, std::size_t... Extents>
auto ones(detail::Site site = detail::Site::current()) {
  return fill<Extents...>(static_cast<T>(1), site);
}

/// It needs only the type of `x`, so `x` does not run.
template <detail::valued X>
auto zeros_like(const X&, detail::Site site = detail::Site::current()) {
  return detail::filled_like<X>(0, site);
}

template <detail::valued X>
auto ones_like(const X&, detail::Site site = detail::Site::current()) {
  return detail::filled_like<X>(1, site);
}

}  // namespace typeflow
// ---- typeflow/ops/values/placeholder.hpp

#include <cstddef>
#include <string_view>

// ---- typeflow/core/fixed_string.hpp

#include <cstddef>
#include <string_view>

namespace typeflow::detail {

/// A string literal as a template argument.
template <std::size_t N>
struct FixedString {
  char text[N]{};

  constexpr FixedString(const char (&literal)[N]) {
    for (std::size_t i = 0; i < N; ++i) text[i] = literal[i];
  }

  constexpr std::string_view view() const { return {text, N - 1}; }
};

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

/// A fed node is not planned. One that gets here was hidden from the compiler's check by an erased type.
[[gnu::cold]] inline void plan_missing_feed(Draft&, Task& task) {
  fail_at(task.node->origin, {"missing feed; the run needs it, so pass tf::feed(placeholder, value) with a value of ",
                              describe(task.layout())});
}

template <FixedString Name, class S>
struct Placeholder : Operation {
  static constexpr std::string_view name = "placeholder";
  static constexpr std::string_view feed_name = Name.view();
  static constexpr bool needs_feed = true;
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_missing_feed;
};

}  // namespace detail

/// An input. Its name is its identity: all placeholders of one name are one input, wherever they are built.
template <detail::FixedString Name, dtype T, std::size_t... Extents>
  requires(!Name.view().empty())
auto placeholder(detail::Site site = detail::Site::current()) {
  auto input = detail::build<detail::Placeholder<Name, detail::Spec<T, Shape<Extents...>>>>(site);
  input.node_->origin.name = Name.view();
  input.node_->scope = nullptr;
  return input;
}

}  // namespace typeflow
// ---- typeflow/ops/values/shape.hpp

#include <cstdint>


// Shapes are static, so these are constants, and their operand does not run.
namespace typeflow {

/// The extents of `x`, as a vector. It is an Array if `x` is.
template <dtype T = std::int32_t, detail::tensor_like X>
auto shape(const X&, detail::Site site = detail::Site::current()) {
  Array<T, X::shape::rank> extents;
  T* next = extents.data();
  for (const std::size_t extent : X::shape::extents) *next++ = detail::convert_number<T>(extent);
  if constexpr (detail::array<X>) {
    return extents;
  } else {
    return constant(extents, site);
  }
}

template <dtype T = std::int32_t, detail::node_like X>
auto size(const X&, detail::Site site = detail::Site::current()) {
  return constant<T>(X::shape::size, site);
}

template <detail::node_like X>
auto rank(const X&, detail::Site site = detail::Site::current()) {
  return constant<std::int32_t>(X::shape::rank, site);
}

}  // namespace typeflow
// ---- typeflow/session/function.hpp

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// ---- typeflow/plan/planner.hpp

#include <cstddef>
#include <span>

// ---- typeflow/plan/arena.hpp

#include <cstddef>
#include <utility>


namespace typeflow::detail {

/// Gives every temporary a place in the plan's arena. A buffer takes over the place of a dead one of its size, the most
/// recently used first, since that one is still in the cache. A step's output never shares memory with its operands.
[[gnu::cold]] inline void lay_out_arena(Plan& plan, DraftStep* first) {
  const auto size_class = [](const Buffer& buffer) { return Digest{0, round_up(buffer.bytes, buffer_alignment)}; };
  Index<Buffer> vacated;
  for (const DraftStep* step = first; step != nullptr; step = step->next) {
    for (const Value& operand : step->operands) {
      Buffer& buffer = operand.buffer->resolved();
      if (buffer.is_placed()) continue;
      if (const Buffer* const previous = vacated.find(size_class(buffer))) {
        buffer.address = previous->address;
        vacated.set(size_class(buffer), previous->next);
      } else {
        buffer.address = {plan.arena.cell(), plan.arena_bytes};
        if (__builtin_add_overflow(plan.arena_bytes, size_class(buffer).low, &plan.arena_bytes)) {
          fail({"out of memory: this run's tensors need more bytes than can be addressed"});
        }
      }
      buffer.next = std::exchange(buffer.last_use->dying, &buffer);
    }
    for (Buffer* dying = step->dying; dying != nullptr;) {
      Buffer& buffer = *std::exchange(dying, dying->next);
      buffer.next = vacated.find(size_class(buffer));
      vacated.set(size_class(buffer), &buffer);
    }
  }
  plan.arena = AlignedBytes(plan.arena_bytes);
}

}  // namespace typeflow::detail
// ---- typeflow/plan/lifetimes.hpp


namespace typeflow::detail {

/// Finds each buffer's first and last use. One that a loop uses, but did not make, must last through every iteration.
[[gnu::cold]] inline void find_lifetimes(DraftStep* first) {
  DraftStep* innermost_loop = nullptr;
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (step->loop_end != nullptr) {
      step->outer_loop = innermost_loop;
      innermost_loop = step;
    }
    for (const Value& operand : step->operands) {
      Buffer& buffer = operand.buffer->resolved();
      if (buffer.first_use == nullptr) buffer.first_use = step;
      DraftStep* last = step;
      for (const DraftStep* loop = innermost_loop; loop != nullptr && loop->position > buffer.first_use->position;
           loop = loop->outer_loop) {
        last = loop->loop_end;
      }
      if (buffer.last_use == nullptr || buffer.last_use->position < last->position) buffer.last_use = last;
    }
    if (innermost_loop != nullptr && innermost_loop->loop_end == step) innermost_loop = innermost_loop->outer_loop;
  }
}

}  // namespace typeflow::detail
// ---- typeflow/plan/schedule.hpp

#include <cstddef>


namespace typeflow::detail {

/// Puts all steps in one list, in the order their nodes were built, which is an order of their dependencies too.
/// Each run of steps in a guarded scope gets a test before it that jumps over it.
class Schedule {
 public:
  [[gnu::cold]] static DraftStep* of(Draft& draft) {
    Schedule schedule(draft);
    draft.tasks.for_each([&](const Task& task) {
      for (DraftStep* step = task.first_step; step != nullptr;) {
        DraftStep* const following = step->next;
        schedule.move_to(step->scope);
        schedule.append(*step);
        step = following;
      }
    });
    schedule.move_to(nullptr);
    return schedule.first_;
  }

 private:
  /// A scope that the list is inside of, and the label that ends this stay in it.
  struct Stay {
    const Scope* scope = nullptr;
    DraftStep* exit = nullptr;
    Stay* outer = nullptr;
  };

  explicit Schedule(Draft& draft) : draft_(draft) {}

  const Scope* current() const { return stay_ == nullptr ? nullptr : stay_->scope; }

  [[gnu::cold, gnu::noinline]] void move_to(const Scope* scope) {
    for (; !encloses(current(), scope); stay_ = stay_->outer) append(*stay_->exit);
    if (scope == current()) return;
    move_to(scope->parent.get());
    stay_ = &(draft_.records.make<Stay>() = {scope, &draft_.make_step(nullptr, {}), stay_});
    if (!scope->guard) return;
    DraftStep& test = draft_.make_step(nullptr, {draft_.task_of(*scope->guard)->value});
    test.kind = DraftStep::Kind::test;
    test.step.when = scope->when;
    test.target = stay_->exit;
    append(test);
  }

  void append(DraftStep& step) {
    step.position = count_++;
    step.next = nullptr;
    *end_ = &step;
    end_ = &step.next;
  }

  Draft& draft_;
  DraftStep* first_ = nullptr;
  DraftStep** end_ = &first_;
  std::size_t count_ = 0;
  Stay* stay_ = nullptr;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// What a plan is made from. The plan points into the fetches' graphs, and must not run once one of them has died.
struct Request {
  std::span<const NodePtr> fetches;
  std::span<const NodePtr> feeds;
  const Recipes* recipes;
};

/// Writes the scheduled steps, less the labels, into the plan.
[[gnu::cold]] inline void link_steps(Plan& plan, DraftStep* first) {
  std::size_t count = 0;
  for (DraftStep* draft = first; draft != nullptr; draft = draft->next) {
    draft->position = count;
    if (draft->kind != DraftStep::Kind::label) ++count;
  }
  const std::span<Step> steps = plan.records.zeroed<Step>(count);
  for (const DraftStep* draft = first; draft != nullptr; draft = draft->next) {
    if (draft->kind == DraftStep::Kind::label) continue;
    Step& step = steps[draft->position] = draft->step;
    if (draft->target != nullptr) step.target = steps.data() + draft->target->position;
    Address* address = plan.records.zeroed<Address>(draft->operands.size()).data();
    step.arguments.addresses = address;
    for (const Value& operand : draft->operands) {
      const Address start = operand.buffer->resolved().address;
      *address++ = {start.cell, start.offset + operand.offset};
    }
  }
  plan.set_steps(steps);
}

/// Finds what `request` needs, and has each needed node add its steps.
[[gnu::cold]] inline void draft_steps(Draft& draft, const Request& request) {
  Plan& plan = draft.plan;
  plan.feeds = plan.records.zeroed<void*>(request.feeds.size());
  plan.outputs = plan.records.zeroed<void*>(request.fetches.size());

  const std::span<FedNode> feeds = draft.records.zeroed<FedNode>(request.feeds.size());
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    check_visible(*request.feeds[i], nullptr);
    feeds[i] = {request.feeds[i].get(), draft.external(&plan.feeds[i], request.feeds[i]->type->layout->bytes)};
  }

  Demand demand(draft, feeds);
  demand.learn(*request.recipes);
  for (const NodePtr& fetch : request.fetches) {
    check_visible(*fetch, nullptr);
    demand.require(*fetch);
  }
  demand.complete();

  const Value nothing = draft.temporary(0, nullptr);
  draft.tasks.for_each([&](Task& task) {
    if (task.runs) task.recipe->plan(draft, task);
    if (task.value.buffer == nullptr) task.value = nothing;
    if (task.feed != nullptr) task.value = *task.feed;
  });
  for (std::size_t i = 0; i < request.fetches.size(); ++i) {
    Task& task = *draft.task_of(*request.fetches[i]);
    draft.move(task, task.value, draft.external(&plan.outputs[i], task.layout().bytes), nullptr);
  }
}

/// Fills an empty plan. None of this is a template: types chose the kernels, and identity now chooses what runs.
[[gnu::cold, gnu::noinline]] inline void make_plan(Plan& plan, State& state, const Request& request) {
  Draft draft(plan, state);
  draft_steps(draft, request);
  DraftStep* const first = Schedule::of(draft);
  find_lifetimes(first);
  if (draft.settle_borrowing != nullptr) draft.settle_borrowing(first);
  lay_out_arena(plan, first);
  link_steps(plan, first);
}

}  // namespace typeflow::detail
// ---- typeflow/session/feed_check.hpp

#include <cstddef>
#include <cstdint>
#include <type_traits>


namespace typeflow::detail {

template <class Placeholder>
struct missing_feed_for;
template <class Placeholder>
struct two_feeds_for;

/// A placeholder's type, if one was found.
struct Culprit {
  bool found = false;
  Digest digest{};
};

constexpr bool has_operands(NodeTypes types) {
  for (const NodeType* type : types) {
    if (type->arity != 0) return true;
  }
  return false;
}

constexpr Culprit first_unfed(const auto& graph, NodeTypes fed) {
  for (std::size_t place = 0; place < graph.size; ++place) {
    const NodeType& type = *graph[place].type;
    if (type.op->needs_feed && !fed.contains(type)) return {true, type.digest};
  }
  return {};
}

constexpr Culprit first_fed_twice(NodeTypes fed) {
  for (std::size_t i = 0; i < fed.size; ++i) {
    const NodeType& type = *fed.first[i];
    if (!type.op->feed_name.empty() && NodeTypes{fed.first, i}.contains(type)) return {true, type.digest};
  }
  return {};
}

template <std::uint64_t High, std::uint64_t Low>
using BoundOp = decltype(op_of(typename fold::Bound<High, Low>::type{}));

/// Whether nodes of the types `Fed` feed every placeholder that the types `Fetched` need, once.
/// A fed node hides what is above it. Another node of the same type would not, which only the planner can tell.
template <class Fetched, class Fed>
constexpr auto feeds_verdict() {
  using Opaque = std::conditional_t<has_operands(node_types<Fed>), Fed, TypeList<>>;
  if constexpr (constexpr Culprit unfed = first_unfed(type_graph<Fetched, Opaque>, node_types<Fed>); unfed.found) {
    return Refusal<missing_feed_for<BoundOp<unfed.digest.high, unfed.digest.low>>>{};
  } else if constexpr (constexpr Culprit repeated = first_fed_twice(node_types<Fed>); repeated.found) {
    return Refusal<two_feeds_for<BoundOp<repeated.digest.high, repeated.digest.low>>>{};
  } else {
    return Accepted{};
  }
}

template <class Fetched, class Fed>
using FeedsVerdict = decltype(feeds_verdict<Fetched, Fed>());

}  // namespace typeflow::detail
// ---- typeflow/session/fetch.hpp

#include <array>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <span>
#include <type_traits>


namespace typeflow {

/// What fetching a node with no value gives.
struct None {
  friend bool operator==(None, None) = default;
};

namespace detail {

/// The node that fetching `x` runs. A fetched variable gives its value after the run.
template <operand X>
auto fetched_node(const X& x) {
  if constexpr (variable<X>) {
    return final_read_of(x);
  } else {
    return to_node(x);
  }
}

template <class... Xs>
TypeList<decltype(detail::fetched_node(std::declval<const Xs&>()))...> fetched_types(TypeList<Xs...>);

/// The types of the nodes that fetching these structures runs.
template <class... Structures>
using FetchedTypes = decltype(detail::fetched_types(LeafTypes<Structures...>{}));

/// The same nodes, in order.
template <class Structure>
auto fetched_nodes(const Structure& fetches) {
  return hana::unpack(leaves(fetches), [](const auto*... fetch) {
    return std::array<NodePtr, sizeof...(fetch)>{checked(fetched_node(*fetch).node_)...};
  });
}

template <class X>
struct ResultFor : std::type_identity<ArrayOf<SpecAlone<X>>> {};
template <class X>
  requires std::is_void_v<typename X::dtype>
struct ResultFor<X> : std::type_identity<None> {};
template <class... Xs>
struct ResultFor<std::tuple<Xs...>>
    : std::type_identity<std::tuple<typename ResultFor<std::remove_cvref_t<Xs>>::type...>> {};

/// The structure of the fetches, with an Array for each.
template <class Structure>
using Results = typename ResultFor<Structure>::type;

/// Room for results, not yet written.
template <class R>
R blank_results() {
  if constexpr (array<R>) {
    return R(Uninitialized{});
  } else if constexpr (tuple<R>) {
    return []<class... Parts>(std::tuple<Parts...>*) { return R{blank_results<Parts>()...}; }(static_cast<R*>(nullptr));
  } else {
    return {};
  }
}

inline void* room_in(None&) { return nullptr; }
template <array R>
void* room_in(R& result) {
  return result.data();
}

/// Has the plan write its fetches straight into `results`.
template <class R>
void point_outputs_at(Plan& plan, R& results) {
  hana::unpack(leaves(results),
               [output = plan.outputs.data()](auto*... result) mutable { ((*output++ = room_in(*result)), ...); });
}

/// Runs a plan whose feeds are set, into new Arrays.
template <class R>
R run_into(Plan& plan) {
  R results = blank_results<R>();
  point_outputs_at(plan, results);
  plan.run();
  return results;
}

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/session/questions.hpp

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>


// Questions about a graph's type, for `static_assert`. `Graph` is the `decltype` of a node, or for the last three of a
// tuple of nodes. They see nothing above a Tensor.
namespace typeflow {
namespace detail {

template <class Graph>
inline constexpr const auto& graph_of = type_graph<FetchedTypes<Graph>>;

constexpr std::size_t count_types(const auto& graph, auto matches) {
  std::size_t count = 0;
  for (std::size_t place = 0; place < graph.size; ++place) count += matches(*graph[place].type->op) ? 1U : 0U;
  return count;
}

template <class Graph>
constexpr auto placeholder_names() {
  constexpr const auto& graph = graph_of<Graph>;
  std::array<std::string_view, count_types(graph, [](const OpInfo& op) { return op.needs_feed; })> names;
  std::size_t count = 0;
  for (std::size_t place = 0; place < graph.size; ++place) {
    if (const OpInfo& op = *graph[place].type->op; op.needs_feed) names[count++] = op.feed_name;
  }
  return names;
}

constexpr bool holds(const auto& graph, std::string_view OpInfo::* field, std::string_view name) {
  return count_types(graph, [&](const OpInfo& op) { return op.*field == name; }) != 0;
}

}  // namespace detail

template <class Graph>
using dtype_of = typename std::remove_cvref_t<Graph>::dtype;

/// A `tf::Shape`, which has `rank`, `size` and `extents`.
template <class Graph>
using shape_of = typename std::remove_cvref_t<Graph>::shape;

/// The names of the placeholders that it needs, as a `std::array` of `std::string_view`.
template <class Graph>
inline constexpr auto placeholders_of = detail::placeholder_names<Graph>();

template <class Graph, detail::FixedString Name>
inline constexpr bool needs_placeholder =
    detail::holds(detail::graph_of<Graph>, &detail::OpInfo::feed_name, Name.view());

/// Whether it holds the operation that a function of this name builds, such as "Print" or "tanh".
template <class Graph, detail::FixedString Name>
inline constexpr bool holds_op = detail::holds(detail::graph_of<Graph>, &detail::OpInfo::name, Name.view());

}  // namespace typeflow

namespace typeflow {
namespace detail {

struct a_function_cannot_use_a_Variable_so_use_Session_make_callable;

/// What the body is traced on. The index keeps arguments of one spec apart as types.
template <std::size_t Index, class S>
struct Argument : Operation {
  static constexpr std::string_view name = "argument";
  static constexpr bool starts_trace = true;
  static constexpr S infer() { return {}; }
  static void plan(Draft&, Task& task) {
    fail_at(task.node->origin, {"it has escaped from its tf::function; return the value instead"});
  }
};

/// The same, when the function is called on nodes.
struct PassedArgument : Operation {
  static constexpr std::string_view name = "argument";
  static constexpr bool starts_trace = true;
  static constexpr auto infer(auto value) { return value; }
  static constexpr auto plan = &plan_alias;
};

/// A result of such a call, which runs the call's effects.
struct CallResult : After {
  static constexpr bool ends_trace = true;
};

/// Calls `body`, gathering the effects that it builds. Each result runs them all.
auto trace(auto&& body) {
  std::vector<NodePtr> effects;
  Context context;
  context.effects = &effects;
  return build_after<CallResult>(Site{}, body, [&] {
    auto all = build<Group>(Site{});
    all.node_->inputs = std::move(effects);
    return all;
  });
}

/// One traced signature of a function.
struct Trace {
  const void* signature = nullptr;
  std::vector<NodePtr> results;
  Plan plan;
  std::unique_ptr<Trace> older;
};

template <class Body, class Indices, class... Specs>
struct Signature;

template <class Body, std::size_t... I, class... Specs>
struct Signature<Body, std::index_sequence<I...>, Specs...> {
  using Returned = std::remove_cvref_t<std::invoke_result_t<Body&, const NodeOf<Argument<I, Specs>>&...>>;
  using Values = std::conditional_t<std::is_void_v<Returned>, NodeOf<Group>, Returned>;
  using verdict = decltype(first_refusal(
      Require<!holds_op<Values, "Variable">, a_function_cannot_use_a_Variable_so_use_Session_make_callable>{},
      FeedsVerdict<FetchedTypes<Values>, TypeList<>>{}));

  static constexpr char identity = 0;

  static void prepare(Trace& made, State& state, Body& body) {
    Context outermost;
    outermost.scope = nullptr;
    const std::tuple arguments{build<Argument<I, Specs>>(Site{})...};
    const auto results = trace([&] { return body(std::get<I>(arguments)...); });
    const auto nodes = fetched_nodes(results);
    made.results.assign(nodes.begin(), nodes.end());
    const std::array<NodePtr, sizeof...(I)> fed{std::get<I>(arguments).node_...};
    make_plan(made.plan, state, {made.results, fed, &recipes<FetchedTypes<std::remove_const_t<decltype(results)>>>});
  }
};

template <class Body, class... Xs>
using SignatureFor = Signature<Body, std::index_sequence_for<Xs...>, SpecAlone<Xs>...>;

template <class X>
concept eager_operand = array<X> || number<X>;

/// What `tf::function` returns. A copy traces anew, so copies can be called on different threads.
template <class Body>
class Function {
 public:
  explicit Function(Body body) : body_(std::move(body)) { state_.holds_variables = false; }
  Function(const Function& other) : Function(other.body_) {}
  Function& operator=(const Function&) = delete;
  ~Function() = default;

  /// On Arrays and numbers: runs now, and gives Arrays.
  template <eager_operand... Xs>
    requires(!refusal<typename SignatureFor<Body, Xs...>::verdict>)
  auto operator()(const Xs&... arguments) const {
    return call<SignatureFor<Body, Xs...>>(as_tensor<typename SpecAlone<Xs>::dtype>(arguments)...);
  }
  template <eager_operand... Xs>
  auto operator()(const Xs&...) const -> typename SignatureFor<Body, Xs...>::verdict::message;

  /// On nodes: becomes part of their graph.
  template <operand... Xs>
    requires(node_like<Xs> || ...)
  auto operator()(const Xs&... arguments) const {
    const std::tuple passed{build<PassedArgument>(Site{}, to_node(arguments))...};
    if constexpr ((DefinitionOf<NodeFor<Xs>>::is_traced || ...)) {
      return std::apply(body_, passed);
    } else {
      return trace([&] { return std::apply(body_, passed); });
    }
  }

 private:
  template <class Called>
  auto call(const auto&... arguments) const {
    Trace* found = traces_.get();
    while (found != nullptr && found->signature != &Called::identity) found = found->older.get();
    if (found == nullptr) {
      auto made = std::make_unique<Trace>();
      made->signature = &Called::identity;
      Called::prepare(*made, state_, body_);
      made->older = std::move(traces_);
      traces_ = std::move(made);
      found = traces_.get();
    }
    [[maybe_unused]] void** cell = found->plan.feeds.data();
    ((*cell++ = const_cast<void*>(static_cast<const void*>(arguments.data()))), ...);
    if constexpr (std::is_void_v<typename Called::Returned>) {
      found->plan.run();
    } else {
      return run_into<Results<typename Called::Returned>>(found->plan);
    }
  }

  mutable Body body_;
  mutable State state_;
  mutable std::unique_ptr<Trace> traces_;
};

}  // namespace detail

/// Traces `body` once for each signature of dtypes and shapes, and runs it fused, with no Session. The effects that it
/// builds on its arguments run on every call, even if they are dropped.
template <class Body>
auto function(Body body) {
  return detail::Function<Body>(std::move(body));
}

}  // namespace typeflow
// ---- typeflow/session/session.hpp

#include <array>
#include <boost/hana/filter.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <functional>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// ---- typeflow/session/callable.hpp

#include <array>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

// ---- typeflow/session/feed.hpp

#include <array>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>


namespace typeflow {
namespace detail {

template <class Input, class Wanted, class Given>
struct feed_has_the_wrong_dtype;
template <class Input, class Wanted, class Given>
struct feed_has_the_wrong_shape;
template <class Input, class Wanted, std::size_t Given>
struct feed_has_the_wrong_size;
template <class Input, class Given>
struct feed_must_be_an_Array_a_container_or_a_number_not;

template <class Range>
inline constexpr std::size_t static_size = std::dynamic_extent;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<T[N]> = N;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<std::array<T, N>> = N;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<std::span<T, N>> = N;

template <class Range>
using ElementOf = std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>;

/// Whether a `Given` can be the value of an input of spec `S`. `Input` names that input in a refusal.
template <class Input, class S, class Given>
constexpr auto feed_verdict() {
  using T = typename S::dtype;
  using Wanted = typename S::shape;
  if constexpr (number<Given>) {
    return first_refusal(Require<number_for<Given, T>, feed_has_the_wrong_dtype<Input, T, Given>>{},
                         Require < Wanted::size == 1, feed_has_the_wrong_size < Input, Wanted, 1 >> {});
  } else if constexpr (!requires { requires range_of<Given, ElementOf<Given>>; }) {
    return Refusal<feed_must_be_an_Array_a_container_or_a_number_not<Input, Given>>{};
  } else if constexpr (!range_of<Given, T>) {
    return Refusal<feed_has_the_wrong_dtype<Input, T, ElementOf<Given>>>{};
  } else if constexpr (array<Given>) {
    return Require<std::same_as<Wanted, typename Given::shape>,
                   feed_has_the_wrong_shape<Input, Wanted, typename Given::shape>>{};
  } else {
    return Require<static_size<Given> == Wanted::size || static_size<Given> == std::dynamic_extent,
                   feed_has_the_wrong_size<Input, Wanted, static_size<Given>>>{};
  }
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_feed_length(const Node& input, std::size_t given) {
  const Layout& layout = *input.type->layout;
  fail_at(input.origin, {"it is ", describe(layout), " and takes ", Decimal(layout.size),
                         " elements, but its feed has ", Decimal(given)});
}

/// The node that a feed for `input` stands in for. A fed variable keeps its stored value.
template <node_like X>
const auto& fed_node(const X& input) {
  if constexpr (variable<X>) {
    return memory_of(input);
  } else {
    return static_cast<const decltype(detail::expression_base(input))&>(input);
  }
}

template <class X>
using FedType = std::remove_cvref_t<decltype(detail::fed_node(std::declval<const X&>()))>;

template <node_like X, class Given>
using FeedVerdict = decltype(feed_verdict<OpOf<FedType<X>>, SpecOf<X>, std::remove_cvref_t<Given>>());

/// A node of type `E`, and its value for one run: an Array, or a span.
template <class E, class Values>
struct Feed {
  using fed_type = E;
  NodePtr node;
  Values values;
};

template <class X>
inline constexpr bool is_feed = false;
template <class E, class Values>
inline constexpr bool is_feed<Feed<E, Values>> = true;

template <class X>
inline constexpr bool is_span = false;
template <class T, std::size_t N>
inline constexpr bool is_span<std::span<T, N>> = true;

}  // namespace detail

/// A value for a placeholder, or for any other node, in `Session::run`: an Array, a flat container or a number.
/// The feed owns a copy, unless it is given a `std::span`.
template <detail::node_like X, class Given>
  requires(!detail::refusal<detail::FeedVerdict<X, Given>>)
auto feed(const X& input, Given&& value) {
  using Plain = std::remove_cvref_t<Given>;
  const detail::NodePtr& node = detail::checked(detail::fed_node(input).node_);
  if constexpr (!detail::number<Plain>) {
    if (std::size(value) != X::shape::size) detail::fail_feed_length(*node, std::size(value));
  }
  using Values = std::conditional_t<detail::is_span<Plain>, Plain, detail::ArrayOf<detail::SpecOf<X>>>;
  return detail::Feed<detail::FedType<X>, Values>{node, Values(std::forward<Given>(value))};
}
template <class X, class Given>
auto feed(const X&, Given&&) -> typename detail::FeedVerdict<X, Given>::message;

}  // namespace typeflow

namespace typeflow {
namespace detail {

template <std::size_t Index>
struct Input;
template <std::size_t Wanted, std::size_t Given>
struct callable_takes_first_number_of_inputs_not_second;

/// All that a callable needs to plan itself, and keeps alive.
struct Preparation {
  std::shared_ptr<State> state;
  std::vector<NodePtr> fetches;
  std::vector<NodePtr> inputs;
  const Recipes* recipes;
};

template <class... Inputs, class... Given>
constexpr auto call_verdict(TypeList<Inputs...>, TypeList<Given...>) {
  if constexpr (sizeof...(Inputs) != sizeof...(Given)) {
    return Refusal<callable_takes_first_number_of_inputs_not_second<sizeof...(Inputs), sizeof...(Given)>>{};
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return first_refusal(feed_verdict<Input<I>, SpecOf<Inputs>, Given>()..., Accepted{});
    }(std::index_sequence_for<Inputs...>{});
  }
}

/// Whether a tensor of type `In` at `data` lies inside `result`.
template <class In, class R>
bool lies_in(const void* data, const R& result) {
  if constexpr (array<R>) {
    if constexpr (std::same_as<typename In::dtype, typename R::dtype> && In::size() <= R::size()) {
      const auto distance = reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(result.data());
      return distance < SpecOf<R>::layout.bytes;
    }
  }
  return false;
}

}  // namespace detail

template <class Signature>
class Callable;

/// A prepared run, from `Session::make_callable`. Its type names only Arrays, so it can be a member:
/// `tf::Callable<tf::Array<float, 4>(tf::Array<float, 2>)>`. It shares its Session's variables, and may outlive it.
/// A copy has its own working memory and results.
template <class Result, detail::array... Inputs>
class Callable<Result(Inputs...)> {
  template <class... Given>
  using Verdict = decltype(detail::call_verdict(detail::TypeList<Inputs...>{}, detail::TypeList<Given...>{}));

 public:
  explicit Callable(detail::Preparation preparation) : prepared_(std::make_unique<Prepared>(std::move(preparation))) {}
  Callable(const Callable& other) : Callable(other.prepared_->preparation) {}
  Callable(Callable&&) noexcept = default;
  Callable& operator=(Callable other) noexcept {
    prepared_ = std::move(other.prepared_);
    return *this;
  }
  ~Callable() = default;

  /// Reads the inputs in place and allocates nothing. The result is valid until the next call.
  template <class... Given>
    requires(!detail::refusal<Verdict<Given...>>)
  const Result& operator()(const Given&... values) const {
    Prepared& prepared = *prepared_;
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      [[maybe_unused]] void** const feeds = prepared.plan.feeds.data();
      ((feeds[I] = const_cast<void*>(prepared.template locate<I>(values))), ...);
    }(std::index_sequence_for<Given...>{});
    prepared.plan.run();
    return prepared.results;
  }
  template <class... Given>
  auto operator()(const Given&...) const -> typename Verdict<Given...>::message;

 private:
  struct Prepared {
    explicit Prepared(detail::Preparation from) : preparation(std::move(from)) {
      detail::make_plan(plan, *preparation.state, {preparation.fetches, preparation.inputs, preparation.recipes});
      detail::point_outputs_at(plan, results);
    }

    /// Where input `I` is to be read: where it is, unless it is not flat memory or the run would overwrite it.
    template <std::size_t I, class Given>
    const void* locate(const Given& value) {
      auto& copy = std::get<I>(copies);
      using In = std::remove_reference_t<decltype(copy)>;
      if constexpr (detail::number<Given>) {
        copy[0] = detail::convert_number<typename In::dtype>(value);
      } else {
        if (std::size(value) != In::size()) detail::fail_feed_length(*preparation.inputs[I], std::size(value));
        if constexpr (std::contiguous_iterator<decltype(std::begin(value))>) {
          const void* const data = std::to_address(std::begin(value));
          const auto is_a_result = [data](const auto*... result) {
            return (detail::lies_in<In>(data, *result) || ...);
          };
          if (!detail::hana::unpack(detail::leaves(results), is_a_result)) [[likely]]
            return data;
        }
        auto* next = copy.data();
        for (const typename In::dtype element : value) *next++ = element;
      }
      return copy.data();
    }

    detail::Preparation preparation;
    detail::Plan plan;
    alignas(detail::buffer_alignment) Result results = detail::blank_results<Result>();
    std::tuple<Inputs...> copies = detail::blank_results<std::tuple<Inputs...>>();
  };

  std::unique_ptr<Prepared> prepared_;
};

}  // namespace typeflow

namespace typeflow {
namespace detail {

template <class X>
concept run_argument = is_feed<X> || operands<X>;

template <class X>
struct RunArgument {
  using fetched = FetchedTypes<X>;
  using fed = TypeList<>;
};
template <class E, class Values>
struct RunArgument<Feed<E, Values>> {
  using fetched = TypeList<>;
  using fed = TypeList<E>;
};

template <class... Arguments>
using FetchedBy = decltype((TypeList<>{} + ... + typename RunArgument<Arguments>::fetched{}));
template <class... Arguments>
using FedBy = decltype((TypeList<>{} + ... + typename RunArgument<Arguments>::fed{}));

template <run_argument... Arguments>
using RunVerdict = FeedsVerdict<FetchedBy<Arguments...>, FedBy<Arguments...>>;

template <operands Fetches, node_like... Inputs>
using CallableVerdict = FeedsVerdict<FetchedTypes<Fetches>, TypeList<FedType<Inputs>...>>;

/// Pointers to those of `arguments` that are feeds, or to those that are not.
template <bool Feeds, class... Arguments>
auto pick(const Arguments&... arguments) {
  return hana::filter(hana::make_tuple(&arguments...),
                      []<class X>(const X*) { return hana::bool_c < is_feed<X> == Feeds > ; });
}

}  // namespace detail

/// Runs graphs, and holds what lasts between runs: the values of variables, `first_n` counts and plans.
/// One thread at a time may use a Session.
class Session {
 public:
  Session() = default;
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;
  ~Session() = default;

  /// Takes fetches (nodes, or tuples of them) and then any `tf::feed`s. Gives an Array for one fetch, and otherwise a
  /// tuple. Only what the fetches need is compiled and run.
  template <detail::run_argument... Arguments>
    requires(detail::FetchedBy<Arguments...>::size != 0 && !detail::refusal<detail::RunVerdict<Arguments...>>)
  auto run(const Arguments&... arguments) {
    const auto fetches = detail::hana::unpack(detail::pick<false>(arguments...),
                                              [](const auto*... fetch) { return std::tie(*fetch...); });
    const auto nodes = detail::fetched_nodes(fetches);
    detail::Plan& plan = *detail::hana::unpack(detail::pick<true>(arguments...), [&](const auto*... feed) {
      const std::array<detail::NodePtr, sizeof...(feed)> fed{feed->node...};
      detail::Plan& cached =
          plan_for({nodes, fed, &detail::recipes<detail::FetchedBy<Arguments...>, detail::FedBy<Arguments...>>});
      [[maybe_unused]] void** cell = cached.feeds.data();
      ((*cell++ = const_cast<void*>(static_cast<const void*>(feed->values.data()))), ...);
      return &cached;
    });
    using All = detail::Results<std::remove_const_t<decltype(fetches)>>;
    if constexpr (std::tuple_size_v<All> == 1) {
      return detail::run_into<std::tuple_element_t<0, All>>(plan);
    } else {
      return detail::run_into<All>(plan);
    }
  }
  template <class... Arguments>
  auto run(const Arguments&...) -> typename detail::RunVerdict<Arguments...>::message;

  /// Plans `fetches` once, as a function of `inputs`: placeholders, or any other nodes.
  template <detail::operands Fetches, detail::node_like... Inputs>
    requires(!detail::refusal<detail::CallableVerdict<Fetches, Inputs...>>)
  auto make_callable(const Fetches& fetches, const Inputs&... inputs) {
    const auto nodes = detail::fetched_nodes(fetches);
    return Callable<detail::Results<Fetches>(detail::ArrayOf<detail::SpecOf<Inputs>>...)>(
        {state(),
         {nodes.begin(), nodes.end()},
         {detail::checked(detail::fed_node(inputs).node_)...},
         &detail::recipes<detail::FetchedTypes<Fetches>, detail::TypeList<detail::FedType<Inputs>...>>});
  }
  template <class Fetches, class... Inputs>
  auto make_callable(const Fetches&, const Inputs&...) -> typename detail::CallableVerdict<Fetches, Inputs...>::message;

  /// From now on the text of every Print and print in this Session, and in its callables, goes to `callback` instead of
  /// to its stream: one call for each, with no log prefix. An empty callback restores the streams.
  void redirect_prints(std::function<void(std::string_view)> callback) { state()->on_print = std::move(callback); }

  /// For the library.
  friend detail::State& state_of(Session& session) { return *session.state(); }

 private:
  /// Made on first use, so a Session that was moved from is a new one.
  [[gnu::cold, gnu::noinline]] const std::shared_ptr<detail::State>& state() {
    if (!state_) state_.reset(new detail::State);
    return state_;
  }

  [[gnu::cold, gnu::noinline]] detail::Plan& plan_for(const detail::Request& request) {
    detail::Digest key{request.fetches.size(), request.feeds.size()};
    for (const detail::NodePtr& fetch : request.fetches) key = key.then(fetch->serial);
    for (const detail::NodePtr& fed : request.feeds)
      key = key.then(fed->type->digest).then(fed->op->feed_name.empty() ? fed->serial : 0);
    if (detail::Payload* const cached = state()->plans.find(key)) return static_cast<detail::Plan&>(*cached);

    auto* const plan = new detail::Plan;
    std::unique_ptr<detail::Payload> owned(plan);
    detail::make_plan(*plan, *state_, request);
    state_->plans.keep(key, request.fetches, std::move(owned), plan->records.bytes() + plan->arena_bytes);
    return *plan;
  }

  std::shared_ptr<detail::State> state_;
};

}  // namespace typeflow

#undef TYPEFLOW_UNARY_FUNCTION
#undef TYPEFLOW_BINARY_FUNCTION
#undef TYPEFLOW_TERNARY_FUNCTION
#undef TYPEFLOW_UNARY_OPERATOR
#undef TYPEFLOW_BINARY_OPERATOR
