#pragma once

#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/origin.hpp>
#include <typeflow/graph/node.hpp>

namespace typeflow::detail {

/// Makes a node of another scope usable in the current one, where it can. Otherwise it gives the node back.
class Importer {
 public:
  virtual NodePtr bring_in(const NodePtr& node) = 0;

 protected:
  ~Importer() = default;
};

/// Where this thread is building nodes. A new Context starts as a copy of the one around it, and is current until it
/// dies.
class Context {
 public:
  [[gnu::noinline]] Context() : outer_(std::exchange(innermost_context, this)) {
    if (outer_ == nullptr) return;
    scope = outer_->scope;
    site = outer_->site;
    effects = outer_->effects;
    place = outer_->place;
    importer = outer_->importer;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  [[gnu::noinline]] ~Context() { innermost_context = outer_; }

  /// Null outside every branch, function, name scope and composite operation.
  static const Context* current() { return innermost_context; }

  /// Makes a new place the current one.
  template <class Inner>
  void enter([[maybe_unused]] const auto&... arguments) {
    if constexpr (keeps_places) place = shared<Place>(new Inner(arguments...));
  }

  ScopePtr scope;
  /// The user's call, while the library builds nodes on its behalf.
  Site site;
  /// While a `tf::function` is traced: the effects that are to run on every call.
  Vector<NodePtr>* effects = nullptr;
  /// The innermost name scope or layer, for the Origin of each new node.
  PlacePtr place;
  Importer* importer = nullptr;

 private:
  const Context* outer_;
};

inline bool is_tracing() { return Context::current() != nullptr && Context::current()->effects != nullptr; }

/// The line to blame for a node: the call that the library is working for, if any, and otherwise `own`.
inline Site blamed_site(Site own) {
  const Context* const context = Context::current();
  return context != nullptr && context->site.line() != 0 ? context->site : own;
}

/// While it lives, the library builds nodes for the user's call at `caller`.
struct OnBehalfOf : Context {
  [[gnu::noinline]] explicit OnBehalfOf(Site caller) { site = blamed_site(caller); }
};

}  // namespace typeflow::detail
