#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/decimal.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/ops/effects/model_check.hpp>
#include <typeflow/ops/effects/model_parts.hpp>
#include <typeflow/ops/effects/orphaned_variables.hpp>
#include <typeflow/ops/effects/variable.hpp>

// Visits the variables of a model. Ranges are looped over at run time, so each type is compiled once.
namespace typeflow::detail {

/// Where a walk is in a model, such as `blocks.0.bias`. The walk goes down and up one such path, since a string for
/// each member would be most of the code that it compiles to.
class ModelPath {
 public:
  explicit ModelPath(const String& start) : places_{{start, !start.empty()}} {}

  [[gnu::noinline]] void down(std::string_view step, bool is_name) {
    places_.push_back({String({text(), text().empty() ? "" : ".", step}), places_.back().is_named || is_name});
  }
  [[gnu::noinline]] void down_to(std::size_t index) { down(Decimal(index), false); }

  /// A tuple around everything, as in `std::tuple{model, optimizer}`, only lists things and adds nothing.
  [[gnu::noinline]] void down_in_list(std::size_t index) { text().empty() ? down({}, false) : down_to(index); }

  [[gnu::noinline]] void up() { places_.pop_back(); }

  const String& text() const { return places_.back().text; }

  /// Without a member's name or a map's key, a path says less about a variable than its own name does.
  const String& if_named() const { return places_.back().is_named ? text() : nameless_; }

 private:
  struct Place {
    String text;
    bool is_named;
  };

  Vector<Place> places_;
  String nameless_;
};

/// What a walk keeps track of, whatever the model's type.
class WalkRecord {
 public:
  explicit WalkRecord(PathSource source) : source_(source) {}

  [[gnu::noinline]] void found(std::string_view path, const NodePtr& variable) {
    if constexpr (keeps_places) {
      // A shared variable has not moved, and keeps the first of its paths.
      const bool is_first = !has_found(*variable);
      if (is_first || source_ == PathSource::model)
        VariablePlace::of(*variable).learn(path, source_, is_first ? root_ : nullptr);
    }
    found_.push_back(variable.get());
  }

  /// A stream lists no variables, but a copy of it shows them.
  [[gnu::noinline]] void found_stream(const ModelPath& path, const void* stream, void (*copy)(const void*)) {
    if (path.if_named().empty()) return;
    CopiedVariables copied;
    copy(stream);
    for (std::size_t i = 0; i != copied.memories.size(); ++i)
      found(String({path.text(), ".state_", Decimal(i)}), copied.memories[i]);
  }

  /// `copy` copies the part at `path`. Whatever variables that copies must be found too.
  [[gnu::noinline]] void watch(const ModelPath& path, const void* part, void (*copy)(const void*)) {
    CopiedVariables copied;
    copy(part);
    for (const NodePtr& variable : copied.memories) expected_.emplace_back(path.text(), variable);
  }

  [[gnu::noinline]] void refuse_hidden_variables() const {
    for (const auto& [path, variable] : expected_) {
      if (!variable->as<VariableRecord>().is_parameter || has_found(*variable)) continue;
      fail_at(variable->origin,
              {"it lies in ", path.empty() ? "a model" : join({"\"", path, "\""}),
               ", in a member that is not listed, so it would be neither trained nor saved; list every member that "
               "holds variables, inherited ones too, in a BOOST_HANA_DEFINE_STRUCT of its struct"});
    }
  }

  /// False if the walk is already inside this struct, and has come back by a pointer to it.
  [[gnu::noinline]] bool enter(const ModelPath& path, const void* object, const void* type) {
    for (const auto& outer : inside_) {
      if (outer.first == object && outer.second == type) return false;
    }
    if (inside_.empty()) root_ = path.text().empty() ? type : nullptr;
    inside_.emplace_back(object, type);
    return true;
  }
  void leave() { inside_.pop_back(); }

 private:
  bool has_found(const Node& variable) const {
    for (const Node* const known : found_) {
      if (known == &variable) return true;
    }
    return false;
  }

