#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include <typeflow/core/decimal.hpp>
#include <typeflow/graph/paths.hpp>

namespace typeflow::detail {

/// The variables that a block holds, as opposed to those that it only uses.
struct BlockMembers : Payload {
  /// The path that they give the block numbered `index`. Empty if they do not tell.
  virtual std::string_view block_path(std::size_t index) const = 0;
};
using BlockMembersPtr = std::shared_ptr<const BlockMembers>;

/// Tells the variables of a block their paths within it. Null unless debug.hpp is included, since it is slow to
/// compile.
template <class Block>
inline BlockMembersPtr (*name_block)(const Block&, std::string_view path) = nullptr;

/// Never called, only looked up. debug.hpp has a better overload, which sets `name_block` as the program starts.
template <class Block>
struct BlockTag {};
void note_block(const void*);

/// While it lives, new nodes lie in the scope of one block of a `tf::sequential`.
class BlockCall : public Call {
 public:
  template <class Block>
  BlockCall(std::size_t index, const Block& block)
      : BlockCall(name_block<Block> == nullptr ? nullptr : name_block<Block>(block, unknown_path(index)), index) {
    static_assert(std::is_void_v<decltype(note_block(static_cast<BlockTag<Block>*>(nullptr)))>);
  }

 private:
  [[gnu::noinline]] BlockCall(const BlockMembersPtr& members, std::size_t index) {
    enter<Numbered>(place, index, members);
  }

  [[gnu::noinline]] static Words unknown_path(std::size_t index) { return join({"sequential.", Decimal(index)}); }

  /// Unless its members tell, its path is what those of the first and the last variable that it uses have in common, up
  /// to a number.
  struct Numbered : Place {
    Numbered(const PlacePtr& around, std::size_t number, BlockMembersPtr held)
        : Place(around), index(number), members(std::move(held)) {}

    /// One that was made during the call is no member of the block, and owns this place.
    void note_variable(const PlacePtr& variable) override {
      for (const Place* around = variable.get(); around != nullptr; around = around->outer.get()) {
        if (around == this) return;
      }
      if (!first) first = variable;
      last = variable;
      Place::note_variable(variable);
    }

    void add_to(Address& address) const override {
      if (!first) return;
      if (const std::string_view own = members ? members->block_path(index) : ""; !own.empty())
        return add_layer(address, own, *first);
      const std::string_view shared = shared_path();
      std::string_view numbered = shared;
      while (!numbered.empty() && !ends_with_number(numbered)) numbered = parent_path(numbered);
      if (shared.empty()) return add_layer(address, unknown_path(index), *first);
      add_layer(address, numbered.size() > address.layer.size() ? numbered : shared, *first);
    }

    std::string_view shared_path() const {
      const std::string_view one = static_cast<const VariablePlace&>(*first).path();
      const std::string_view other = static_cast<const VariablePlace&>(*last).path();
      std::string_view shared = parent_path(one.empty() ? other : one);
      while (!shared.empty() && !other.empty() && !other.starts_with(join({shared, "."}))) shared = parent_path(shared);
      return shared;
    }

    static bool ends_with_number(std::string_view path) {
      const std::size_t other = path.find_last_not_of("0123456789");
      return other == std::string_view::npos || path[other] == '.';
    }

    std::size_t index;
    BlockMembersPtr members;
    PlacePtr first;
    PlacePtr last;
  };
};

}  // namespace typeflow::detail
