#pragma once

#include <string_view>

#include <typeflow/ops/control/block_call.hpp>
#include <typeflow/ops/effects/model_walk.hpp>

// With this file, `tf::sequential` walks its blocks. So a model that the library has never seen whole still has a
// "sequential.3.up.kernel", and not just a "dense/kernel".
namespace typeflow::detail {
namespace debugger {

/// A block may hide variables, for all that `tf::sequential` cares.
template <class Block>
void walk_block(const Block& block, std::string_view path) {
  constexpr auto ignore = [](const String&, const auto&) {};
  ModelWalk<decltype(ignore)>{ignore, ModelPath(path), WalkRecord(PathSource::sequential)}.walk(block);
}

template <class Block>
inline const bool walks_block = (name_block<Block> = &walk_block<Block>, true);

}  // namespace debugger

/// Deducing its return type is what instantiates `walks_block`.
template <class Block>
  requires(form_of<Block> == Form::reflected && !reaches<Block, Form::node> && !refusal<ModelVerdict<Block>>)
auto note_block(BlockTag<Block>*) {
  [[maybe_unused]] const bool& walks = debugger::walks_block<Block>;
}

}  // namespace typeflow::detail
