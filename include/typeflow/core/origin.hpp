#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/decimal.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/core/string.hpp>

namespace typeflow::detail {

/// A line of the user's program. An operator cannot capture one, and passes `Site{}`.
/// It is a type of ours so that whatever takes one is compiled for each target.
struct TYPEFLOW_PER_TARGET Site : std::source_location {
  static constexpr Site current(std::source_location here = std::source_location::current()) { return {here}; }
};

/// `site`, unless it lies in this library or the standard one, as when a `std::array` constructs a layer.
[[gnu::noinline]] inline Site if_users(Site site) {
  constexpr std::string_view here = __FILE__;
  constexpr std::string_view library = here.substr(0, here.rfind("core/origin.hpp"));
  const char* const file = site.file_name();
  const bool is_foreign = std::strncmp(file, library.data(), library.size()) == 0 ||
                          std::strstr(file, "include/typeflow/") != nullptr ||
                          std::strstr(file, "include/c++/") != nullptr;
  return is_foreign ? Site{} : site;
}

/// Firmware has no RAM to spare for Places. Its messages give a node's own name and line.
inline constexpr bool keeps_places = !is_bare_metal;

struct Place;
using PlacePtr = std::shared_ptr<Place>;

/// A Place in words.
struct Address {
  /// The name scopes and layers, each followed by a slash or a dot, as in "encoder/blocks.3.up.".
  std::string scope;
  /// The name scopes alone.
  std::string name_scope;
  /// The path of the innermost layer or block.
  std::string layer;
  /// For a variable of a model: its path, which stands for its name.
  std::string path;
  /// For a node that the library derived from the user's: words that say from what, to follow its operation.
  std::string purpose;
  /// And the identity of that node of the user's.
  std::uint64_t derived_from = 0;
  /// For a layer that goes by its kind: what tells it from others of that kind, and where in `scope` its name ends.
  const Place* namesake = nullptr;
  std::size_t namesake_end = 0;

  [[gnu::noinline]] ~Address() = default;

  /// `scope` as a message gives it: "encoder/blocks.3.up", or "loss/".
  std::string_view scope_name() const { return {scope.data(), scope.size() - (scope.ends_with('.') ? 1 : 0)}; }
};

/// A name scope, a call of a layer, or the like. Its nodes share it, and it is put into words only when someone asks.
/// So a node holds no text, and a layer may learn its path after it was called.
struct Place : Allocated {
  explicit Place(PlacePtr around) : outer(std::move(around)) {}
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  virtual ~Place() = default;

  /// Adds itself to the address of `outer`.
  virtual void add_to(Address& address) const = 0;

  /// Told of each variable that is used inside it, by that variable's own place.
  virtual void note_variable(const PlacePtr& variable) {
    if (outer) outer->note_variable(variable);
  }

  PlacePtr outer;
  /// For a call of a layer or a block: the identity of the node that it gave.
  std::uint64_t result = 0;
};

[[gnu::cold, gnu::noinline]] inline void add_place(Address& address, const Place* place) {
  if (place == nullptr) return;
  add_place(address, place->outer.get());
  place->add_to(address);
}

/// What a message calls a node.
struct Origin {
  std::string_view op;
  String name;
  Site site;
  /// False for an operator, whose site is that of an operand.
  bool has_own_site = true;
#if TYPEFLOW_BARE_METAL
  /// They are always null, so all nodes share them.
  static inline PlacePtr built_in{};
  static inline PlacePtr named_in{};
#else
  PlacePtr built_in{};
  PlacePtr named_in{};
#endif
};

/// The name of a node that has one, with its scopes: "encoder/hidden", or "blocks.3.up.kernel".
[[gnu::cold, gnu::noinline]] inline Words full_name(const Origin& origin) {
  if constexpr (!keeps_places) return join({origin.name});
  Address address;
  add_place(address, origin.named_in.get());
  return join({address.scope, address.path.empty() ? std::string_view(origin.name) : address.path});
}

/// `log "loss/entropy"`, `matmul in "blocks.3.up"`, or the operation and its purpose.
[[gnu::cold, gnu::noinline]] inline Words title_of(const Origin& origin) {
  if (!origin.name.empty()) return join({origin.op, " \"", full_name(origin), "\""});
  if constexpr (!keeps_places) return join({origin.op});
  Address address;
  add_place(address, origin.built_in.get());
  if (!address.purpose.empty()) return join({origin.op, " ", address.purpose});
  return address.scope.empty() ? join({origin.op}) : join({origin.op, " in \"", address.scope_name(), "\""});
}

/// `Print "y" (model.cpp:12)`, less whatever is unknown.
[[gnu::noinline]] inline Words describe(const Origin& origin) {
  Words text = title_of(origin);
  const Site site = if_users(origin.site);
  if (site.line() != 0) append(text, {" (", site.file_name(), ":", Decimal(site.line()), ")"});
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_at(const Origin& origin, Pieces cause) {
  Words text = describe(origin);
  append(text, {": "});
  append(text, cause);
  fail({text});
}

}  // namespace typeflow::detail
