#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>

#include <typeflow/building/literal.hpp>
#include <typeflow/ops/control/block_call.hpp>
#include <typeflow/ops/control/link.hpp>
#include <typeflow/ops/control/repeat.hpp>
#include <typeflow/ops/control/while_loop.hpp>

// Each block is called on Links to the results of the one before it. So all blocks of one type, given one dtype and
// shape, build graphs of one type, which is compiled once.
namespace typeflow {

template <class Given, class Returned>
struct blocks_that_change_dtype_or_shape_need_a_std_array;
template <class Given>
struct sequential_needs_an_array_a_vector_or_a_tuple_of_blocks_not;

namespace detail {

template <class X>
concept block_range = requires(const X& blocks) { std::begin(blocks) != std::end(blocks); };

template <class X>
concept fixed_range = block_range<X> && decltype(std::span(std::declval<const X&>()))::extent != std::dynamic_extent;

template <class... Xs>
NodeOf<Manifest, Xs...> manifest_of(TypeList<Xs...>);

template <class State>
auto nodes_of(const State& state) {
  return map_leaves(state, [](const auto& value) { return to_node(value); });
}

/// As for `repeat`, a tuple is spread over the parameters of a block that does not take it whole. With shared arguments
/// after it, that could be misread, so it never is.
template <class Layer, class State, class... Shared>
concept spreads = sizeof...(Shared) == 0 && takes_spread<const Layer, State>;

template <class Layer, class State>
auto call_block(std::size_t index, const Layer& block, const State& state, const auto&... shared) {
  const BlockCall call(index, block);
  if constexpr (spreads<Layer, State, decltype(shared)...>) {
    return call.gives(nodes_of(std::apply(block, state)));
  } else {
    return call.gives(nodes_of(block(state, shared...)));
  }
}

/// Blocks of one type, on an `Input` of nodes.
template <class Layer, class Input, class... Shared>
struct Chain {
  static auto links_to(const auto& nodes) {
    return map_leaves(nodes, [](const auto& node) { return link_to<any_traced(LeafTypes<Input>{})>(node); });
  }

  using Links = decltype(links_to(std::declval<const Input&>()));
  using Output = decltype(detail::call_block(0, std::declval<const Layer&>(), std::declval<const Links&>(),
                                             std::declval<const Shared&>()...));
  using Listed = decltype(manifest_of(LeafTypes<Input, Output>{}));
  static constexpr bool keeps_specs = std::same_as<Links, decltype(links_to(std::declval<const Output&>()))>;

  static auto finish(const auto& last) {
    return map_leaves(last, [](const auto& link) { return with_manifest<Listed>(link); });
  }

  static auto through_one(std::size_t index, const Layer& block, const Input& input, const Shared&... shared) {
    return finish(links_to(call_block(index, block, links_to(input), shared...)));
  }

  static auto through_all(std::size_t index, const auto& blocks, const Input& input, const Shared&... shared) {
    std::optional<Links> last(links_to(input));  // A node cannot be assigned to, but it can be replaced.
    for (const Layer& block : blocks) last.emplace(links_to(call_block(index++, block, *last, shared...)));
    return finish(*last);
  }
};

template <class Blocks, class Input, class... Shared>
using ChainOf = Chain<std::iter_value_t<decltype(std::begin(std::declval<const Blocks&>()))>, Input, Shared...>;

/// `index` is the number of the first of `blocks`.
template <class Blocks, class Input, class... Shared>
auto in_sequence(std::size_t index, const Blocks& blocks, const Input& input, const Shared&... shared);

/// A block whose type the tuple holds only once has nothing to share, and is left free to fuse with its neighbours.
template <std::size_t Next, class... Blocks, class Input, class... Shared>
auto through_tuple(const std::tuple<Blocks...>& blocks, const Input& input, const Shared&... shared) {
  if constexpr (Next == sizeof...(Blocks)) {
    return input;
  } else {
    const auto& block = std::get<Next>(blocks);
    using Layer = std::remove_cvref_t<decltype(block)>;
    if constexpr (tuple<Layer> || block_range<Layer>) {
      return through_tuple<Next + 1>(blocks, in_sequence(0, block, input, shared...), shared...);
    } else if constexpr ((std::size_t{std::same_as<Layer, std::remove_cvref_t<Blocks>>} + ...) == 1) {
      return through_tuple<Next + 1>(blocks, call_block(Next, block, input, shared...), shared...);
    } else {
      return through_tuple<Next + 1>(blocks, Chain<Layer, Input, Shared...>::through_one(Next, block, input, shared...),
                                     shared...);
    }
  }
}

template <class Blocks, class Input, class... Shared>
auto in_sequence(std::size_t index, const Blocks& blocks, const Input& input, const Shared&... shared) {
  if constexpr (tuple<Blocks>) {
    return through_tuple<0>(blocks, input, shared...);
  } else if constexpr (ChainOf<Blocks, Input, Shared...>::keeps_specs) {
    return ChainOf<Blocks, Input, Shared...>::through_all(index, blocks, input, shared...);
  } else {
    static_assert(fixed_range<Blocks>, "blocks in a std::vector must keep the dtype and shape; use a std::array");
    const std::span all(blocks);
    if constexpr (decltype(all)::extent == 0) {
      return input;
    } else {
      return in_sequence(index + 1, all.template subspan<1>(), call_block(index, all.front(), input, shared...),
                         shared...);
    }
  }
}

template <class Blocks, operands Input, class... Shared>
constexpr auto sequential_verdict() {
  if constexpr (tuple<Blocks> || fixed_range<Blocks>) {
    return Accepted{};
  } else if constexpr (block_range<Blocks>) {
    using Blocked = ChainOf<Blocks, decltype(nodes_of(std::declval<const Input&>())), Shared...>;
    return Require<Blocked::keeps_specs, blocks_that_change_dtype_or_shape_need_a_std_array<
                                             decltype(specs_of(LeafTypes<Input>{})),
                                             decltype(specs_of(LeafTypes<typename Blocked::Output>{}))>>{};
  } else {
    return Refusal<sequential_needs_an_array_a_vector_or_a_tuple_of_blocks_not<Blocks>>{};
  }
}

template <class Blocks, class Input, class... Shared>
using SequentialVerdict = decltype(sequential_verdict<Blocks, Input, Shared...>());

}  // namespace detail

/// `x = block(x, shared...)` for each of `blocks` in turn: a `std::array`, a `std::vector`, or a `std::tuple` of unlike
/// blocks or of such lists. `x` is a tensor or a tuple. Equal blocks are compiled once, and so are their gradients.
template <class Blocks, detail::operands Input, class... Shared>
  requires(!detail::refusal<detail::SequentialVerdict<Blocks, Input, Shared...>>)
auto sequential(const Blocks& blocks, const Input& x, const Shared&... shared) {
  return detail::in_sequence(0, blocks, detail::nodes_of(x), shared...);
}
template <class Blocks, detail::operands Input, class... Shared>
auto sequential(const Blocks&, const Input&, const Shared&...)
    -> decltype(message_of(detail::SequentialVerdict<Blocks, Input, Shared...>{}));

}  // namespace typeflow
