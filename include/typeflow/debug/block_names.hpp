#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <typeflow/ops/control/block_call.hpp>
#include <typeflow/ops/effects/model_walk.hpp>

// With this file, `tf::sequential` walks its blocks. So a model that the library has never seen whole still has a
// "sequential.3.up.kernel", and not just a "dense/kernel".
namespace typeflow::detail {
namespace debugger {

class HeldVariables : public BlockMembers {
 public:
  /// `ending` is its path within the block, as in ".up.kernel".
  void add(const Node& variable, std::string_view ending) {
    members_.push_back({variable.origin.named_in, String(ending)});
  }

  /// A layer that blocks share has the path of the first of them. So a path with this block's number wins.
  std::string_view block_path(std::size_t index) const override {
    const std::string number = join({".", Decimal(index)});
    std::string_view agreed;
    bool all_agree = true;
    for (const auto& [variable, ending] : members_) {
      std::string_view path = static_cast<const VariablePlace&>(*variable).path();
      if (!path.ends_with(std::string_view(ending))) continue;
      path.remove_suffix(ending.size());
      if (path.ends_with(number)) return path;
      all_agree = all_agree && (agreed.empty() || agreed == path);
      agreed = path;
    }
    return all_agree ? agreed : std::string_view();
  }

 private:
  struct Member {
    PlacePtr variable;
    String ending;
  };

  std::vector<Member> members_;
};

/// A block may hide variables, for all that `tf::sequential` cares.
template <class Block>
BlockMembersPtr walk_block(const Block& block, std::string_view path) {
  const auto members = std::make_shared<HeldVariables>();
  const auto add = [&]<class Part>(std::string_view key, const Part& part) {
    if constexpr (variable<Part>) members->add(*own_node(part).node_, key.substr(path.size()));
  };
  ModelWalk<decltype(add)>{add, ModelPath(path), WalkRecord(PathSource::sequential)}.walk(block);
  return members;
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