  PathSource source_;
  /// The type of the struct that paths now start from. Null in a list of structs, which may be any choice of them.
  const void* root_ = nullptr;
  Vector<const Node*> found_;
  Vector<std::pair<String, NodePtr>> expected_;
  Vector<std::pair<const void*, const void*>> inside_;
};

template <class X>
concept named_by_keys = requires { typename X::mapped_type; } &&
                        (std::is_convertible_v<typename X::key_type, std::string_view> ||
                         std::is_integral_v<typename X::key_type> || std::is_enum_v<typename X::key_type>);

template <class Key>
String key_text(const Key& key) {
  if constexpr (std::is_convertible_v<Key, std::string_view>) {
    return key;
  } else {
    return String(Decimal(static_cast<long long>(key)));
  }
}

template <class X>
void copy_once(const void* original) {
  static_cast<void>(X(*static_cast<const X*>(original)));
}

template <class Visitor>
struct ModelWalk {
  const Visitor& visitor;
  ModelPath path;
  WalkRecord record;

  template <class X>
  [[gnu::cold, gnu::noinline]] void walk(const X& part) {
    if constexpr (watchable<X>) record.watch(path, &part, &copy_once<X>);
    if constexpr (form_of<X> == Form::variable) record.found(path.if_named(), checked(own_node(part).node_));
    if constexpr (keeps_places && form_of<X> == Form::stream) {
      if constexpr (!Anywhere<ForbidsCopies>::holds<X>) record.found_stream(path, &part, &copy_once<X>);
    }

    if constexpr (has_form<Form::variable, Form::optimizer, Form::stream>(TypeList<X>{})) {
      visitor(path.if_named(), part);
    } else if constexpr (form_of<X> == Form::node) {
      refuse_orphaned_variables(own_node(part).node_, path.text());
    } else if constexpr (reaches<X, Form::variable, Form::optimizer, Form::stream, Form::unlisted, Form::reflected,
                                 Form::node>) {
      take_apart(part);
    }
  }

  template <class X>
  void take_apart(const X& whole) {
    if constexpr (form_of<X> == Form::reflected) {
      if (!record.enter(path, &whole, &form_of<X>)) return;
      hana::unpack(hana::accessors<X>(), [&](const auto&... member) {
        ((path.down(hana::first(member).c_str(), true), walk(hana::second(member)(whole)), path.up()), ...);
      });
      record.leave();
    } else if constexpr (form_of<X> == Form::tuple) {
      [&]<std::size_t... Places>(std::index_sequence<Places...>) {
        static_cast<void>(
            std::initializer_list<int>{(path.down_in_list(Places), walk(std::get<Places>(whole)), path.up(), 0)...});
      }(std::make_index_sequence<std::tuple_size_v<X>>{});
    } else if constexpr (form_of<X> == Form::variant) {
      visit([&](const auto& chosen) { walk(chosen); }, whole);
    } else if constexpr (reference_wrapper<X>) {
      walk(whole.get());
    } else if constexpr (form_of<X> == Form::pointer) {
      if (whole) walk(*whole);
    } else if constexpr (named_by_keys<X> && form_of<X> == Form::range) {
      for (const auto& [key, value] : whole) {
        path.down(key_text(key), true);
        walk(value);
        path.up();
      }
    } else if constexpr (form_of<X> == Form::range) {
      constexpr bool is_single = requires { requires std::tuple_size<X>::value == 1; };
      std::size_t index = 0;
      for (const auto& element : whole) {
        is_single ? path.down_in_list(0) : path.down_to(index++);
        walk(element);
        path.up();
      }
    }
  }
};

/// Calls `visit(path, part)` on each variable, optimizer and stream in `model`. Outside any struct, the path is empty.
/// This is how variables learn their paths. `path` is a name that the user gave the model, if any.
template <class Model, class Visitor>
void walk_model(const Model& model, const String& path, const Visitor& visit) {
  if constexpr (refusal<ModelVerdict<Model>>) {
    static_assert(sizeof(message_of(ModelVerdict<Model>{})) != 0);
  } else {
    ModelWalk<Visitor> walker{visit, ModelPath(path), WalkRecord(path.empty() ? PathSource::model : PathSource::user)};
    walker.walk(model);
    walker.record.refuse_hidden_variables();
  }
}

}  // namespace typeflow::detail
