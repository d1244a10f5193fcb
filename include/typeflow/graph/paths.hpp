#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include <typeflow/graph/context.hpp>
#include <typeflow/graph/expression.hpp>

// C++ does not tell a member what it is called. So a variable learns its path, such as "blocks.3.up.kernel", whenever
// the library walks a model that holds it, and a layer or a block works out its own path from those of its variables.
namespace typeflow::detail {

/// Where a path is known from, the least reliable first.
enum class PathSource { sequential, model, user };

/// What a variable is called. Any thread may walk a model while another words a message, so no path is ever changed.
class VariablePlace : public Place {
 public:
  VariablePlace(const PlacePtr& around, std::string_view name) : Place(around), name_(name) {}
  ~VariablePlace() override {
    for (const Path* path = latest_; path != nullptr;) delete std::exchange(path, path->older);
  }

  static VariablePlace& of(const Node& memory) { return static_cast<VariablePlace&>(*memory.origin.named_in); }

  /// Keeps `path` if it says more than what is known: "online.head.bias" after "head.bias", but not the other way
  /// round. `root` stands for the type of the struct that `path` starts from, if any. Another path from the same type
  /// means that the variable has moved, as when a block is inserted before its own.
  [[gnu::cold, gnu::noinline]] void learn(std::string_view path, PathSource source, const void* root) {
    const Path* known = latest_;
    if (path.empty() || (source != PathSource::user && extends(name_, path))) return;
    if (known != nullptr && !known->yields_to(path, source, root)) return;
    auto* const learnt = new Path{{}, path, source, root, known};
    while (!latest_.compare_exchange_weak(learnt->older, learnt)) {
    }
  }

  /// Empty until a model that holds the variable has been walked.
  std::string_view path() const {
    const Path* const known = latest_;
    return known == nullptr ? std::string_view() : std::string_view(known->text);
  }

  std::string_view name() const { return name_; }

  /// An optimizer's slot lies in the place of its variable, and adds the last part of its name to that one's path.
  void add_to(Address& address) const override {
    const std::string_view own = path();
    if (own.empty() && !address.path.empty()) return append(address.path, {"/", name().substr(name().rfind('/') + 1)});
    address.path.assign(own);
  }

  void note_variable(const PlacePtr&) override {}

 private:
  struct Path : Allocated {
    String text;
    PathSource source;
    const void* root;
    const Path* older;

    bool yields_to(std::string_view path, PathSource new_source, const void* new_root) const {
      if (new_source == PathSource::sequential) return false;
      if (new_source > source) return true;
      if (new_source == PathSource::user) return text != path;
      const bool has_moved = source == PathSource::model && root != nullptr && root == new_root && text != path;
      return extends(path, text) || (has_moved && !extends(text, path));
    }
  };

  static bool is_separator(char character) { return character == '.' || character == '/'; }

  /// Whether `whole` is `end` with more parts before it. A name has slashes where a path has dots.
  static bool extends(std::string_view whole, std::string_view end) {
    if (whole.size() <= end.size()) return false;
    const char* next = whole.data() + (whole.size() - end.size());
    bool is_same = is_separator(next[-1]);
    for (const char character : end) {
      is_same = is_same && (*next == character || (is_separator(*next) && is_separator(character)));
      ++next;
    }
    return is_same;
  }

  String name_;
  std::atomic<const Path*> latest_{nullptr};
};

/// "blocks.3" for "blocks.3.up", and nothing for "up".
constexpr std::string_view parent_path(std::string_view path, char separator = '.') {
  const std::size_t end = path.rfind(separator);
  return path.substr(0, end == std::string_view::npos ? 0 : end);
}

/// Adds a layer or a block to `address`, less the start of its path if the block around it has said that. The
/// name scopes that its `variable` was made in come along, since they may be all that tells two models apart.
[[gnu::cold, gnu::noinline]] inline void add_layer(Address& address, std::string_view path, const Place& variable) {
  if (path.empty() || path == address.layer) return;
  Address made_in;
  add_place(made_in, variable.outer.get());
  if (made_in.scope.starts_with(address.scope)) address.scope.clear();
  if (address.scope.find(made_in.scope) == std::string_view::npos) append(address.scope, {made_in.scope});

  const std::size_t said = address.layer.size();
  const bool lies_inside = said != 0 && path.starts_with(address.layer) && (path[said] == '.' || path[said] == '/');
  append(address.scope, {path.substr(lies_inside ? said + 1 : 0), "."});
  address.layer.assign(path);
}

/// While it lives, new nodes belong to one call of a layer or a block.
class Call : public Context {
 public:
  /// Hands `result` on. The debugger knows it, or the first tensor in it, by the layer's path.
  template <class Result>
  Result gives(Result result) const {
    note_result(result);
    return result;
  }

 private:
  [[gnu::noinline]] void note_result(const Handle& result) const {
    if (place) place->result = checked(result.node_)->identity;
  }

  template <class... Parts>
  void note_result([[maybe_unused]] const std::tuple<Parts...>& results) const {
    if constexpr (sizeof...(Parts) != 0) note_result(std::get<0>(results));
  }
};

}  // namespace typeflow::detail
