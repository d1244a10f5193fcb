#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <typeflow/debug/nodes.hpp>
#include <typeflow/debug/value.hpp>

namespace typeflow::debug {

struct SessionOptions {
  /// Fail the run at the first operation that makes an inf or a NaN, or the first feed or variable that holds one.
  bool stop_on_inf_or_nan = false;
  /// Names or patterns of nodes, feeds and variables in which those are meant, such as a mask.
  std::vector<std::string> allow{};
  /// As for a `tf::Session`.
  bool keep_subnormals = false;
};

/// A debug::Session calls this before each node, and it does nothing: `break typeflow::debug::before_node`.
[[gnu::noinline]] inline void before_node(const char* op, const char* name, const char* file, unsigned line) {
  asm volatile("" : : "r"(op), "r"(name), "r"(file), "r"(line) : "memory");
}

}  // namespace typeflow::debug

namespace typeflow::detail::debugger {

struct Watch {
  std::string pattern;
  std::function<void(const debug::Value&)> callback;
  bool has_seen = false;
};

/// All that a debug::Session has been asked to do. Plans look here as they run, so a later watch reaches them too.
struct Listeners {
  debug::SessionOptions options;
  /// A list, so that a callback can add to it.
  std::list<Watch> watches{};
  std::shared_ptr<std::function<void(std::string_view)>> before_each_node{};
  /// Takes every named value, while a run is recorded.
  std::vector<debug::Value>* recording = nullptr;

  bool is_watched(std::string_view name) const {
    return std::any_of(watches.begin(), watches.end(),
                       [&](const Watch& watch) { return matches(watch.pattern, name); });
  }

  bool wants(std::string_view name) const { return recording != nullptr || is_watched(name); }

  bool allows(std::string_view name) const {
    return std::any_of(options.allow.begin(), options.allow.end(),
                       [&](const std::string& pattern) { return matches(pattern, name); });
  }

  /// A watch that has just seen the value under the name `shown_as` does not see it again.
  void show(const debug::Value& value, std::string_view shown_as) {
    if (recording != nullptr) recording->push_back(value);
    for (Watch& watch : watches) {
      if (!matches(watch.pattern, value.name()) || (!shown_as.empty() && matches(watch.pattern, shown_as))) continue;
      watch.has_seen = true;
      watch.callback(value);
    }
  }
};

}  // namespace typeflow::detail::debugger
